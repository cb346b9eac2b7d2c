/* Objects by address, and their marks. */
#ifndef WINDROW_LIBGC_OBJECTS_H
#define WINDROW_LIBGC_OBJECTS_H

#include "libgc/kinds.h"
#include "libgc/libgc.h"

/* Whether `address` lies in an allocated slot, and if so which. */
static ALWAYS_INLINE bool gc_locate(const void *address, struct slot *slot) {
    const struct space *const space = libgc.space;
    return space && space_locate(space, space_offset(space, address), slot) &&
           granule_test(space->occupied, slot->start);
}

static ALWAYS_INLINE bool gc_is_start(const void *address, struct slot *slot) {
    return gc_locate(address, slot) && address == libgc.space->base + slot->start;
}

static inline void gc_count_uncollectable(size_t change) {
    if (change != 0) {
        /* Relaxed: a statistic, which orders nothing. */
        __atomic_fetch_add(&GC_non_gc_bytes, change, __ATOMIC_RELAXED);
    }
}

/* Gives the engine the client's latest word on which offsets count. Under the allocation lock. */
INTERNAL void gc_apply_pointer_rule(void);

/* The rest are for a pause. */

/* Whether `address` lies in an object that is unmarked or was freed. */
static ALWAYS_INLINE bool gc_is_dead(const void *address) {
    const struct space *const space = libgc.space;
    const size_t offset = space_offset(space, address);
    struct slot slot;
    return offset < space->extent &&
           (!gc_locate(address, &slot) || granule_test(space->white, slot.start));
}

/* Reports the object that holds `address`, if there is one. */
static inline void gc_visit(wr_visitor *visitor, const void *address) {
    visit_pin(visitor, space_offset(libgc.space, address), NULL);
}

/* Reports what an object refers to, but not the object. */
INTERNAL void gc_visit_contents(wr_visitor *visitor, const void *object, bool ignore_self);

/* Changes an object's mark, without scanning it. */
INTERNAL void gc_set_marked(const struct slot *slot, bool marked);

/* Calls `function` for each object of the chosen kinds whose bit is set in `map`. */
INTERNAL void gc_each_object(bool (*chosen)(const struct gc_kind *kind), const uint64_t *map,
                             void (*function)(void *argument, const struct slot *slot),
                             void *argument);

#endif
