; Special forms, closures and integers.
(define (show . items) (for-each (lambda (item) (display item) (display " ")) items) (newline))

(define (fact n) (if (= n 0) 1 (* n (fact (- n 1)))))
(show (fact 20) (+) (*) (- 5) (- 10 1 2) (+ 1 2 3) (< 1 2 3) (< 1 3 2) (>= 2 2 1) (= 1 1 2))
(show (quotient -7 2) (remainder -7 2) (modulo -7 2) (modulo 7 -2) (/ 12 -4) (abs -3))
(show 4611686018427387903 -4611686018427387904 (+ 4611686018427387902 1) (* -2147483648 2147483648))
(show (min 3 1 2) (max 3 1 2) (even? 4) (odd? -3) (zero? 0) (apply + 1 2 '(3 4)))

(show '(1 (2 . 3) "four" #t #f () #(5 six)) ''a (quote (a . (b . (c)))))
(show (if '() 'yes 'no) (if #f 'yes 'no) (and) (or) (and 1 2) (and 1 #f 2) (or #f 3))
(define (sign n) (cond ((< n 0) 'minus) ((assq n '((1 . one)))) ((= n 0) 'zero) (else 'plus)))
(show (map sign '(-4 0 1 4)) (when 1 'a 'b) (unless #f 'c))

; Closures share a variable that changes, and each call makes a new one.
(define (make-counter)
  (let ((count 0))
    (cons (lambda () (set! count (+ count 1)) count) (lambda () count))))
(define first (make-counter))
(define second (make-counter))
((car first)) ((car first)) ((car second))
(show ((cdr first)) ((cdr second)))
(define (add-later a) (lambda (b) (lambda (c) (set! a (+ a b c)) a)))
(define adder ((add-later 1) 20))
(adder 300)
(show (adder 4000))
(show (map (lambda (get) (get))
           (let loop ((i 0) (gets '()))
             (if (= i 3) gets (loop (+ i 1) (cons (lambda () i) gets))))))

(define x 'outer)
(show (let ((x 1) (y x)) (list x y)) (let* ((x 1) (y x) (x 2)) (list x y)) x)
(show (letrec ((ev? (lambda (n) (or (= n 0) (od? (- n 1)))))
               (od? (lambda (n) (and (> n 0) (ev? (- n 1))))))
        (ev? 10)))
(show (let x ((n x)) (if (symbol? n) (x 7) n)))
(define (with-definitions n)
  (define (twice) (* 2 base))
  (begin (define base (+ n 1)))
  (twice))
(show (with-definitions 4) ((lambda all all)) ((lambda (a . rest) rest) 1 2 3))

; Any name can be hidden or redefined, and the prelude does not notice.
(show (let ((+ *) (if list)) (if (+ 3 4) 5)))
(define (reverse items) 'mine)
(show (reverse '(1 2)) (map - '(1 2)) (map + '(1 2 3) '(10 20)))

; Calls in tail position take no stack: these would overflow it.
(define (ping n) (cond ((= n 0) 'done) (else (let ((m (- n 1))) (and #t (pong m))))))
(define (pong n) (when #t (or #f (ping n))))
(show (ping 3000000))
(define (depth n) (if (= n 0) 0 (+ 1 (depth (- n 1)))))
(show (depth 1000000))

; Loops, and the other conditionals.
(show (do ((i 0 (+ i 1)) (sum 0 (+ sum i)) (same 'kept)) ((= i 5) (list sum same)))
      (map (lambda (get) (get))
           (do ((i 0 (+ i 1)) (gets '() (cons (lambda () (set! i (* i 10)) i) gets))) ((= i 3) gets))))
(define (kind v) (case v ((1 2) 'small) ((a b) 'letter) (() 'never) (else 'other)))
(show (map kind '(2 b 9)) (cond ((assv 2 '((2 . two))) => cdr) (else 'no)) (let [(a 1)] a))
(define (inside? n) (if (and (not (< n 0)) (or (= n 7) (and (> n 1) (< n 4)))) 'in 'out))
(show (map inside? '(-1 0 2 5 7)) (not (and 1 (or #f (null? '())))) (pair? (zero? 0)))
(show (let swap ((a 1) (b 2) (n 3)) (if (= n 0) (list a b) (swap b a (- n 1))))
      (let again ((n 0)) (if (= n 0) (begin (set! again list) (again 1)) 'unchanged)))

; A procedure that calls itself sees its name's new value.
(define (count-down n) (if (= n 0) 'old (count-down (- n 1))))
(define old-count-down count-down)
(define (count-down n) 'new)
(show (old-count-down 1) (expt 3 39) (gcd 12 -18) (iota 3 1))
