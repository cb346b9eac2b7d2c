/* Timing one call in a loop. */
#ifndef BENCH_LOOP_H
#define BENCH_LOOP_H

#include "support/workload.h"

typedef struct pair {
    struct pair *first, *second;
} pair;
OBJECT_TYPE(pair, TRACED(first), TRACED(second));

typedef void step_fn(mutator *t, void *subject, size_t i);

/* Makes the compiler compute `value`, and forget what it knew of memory. */
static inline void use(const void *value) {
    __asm__ volatile("" : : "r"(value) : "memory");
}

/* Reports the nanoseconds that a step takes, after a warm-up. Inlined, and `step` with it. */
__attribute__((always_inline)) static inline void
time_loop(mutator *t, const char *name, step_fn *step, void *subject, size_t count) {
    uint64_t start = 0;
    for (int pass = 0; pass < 2; pass++) {
        start = now_ns();
        for (size_t i = 0; i < count; i++) {
            step(t, subject, i);
            use(subject);
        }
    }
    report(name, (double)(now_ns() - start) / (double)count);
}

#endif
