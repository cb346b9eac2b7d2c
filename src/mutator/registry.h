/* What the program has registered: variables, ranges, callbacks, sweep hooks and pins. Everything
 * here needs the space's lock. */
#ifndef WINDROW_MUTATOR_REGISTRY_H
#define WINDROW_MUTATOR_REGISTRY_H

#include "heap/visit.h"
#include "mutator/counted_set.h"

struct registry {
    struct counted_set variables; /* ranges of one pointer, which are the commonest by far */
    struct counted_set ranges, callbacks, sweep_hooks;

    /* Pins have a barrier. A minor collection reads only those made since the last, and a major
     * cycle walks down the rest while the program runs. */
    struct counted_set pins;
    size_t pin_cursor;
};

/* The set in which a range belongs. */
static inline struct counted_set *registry_set_for(struct registry *registry,
                                                   struct registration range) {
    return range.count == 1 && range.element == &wr_pointer_type ? &registry->variables
                                                                 : &registry->ranges;
}

/* Whether pauses call the program. Needs no lock. */
static inline bool registry_has_callbacks(const struct registry *registry) {
    return load_foreign(&registry->callbacks.count) + load_foreign(&registry->sweep_hooks.count) >
           0;
}

/* Those from one index up to another; and the next few below the cursor, or false if none is. */
INTERNAL void registry_visit_pins(const struct registry *registry, wr_visitor *visitor, size_t from,
                                  size_t to);
INTERNAL bool registry_visit_some_pins(struct registry *registry, wr_visitor *visitor);

/* All but the pins. With `ambiguous`, variables and ranges pin their objects and may point just
 * past them. */
INTERNAL void registry_visit_roots(const struct registry *registry, wr_visitor *visitor,
                                   bool ambiguous);

/* The ranges alone. With `only`, just the words on those pages that a later visit may skip. */
INTERNAL void registry_visit_ranges(const struct registry *registry, wr_visitor *visitor,
                                    bool ambiguous, const struct ranges *only);

INTERNAL void registry_run_sweep_hooks(const struct registry *registry, wr_visitor *visitor);

#endif
