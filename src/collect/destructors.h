/* Running destructors: outside pauses and allocation, and on one thread at a time. Those of a type
 * with WR_CONCURRENT_DESTRUCTOR are also run by every other helper, and by threads that would wait.
 */
#ifndef WINDROW_COLLECT_DESTRUCTORS_H
#define WINDROW_COLLECT_DESTRUCTORS_H

#include "collect/progress.h"
#include "heap/sweep.h"

struct destructors {
    _Atomic uint32_t busy; /* a thread has the sole right to run those that are not concurrent */
    _Atomic bool confined; /* to the program's threads, which then run them in allocation too */
    struct progress progress;
    struct destructor_turn *running; /* guarded by the space's lock */
};

INTERNAL bool destructors_are_pending(const wr_heap *heap);

/* Whether some are pending, and the background worker is to run them. */
INTERNAL bool destructors_need_worker(const wr_heap *heap);

/* Runs them until there are none that this thread may run, or the deadline has passed. The second
 * runs only concurrent ones. False if there were none. */
INTERNAL bool destructors_run(wr_heap *heap, uint64_t deadline);
INTERNAL bool destructors_share(wr_heap *heap, uint64_t deadline);

/* After a program thread's last turn, since the worker sleeps if it finds that another has one. */
INTERNAL void destructors_hand_back(wr_heap *heap);

/* In a forked child, under the space's lock: takes back what other threads had yet to run. */
INTERNAL void destructors_forget_others(wr_heap *heap);

/* Returns once all that are pending now have run, here or elsewhere. Safepoint. */
INTERNAL void destructors_finish(wr_heap *heap);

/* Runs them if they are confined or concurrent. Otherwise waits for whoever does, until
 * the deadline or until it has stopped making progress: a destructor may want a lock that the
 * caller holds. False if none was pending. Safepoint. */
INTERNAL bool destructors_await(wr_heap *heap, uint64_t deadline);

/* How long threads have waited since a destructor last ran, or NEVER if there can be no worker and
 * no other thread has been running them. */
INTERNAL uint64_t destructors_wait_so_far(const wr_heap *heap);

#endif
