#!/bin/sh
# cases.sh SCHEME [large]: bad programs get an error with its line, and odd layouts are read.
# `large` adds the cases that allocate too much to run under stress.
set -u
scheme=$1
directory=$(mktemp -d)
trap 'rm -rf "$directory"' EXIT
file=$directory/case.scm
failures=0

# expect STATUS TEXT PROGRAM: the output contains TEXT. The program may use printf's escapes.
expect() {
    printf '%b' "$3" >"$file"
    output=$("$scheme" "$file" 2>&1)
    status=$?
    case "$status $output" in
    "$1 "*"$2"*) ;;
    *)
        printf 'wanted %s "%s", got %s "%.300s" from:\n%.300s\n' "$1" "$2" "$status" "$output" "$3"
        failures=$((failures + 1))
        ;;
    esac
}

# fails LINE MESSAGE PROGRAM
fails() {
    expect 1 "case.scm:$1: error: $2" "$3"
}

repeat() {
    yes "$2" | head -n "$1" | tr -d '\n'
}

# Layout
expect 0 '' ''
expect 0 '3' '\0357\0273\0277(display\t(+ 1 ; one\r\n\t2))\r\n; no line end'
expect 0 '"a\nb"' '#| outer #| inner |# |#(write "a\r\nb")'
expect 0 '(1 3)' "(display '(1 #;(2 2) 3 #; 4))"
fails 3 'unbound variable: x' '1\r\n2\r\nx\r\n'
fails 3 'unbound variable: x' '1 ; one\r2\rx'
fails 4 'unbound variable: x' '"a\nb" #|\n|#\nx'

# Reading
fails 2 'the file ends inside this list' '1\n(display\n(+ 1 2)\n'
fails 2 'the file ends inside this string' '\n"abc\n\0134'
fails 1 'the file ends inside this comment' '#| \n'
fails 1 'the file ends inside this expression' "'"
fails 2 'unexpected )' '(newline)\n)'
fails 1 'unexpected byte 0' '(a \0000)'
fails 1 'unexpected .' '(. 1)'
fails 1 'expected ) after' "'(1 . 2 3)"
fails 1 'unexpected ]' '(a]'
fails 1 'there is no quasiquote' '`(a ,b)'
fails 1 'unknown escape' '"\0134q"'
fails 1 'unknown syntax: #z' '#z'
fails 1 'the only numbers are integers: 1.5' '1.5'
fails 1 'integer too large' '4611686018427387904'
fails 1 'integer too large' '-99999999999999999999999'
fails 1 'wr_string_new' '"\0377"'

# Compiling
fails 2 'expected (if test then [else]), got (if)' '(define (f)\n(if))'
fails 1 'expected (procedure argument...), got ()' '()'
fails 1 'expected (procedure argument...), got (+ 1 . 2)' '(+ 1 . 2)'
fails 2 'expected (name value), got (y)' '(let ((x 1)\n(y)) x)'
fails 1 'expected a name, got 1' '(lambda (1) 2)'
fails 1 'a name is bound twice: a' '(lambda (a a) a)'
fails 1 'define belongs' '(if 1 (define x 1))'
fails 1 'expected (test body...)' '(cond (else 1) (2 3))'
fails 1 'expected ((datum...) body...)' '(case 1 (1 2))'
fails 1 'expected (test result...)' '(do () ())'

