/* Explicit freeing.
 *
 * A large object's units go back at once. A small object stays occupied, on a list that allocation
 * tries first, until a collection releases what is left on all the lists. Each thread has a list
 * for each bin, and passes it to a shared one when it has freed far more than it reuses. */
#ifndef WINDROW_LIBGC_FREE_H
#define WINDROW_LIBGC_FREE_H

#include "heap/space.h"

struct gc_freed {
    struct gc_freed *next;
    uintptr_t seal; /* shows that the object is on a list */
};

struct gc_freed_list {
    struct gc_freed *first, *last;
    long surplus;   /* bytes freed, less those reused, since the list last changed hands */
    uint64_t freed; /* ever, in bytes */
};

/* Indexed by a bin's id. */
struct gc_freed_lists {
    struct gc_freed_list *lists;
    size_t count;
};

/* In a critical section, from a list that is not empty. The rest of the object is as it was. */
static ALWAYS_INLINE void *gc_freed_take(struct gc_freed_list *list, size_t size) {
    struct gc_freed *const object = list->first;
    list->first = object->next;
    list->surplus -= (long)size;
    atomic_signal_fence(memory_order_seq_cst); /* for a child forked at any point */
    object->seal = 0;
    return object;
}

/* Moves the shared list for an id to the thread's, which is empty. False if there is none. */
INTERNAL bool gc_freed_adopt(struct gc_freed_lists *own, size_t id);

/* For a thread that is leaving. */
INTERNAL void gc_freed_share_all(struct gc_freed_lists *own);

/* In a pause: takes every listed object out of the heap. */
INTERNAL void gc_freed_release_all(void);

struct gc_free_totals {
    uint64_t freed;  /* bytes, ever */
    uint64_t reused; /* of those, the ones that were allocated again from a list */
};

INTERNAL struct gc_free_totals gc_free_totals(void);

#endif
