/* Growable vectors. vector_macros.h has the typed forms, which C and C++ programs will prefer:
 *
 *     typedef WR_OWNED_VEC(node *) node_vec;
 *
 *     node_vec *nodes = WR_VEC_NEW(t, node_vec, &wr_pointer_type);
 *     WR_VEC_PUSH(t, nodes, wr_alloc(t, &node_type));
 *     WR_VEC_FOR_EACH(n, nodes) { ... }
 *
 * A vector is a collected header, which never moves, and a separate buffer, so growth is seen
 * through every alias. For every call here:
 *
 *   - Elements go in and out by address. An `out` may be NULL to drop the element. It is written
 *     with plain stores, so it may not be a traced part of an object.
 *   - A safepoint keeps its own arguments alive, the pointers inside elements included, and
 *     rewrites those pointers if their objects move.
 *   - A failure leaves the vector as it was. Any change fails with WR_BORROWED while a borrow or
 *     a drain is open, and any read of elements does while a borrow for writing is.
 *   - Threads need a lock to share a vector, unless they only read it without borrowing. */
#ifndef WINDROW_VECTOR_H
#define WINDROW_VECTOR_H

#include "array.h"

WR_BEGIN_DECLS

typedef enum wr_vec_kind {
    WR_OWNED = 1, /* has one owner, who may take a pointer to the elements */
    WR_CHECKED,   /* shared; lends a pointer under a borrow: many readers or one writer */
    WR_RAW        /* shared; lends no pointer, so the collector may move its buffer */
} wr_vec_kind;

/* The fields are private. */
typedef struct wr_vec {
    char *data;
    size_t length;
    size_t room; /* `capacity`, or 0 while borrowed or drained */
    size_t capacity;
    const wr_type *element;
    const wr_type *buffer_type;
    uint64_t barrier_from; /* the first epoch in which a store to the buffer may need the barrier */
    uint32_t readers : 31, draining : 1;
    uint8_t kind;
    bool traced;
    bool writing;
    bool escaped; /* the program has had a pointer to its elements */
} wr_vec;

/* Making vectors. All are safepoints, and return NULL with WR_BAD_ARGUMENT, WR_BORROWED,
 * WR_TOO_LARGE or WR_NO_MEMORY. */

/* An empty vector with room for at least `capacity` elements. */
WR_API wr_vec *wr_vec_new(wr_thread *t, wr_vec_kind kind, const wr_type *element, size_t capacity);

/* A vector of copies of `count` items. */
WR_API wr_vec *wr_vec_from(wr_thread *t, wr_vec_kind kind, const wr_type *element,
                           const void *items, size_t count);

WR_API wr_vec *wr_vec_clone(wr_thread *t, const wr_vec *vec);

/* Moves the elements to a new vector of `kind`, and leaves `vec` empty. Takes constant time,
 * except from raw to another kind, which copies. */
WR_API wr_vec *wr_vec_convert(wr_thread *t, wr_vec *vec, wr_vec_kind kind);

/* A fixed array of copies of the elements. `flags` is 0 or WR_MOVABLE. */
WR_API wr_array *wr_vec_to_array(wr_thread *t, const wr_vec *vec, unsigned flags);

WR_INLINE size_t wr_vec_length(const wr_vec *vec) {
    return vec->length;
}

WR_INLINE size_t wr_vec_capacity(const wr_vec *vec) {
    return vec->capacity;
}

/* Growing. All are safepoints when the capacity falls short, and fail with WR_TOO_LARGE or
 * WR_NO_MEMORY. Items may lie in the vector itself. */

/* Makes room for `more` elements beyond the length. A large buffer grows in place if it can, and a
 * new one is at least twice as large. */
WR_API wr_status wr_vec_reserve(wr_thread *t, wr_vec *vec, size_t more);
WR_API wr_status wr_vec_push(wr_thread *t, wr_vec *vec, const void *item);
WR_API wr_status wr_vec_extend(wr_thread *t, wr_vec *vec, const void *items, size_t count);

/* Extends `vec` with the elements of `other`, which may be itself. Fails with WR_BAD_ARGUMENT if
 * their element types differ. */
WR_API wr_status wr_vec_append(wr_thread *t, wr_vec *vec, const wr_vec *other);

/* Inserts before `index`, which may be the length. Fails with WR_OUT_OF_RANGE. */
WR_API wr_status wr_vec_insert(wr_thread *t, wr_vec *vec, size_t index, const void *item);

