/* Running destructors: outside pauses and outside allocation, on one thread at a time. */
#ifndef WINDROW_COLLECT_DESTRUCTORS_H
#define WINDROW_COLLECT_DESTRUCTORS_H

#include "heap/sweep.h"

struct destructors {
    _Atomic uint32_t busy;    /* a thread is running them, and owns the batch */
    _Atomic uint32_t batches; /* finished; waiters sleep on it */
    _Atomic unsigned waiters;
    struct doomed_batch batch;
};

INTERNAL bool destructors_are_pending(const wr_heap *heap);

/* Runs them until there are none or the deadline has passed. False if there were none, or another
 * thread is at it. */
INTERNAL bool destructors_run(wr_heap *heap, uint64_t deadline);

/* Returns once all that are pending have run, here or elsewhere. Safepoint. */
INTERNAL void destructors_finish(wr_heap *heap);

/* Waits for a helper to catch up, but not for one that has stopped making progress: its destructor
 * may want a lock that the caller holds. Safepoint. */
INTERNAL void destructors_await(wr_heap *heap);

#endif
