; Weak boxes and the counters. This one needs a collector that frees.
(define (show . items) (display items) (newline))
(define (range n) (let loop ((n n) (items '())) (if (= n 0) items (loop (- n 1) (cons n items)))))

(define kept (list 1 2))
(define boxes (list (make-weak-box kept) (make-weak-box (list 3)) (make-weak-box 4)
                    (make-weak-box (vector kept)) (make-weak-box (lambda () kept))))
(collect)
(show (map weak-box-value boxes) (eq? (weak-box-value (car boxes)) kept))
(set! kept #f)
(collect)
(show (weak-box-value (car boxes)))

; A pair takes 16 bytes, and a dropped one none.
(define (live) (collect) (bytes-used))
(define before (live))
(define held (range 200))
(define during (live))
(set! held #f)
(show (- during before) (- (live) before))

; Nor does a task that has ended keep anything.
(define watched #f)
(define ended (spawn (lambda () (let ((own (list 5))) (set! watched (make-weak-box own)) (sleep 1) 6))))
(yield)
(collect)
(show (weak-box-value watched))
(join ended)
(collect)
(show (weak-box-value watched) (join ended))

(define cycles (collections))
(collect)
(show (> (collections) cycles) (>= (bytes-copied) 0))

; A symbol that a program makes is the same one for as long as it is used, and no longer.
(define name (string->symbol "made"))
(define name-box (make-weak-box name))
(collect)
(show (eq? name (string->symbol (string-append "ma" "de"))))
(set! name #f)
(collect)
(show (weak-box-value name-box) (symbol? (string->symbol "made")))
