/* A collection, as clients see it. */
#ifndef WINDROW_LIBGC_CYCLE_H
#define WINDROW_LIBGC_CYCLE_H

#include "libgc/libgc.h"

/* Puts this face's hooks in the heap. */
INTERNAL void gc_cycle_start(void);

/* Collects, unless that is disabled or `should_stop`, which may be NULL, says not to. The caller
 * is registered and has the allocation lock. */
INTERNAL bool gc_collect(wr_cause cause, GC_stop_func should_stop);

/* For an allocation of `size` bytes that found no room, with `attempt` counting from 0. False if
 * there is no point in trying again. */
INTERNAL bool gc_make_room(size_t size, unsigned attempt);

/* The visitor that marks. Aborts, naming `caller`, unless this thread is marking in a pause. */
INTERNAL wr_visitor *gc_marker(const char *caller);

/* Once marking from the roots is over: marks all that can be reached from what was visited. */
INTERNAL void gc_drain(void);

#endif
