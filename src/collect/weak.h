/* What happens to weak references, ephemerons and finalizers once a trace has found the dead: first
 * everything weak is cleared, and only then are the finalizers' objects revived. */
#ifndef WINDROW_COLLECT_WEAK_H
#define WINDROW_COLLECT_WEAK_H

#include "collect/finalizers.h"
#include "collect/marker.h"

/* Guarded by the space's lock. */
struct weak {
    struct finalizer_chain dying[GENERATIONS]; /* whose objects each trace has found dead */
    wr_finalizer *next_to_revive;
    uint64_t marked; /* the bytes that the major trace had, before it revived any */
    size_t cursor;   /* of the clearing walk, in units */
};

/* Before a minor collection's trace: the roots among young handles and finalizers. They grow with
 * the nursery, so unlike other roots they are no reason to enlarge it. */
INTERNAL void weak_visit_young(struct marker *marker);

/* After a minor collection's trace has finished. Returns the bytes that it marked only for records
 * whose objects are dead. They are no reason to skip a trace, which would just put their end off.
 */
INTERNAL uint64_t weak_clear_young(wr_heap *heap);

/* Next, marks the objects of the finalizers that are due, and queues those. If the deadline comes
 * first it returns false, and the trace must be abandoned. */
INTERNAL bool weak_revive_young(struct marker *marker, uint64_t deadline);

/* After it has been abandoned, at any point. */
INTERNAL void weak_abandon_young(struct trace *trace);

/* The walks of the major cycle. Each begins in a pause, and goes on in steps under the space's lock
 * until a step returns false. */
INTERNAL void weak_begin_clearing(wr_heap *heap);
INTERNAL bool weak_clear_some(wr_heap *heap);
INTERNAL void weak_begin_reviving(wr_heap *heap);
INTERNAL bool weak_revive_some(wr_heap *heap, wr_visitor *visitor);

/* In the pause that ends the second: queues the finalizers whose objects it has revived. */
INTERNAL void weak_end_reviving(wr_heap *heap);

#endif
