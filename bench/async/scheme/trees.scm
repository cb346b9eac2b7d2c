; Short-lived trees beside a long-lived one.
(define (tree depth) (if (= depth 0) (cons #f #f) (cons (tree (- depth 1)) (tree (- depth 1)))))
(define (size t) (if (car t) (+ 1 (size (car t)) (size (cdr t))) 1))
(define kept (tree 20))
(display (let loop ((i 0) (sum 0)) (if (= i 600) (+ sum (size kept)) (loop (+ i 1) (+ sum (size (tree 14)))))))
