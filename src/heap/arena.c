/* Small blocks are powers of two, cut from chunks and reused through free lists. A large block is
 * a mapping of its own. */
#include "heap/arena.h"

#include <string.h>

#include "heap/bits.h"
#include "os/memory.h"

enum {
    ARENA_LINE = 64,
    ARENA_SMALLEST = 16,
    ARENA_LARGEST = ARENA_SMALLEST << (ARENA_CLASSES - 1),
    ARENA_CHUNK = 256 * 1024,
    ARENA_CHUNK_MAX = 4 * ARENA_CHUNK
};

/* The first cache line of every mapping. */
struct arena_mapping {
    struct arena_mapping *next, **link;
    size_t size;
};

void arena_init(struct arena *arena) {
    *arena = (struct arena){0};
    lock_init(&arena->lock, LOCK_ARENA);
}

static char *arena_map(struct arena *arena, size_t size) {
    struct arena_mapping *const mapping = os_map(ARENA_LINE + size);
    if (!mapping) {
        return NULL;
    }
    *mapping = (struct arena_mapping){arena->mappings, &arena->mappings, ARENA_LINE + size};
    if (mapping->next) {
        mapping->next->link = &mapping->next;
    }
    arena->mappings = mapping;
    return (char *)mapping + ARENA_LINE;
}

static void arena_unmap(struct arena_mapping *mapping) {
    *mapping->link = mapping->next;
    if (mapping->next) {
        mapping->next->link = mapping->link;
    }
    os_unmap(mapping, mapping->size);
}

void arena_destroy(struct arena *arena) {
    while (arena->mappings) {
        arena_unmap(arena->mappings);
    }
}

static size_t arena_class(size_t size) {
    return lowest_bit(power_of_two_above(greatest(size, ARENA_SMALLEST)) / ARENA_SMALLEST);
}

static void *arena_take_small(struct arena *arena, size_t class) {
    const size_t size = (size_t)ARENA_SMALLEST << class;
    void **const reused = arena->free[class];
    if (reused) {
        arena->free[class] = *reused;
        POKE(&arena->unused, arena->unused - size);
        return memset(reused, 0, size);
    }
    char *block = (char *)round_up((uintptr_t)arena->cursor, least(size, ARENA_LINE));
    if ((uintptr_t)block + size > (uintptr_t)arena->limit) {
        /* Mapping waits for any thread that is faulting a huge page in, so it is done seldom. */
        const size_t chunk =
            clamped(round_down(arena->bytes / 4, ARENA_CHUNK), ARENA_CHUNK, ARENA_CHUNK_MAX) -
            ARENA_LINE;
        block = arena_map(arena, chunk);
        if (!block) {
            return NULL;
        }
        arena->limit = block + chunk;
    }
    arena->cursor = block + size;
    POKE(&arena->bytes, arena->bytes + size);
    return block;
}

void *arena_alloc(struct arena *arena, size_t size) {
    void *block = NULL;
    lock_acquire(&arena->lock);
    if (size <= ARENA_LARGEST) {
        block = arena_take_small(arena, arena_class(size));
    } else if (size < SIZE_MAX / 2) {
        block = arena_map(arena, size);
        POKE(&arena->bytes, arena->bytes + (block ? size : 0));
    }
    lock_release(&arena->lock);
    return block;
}

void arena_free(struct arena *arena, void *block, size_t size) {
    if (!block) {
        return;
    }
    lock_acquire(&arena->lock);
    if (size <= ARENA_LARGEST) {
        *(void **)block = arena->free[arena_class(size)];
        arena->free[arena_class(size)] = block;
        POKE(&arena->unused, arena->unused + ((size_t)ARENA_SMALLEST << arena_class(size)));
    } else {
        arena_unmap((struct arena_mapping *)((char *)block - ARENA_LINE));
        POKE(&arena->bytes, arena->bytes - size);
    }
    lock_release(&arena->lock);
}

static void *arena_resize(struct arena *arena, void *items, size_t *capacity, size_t needed,
                          size_t item_size) {
    const size_t count = power_of_two_above(greatest(needed, 16));
    void *const copy = arena_alloc(arena, count * item_size);
    if (!copy) {
        return NULL;
    }
    if (items) {
        memcpy(copy, items, least(count, *capacity) * item_size);
        arena_free(arena, items, *capacity * item_size);
    }
    *capacity = count;
    return copy;
}

void *arena_grow(struct arena *arena, void *items, size_t *capacity, size_t needed,
                 size_t item_size) {
    return needed <= *capacity ? items : arena_resize(arena, items, capacity, needed, item_size);
}

void *arena_shrink(struct arena *arena, void *items, size_t *capacity, size_t needed,
                   size_t item_size) {
    void *const copy = arena_is_sparse(*capacity, needed, item_size)
                           ? arena_resize(arena, items, capacity, 2 * needed, item_size)
                           : NULL;
    return copy ? copy : items;
}
