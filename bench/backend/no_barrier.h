/* What the backends without types or a barrier have in common. */
#ifndef BENCH_NO_BARRIER_H
#define BENCH_NO_BARRIER_H

#include <string.h>

typedef struct mutator mutator; /* never defined: every handle is null */
typedef size_t shape;           /* the size in bytes */

#define OBJECT_TYPE(T, ...) _Static_assert(sizeof(T) > 0, "a complete type")

/* The value comes first, as in WR_SET. */
#define SET(t, location, value)                      \
    do {                                             \
        __typeof__(location) const stored = (value); \
        (void)(t);                                   \
        (location) = stored;                         \
    } while (0)

static inline void copy_pointers(mutator *t, void *target, const void *source, size_t count) {
    (void)t;
    memmove(target, source, count * sizeof(void *));
}

#endif
