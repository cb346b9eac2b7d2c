/* What the program has registered: ranges, callbacks, sweep hooks and pins. Each kind is a counted
 * set. Everything here needs the space's lock. */
#ifndef WINDROW_MUTATOR_REGISTRY_H
#define WINDROW_MUTATOR_REGISTRY_H

#include "heap/visit.h"

/* A range is its start, count and element; a callback its data and function; a pin its object. */
struct registration {
    void *address;
    size_t count;
    const wr_type *element;
    wr_trace_fn *function;
};

struct counted_set {
    struct counted_entry *entries;
    size_t count, capacity;
};

struct registry {
    struct counted_set ranges, callbacks, sweep_hooks, pins;
};

/* False if memory is short, and if there is no such registration. */
INTERNAL bool counted_add(struct counted_set *set, struct arena *arena, struct registration key);
INTERNAL bool counted_remove(struct counted_set *set, struct arena *arena, struct registration key);

/* With `ambiguous`, the ranges pin their objects and may point just past them. */
INTERNAL void registry_visit_roots(const struct registry *registry, wr_visitor *visitor,
                                   bool ambiguous);
INTERNAL void registry_run_sweep_hooks(const struct registry *registry, wr_visitor *visitor);

#endif
