; Closures, the list library, and recursion that keeps a deep stack while it allocates.
(define (range from to) (if (= from to) '() (cons from (range (+ from 1) to))))
(define (total items) (if (null? items) 0 (+ (car items) (total (cdr items)))))
(define (pass n k) (total (filter even? (map (lambda (x) (+ x k)) (range 0 n)))))
(define (passes count n) (if (= count 0) 0 (+ (pass n count) (passes (- count 1) n))))
(display (+ (passes 5000 1000) (passes 5 1000000)))
