#!/bin/bash
# fuzz.sh options|api [MINUTES]: runs a libFuzzer target under AddressSanitizer and UBSan, for 20
# minutes unless told. Its corpus, and any input that fails, stay in build-fuzz/. Needs clang.
set -euo pipefail
cd "$(dirname "$0")/.."

target=${1:-}
minutes=${2:-20}
case $target in
options) flags=(-dict="$PWD/tests/fuzz/options.dict" -max_len=1200 -close_fd_mask=2) ;;
api) flags=(-max_len=8192 -len_control=0) ;;
*)
    echo "usage: $0 options|api [MINUTES]" >&2
    exit 2
    ;;
esac

cmake -G Ninja -B build-fuzz --log-level=WARNING -DWINDROW_TESTS=ON -DCMAKE_C_COMPILER=clang \
    -DCMAKE_CXX_COMPILER=clang++ -DWINDROW_SANITIZE=fuzzer-no-link,address,undefined
cmake --build build-fuzz -j "$(nproc)" --target "fuzz_$target"
cd build-fuzz
mkdir -p "corpus-$target"
exec "tests/fuzz/fuzz_$target" "${flags[@]}" -max_total_time=$((minutes * 60)) -print_final_stats=1 \
    "corpus-$target"
