/* Waiting for another thread that works through a backlog of the program's own callbacks. One of
 * them may want a lock that the waiter holds, so the time spent waiting in vain is kept for the
 * policy to judge. */
#ifndef WINDROW_COLLECT_PROGRESS_H
#define WINDROW_COLLECT_PROGRESS_H

#include "os/thread.h"

struct progress {
    _Atomic int runner;       /* the thread that worked on the backlog last, or 0 */
    _Atomic uint64_t stalled; /* how long threads have waited since it last got through an item */
    _Atomic uint32_t turns;   /* that runners have ended; waiters sleep on it */
    _Atomic unsigned waiters;
    _Atomic bool timing; /* one of them is adding to `stalled` */

    /* For that one: the time that it has not added because the item may only be slow, and until
     * when no more is to be excused. */
    uint64_t excused, strict_until;
};

INTERNAL void progress_end_turn(struct progress *progress);

/* For a blocked thread: sleeps until there have been more turns than `seen`, or for `timeout`. */
INTERNAL void progress_sleep(struct progress *progress, uint32_t seen, uint64_t timeout);

/* The same for under a millisecond, which counts as stalled unless the runner lacks only a CPU. If
 * it is known to be `in_callback`, it has some time to compute or to do input and output too. */
INTERNAL void progress_await(struct progress *progress, uint32_t seen, uint64_t timeout,
                             bool in_callback);

/* In a forked child. */
INTERNAL void progress_forget_waiters(struct progress *progress);

/* Where the program's threads do the work: `stalled`, or NEVER unless the last was another. */
INTERNAL uint64_t progress_wait_for_other(const struct progress *progress, int self);

#endif
