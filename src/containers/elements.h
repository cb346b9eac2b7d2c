/* What the containers share: checking element types, choosing the type of the object that stores
 * elements, and keeping a caller's elements alive across an allocation. */
#ifndef WINDROW_CONTAINERS_ELEMENTS_H
#define WINDROW_CONTAINERS_ELEMENTS_H

#include <windrow.h>

#include "os/compiler.h"

/* Initialises a static type: `head` bytes of plain data, and then any number of `tail`. */
#define STORAGE_TYPE(label, head, tail, type_flags)                                     \
    {                                                                                   \
        .ids = (uint32_t[WR_TYPE_IDS]){0}, .size = (head), .align = 8, .name = (label), \
        .element = (tail), .tail_offset = (head), .flags = (type_flags)                 \
    }

static inline bool element_is_traced(const wr_type *element) {
    return element->field_count != 0 || (element->flags & WR_CONSERVATIVE) != 0;
}

/* Fails unless containers can hold `element`. */
INTERNAL wr_status element_check(const wr_type *element, const char *call);

/* The type of a vector's buffer, whose plain data is not zeroed, and that of a fixed array whose
 * elements start at `offset`. `flags` is 0 or WR_MOVABLE. NULL on failure. */
INTERNAL const wr_type *element_buffer_type(wr_thread *t, const wr_type *element, unsigned flags);
INTERNAL const wr_type *element_array_type(wr_thread *t, const wr_type *element, size_t offset,
                                           unsigned flags);

/* memmove, with the barrier if the elements are `traced`. */
INTERNAL void elements_copy(wr_thread *t, void *target, const void *source, size_t size,
                            bool traced);

/* Fails unless `items` can be the address of `count` elements. */
INTERNAL wr_status items_check(const void *items, size_t count, const wr_type *element,
                               const char *call);

/* Roots for a caller's elements, wherever they lie. `items` follows them if they move. */
struct held_items {
    const void *items;
    wr_frame address, contents;
};

INTERNAL void items_hold(wr_thread *t, struct held_items *held, const void *items, size_t count,
                         const wr_type *element);

/* Returns where the items are now. */
INTERNAL const void *items_let_go(wr_thread *t, struct held_items *held);

/* Puts `call` in front of the message of the failure just recorded, and returns its status. */
INTERNAL wr_status container_blame(const char *call);

#endif
