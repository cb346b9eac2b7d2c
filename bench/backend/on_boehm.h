/* The Boehm collector, or whichever libgc.so.1 the loader finds. */
#ifndef BENCH_ON_BOEHM_H
#define BENCH_ON_BOEHM_H

#include "backend/no_barrier.h"

#define GC_THREADS
#include <gc.h>

#define NEW(t, T) ((T *)new_shaped(t, sizeof(T)))

enum { FREES = false };

static inline void *new_shaped(mutator *t, shape size) {
    (void)t;
    return allocated(GC_MALLOC(size));
}

static inline void *new_pointers(mutator *t, size_t count) {
    return new_shaped(t, count * sizeof(void *));
}

static inline void *new_bytes(mutator *t, size_t size) {
    (void)t;
    return allocated(GC_MALLOC_ATOMIC(size));
}

static inline void release(void *object) {
    (void)object;
}

#endif
