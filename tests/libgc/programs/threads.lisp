;; Threads that share a table and return their results through joins.
(defparameter *size* (parse-integer (ext:getenv "JOB_SIZE")))
(defparameter *shared* (make-hash-table :test 'equal))
(defparameter *lock* (mp:make-lock))

(defun work (id)
  (loop for i below (* 10 *size*)
        for rows = (copy-tree (make-list 50 :initial-element (make-list 100 :initial-element (+ id i))))
        do (mp:with-lock (*lock*) (setf (gethash (list id (mod i 8)) *shared*) rows))
        collect (format nil "~d" (reduce #'+ (car (last rows))))))

(dotimes (wave 2)
  (let ((threads (loop for id from (* wave 4) repeat 4
                       collect (mp:process-run-function "worker" #'work id))))
    (print (loop for thread in threads
                 collect (reduce #'+ (mp:process-join thread) :key #'parse-integer)))))
(print (loop for rows being the hash-values of *shared* sum (reduce #'+ rows :key #'car)))
(terpri)