# Running
expect 3 'bye' '(display (quote bye)) (exit 3) (car 1)'
expect 0 '12' '(define (f) (define do 1) do) (display (f)) (do () (#t (display 2)))'
fails 2 'zero?: expected an integer, got ()' "(if\n(zero? '()) 1)"
fails 1 'remainder: division by zero' '(remainder 1 0)'
fails 3 'car: expected a pair, got 5' '(define (f x)\n(display 1)\n(car x))\n(f 5)'
fails 2 '+: expected an integer, got "a"' '(+ 1\n(+ 2\n"a"))'
fails 1 '<: expected an integer, got a' "(< 'a 1)"
fails 2 'f: expected 1 argument, got 2' '(define (f x) x)\n(f 1 2)'
fails 1 'lambda: expected at least 1 argument, got 0' '((lambda (a . b) a))'
fails 1 'cons: expected 2 arguments, got 1' '(cons 1)'
fails 1 'expected a procedure, got 5' '(5)'
fails 1 'unbound variable: y' '(set! y 1)'
fails 2 'used before its definition: b' '(let ()\n(define a b) (define b 1) a)'
fails 2 'car: expected a pair, got 1' "(define (f)\n(map car '(1)))\n(f)"
fails 1 'hash-table-ref: no such key: k' "(hash-table-ref (make-hash-table) 'k)"
fails 1 'vector-ref: index out of range: 1' '(vector-ref (vector 0) 1)'
fails 1 'substring: index out of range: 3' '(substring "abc" 3 2)'
fails 1 'vector-pop!: expected a vector that is not empty' '(vector-pop! (vector))'
fails 1 'apply: expected a list, got 2' '(apply + 1 2)'
fails 1 'modulo: division by zero' '(modulo 1 0)'
fails 1 '+: integer overflow' '(+ 4611686018427387903 1)'
fails 1 '-: integer overflow' '(- -4611686018427387904 1)'
fails 1 '-: integer overflow' '(- -4611686018427387904)'
fails 1 '*: integer overflow' '(* 2147483648 2147483648)'
fails 1 'quotient: integer overflow' '(quotient -4611686018427387904 -1)'
fails 1 'out of memory' '(make-vector 4611686018427387903)'
fails 1 'bad 100% "thing" (1)' "(error \"bad 100%\" \"thing\" '(1))"
ring='(define (ring) (let ((p (list 1 2))) (set-cdr! (cdr p) p) p))\n'
fails 2 'length: expected a list, got (1 2' "$ring(length (ring))"
fails 2 'display: the data is circular' "$ring(display (ring))"
fails 2 'equal?: the data is circular' "$ring(equal? (ring) (ring))"
fails 2 'hash-table-set!: the data is circular' "$ring(hash-table-set! (make-hash-table) (ring) 1)"

# Tasks
fails 2 'deadlock: 1 task is waiting' '\n(join (current-task))'
fails 2 'deadlock: 2 tasks are waiting' '(define main (current-task))\n(join (spawn (lambda ()\n(sleep 1) (join main))))'
fails 2 'car: expected a pair' '(spawn (lambda () (sleep 1)\n(car 1)))'
fails 2 'lambda: expected 1 argument, got 0' '\n(spawn (lambda (x) x))'
fails 1 'sleep: expected an integer from 0 up, got -1' '(sleep -1)'
fails 1 'join: expected a task, got 1' '(join 1)'

if [ "${2:-}" = large ]; then
    fails 1 'nesting is deeper than' "$(repeat 100000 '(')"
    fails 1 'nesting is deeper than' "$(repeat 100000 "'")x"
    fails 1 'nesting is deeper than' "$(repeat 100000 '#;')x"
    expect 0 1990 "(display $(repeat 1990 '(+ 1 ')0$(repeat 1990 ')'))"
    expect 0 7 "(display $(repeat 900 '((lambda () ')7$(repeat 900 '))'))"
    expect 0 100000 "(display (length '($(repeat 100000 '1 '))))"
    expect 0 7 "(display (cond $(repeat 50000 '(#f 1)') (else 7)))"
    fails 1 'the expression needs more than' "(list $(repeat 70000 '1 '))"
    fails 1 'recursion is too deep' '(define (f n) (+ 1 (f n)))\n(f 1)'
    fails 1 'apply: more than' '(apply + (iota 3000000))'
    expect 0 499999500000 '(display (apply + (iota 1000000)))'
    wide="(define (f n) (if (= n 0) 0 (car (list $(repeat 60000 'n ')(f (- n 1))))))"
    expect 0 9 "$wide (display (f 9))"
    nest='(define (nest n) (if (= n 0) 0 (list (nest (- n 1)))))\n'
    fails 2 'equal?: the data is circular or nested too deeply' "$nest(equal? (nest 99999) (nest 99999))"
    fails 2 'display: the data is circular or nested too deeply' "$nest(display (nest 99999))"
    expect 0 100000 '(define n 0) (define (go i) (when (> i 0)
        (spawn (lambda () (sleep (modulo i 9)) (set! n (+ n 1)))) (go (- i 1))))
        (go 100000) (sleep 9) (display n)'
    export WINDROW_VIRTUAL_CLOCK=1
    expect 0 86400000 '(sleep 86400000) (display (now))'
    fails 2 'sleep: the clock would overflow' '(sleep 4611686018427387903)\n(sleep 1)'
    export WINDROW_OPTIONS=collector=copying
    expect 0 '#t' '(define p (list 1)) (collect) (display (> (bytes-copied) 0))'
    export WINDROW_OPTIONS=limit=4M
    expect 0 '#t' '(define kept (string->symbol "0"))
        (do ((i 0 (+ i 1))) ((= i 300000)) (string->symbol (number->string i)))
        (display (eq? kept (string->symbol "0")))'
    fails 1 'out of memory' "(let grow ((items '())) (grow (cons 1 items)))"
fi

[ "$failures" -eq 0 ]
