"""random_programs.py SCHEME GUILE [SEED [PROGRAMS]]: random expressions print what they do in Guile,
also when collections are frequent and move every object."""

import os
import random
import subprocess
import sys
import tempfile

# Each form has a type, and holes for expressions: N a number, L a list, T any test. X and Y name
# new numbers, and holes in lower case are in their scope. V is a variable that is in scope.
FORMS = {
    "N": [
        "(+ N N)", "(- N N N)", "(remainder (* N 7) 1000)", "(quotient N -3)", "(modulo N 5)",
        "(length L)", "(car (cons N L))", "(cadr (list N N))", "(fold + N L)", "(apply max N L)",
        "(vector-ref (vector N N) 1)", "(if T N N)", "(cond (T N) ((memv N L) => car) (else N))",
        "(case (modulo N 4) ((0 1) N) ((2) N) (else N))", "(or (and T N) N)", "(begin L T N)",
        "(let ((X N) (Y N)) l n)", "(let* ((X N) (Y N)) n)", "((lambda (X Y . rest) n) N N L)",
        "(let ((X N) (Y N)) (set! X n) (+ n X))", "(let ((new N)) (set! V new) V)",
        "(let ((X 1) (Y N)) (define (f) n) (define (g) (+ (f) n)) (when t (set! Y n)) (g))",
        "(let loop ((k 2) (X N) (Y N)) (if (= k 0) n (loop (- k 1) Y n)))",
        "(let deep ((k 2) (X N) (Y 0)) (if (= k 0) n (+ (deep (- k 1) n X) Y)))",
        "(do ((k 0 (+ k 1)) (X N n) (Y N X)) ((= k 2) n) (unless t (set! Y n)))",
    ],
    "L": [
        "(cons N L)", "(list N N N)", "(reverse L)", "(append L L)", "(if T L L)", "(cdr (cons N L))",
        "(let ((Y N)) (map (lambda (X) n) (list N N)))", "(filter odd? L)", "(sort L <)",
        "(let ((X N) (Y N)) (let ((p (cons 0 l))) (set-car! p n) p))",
        "(let ((held L)) (cons N (cons N held)))", "(vector->list (list->vector L))",
        "(map (lambda (f) (f)) (do ((k 0 (+ k 1)) (X N n) (Y 1) (fs '() (cons (lambda () (+ X Y)) fs)))"
        " ((= k 2) fs)))",
    ],
    "T": [
        "(< N N)", "(>= N 3)", "(= N N)", "(<= N N N)", "(not T)", "(and T T)", "(or T T T)", "(null? L)",
        "(pair? L)", "(zero? N)", "(equal? L L)", "(eq? T T)", "(if T T T)", "(even? N)", "(and)",
    ],
}  # fmt: skip
LEAVES = {"N": ["V", "V", "V", "0", "2", "-17"], "L": ["'()", "(list V 4)"], "T": ["#t", "(> V 1)"]}

# Guile leaves the order of evaluation open, and these fix it from left to right.
ORDERED = "+ - cons list vector append < = <= eq? equal? fold apply memv".split()
GUILE_PRELUDE = """(use-modules (srfi srfi-1))
(define-syntax in-order
  (syntax-rules ()
    ((_ f (done ...)) (f done ...))
    ((_ f (done ...) first rest ...) (let ((v first)) (in-order f (done ... v) rest ...)))))
"""


def expression(rng, kind, scope, depth):
    form = rng.choice(FORMS[kind] if depth > 0 and rng.random() < 0.85 else LEAVES[kind])
    names = dict(zip("XY", rng.sample("abcde", 2)), V=rng.choice(scope))
    words = form.replace("(", "( ").replace(")", " )").split(" ")
    for i, word in enumerate(words):
        if word in names:
            words[i] = names[word]
        elif word.upper() in FORMS:
            inner = scope + [names["X"], names["Y"]] * word.islower()
            words[i] = expression(rng, word.upper(), inner, depth - 1)
    return " ".join(words)


def run(command, text, options=""):
    with tempfile.NamedTemporaryFile("w", suffix=".scm") as file:
        file.write(text)
        file.flush()
        environment = os.environ | {"WINDROW_OPTIONS": options}
        return subprocess.check_output([*command, file.name], env=environment, text=True).splitlines()


def check_program(scheme, guile, seed):
    rng = random.Random(seed)
    cases = [expression(rng, rng.choice("NLT"), ["a", "top"], 4) for _ in range(10)]
    program = "(define top 5)" + "".join(f"(write (let ((a 3)) {case}))(newline)\n" for case in cases)
    ordered = program
    for name in ORDERED:
        ordered = ordered.replace(f"( {name} ", f"(in-order {name} () ")
    expected = run([guile, "--no-auto-compile"], GUILE_PRELUDE + ordered)
    for options in ("", "collector=copying,stress=3", "stress=5"):
        for case, want, got in zip(cases, expected, run([scheme], program, options), strict=True):
            if want != got:
                sys.exit(f"seed {seed}, options '{options}': wanted {want}, got {got} from\n{case}")


def main(scheme, guile, seed="1", programs="12"):
    for offset in range(int(programs)):
        check_program(scheme, guile, int(seed) + offset)


if __name__ == "__main__":
    main(*sys.argv[1:])
