/* Collecting a heap whose program has no barrier, by the pages that it writes; see heap/written.h.
 *
 * A minor collection scans the old objects on written pages, in place of a remembered set.
 *
 * A major cycle has no snapshot to keep, since it cannot know what was overwritten. It marks by
 * incremental update instead:
 *
 *  1. The walk of the marking phase is a PASS, which guards every page. Tracers scan again what is
 *     not white on those that had been written.
 *  2. When the work runs out, a pause tries to REMARK: to scan the roots once more, and the pages
 *     written since the pass. If those are too many there is another pass, and so on.
 *
 * Where tracking is off, or has been lost, every collection is full and stopped. */
#ifndef WINDROW_COLLECT_TRACKING_H
#define WINDROW_COLLECT_TRACKING_H

#include "collect/pause.h"

struct marker;

/* Guarded by the space's lock. */
struct tracking {
    size_t cursor;      /* of the pass */
    unsigned remarks;   /* that this cycle has tried */
    uint64_t guard_ns;  /* spent since the last minor collection */
    uint64_t faults;    /* as of then */
    const char *logged; /* the last reason for not tracking that the log gave */
};

/* With the world stopped: starts tracking if the policy wants it and it can be had. */
INTERNAL void tracking_review(wr_heap *heap);

/* Whether the heap has a barrier or, in its place, a watch that has not been lost. */
INTERNAL bool tracking_allows_generations(const wr_heap *heap);

/* Before a minor collection, whether or not it is `traced`. Fills in the costs in its report. */
INTERNAL void tracking_before_minor(struct pause *pause, bool traced, struct minor_report *report);

/* Begins a pass, and takes a step of it. The second returns false once it is over. */
INTERNAL void tracking_begin_pass(wr_heap *heap);
INTERNAL bool tracking_walk(wr_heap *heap);

/* Gives the major trace the written pages. False, with another pass begun, if they would not be
 * done by the `deadline`, which is otherwise moved as far as the policy allows. */
INTERNAL bool tracking_remark(wr_heap *heap, uint64_t *deadline);

/* As every pause that collects ends: guards pages, works ahead on the roots, or stops tracking. */
INTERNAL void tracking_end_pause(struct pause *pause);

#endif
