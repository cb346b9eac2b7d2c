/* Memory for the collector's own records. It is not malloc, because a stopped thread may hold
 * malloc's lock. Any thread may call these. */
#ifndef WINDROW_HEAP_ARENA_H
#define WINDROW_HEAP_ARENA_H

#include "os/thread.h"

enum { ARENA_CLASSES = 11 };

struct arena {
    struct lock lock;
    struct arena_mapping *mappings;
    char *cursor, *limit;
    void *free[ARENA_CLASSES];
    size_t bytes;  /* handed out at the peak, and so likely to be resident */
    size_t unused; /* the part of those that is on the free lists */
};

INTERNAL void arena_init(struct arena *arena);

/* Frees everything that is still allocated. */
INTERNAL void arena_destroy(struct arena *arena);

/* Zeroed and aligned to a cache line or its size, or NULL. */
INTERNAL void *arena_alloc(struct arena *arena, size_t size);

/* Accepts NULL. */
INTERNAL void arena_free(struct arena *arena, void *block, size_t size);

/* Returns `items`, or a longer copy of it, with room for `needed` items. The new ones are zero.
 * On failure returns NULL and changes nothing. */
INTERNAL void *arena_grow(struct arena *arena, void *items, size_t *capacity, size_t needed,
                          size_t item_size);

/* Whether an array is worth shrinking. */
static inline bool arena_is_sparse(size_t capacity, size_t needed, size_t item_size) {
    return capacity * item_size > MIB && needed < capacity / 8;
}

/* Returns `items`, or if they are sparse a shorter copy, with room for twice what is `needed`. */
INTERNAL void *arena_shrink(struct arena *arena, void *items, size_t *capacity, size_t needed,
                            size_t item_size);

#endif
