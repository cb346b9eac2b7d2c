/* Finalizers. All but gc_finalizers_notify need the allocation lock. */
#ifndef WINDROW_LIBGC_FINALIZE_H
#define WINDROW_LIBGC_FINALIZE_H

#include "libgc/table.h"

/* Maps an object to its finalizer, with the client's data in `value`. */
INTERNAL struct gc_table gc_finalizers;

/* Reports the roots: all client data, and the objects that are waiting to be finalized. */
INTERNAL void gc_finalizers_visit(wr_visitor *visitor, enum root_set set);

/* Takes a step of gc_table_sift, which also shades client data. */
INTERNAL bool gc_finalizers_sift(void);

/* With marking done and the world stopped: queues the finalizers that are due, and marks all that
 * any finalizer will need. */
INTERNAL void gc_finalizers_queue(struct marker *marker);

/* Once the world runs again: tells the client what was queued, and of any cycle. */
INTERNAL void gc_finalizers_announce(void);

/* Runs the queued finalizers, or in on-demand mode calls the notifier once for each collection.
 * True if it ran any. */
INTERNAL bool gc_finalizers_notify(void);

/* In a routine pause, before any tracing: keeps the newest object for one more collection, if many
 * have been given finalizers since the last. Those often call free. Were they all to run, malloc
 * would return the top of its heap to the kernel after every collection, and fault it in again. */
INTERNAL void gc_finalizers_spare_newest(void);

#endif
