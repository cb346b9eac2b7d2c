/* Helper threads. All of them mark. The first is the background worker, which also runs
 * destructors, faults in pages ahead of the heap, and does what the policy advises for a quiet
 * program. They start when there is enough work to pay for them, and sleep when there is none. */
#ifndef WINDROW_COLLECT_HELPERS_H
#define WINDROW_COLLECT_HELPERS_H

#include "trace/tracer.h"

struct helpers {
    unsigned limit;         /* the most there may be */
    unsigned cpus;          /* to share with the program; unlimited if `workers` was chosen */
    _Atomic unsigned busy;  /* the program's threads that allocated before the last pause */
    _Atomic unsigned spare; /* how many may work while the program runs */

    struct lock lock; /* guards the list and `bans` */
    struct helper *list;
    _Atomic unsigned bans;
    _Atomic unsigned count;

    _Atomic uint32_t quit;
    _Atomic uint32_t
        interrupt; /* the first should leave off marking: to quit, or to fault pages in */
    _Atomic size_t frontier_seen;
    _Atomic uint32_t bell; /* rung when there is something to do; helpers sleep on it */
    _Atomic unsigned sleepers;
};

/* `workers` is the option, which may be unset. */
INTERNAL void helpers_init(struct helpers *helpers, uint64_t workers, unsigned cpus);

/* Starts as many as the heap deserves once it has `coming` more bytes, and wakes them if they have
 * something to do. The caller holds no lock. Safepoint. */
INTERNAL void helpers_provide(wr_heap *heap, uint64_t coming);

/* In a pause: `running` of the program's threads have used a CPU, and `busy` have allocated. A
 * helper that took the CPU from one of those would hold up the next stop for a whole time slice. */
INTERNAL void helpers_note_demand(struct helpers *helpers, unsigned busy, unsigned running);

/* Whether any of them marks while the program runs. */
static inline bool helpers_are_marking(const struct helpers *helpers) {
    return helpers->count > 0 && helpers->spare > 0;
}

/* With no lock held. Has the background worker take the next page faults if the heap has grown. At
 * a `safepoint`, also provides helpers for work that no pause would announce. */
INTERNAL void helpers_before_allocating(wr_heap *heap, uint64_t coming, bool safepoint);

INTERNAL void helpers_wake(struct helpers *helpers);

/* For trace_init: wakes helpers to join a tracer that has work to spare. */
INTERNAL void helpers_recruit(struct trace *trace, uint64_t elapsed);

/* Ending them has two steps. The first tells them to quit, and returns them, or NULL if there are
 * none. The second, for a blocked thread with no lock, waits until they have. In between no more
 * are started, and wr_heap_free waits. */
INTERNAL struct helper *helpers_dismiss(struct helpers *helpers);
INTERNAL void helpers_join(wr_heap *heap, struct helper *dismissed);

/* In a forked child, where they do not exist. */
INTERNAL void helpers_forget(wr_heap *heap);

#endif
