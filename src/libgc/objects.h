/* Objects by address, and their marks. */
#ifndef WINDROW_LIBGC_OBJECTS_H
#define WINDROW_LIBGC_OBJECTS_H

#include "libgc/kinds.h"
#include "libgc/libgc.h"

/* Whether `address` lies in an allocated slot, and if so which. */
static ALWAYS_INLINE bool gc_locate(const void *address, struct slot *slot) {
    return libgc.heap && embed_locate(libgc.heap, address, slot);
}

static ALWAYS_INLINE bool gc_is_start(const void *address, struct slot *slot) {
    return gc_locate(address, slot) && address == embed_address(libgc.heap, slot);
}

/* It is a statistic, which orders nothing. */
static inline void gc_count_uncollectable(size_t change) {
    if (libgc.threaded || libgc.shared) {
        __atomic_fetch_add(&GC_non_gc_bytes, change, __ATOMIC_RELAXED);
    } else {
        POKE(&GC_non_gc_bytes, PEEK(&GC_non_gc_bytes) + change);
    }
}

/* Gives the engine the client's latest word on which offsets count. Under the allocation lock. */
INTERNAL void gc_apply_pointer_rule(void);

#endif
