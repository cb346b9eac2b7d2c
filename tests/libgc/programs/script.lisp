;; Conses, structures, strings, bignums, hash tables, weak pointers and finalizers.
(defparameter *size* (parse-integer (ext:getenv "JOB_SIZE")))
(defparameter *index* (make-hash-table :test 'equal))
(defparameter *finalized* 0)
(defstruct entry name digits copies)

(defun one-round (round)
  (let* ((numbers (loop for i below 300 collect (mod (* (+ i round) 7919) 10007)))
         (nested (mapcar #'list numbers numbers (reverse numbers)))
         (name (format nil "entry-~d" (mod round 200))))
    (setf (gethash name *index*)
          (make-entry :name name
                      :digits (princ-to-string (expt (+ round 3) 100))
                      :copies (copy-tree nested)))
    (ext:set-finalizer (list round) (lambda (object) (when (car object) (incf *finalized*))))
    (+ (length (copy-tree (make-list 20 :initial-element nested)))
       (reduce #'+ (subseq (sort (copy-list numbers) #'<) 0 50))
       (length (coerce (make-string 2000 :initial-element #\a) 'list)))))

(let* ((held (list "held"))
       (weak (ext:make-weak-pointer held)))
  (print (loop for round below (* 10 *size*) sum (one-round round)))
  (ext:gc t)
  (print (loop for entry being the hash-values of *index*
               sum (+ (length (entry-digits entry)) (reduce #'+ (entry-copies entry) :key #'third))))
  (print (eq (ext:weak-pointer-value weak) held))
  (print (plusp *finalized*))
  (terpri))
