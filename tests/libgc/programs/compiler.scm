;; Generates procedures, compiles them with every optimisation, and runs them.
(use-modules (system base compile) (srfi srfi-1))
(define size (string->number (getenv "JOB_SIZE")))

(define (expression seed depth)
  (let ((left (lambda () (expression (modulo (+ (* seed 31) 7) 65521) (1- depth))))
        (right (lambda () (expression (modulo (+ (* seed 17) 3) 65521) (1- depth)))))
    (if (zero? depth)
        (if (even? seed) 'x seed)
        (case (modulo seed 4)
          ((0) `(let ((x (modulo ,(left) 1009))) ,(right)))
          ((1) `(if (odd? x) ,(left) (+ 1 ,(right))))
          ((2) `(let loop ((i 0) (sum ,(left))) (if (< i 2) (loop (1+ i) (+ sum ,(right))) sum)))
          (else `(apply + (map (lambda (x) ,(left)) (list x ,(right)))))))))

(for-each (lambda (seed)
            (display ((compile `(lambda (x) ,(expression seed (min 6 (1+ size)))) #:to 'value) seed))
            (newline))
          (iota size 1))
