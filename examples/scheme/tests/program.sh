#!/bin/sh
# program.sh SCHEME NAME: NAME.scm must succeed, and print what NAME.out holds.
set -eu
output=$("$1" "$2.scm")
printf '%s\n' "$output" | sed 's/ $//' | diff -u "$2.out" -
