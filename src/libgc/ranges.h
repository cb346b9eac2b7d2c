/* An ordered set of address ranges, which may overlap. NULL is the empty set. */
#ifndef WINDROW_LIBGC_RANGES_H
#define WINDROW_LIBGC_RANGES_H

#include "os/modules.h"

struct gc_ranges;

/* Of two ranges that start together the longer is kept. False if memory is short. */
INTERNAL bool gc_ranges_add(struct gc_ranges **set, struct os_range range);

/* Removes the ranges that lie wholly inside `region`. */
INTERNAL void gc_ranges_remove(struct gc_ranges **set, struct os_range region);

/* Reports, in order of their starts, the ranges that overlap `region`. */
INTERNAL void gc_ranges_each(const struct gc_ranges *set, struct os_range region,
                             os_range_fn *function, void *argument);

#define GC_EVERYWHERE ((struct os_range){0, UINTPTR_MAX})

#endif
