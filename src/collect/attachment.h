/* What this room keeps for each thread. It lies just after the mutator, and like the mutator's
 * record it is kept for the next thread that attaches. */
#ifndef WINDROW_COLLECT_ATTACHMENT_H
#define WINDROW_COLLECT_ATTACHMENT_H

#include "mutator/world.h"

struct attachment {
    struct mutator mutator;
    struct tracer *tracer;             /* once it has needed one */
    struct stress_sites *stress_sites; /* likewise */
    uint64_t stress_left;              /* allocations until the next forced collection */
    uint64_t unpaid;      /* bytes that it took while it owed what only a safepoint may do */
    uint64_t deferred;    /* and the rest of what it took while `deferring` */
    size_t asking;        /* the size of the small object that it has yet to pay for, or 0 */
    size_t pace;          /* its allocator's, when it last asked the policy */
    unsigned assist_rest; /* refills to let pass before it assists again */
    unsigned holds;       /* that it has on collection */
    bool deferring;       /* a pause is waiting for its holds to end, or for its safepoint */
    bool exhausted;       /* its next safepoint should collect everything */
};

static inline struct attachment *attachment_of(struct mutator *m) {
    return CONTAINER_OF(m, struct attachment, mutator);
}

/* For assists, and for its part in pauses. NULL if memory is short. */
static inline struct tracer *attachment_tracer(struct mutator *m) {
    struct attachment *const attachment = attachment_of(m);
    if (!attachment->tracer) {
        attachment->tracer = arena_alloc(&m->space->arena, sizeof *attachment->tracer);
    }
    return attachment->tracer;
}

#endif
