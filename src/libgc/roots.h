/* The roots that the engine does not find by itself. It scans threads' own stacks and variables. */
#ifndef WINDROW_LIBGC_ROOTS_H
#define WINDROW_LIBGC_ROOTS_H

#include "heap/visit.h"

INTERNAL void gc_roots_start(void);

/* Calls the client's hook for other roots: once in each collection, before gc_roots_visit. */
INTERNAL void gc_roots_ask_client(void);

/* In any pause. Of the hook's roots, reports those that it pushed last. */
INTERNAL void gc_roots_visit(wr_visitor *visitor);

#endif
