/* Freed memory is made unusable, so that a stale pointer fails soon: under `verify` and `stress`,
 * and when AddressSanitizer or Valgrind is there to report it. */
#ifndef WINDROW_HEAP_POISON_H
#define WINDROW_HEAP_POISON_H

#include <string.h>

#include "heap/space.h"
#include "os/checker.h"

/* As a pointer, a word of these is outside any address space. */
enum { POISON_BYTE = 0xDB };

/* Called for slots that are freed while `space->poisoning`. */
static inline void poison_apply(const struct space *space, size_t start, size_t size) {
    memset(space->base + start, POISON_BYTE, size);
    os_checker_forbid(space->base + start, size);
}

/* Called before any memory is handed out again. */
static inline void poison_lift(const struct space *space, size_t start, size_t size) {
    if (WR_UNLIKELY(space->poisoning)) {
        os_checker_permit(space->base + start, size);
    }
}

/* Called before a conservative scan, which reads words that the program may never have written. */
static inline void poison_excuse(const struct space *space, struct os_range range) {
    if (WR_UNLIKELY(space->poisoning)) {
        os_checker_define(range);
    }
}

/* The same for every object that is scanned so, at the start of a pause. */
INTERNAL void poison_excuse_objects(const struct space *space);

#endif
