/* Freeing the dead, which is arithmetic on bitmaps. Everything here needs the space's lock, unless
 * it says otherwise. */
#ifndef WINDROW_HEAP_SWEEP_H
#define WINDROW_HEAP_SWEEP_H

#include "heap/run.h"

struct young_sweep {
    bool traced; /* objects that are still young are freed, and not promoted */
    bool whiten; /* survivors are left white, and not black */
    bool cache;  /* threads keep their segments */
};

/* Ends a minor collection, in its pause. */
INTERNAL void sweep_young(struct space *space, struct young_sweep how);

/* The bulk of that for one allocator's segments, which sweep_young then has only to file. During
 * the pause any thread may call it, with no lock, beside calls for other allocators. */
INTERNAL void sweep_young_of(struct space *space, struct allocator *allocator,
                             struct young_sweep how);

/* Ends marking, in a pause: every segment becomes unswept. */
INTERNAL void sweep_begin(struct space *space, bool thorough);

static inline bool sweep_is_pending(const struct space *space) {
    return PEEK(&space->sweep.cursor) < PEEK(&space->sweep.end) || PEEK(&space->sweep.claims) > 0;
}

enum { SWEEP_STEP = 32 };

/* Sweeps about `count` segments, lowest first, having stepped out of the lock. If other threads
 * have the last of them, it waits a moment instead. False only if there was nothing to claim or
 * wait for, so the call that finishes the sweep still returns true. */
INTERNAL bool sweep_some(struct space *space, size_t count);

/* Sweeps the share of a thread that is about to take `count` units, and waits for no other. */
INTERNAL void sweep_for_allocation(struct space *space, size_t count);

/* Takes every segment off its bin's lists and out of the caches, so that nothing is allocated in it
 * before a sweep. */
INTERNAL void sweep_close_bins(struct space *space);

/* The dead objects of one segment, whose destructors one thread is running. */
struct doomed_batch {
    size_t segment;
    uint64_t objects[SEGMENT_UNITS_MAX * UNIT / BITMAP_WORD_SPAN];
};

/* Takes the next doomed segment, if there is one and its type has all of `flags`. */
INTERNAL bool doomed_batch_take(struct space *space, struct doomed_batch *batch, unsigned flags);

/* Without the lock. Runs its destructors until about the deadline, and zeroes `*stalled` after
 * each. Returns how many it ran. */
INTERNAL size_t doomed_batch_run(const struct space *space, struct doomed_batch *batch,
                                 uint64_t deadline, _Atomic uint64_t *stalled);

/* Gives the segment back, to be doomed again if any destructor has yet to run. */
INTERNAL void doomed_batch_return(struct space *space, const struct doomed_batch *batch);

/* Whether every destructor has run that was pending when the sweep's `round` was this. Asking
 * closes that round, as soon as the one before it is over. */
INTERNAL bool doomed_round_is_over(struct space *space, uint64_t round);

/* For teardown: dooms every object that has a destructor. */
INTERNAL void sweep_doom_all(struct space *space);

#endif
