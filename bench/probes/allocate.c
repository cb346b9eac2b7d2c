/* The cost of an allocation whose object dies at once, reclaiming it included. */
#include "probes/loop.h"

static void allocate_fixed(mutator *t, void *subject, size_t i) {
    (void)subject;
    (void)i;
    pair *const fresh = NEW(t, pair);
    *fresh = (pair){NULL, NULL};
    use(fresh);
    release(fresh);
}

static void allocate_pointers(mutator *t, void *subject, size_t i) {
    (void)subject;
    void *const fresh = new_pointers(t, 1 + i % 16);
    use(fresh);
    release(fresh);
}

static void allocate_bytes(mutator *t, void *subject, size_t i) {
    (void)subject;
    void *const fresh = new_bytes(t, 1 + i * 8 % 256);
    use(fresh);
    release(fresh);
}

uint64_t workload(mutator *t, double scale) {
    const size_t count = scaled(5000000, scale);
    time_loop(t, "alloc_fixed_ns", allocate_fixed, NULL, count);
    time_loop(t, "alloc_sized_pointers_ns", allocate_pointers, NULL, count);
    time_loop(t, "alloc_sized_bytes_ns", allocate_bytes, NULL, count);
    return count;
}
