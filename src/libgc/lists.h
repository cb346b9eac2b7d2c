/* The lists of cells that allocation pops, and explicit freeing.
 *
 * Each thread has a list for each bin. It is filled with a chain from the thread's run, and GC_free
 * pushes small objects on it. A thread that frees far more than it reuses passes its list to a
 * shared one. Cells count as occupied until a collection releases what is left on all the lists. */
#ifndef WINDROW_LIBGC_LISTS_H
#define WINDROW_LIBGC_LISTS_H

#include "heap/space.h"

/* The rest of a cell is as a new object should be. */
struct __attribute__((may_alias)) gc_cell {
    struct gc_cell *next;
    uintptr_t seal; /* shows that it was freed */
};

struct gc_list {
    struct gc_cell *first;
    size_t freed; /* bytes pushed since its length was last known */
};

/* Indexed by a bin's id. */
struct gc_lists {
    struct gc_list *lists;
    size_t count;
};

/* In a critical section, from a list that is not empty. */
static ALWAYS_INLINE void *gc_list_pop(struct gc_list *list) {
    struct gc_cell *const cell = list->first;
    list->first = cell->next;
    atomic_signal_fence(memory_order_seq_cst); /* for a child forked at any point */
    *cell = (struct gc_cell){0};
    return cell;
}

/* The calling thread's list for an id, or NULL if its table cannot grow to hold it. */
INTERNAL struct gc_list *gc_list_for(struct gc_lists *own, size_t id);

/* In a critical section: moves some cells from the shared list to an empty one. False if there are
 * none. */
INTERNAL bool gc_list_adopt(struct gc_list *list, size_t id);

/* For a thread that is leaving. */
INTERNAL void gc_lists_share(struct gc_lists *own);

/* In a pause: takes every cell out of the heap. */
INTERNAL void gc_lists_release(void);

/* Bytes, ever. Each list may hold a few that have been reused and are not yet counted so. */
struct gc_free_totals {
    uint64_t freed, reused;
};

INTERNAL struct gc_free_totals gc_free_totals(void);

#endif
