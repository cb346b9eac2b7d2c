; Tasks, the clock and waiting.
(define (say . items) (display (cons (now) items)) (newline))
(define (ticker name period count)
  (spawn (lambda ()
           (let tick ((seen '()))
             (if (= (length seen) count)
                 (cons name seen)
                 (begin (sleep period) (say name) (tick (cons (now) seen))))))))

(define slow (ticker 'slow 6 2))
(define fast (ticker 'fast 4 3))
(spawn (lambda () (let ((result (join slow))) (say 'also-saw result))))
(let ((results (map join (list slow fast slow))))
  (say 'joined results))

; Yielding takes turns, and no time.
(define (taker name) (spawn (lambda () (say name 1) (yield) (say name 2) (sleep 0) (say name 3))))
(for-each join (list (taker 'a) (taker 'b)))

; A suspended task keeps its stack, and all that is on it.
(define (deep n) (if (= n 0) (begin (sleep 1) (collect) '()) (let ((p (list n))) (cons p (deep (- n 1))))))
(define (deep-sum) (apply + (map car (deep 20))))
(let ((sums (map join (list (spawn deep-sum) (spawn deep-sum) (spawn now)))))
  (say sums (task? (current-task))))

; The program goes on until its last task has ended.
(spawn (lambda () (sleep 5) (say 'last)))
(say 'main 'ends)

; So does one whose older frames have been moved to the heap.
(define (climb n) (if (= n 0) (begin (sleep 10) 0) (let ((p (cons n n))) (+ (climb (- n 1)) (car p)))))
(spawn (lambda () (let ((sum (climb 30000))) (say 'climbed sum))))
