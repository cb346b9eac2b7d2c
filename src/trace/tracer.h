/* A tracer: one thread's share of a trace. */
#ifndef WINDROW_TRACE_TRACER_H
#define WINDROW_TRACE_TRACER_H

#include "trace/trace.h"

enum {
    /* The most references that one visit can push: every word of a segment, or of a chunk. */
    TRACER_VISIT_MAX = SEGMENT_TARGET_UNITS * UNIT / WORD_SIZE,
    TRACER_STACK = 3 * TRACER_VISIT_MAX
};

/* The stack holds references, as offsets, that have been found but not looked at. */
struct tracer {
    union {
        wr_visitor visitor; /* pushes what it is shown */
        size_t *top;        /* the visitor's first word, which a callback's inline code advances */
    };
    struct trace *trace;
    unsigned home; /* the queue that it posts to, and takes from first */
    bool is_helper;
    enum trace_entry entry;
    enum { TURNS_UNUSED, TURNS_IN_USE, TURNS_READING } turns; /* see turns.h */
    bool few;                      /* so few tracers share the trace that taking turns pays */
    uint64_t objects, bytes, work; /* not yet added to the trace's */
    struct wr_ephemeron *woken;    /* by the current round of the inner loop */
    size_t walk_credit, last_walk, trials, calls; /* see scan.c */
    uint64_t slow_ns; /* that timed callbacks have taken in the current step */
    size_t stack[TRACER_STACK + OS_VECTOR_WORDS];
};

/* When a tracer stops, at the latest. */
struct quantum {
    uint64_t deadline;              /* or NEVER */
    uint64_t patience;              /* how long to wait for other tracers to share work */
    const _Atomic uint32_t *cancel; /* if not NULL, stop once this is not 0 */
};

INTERNAL bool quantum_is_over(const struct quantum *quantum, const struct trace *trace,
                              uint64_t now);

/* Points an empty tracer at a trace. Its visitor can then take roots. */
INTERNAL void tracer_bind(struct tracer *tracer, struct trace *trace, unsigned home);

/* Traces until the trace is quiet or closed, or the quantum ends. Whatever the tracer still holds
 * then is posted. Returns true if it did any work. */
INTERNAL bool tracer_drain(struct tracer *tracer, struct quantum quantum);

/* Posts everything that the tracer holds. */
INTERNAL void tracer_spill(struct tracer *tracer);

/* The inner loop, in scan.c. It takes references from the stack, and segments from the queues, for
 * some microseconds. Returns false if it ran out of both. */
INTERNAL bool tracer_step(struct tracer *tracer);

/* Posts the oldest `count` references on the stack. */
INTERNAL void tracer_spill_oldest(struct tracer *tracer, size_t count);

static inline size_t tracer_depth(const struct tracer *tracer) {
    return (size_t)(tracer->top - tracer->stack);
}

/* Ensures that there is room for one more visit. */
static inline void tracer_make_room(struct tracer *tracer) {
    if (WR_UNLIKELY(tracer_depth(tracer) > TRACER_STACK - TRACER_VISIT_MAX)) {
        tracer_spill_oldest(tracer, TRACER_VISIT_MAX);
    }
}

#endif
