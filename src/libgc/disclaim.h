/* Kinds whose dead objects are offered to a procedure before they are freed. The steps of a
 * collection need the allocation lock. */
#ifndef WINDROW_LIBGC_DISCLAIM_H
#define WINDROW_LIBGC_DISCLAIM_H

#include "libgc/libgc.h"

INTERNAL bool gc_disclaim_is_in_use(void);

/* After marking from the roots: marks what the procedures may need. */
INTERNAL void gc_disclaim_protect(struct marker *marker);

/* After all other marking: lists the dead, and keeps them from the sweep. */
INTERNAL void gc_disclaim_gather(struct marker *marker);

/* Once the world runs again: calls the procedures, and notes what they let go of. */
INTERNAL void gc_disclaim_run(void);

/* The object that a procedure is deciding on, which is not marked as far as it is concerned. */
INTERNAL const void *gc_disclaiming;

/* In a pause, before any tracing: takes what the procedures let go of out of the heap. */
INTERNAL void gc_disclaim_release(struct pause *pause);

#endif
