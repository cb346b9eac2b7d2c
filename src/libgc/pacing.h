/* When to collect, and how large the heap may grow. */
#ifndef WINDROW_LIBGC_PACING_H
#define WINDROW_LIBGC_PACING_H

#include "libgc/clients.h"
#include "os/machine.h"

/* After allocating this much, a program that goes quiet earns one collection. */
#define GC_IDLE_GROWTH (32 * MIB)

struct gc_pacing {
    /* The engine's count of young bytes at which allocation next calls gc_pacing_pay. */
    uint64_t checkpoint;

    /* Guarded by the allocation lock. */
    uint64_t expanded; /* no collection is due until the heap has this size */
    uint64_t limit, option_limit;
    uint64_t cost;     /* what the program would allocate in the time that a collection takes */
    uint64_t outside;  /* the process's memory, apart from the heap */
    uint64_t earned;   /* the budget that those call for */
    uint64_t peak;     /* the largest size lately earned */
    uint64_t last_end; /* of a collection */
    uint64_t live;     /* what it found, without the objects that await finalizers */
    size_t finalizers, entries; /* registered by then; the second counts links too */
    uint64_t reported_size;
    uint64_t tick_time, tick_allocated, allocated_at_idle;

    _Atomic int64_t adjustment; /* bytes since the last collection that the engine does not know */
};

INTERNAL struct gc_pacing gc_pacing;

/* Either size may be 0. */
INTERNAL void gc_pacing_start(uint64_t initial_size, uint64_t limit);

/* The next three need the allocation lock. */

/* Since the last collection. */
INTERNAL uint64_t gc_bytes_spent(void);

/* A collection up to the end of marking from the roots. What follows is work on garbage, which a
 * larger budget would not save. */
struct gc_marking {
    uint64_t spent, live;
    uint64_t start, end;
};

INTERNAL void gc_pacing_plan(const struct gc_marking *marking);

/* Returns to the system the free memory that the budget does not call for, or all of it. */
INTERNAL void gc_pacing_release(bool everything);

static ALWAYS_INLINE bool gc_pacing_is_due(size_t coming) {
    return coming >= excess(PEEK(&gc_pacing.checkpoint), PEEK(&libgc.space->gauges.young_bytes)) ||
           (PEEK(&libgc.space->gauges.heap_bytes) > GC_IDLE_GROWTH &&
            os_now() >= PEEK(&gc_pacing.tick_time) + SECOND);
}

/* Does whatever is due before `coming` more bytes are allocated, finalizers included. */
INTERNAL void gc_pacing_pay(struct gc_client *self, size_t coming);

#endif
