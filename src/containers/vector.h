/* The core of the three vectors.
 *
 *   - The collector traces the whole buffer, so traced slots past the length are kept zero. An open
 *     drain is the exception: its unread elements and the tail lie there.
 *   - `room` is 0 unless the vector may change. The inline fast paths test only
 *     that, so whatever changes the capacity, a borrow or a drain ends with vector_settle.
 *   - `data` is never null.
 *   - Only the header refers to the buffer, unless the vector has `escaped`. */
#ifndef WINDROW_CONTAINERS_VECTOR_H
#define WINDROW_CONTAINERS_VECTOR_H

#include "containers/elements.h"

static inline bool vector_is_lent(const wr_vec *vec) {
    return vec->readers != 0 || vec->writing || vec->draining;
}

static inline void vector_settle(wr_vec *vec) {
    vec->room = vector_is_lent(vec) ? 0 : vec->capacity;
}

static inline char *vector_slot(const wr_vec *vec, size_t index) {
    return vec->data + index * vec->element->size;
}

/* Records which borrow or drain is in the way of `call`, and returns WR_BORROWED. */
INTERNAL wr_status vector_refuse_lent(const wr_vec *vec, const char *call);

/* Copies `count` elements from anywhere to the slots from `index` on. */
INTERNAL void vector_fill(wr_thread *t, wr_vec *vec, size_t index, const void *items, size_t count);

/* Makes the slots from `start` up to `end` keep nothing alive. */
INTERNAL void vector_wipe(wr_thread *t, wr_vec *vec, size_t start, size_t end);

/* Empties the vector by letting go of its buffer. */
INTERNAL void vector_drop_buffer(wr_thread *t, wr_vec *vec);

#endif
