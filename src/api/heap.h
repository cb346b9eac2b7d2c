/* A heap as the entry points see it: the collector, and what only they need beside it. */
#ifndef WINDROW_API_HEAP_H
#define WINDROW_API_HEAP_H

#include "api/tail_table.h"
#include "collect/heap.h"

struct api_state {
    wr_heap *next;             /* in the process; see fork.c */
    struct observer *observer; /* NULL unless an option asks for a report */
    unsigned forks;            /* between the process that made the heap and this one */
    _Atomic bool exhaustion_reported;
    struct plugin *_Atomic plugins; /* see plugins.h */

    /* Guarded by the space's lock. */
    wr_exhaustion_fn *on_exhaustion;
    void *exhaustion_data;
    struct tail_table tail_types;

    wr_heap heap; /* last, because it ends in a mark stack that may never be touched */
};

static inline struct api_state *api_of(const wr_heap *heap) {
    return CONTAINER_OF((uintptr_t)heap, struct api_state, heap);
}

#endif
