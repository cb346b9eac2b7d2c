/* The pages of the tables, which follow those of the objects that they describe. */
#ifndef WINDROW_HEAP_RESERVATION_H
#define WINDROW_HEAP_RESERVATION_H

#include "heap/space.h"

/* Faults in what objects in this range will need. */
INTERNAL void space_populate_tables(const struct space *space, size_t start, size_t size);

/* Under the lock. Returns the pages that describe only the free units between two offsets. */
INTERNAL void space_discard_tables(const struct space *space, size_t low, size_t high);

#endif
