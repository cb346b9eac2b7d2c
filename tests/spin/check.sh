#!/bin/sh
# check.sh MODEL: checks a Promela model exhaustively, then shows that the check fails for each of
# the mistakes that the model's BREAK_ macros make.
set -eu
model=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# Sets $errors to the number that Spin finds. The first argument is for the C compiler.
search() {
    optimisation=$1
    shift
    spin "$@" -a "$model" >spin.log || { cat spin.log; exit 1; }
    cc "$optimisation" -w -DSAFETY -DNOFAIR -o pan pan.c
    ./pan -m2000000 -w22 -n >pan.log
    if grep -q -e 'too small' -e 'out of memory' pan.log; then
        cat pan.log
        exit 1
    fi
    errors=$(sed -n 's/.*errors: //p' pan.log)
}

search -O1
[ "$errors" = 0 ] || { cat pan.log; exit 1; }
echo "holds in $(awk '/states, stored/ { print $1 }' pan.log) states"

for mistake in $(grep -o 'BREAK_[A-Z][A-Z_]*' "$model" | sort -u); do
    search -O0 "-D$mistake"
    [ "$errors" = 1 ] || { echo "$mistake was not found"; exit 1; }
    echo "$mistake: $(sed -n 's/^pan:1: \([a-z]* [a-z]*\( state\)\?\).*/\1/p' pan.log)"
done
