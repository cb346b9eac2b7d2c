/* The set of free units. It finds the lowest run of a given length in logarithmic time, so the
 * heap stays packed at the bottom and neighbours coalesce with no extra work. */
#ifndef WINDROW_HEAP_FREE_UNITS_H
#define WINDROW_HEAP_FREE_UNITS_H

#include "os/compiler.h"

/* The free runs in one aligned range: at its start, at its end, and the longest anywhere. */
struct free_summary {
    uint32_t prefix, suffix, longest;
};

struct free_units {
    uint64_t *map;             /* a bit for each unit */
    struct free_summary *tree; /* node i has children 2i and 2i + 1; a leaf is a word of the map */
    size_t leaves;             /* a power of two */
    size_t covered;            /* leaves under the root: a power of two that grows with the heap */
};

#define NO_UNITS SIZE_MAX

/* `memory` is zeroed, and has the size given by the first call. No unit is free at first. */
INTERNAL size_t free_units_size(size_t units);
INTERNAL void free_units_init(struct free_units *set, void *memory, size_t units);

INTERNAL void free_units_assign(struct free_units *set, size_t first, size_t count, bool free);

/* The start of the lowest `count` free units in a row, or NO_UNITS. */
INTERNAL size_t free_units_find(const struct free_units *set, size_t count);

#endif
