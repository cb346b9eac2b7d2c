/* What the rooms above may know of the engine, where no public call will do. */
#ifndef WINDROW_API_IDENTITY_H
#define WINDROW_API_IDENTITY_H

#include "mutator/world.h"

/* Whether the identity of every object that exists is its address. */
static ALWAYS_INLINE bool identity_is_address(const wr_thread *t) {
    return !(PEEK(&((const struct mutator *)t)->space->type_flags) & WR_MOVABLE);
}

static ALWAYS_INLINE uint64_t markings_begun(const wr_thread *t) {
    return PEEK(&((const struct mutator *)t)->world->markings);
}

/* How many major cycles have found out what is dead. A pause in between may put it out by one. */
static ALWAYS_INLINE uint64_t markings_ended(const wr_thread *t) {
    return markings_begun(t) - world_is_marking(((const struct mutator *)t)->world);
}

/* Says that so much of what the latest marking reached was only there for dead entries. */
INTERNAL void marking_discount(wr_thread *t, size_t bytes);

/* No fewer than the finalizers that are queued, and not many more. */
INTERNAL size_t finalizers_queued(const wr_thread *t);

/* Has the thread's next safepoint run any pause that its calls of wr_extend have made due. */
static ALWAYS_INLINE void pace_extensions(wr_thread *t) {
    struct mutator *const m = (struct mutator *)t;
    if (WR_UNLIKELY(m->extended)) {
        m->extended = false;
        mutator_request_pacing(m);
    }
}

/* Undoes the allocation of an object that nothing refers to, if it is the last that its run gave.
 * Its type has no destructor. Not a safepoint. */
INTERNAL void object_give_back(wr_thread *t, void *object);

#endif
