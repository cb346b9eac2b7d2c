;; Lists, strings, hash tables, floats and bignums.
(use-modules (srfi srfi-1))
(define size (string->number (getenv "JOB_SIZE")))

(define (tree depth)
  (if (zero? depth) '() (cons (tree (1- depth)) (tree (1- depth)))))
(define (leaves t)
  (if (null? t) 1 (+ (leaves (car t)) (leaves (cdr t)))))

(define index (make-hash-table))
(define kept (make-vector 64 '()))

(define (one-round round)
  (let* ((numbers (map (lambda (i) (modulo (* (+ i round) 7919) 10007)) (iota 2000)))
         (words (map (lambda (n) (string-append "w" (number->string n))) numbers)))
    (for-each (lambda (word n) (hash-set! index word (list round n (* n 0.5)))) words numbers)
    (vector-set! kept (modulo round 64) (tree 12))
    (+ (leaves (tree 15))
       (apply + (take (sort numbers <) 100))
       (string-length (string-join words))
       (modulo (fold * 1 (iota 200 (1+ round))) 1000003))))

(display (fold + 0 (map one-round (iota size))))
(newline)
(display (hash-fold (lambda (word entry sum) (+ sum (string-length word) (apply + entry))) 0 index))
(newline)
(display (fold + 0 (map leaves (vector->list kept))))
(newline)
