; Hash tables with integer and string keys.
(define table (make-hash-table))
(define (count! key) (hash-table-set! table key (+ 1 (hash-table-ref/default table key 0))))
(let loop ((i 0))
  (when (< i 1000000)
    (count! (modulo (* i 7919) 200003))
    (count! (string-append "key" (number->string (modulo i 50021))))
    (loop (+ i 1))))
(display (hash-table-ref table "key7"))
