/* Pauses. Every collection, and every change of phase, goes through here. */
#ifndef WINDROW_COLLECT_PAUSE_H
#define WINDROW_COLLECT_PAUSE_H

#include "report/recorder.h"
#include "windrow/collect.h"

/* What a pause is asked to do. MINOR and MAJOR also move on a major cycle that is waiting. */
struct request {
    wr_request what;
    wr_cause cause;
    uint64_t unless_after; /* if not 0: do nothing if pause number this has run meanwhile */
    bool one_phase;        /* take the major cycle no further than its next phase */
    bool outrun;           /* finish the major cycle */
    bool compact;          /* after a full collection, empty the sparse segments */
    bool polite;           /* give up if a thread is slow to stop */
};

/* Returns false if collection is held off, or a polite stop failed. Any thread may call it, with no
 * lock held. It is a safepoint. */
INTERNAL bool pause_collect(wr_heap *heap, struct request request);

/* Calls `function` with the world stopped, the space locked and all runs retired. */
INTERNAL void pause_inspect(wr_heap *heap, void (*function)(wr_heap *, void *), void *argument);

/* A pause in progress, for the code that runs in it. */
struct pause {
    wr_heap *heap;
    struct request request;
    wr_cycle cycle;
    uint64_t start, deadline;
    struct span step;  /* the open one */
    bool major_waited; /* the major cycle had run out of work before the logs were emptied */
    bool major_closed;
    bool served_major; /* it also counts as a pause of the concurrent cycle */
};

/* Charges the time from now on to `step` of `cycle`. Returns the time. */
INTERNAL uint64_t pause_step(struct pause *pause, wr_cycle *cycle, wr_step step);

/* Sends the major trace's tracers out until the pause ends. They go on through any other pause. */
INTERNAL void pause_close_major(struct pause *pause);

#endif
