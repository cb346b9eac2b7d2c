/* libgc.so.1: the Boehm collector's binary interface, on one process-wide heap.
 *
 * Clients have no barrier and no safepoints. So that heap tracks written pages, and a signal stops
 * a thread anywhere outside a critical section.
 *
 * The allocation lock is outside all of the engine's locks. It guards this room's tables, and is
 * held throughout a pause. In spite of its name, allocation does not take it. */
#ifndef WINDROW_LIBGC_LIBGC_H
#define WINDROW_LIBGC_LIBGC_H

#include "api/embed.h"
#include "libgc/abi.h"

enum { GC_DEFAULT_DIVISOR = 3 };

struct libgc {
    /* What allocation adds to a size to get the offset of the last byte that it must provide: 0 if
     * a pointer past the end has to lie inside the object, and otherwise -1. */
    size_t last_byte;

    wr_heap *heap;
    size_t displacement; /* the largest that has been registered */
    bool print_stats;
    _Atomic bool started;
    _Atomic bool threaded; /* the client has threads, or says that it can bear them */
    _Atomic bool shared;   /* a second thread has registered, perhaps unannounced */
};

INTERNAL struct libgc libgc;

static inline struct arena *gc_arena(void) {
    return embed_arena(libgc.heap);
}

/* Whether the calling thread has the allocation lock. It may take it again. */
INTERNAL bool gc_holds_lock(void);

/* For a helper, which must neither wait for the lock nor deliver messages as it lets go. */
INTERNAL bool gc_try_lock(void);
INTERNAL void gc_unlock(void);

#endif
