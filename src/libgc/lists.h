/* Explicit freeing, and the lists of cells that it makes.
 *
 * Each thread has a list for each bin, on which GC_free pushes small objects for allocation to
 * reuse. A thread that frees far more than it reuses passes its list to a shared one. Cells count
 * as occupied until a pause releases what is left on all the lists. A large object is freed at
 * once, unless a tracer may be reading it, or it is of moderate size and its list is empty. The
 * first on a list serves a request for just as many units. */
#ifndef WINDROW_LIBGC_LISTS_H
#define WINDROW_LIBGC_LISTS_H

#include "libgc/kinds.h"

/* The rest of a cell is as a new object should be. */
struct __attribute__((may_alias)) gc_cell {
    struct gc_cell *next;
    uintptr_t seal; /* shows that it was freed */
};

/* Not an address, so that it keeps nothing alive, and unlikely to be a client's data. */
static ALWAYS_INLINE uintptr_t gc_seal_of(const void *cell) {
    return (uintptr_t)cell ^ UINT64_C(0xF4EE9D1B6C2A57E3);
}

static ALWAYS_INLINE bool gc_is_freed(const void *object) {
    return load_foreign(&((const struct gc_cell *)object)->seal) == gc_seal_of(object);
}

struct gc_list {
    struct gc_cell *first;
    size_t freed; /* bytes pushed since its length was last known */
};

/* Indexed by a bin's id. */
struct gc_lists {
    struct gc_list *lists;
    size_t count;
};

/* Sizes up to this have classes a granule apart. In the two commonest kinds, their ids are fixed.
 */
enum { GC_FINE_MAX = 256, GC_FINE_CLASSES = GC_FINE_MAX / GRANULE };

static ALWAYS_INLINE size_t gc_fine_id(size_t kind, size_t last_byte) {
    return 1 + kind * GC_FINE_CLASSES + last_byte / GRANULE;
}

/* What the fast paths read. While it is all zeros they are closed, as they must be for a thread
 * that is blocked or not registered. The slow paths open them. */
struct gc_front {
    struct gc_list *lists; /* the thread's */
    wr_run *runs;
    size_t count; /* ids that both tables hold */
    size_t fine_max;
};

INTERNAL THREAD_LOCAL struct gc_front gc_front;

/* gc.h declares it only where a library can export a thread-local variable. */
extern THREAD_LOCAL struct GC_wr_front GC_wr_front_1;

static inline void gc_front_close(void) {
    gc_front = (struct gc_front){0};
    GC_wr_front_1 = (struct GC_wr_front){0};
}

/* Opens the fast paths of a thread that is running, and returns its list for an id. NULL if its
 * table cannot grow to hold that. */
INTERNAL struct gc_list *gc_front_open(size_t id);

/* In a critical section, from a list that is not empty. */
static ALWAYS_INLINE void *gc_list_pop(struct gc_list *list) {
    struct gc_cell *const cell = list->first;
    list->first = cell->next;
    atomic_signal_fence(memory_order_seq_cst); /* for a child forked at any point */
    *cell = (struct gc_cell){0};
    return cell;
}

/* In a critical section: moves some cells from the shared list to an empty one. False if there are
 * none. */
INTERNAL bool gc_list_adopt(struct gc_list *list, size_t id);

/* In a critical section: the large object that the thread has kept for a request of `size` bytes,
 * as a new one should be, or NULL. */
INTERNAL void *gc_take_large(const struct gc_kind *kind, size_t size);

/* For a thread that is leaving. */
INTERNAL void gc_lists_share(struct gc_lists *own);

/* In a pause: takes every cell out of the heap. */
INTERNAL void gc_lists_release(struct pause *pause);

/* Under the heap's lock: bytes, ever. Each thread's lists may hold a few that have been reused and
 * are not yet counted so. */
INTERNAL uint64_t gc_bytes_reused(void);

struct gc_free_totals {
    uint64_t freed;
    uint64_t listed; /* now */
};

INTERNAL struct gc_free_totals gc_free_totals(void);

#endif
