/* Marking inside a pause, by the tracer and any helpers that join it, or by the evacuator. */
#ifndef WINDROW_COLLECT_MARKER_H
#define WINDROW_COLLECT_MARKER_H

#include "mutator/roots.h"
#include "trace/evacuator.h"

struct marker {
    wr_heap *heap;
    struct trace *trace;
    wr_visitor *visitor; /* what it is shown is marked by the next drain */
    bool copying;
    size_t root_allowance; /* see root_pages.h */
    struct evacuator evacuator;
};

/* The trace is closed, here and between the calls below. */
INTERNAL void marker_init(struct marker *marker, wr_heap *heap, enum generation generation,
                          bool copying);

/* For a member of the gang: its own tracer, pointed at the marker's trace. NULL if memory is short.
 */
INTERNAL struct tracer *marker_tracer_for(const struct marker *marker, struct mutator *member);

/* The first finds the pages of roots that can be skipped. The second calls it, except for
 * ROOTS_YOUNG_COMMON, whose caller must do so before the gang starts. */
INTERNAL void marker_prepare_roots(const struct marker *marker, enum root_set set);
INTERNAL void marker_visit_roots(struct marker *marker, enum root_set set);

/* False if the deadline came first; the work that is left is then in the trace's queues. Copying
 * cannot be left half done, and ignores the deadline. */
INTERNAL bool marker_drain(struct marker *marker, uint64_t deadline);

#endif
