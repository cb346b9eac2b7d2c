/* A recursion 200,000 calls deep. Each frame holds an object, and allocates on the way down and on
 * the way back. */
#include "wide/churn.h"

enum { DESCENTS = 10, GARBAGE_PER_STEP = 24 };

__attribute__((noinline)) static uint64_t descend(mutator *t, size_t depth) {
    cell *const held = new_list(t, 1, depth);
    uint64_t checksum = consume_list(new_list(t, GARBAGE_PER_STEP, depth));
    if (depth > 0) {
        checksum = fold(descend(t, depth - 1), checksum);
    }
    checksum += consume_list(new_list(t, GARBAGE_PER_STEP, checksum));
    return fold(checksum, consume_list(held));
}

static uint64_t run(mutator *t, unsigned index, double scale) {
    uint64_t checksum = index;
    for (int i = 0; i < DESCENTS; i++) {
        checksum = fold(checksum, descend(t, scaled(200000, scale)));
    }
    return checksum;
}

uint64_t workload(mutator *t, double scale) {
    return run_threads(t, 1, run, scale);
}
