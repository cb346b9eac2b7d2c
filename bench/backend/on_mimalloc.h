/* mimalloc, with explicit frees. Like a collector, it leaves what is live at the end unfreed. */
#ifndef BENCH_ON_MIMALLOC_H
#define BENCH_ON_MIMALLOC_H

#include "backend/no_barrier.h"

#include <mimalloc.h>

#define NEW(t, T) ((T *)new_bytes(t, sizeof(T)))

enum { FREES = true };

static inline void *new_shaped(mutator *t, shape size) {
    (void)t;
    return allocated(mi_zalloc(size));
}

static inline void *new_pointers(mutator *t, size_t count) {
    return new_shaped(t, count * sizeof(void *));
}

static inline void *new_bytes(mutator *t, size_t size) {
    (void)t;
    return allocated(mi_malloc(size));
}

static inline void release(void *object) {
    mi_free(object);
}

#endif
