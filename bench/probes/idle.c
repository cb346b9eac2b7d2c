/* The control for --stalls: a second of ticks with no allocation. What it sees is the machine. */
#include "support/workload.h"

uint64_t workload(mutator *t, double scale) {
    (void)t;
    const uint64_t end = now_ns() + scaled(1000000000, scale);
    while (now_ns() < end) {
        tick();
    }
    return 0;
}
