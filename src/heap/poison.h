/* Under `verify` and `stress`, freed memory is made unusable so that a stale pointer fails soon. */
#ifndef WINDROW_HEAP_POISON_H
#define WINDROW_HEAP_POISON_H

#include <string.h>

#include "heap/space.h"

/* As a pointer, a word of these is outside any address space. */
enum { POISON_BYTE = 0xDB };

/* Called for each slot that is freed while `space->poisoning`. */
static inline void poison_apply(const struct space *space, size_t start, size_t size) {
    memset(space->base + start, POISON_BYTE, size);
}

/* Called before any memory is handed out again. */
static inline void poison_lift(const struct space *space, size_t start, size_t size) {
    (void)space;
    (void)start;
    (void)size;
}

#endif
