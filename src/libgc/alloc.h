/* Allocation of any kind. */
#ifndef WINDROW_LIBGC_ALLOC_H
#define WINDROW_LIBGC_ALLOC_H

#include "libgc/kinds.h"

INTERNAL void gc_allocation_start(void);

/* GC_malloc for a kind. If memory is exhausted, returns what the client's callback does. */
INTERNAL void *gc_allocate(const struct gc_kind *kind, size_t size);

/* Whether the kind has ever had a small object of that size class. */
INTERNAL bool gc_has_bin(const struct gc_kind *kind, size_t size);

#endif