/* Nothing below is a safepoint. A bad index fails with WR_OUT_OF_RANGE, as does popping nothing. */

/* Pushes if there is room, and otherwise fails with WR_NO_CAPACITY. */
WR_API wr_status wr_vec_try_push(wr_thread *t, wr_vec *vec, const void *item);
WR_API wr_status wr_vec_pop(wr_thread *t, wr_vec *vec, void *out);
WR_API wr_status wr_vec_get(const wr_vec *vec, size_t index, void *out);
WR_API wr_status wr_vec_set(wr_thread *t, wr_vec *vec, size_t index, const void *item);

/* wr_vec_set, giving back what was there. `out` may be `item`. */
WR_API wr_status wr_vec_replace(wr_thread *t, wr_vec *vec, size_t index, const void *item,
                                void *out);

/* The first shifts later elements down. The second fills the gap with the last element. */
WR_API wr_status wr_vec_remove(wr_thread *t, wr_vec *vec, size_t index, void *out);
WR_API wr_status wr_vec_swap_remove(wr_thread *t, wr_vec *vec, size_t index, void *out);

/* Drop the elements past `length`, if any, or all of them. The capacity stays. */
WR_API wr_status wr_vec_truncate(wr_thread *t, wr_vec *vec, size_t length);
WR_API wr_status wr_vec_clear(wr_thread *t, wr_vec *vec);

/* Lent pointers. They are not null for an empty vector, and collections do not disturb them. A
 * pointer to traced elements is const, so that no store can miss the barrier. The `plain` forms
 * lend a pointer to write through, and need plain data. On the wrong kind of vector or element,
 * all return NULL with WR_BAD_ARGUMENT. */

/* The elements of an owned vector. Good until its capacity changes. */
WR_API const void *wr_vec_data(const wr_vec *vec);
WR_API void *wr_vec_plain_data(wr_vec *vec);

/* Borrow a checked vector: to read, to write with wr_vec_write, or to write directly. The pointer
 * is good until wr_vec_release. Return NULL with WR_BORROWED on a conflict. */
WR_API const void *wr_vec_borrow(wr_vec *vec);
WR_API const void *wr_vec_borrow_mut(wr_vec *vec);
WR_API void *wr_vec_borrow_plain(wr_vec *vec);

/* wr_vec_set for the holder of a borrow for writing. Fails with WR_BAD_ARGUMENT without one. */
WR_API wr_status wr_vec_write(wr_thread *t, wr_vec *vec, size_t index, const void *item);

/* Ends one borrow. Stops the program if none is open. */
WR_API void wr_vec_release(wr_vec *vec);

/* An iterator yields copies, from either end, and needs no closing. Like a drain, it points at its
 * vector from an ordinary variable: under precise roots, keep the vector rooted. */
typedef struct wr_vec_iter {
    const wr_vec *vec;
    size_t front, back, length;
    wr_status status; /* why it stopped early: WR_CHANGED or WR_BORROWED. The rest is private */
} wr_vec_iter;

WR_INLINE wr_vec_iter wr_vec_iterate(const wr_vec *vec) {
    const wr_vec_iter iter = {vec, 0, vec->length, vec->length, WR_OK};
    return iter;
}

/* Return false at the end, and on failure: when the length is not what it was at the start. */
WR_API bool wr_vec_next(wr_vec_iter *iter, void *out);
WR_API bool wr_vec_next_back(wr_vec_iter *iter, void *out);

/* A drain takes a range out of a vector. Until it is closed the vector shows only the elements
 * before the range, and keeps the unread ones and the tail alive. The fields are private. */
typedef struct wr_drain {
    wr_vec *vec;
    size_t front, back;
    size_t tail, length;
    bool consuming;
} wr_drain;

/* Opens a drain of the elements from `start` up to, not including, `end`. After a failure the
 * drain is closed. */
WR_API wr_status wr_vec_drain(wr_vec *vec, size_t start, size_t end, wr_drain *drain);

/* Opens a drain of every element, which also lets go of the buffer when it is closed. */
WR_API wr_status wr_vec_consume(wr_vec *vec, wr_drain *drain);

/* Take one element from either end. Return false when none is left. */
WR_API bool wr_drain_next(wr_thread *t, wr_drain *drain, void *out);
WR_API bool wr_drain_next_back(wr_thread *t, wr_drain *drain, void *out);

/* Drops what was not read and closes the gap. Does nothing to a closed drain. */
WR_API void wr_drain_close(wr_thread *t, wr_drain *drain);

WR_END_DECLS

#endif
