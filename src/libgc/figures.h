/* Statistics. */
#ifndef WINDROW_LIBGC_FIGURES_H
#define WINDROW_LIBGC_FIGURES_H

#include "os/compiler.h"

/* After a collection that took `nanoseconds`, under the allocation lock. */
INTERNAL void gc_figures_close_cycle(uint64_t nanoseconds);

#endif
