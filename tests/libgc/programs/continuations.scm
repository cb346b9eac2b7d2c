;; Full and delimited continuations that hold the only references to their data, and a deep stack.
(use-modules (srfi srfi-1))
(define size (string->number (getenv "JOB_SIZE")))

(define (tree depth label)
  (if (zero? depth) (number->string label) (list (tree (1- depth) label) (tree (1- depth) (1+ label)))))
(define (walk t yield)
  (if (pair? t) (for-each (lambda (child) (walk child yield)) t) (yield t)))

(define (full-generator t)
  (define return #f)
  (define resume #f)
  (lambda ()
    (call/cc (lambda (caller)
               (set! return caller)
               (when resume (resume #f))
               (walk t (lambda (leaf) (call/cc (lambda (k) (set! resume k) (return leaf)))))
               (return #f)))))

(define (delimited-generator t)
  (define tag (make-prompt-tag))
  (define next (lambda () (walk t (lambda (leaf) (abort-to-prompt tag leaf))) #f))
  (lambda () (call-with-prompt tag next (lambda (k leaf) (set! next k) leaf))))

(define (interleave generators)
  (let loop ((sum 0))
    (let ((leaves (map (lambda (next) (next)) generators)))
      (if (car leaves) (loop (apply + sum (map string->number leaves))) sum))))

(define (deep n)
  (if (zero? n)
      0
      (let* ((mine (list (number->string n))) (below (deep (1- n))))
        (+ below (string->number (car mine))))))

(display (interleave (map (lambda (i) (full-generator (tree 6 i))) (iota size))))
(newline)
(display (interleave (map (lambda (i) (delimited-generator (tree 8 i))) (iota size))))
(newline)
(display (deep (* size 1000)))
(newline)
