/* Making and growing vectors: every vector call that allocates.
 *
 * An allocation may run the program's exhaustion handler, which may use the vector. So nothing
 * learned about a vector before an allocation is trusted after it. */
#include "containers/vector.h"

#include "api/identity.h"

WR_TYPE(vector_header_type, wr_vec, data);

/* A first buffer of small elements skips the sizes that it would soon outgrow. */
enum { VECTOR_FIRST_BYTES = 32 };

/* Growing in place copies nothing, so it goes by a quarter, in steps that the cache holds. */
enum { VECTOR_STEP_BYTES = 128 * KIB };

/* A smaller buffer costs less to drop than to give back. */
enum { VECTOR_GIVE_BACK_BYTES = 256 };

/* Where `data` points while there is no buffer. */
static _Alignas(WR_GRANULE) char vector_no_buffer[1];

static ALWAYS_INLINE void vector_set_buffer(wr_thread *t, wr_vec *vec, char *buffer,
                                            size_t capacity) {
    const uint64_t epoch = *(const volatile uint64_t *)&t->epoch; /* before a pause can age it */
    vec->barrier_from = !vec->traced ? UINT64_MAX : wr_needs_barrier(t, buffer) ? 0 : epoch + 1;
    WR_SET(t, vec->data, buffer);
    vec->capacity = capacity;
    vector_settle(vec);
}

void vector_drop_buffer(wr_thread *t, wr_vec *vec) {
    vec->length = 0;
    vector_set_buffer(t, vec, vector_no_buffer, 0);
}

/* The next vector that grows then finds the outgrown buffer in the cache. */
static ALWAYS_INLINE void vector_replace_buffer(wr_thread *t, wr_vec *vec, char *buffer,
                                                size_t capacity) {
    char *const outgrown = vec->data;
    const size_t bytes = vec->capacity * vec->element->size;
    vector_set_buffer(t, vec, buffer, capacity);
    if (bytes >= VECTOR_GIVE_BACK_BYTES && !vec->escaped) {
        object_give_back(t, outgrown);
    }
}

static ALWAYS_INLINE size_t vector_next_capacity(const wr_vec *vec) {
    const uint32_t size = (uint32_t)vec->element->size;
    return vec->capacity != 0 ? 2 * vec->capacity : greatest(VECTOR_FIRST_BYTES / size, 1);
}

/* Gives the vector a buffer of at least `capacity`, and all that its slot has to spare. */
static ALWAYS_INLINE bool vector_reallocate(wr_thread *t, wr_vec *vec, size_t capacity) {
    const size_t size = vec->element->size;
    const size_t bytes = wr_size_of(0, capacity, size);
    char *buffer = wr_alloc_sized(t, vec->buffer_type, bytes);
    if (!buffer) {
        return false;
    }
    if (!vector_is_lent(vec) && vec->length <= capacity) {
        buffer = elements_copy_in_pieces(t, buffer, vec->data, vec->length * size, vec->traced);
        const bool exact = bytes >= WR_GRANULE && (bytes & (bytes - 1)) == 0; /* a size class */
        vector_replace_buffer(t, vec, buffer, exact ? capacity : wr_usable_size(t, buffer) / size);
    }
    return true;
}

static bool vector_grow_in_place(wr_thread *t, wr_vec *vec, size_t bytes) {
    const size_t size = vec->element->size;
    const size_t now = vec->capacity * size;
    if (now < WR_SMALL_MAX ||
        !wr_extend(t, vec->data, greatest(bytes, now + least(now / 4, VECTOR_STEP_BYTES)))) {
        return false;
    }
    vec->capacity = wr_usable_size(t, vec->data) / size;
    vector_settle(vec);
    container_safepoint(t); /* or a loop of pushes might never come to one */
    return true;
}

/* Short vectors spend much of their life here. A buffer that is at hand in the thread's run needs
 * no roots, and as a new object it is filled with no barrier. */
static ALWAYS_INLINE bool vector_grow_quickly(wr_thread *t, wr_vec *vec, size_t more) {
    const wr_type *const type = vec->buffer_type;
    const size_t capacity = vector_next_capacity(vec);
    const size_t last = (capacity * vec->element->size - 1) | (type->align - 1);
    if (vector_is_lent(vec) || last >= WR_SMALL_MAX || more > capacity - vec->length) {
        return false;
    }
    const wr_size_class size_class = wr_size_class_of(last);
    char *const buffer = wr_try_slot(t, type, size_class.index, size_class.size);
    if (!buffer) {
        return false;
    }
    wr_slot_clear(buffer, type, size_class.size);
    wr_element_move(buffer, vec->data, vec->length * vec->element->size);
    vector_replace_buffer(t, vec, buffer, capacity);
    return true;
}

/* On success the vector may change, and has room for `more`. The caller roots it. */
static ALWAYS_INLINE wr_status vector_grow(wr_thread *t, wr_vec *vec, size_t more,
                                           const char *call) {
    const size_t size = vec->element->size;
    while (!vector_is_lent(vec)) {
        if (more <= vec->capacity - vec->length) {
            return WR_OK;
        }
        const size_t bytes = wr_size_of(vec->length * size, more, size);
        if (bytes > PTRDIFF_MAX) {
            return wr_fail(WR_TOO_LARGE, "%s: the capacity for %zu more elements overflows", call,
                           more);
        }
        const size_t length = vec->length;
        if (!vector_grow_in_place(t, vec, bytes) &&
            !vector_reallocate(t, vec, greatest(length + more, vector_next_capacity(vec))) &&
            vec->length >= length) {
            return container_blame(call);
        }
    }
    return vector_refuse_lent(vec, call);
}

/* vector_grow, rooting the vector and `*items`, which is null or the address of `more` elements. */
static wr_status vector_make_room(wr_thread *t, wr_vec *vec, size_t more, const void **items,
                                  const char *call) {
    if ((!vector_is_lent(vec) && more <= vec->capacity - vec->length) ||
        vector_grow_quickly(t, vec, more)) {
        return WR_OK;
    }
    WR_ROOT(t, vec);
    struct held_items held;
    items_hold(t, &held, *items, *items ? more : 0, vec->element);
    const wr_status status = vector_grow(t, vec, more, call);
    *items = items_let_go(t, &held);
    return status;
}

static wr_status vector_reserve(wr_thread *t, wr_vec *vec, size_t more, const char *call) {
    const void *no_items = NULL;
    return vector_make_room(t, vec, more, &no_items, call);
}

/* Adds elements to a vector that has room. It is a safepoint only if the vector has just `grown`,
 * because the public calls are none otherwise. */
static void vector_add(wr_thread *t, wr_vec *vec, const void *items, size_t count, bool grown) {
    if (grown) {
        WR_ROOT(t, vec);
        struct held_items held;
        items_hold(t, &held, items, count, vec->element);
        elements_copy_in_pieces(t, vector_slot(vec, vec->length), items, count * vec->element->size,
                                vec->traced);
        items_let_go(t, &held);
    } else {
        vector_fill(t, vec, vec->length, items, count);
    }
    vec->length += count;
}

static wr_status vector_extend(wr_thread *t, wr_vec *vec, const void *items, size_t count,
                               const char *call) {
    const bool grows = count > vec->capacity - vec->length;
    wr_status status = items_check(items, count, vec->element, call);
    if (status == WR_OK) {
        status = vector_make_room(t, vec, count, &items, call);
    }
    if (status == WR_OK) {
        vector_add(t, vec, items, count, grows);
    }
    return status;
}

/* An empty vector of a checked element type. */
static ALWAYS_INLINE wr_vec *vector_make(wr_thread *t, wr_vec_kind kind, const wr_type *element,
                                         const char *call) {
    if (kind != WR_OWNED && kind != WR_CHECKED && kind != WR_RAW) {
        wr_fail(WR_BAD_ARGUMENT, "%s: the kind must be WR_OWNED, WR_CHECKED or WR_RAW", call);
        return NULL;
    }
    const wr_type *const type = element_buffer_type(t, element, kind == WR_RAW ? WR_MOVABLE : 0);
    /* A pause that came just after this header was made would promote it. The next pause would then
     * keep its buffer and trace it, however long the vector had been dead. */
    pace_extensions(t);
    wr_vec *const vec = type ? wr_alloc(t, &vector_header_type) : NULL;
    if (!vec) {
        container_blame(call);
        return NULL;
    }
    vec->data = vector_no_buffer;
    vec->element = element;
    vec->buffer_type = type;
    vec->kind = (uint8_t)kind;
    vec->traced = element_is_traced(element);
    return vec;
}

wr_vec *wr_vec_new(wr_thread *t, wr_vec_kind kind, const wr_type *element, size_t capacity) {
    if (element_check(element, __func__) != WR_OK) {
        return NULL;
    }
    wr_vec *const vec = vector_make(t, kind, element, __func__);
    return vec && (capacity == 0 || vector_reserve(t, vec, capacity, __func__) == WR_OK) ? vec
                                                                                         : NULL;
}

wr_vec *wr_vec_from(wr_thread *t, wr_vec_kind kind, const wr_type *element, const void *items,
                    size_t count) {
    if (element_check(element, __func__) != WR_OK ||
        items_check(items, count, element, __func__) != WR_OK) {
        return NULL;
    }
    wr_vec *vec = NULL;
    WR_ROOT(t, vec);
    struct held_items held;
    items_hold(t, &held, items, count, element);
    vec = vector_make(t, kind, element, __func__);
    items = items_let_go(t, &held);
    return vec && vector_extend(t, vec, items, count, __func__) == WR_OK ? vec : NULL;
}

/* The caller roots `other`, which may be `vec`. */
static wr_status vector_append(wr_thread *t, wr_vec *vec, const wr_vec *other, const char *call) {
    const bool grows = other->length > vec->capacity - vec->length;
    wr_status status = WR_OK;
    do {
        status = other->writing ? vector_refuse_lent(other, call)
                                : vector_reserve(t, vec, other->length, call);
    } while (status == WR_OK && (other->writing || other->length > vec->capacity - vec->length));
    if (status == WR_OK) {
        vector_add(t, vec, other->data, other->length, grows);
    }
    return status;
}

wr_vec *wr_vec_clone(wr_thread *t, const wr_vec *vec) {
    WR_ROOT(t, vec);
    wr_vec *const clone = vector_make(t, (wr_vec_kind)vec->kind, vec->element, __func__);
    return clone && vector_append(t, clone, vec, __func__) == WR_OK ? clone : NULL;
}

/* Moves the elements of `source` to `target`, which is new. The caller roots `source`. */
static wr_status vector_hand_over(wr_thread *t, wr_vec *target, wr_vec *source, const char *call) {
    const bool copies = source->kind == WR_RAW && target->kind != WR_RAW;
    while (copies && target->capacity < source->length) {
        const wr_status status = vector_reserve(t, target, source->length, call);
        if (status != WR_OK) {
            return status;
        }
    }
    if (vector_is_lent(source)) {
        return vector_refuse_lent(source, call);
    }
    if (copies) {
        vector_add(t, target, source->data, source->length, true);
    } else {
        vector_set_buffer(t, target, source->data, source->capacity);
        target->length = source->length;
        target->escaped = source->escaped;
    }
    vector_drop_buffer(t, source);
    return WR_OK;
}

wr_vec *wr_vec_convert(wr_thread *t, wr_vec *vec, wr_vec_kind kind) {
    WR_ROOT(t, vec);
    wr_vec *const result = vector_make(t, kind, vec->element, __func__);
    return result && vector_hand_over(t, result, vec, __func__) == WR_OK ? result : NULL;
}

wr_array *wr_vec_to_array(wr_thread *t, const wr_vec *vec, unsigned flags) {
    WR_ROOT(t, vec);
    while (!vec->writing) {
        wr_array *const array = wr_array_new(t, vec->element, vec->length, flags);
        if (!array) {
            container_blame(__func__);
            return NULL;
        }
        if (array->length == vec->length && !vec->writing) {
            return array_fill(t, array, vec->data);
        }
    }
    vector_refuse_lent(vec, __func__);
    return NULL;
}

wr_status wr_vec_reserve(wr_thread *t, wr_vec *vec, size_t more) {
    return vector_reserve(t, vec, more, __func__);
}

wr_status wr_vec_push(wr_thread *t, wr_vec *vec, const void *item) {
    return vector_extend(t, vec, item, 1, __func__);
}

/* The item is a local variable of the macro's. */
static NOINLINE wr_status vector_grow_for_push(wr_thread *t, wr_vec *vec, void *item) {
    wr_frame frames[2];
    wr_frame_push(t, &frames[0], (void *)&vec, 1, &wr_pointer_type);
    wr_frame_push(t, &frames[1], item, vec->traced, vec->element);
    const wr_status status = vector_grow(t, vec, 1, "wr_vec_push");
    wr_frame_unwind(t, frames[0].parent);
    return status;
}

wr_status wr_vec_make_room(wr_thread *t, wr_vec *vec, void *item) {
    return vector_grow_quickly(t, vec, 1) ? WR_OK : vector_grow_for_push(t, vec, item);
}

wr_status wr_vec_extend(wr_thread *t, wr_vec *vec, const void *items, size_t count) {
    return vector_extend(t, vec, items, count, __func__);
}

/* Each file that says WR_TYPE(int_type, int) has a type of its own, so plain data of one size
 * counts as the same. */
static bool vector_elements_agree(const wr_vec *a, const wr_vec *b) {
    return a->element == b->element ||
           (!a->traced && !b->traced && a->element->size == b->element->size);
}

wr_status wr_vec_append(wr_thread *t, wr_vec *vec, const wr_vec *other) {
    if (!vector_elements_agree(vec, other)) {
        return wr_fail(WR_BAD_ARGUMENT, "%s: the element types differ: %s and %s", __func__,
                       vec->element->name, other->element->name);
    }
    WR_ROOT(t, other);
    return vector_append(t, vec, other, __func__);
}

wr_status wr_vec_insert(wr_thread *t, wr_vec *vec, size_t index, const void *item) {
    wr_status status = items_check(item, 1, vec->element, __func__);
    if (status == WR_OK && index <= vec->length) {
        status = vector_make_room(t, vec, 1, &item, __func__);
    }
    if (status != WR_OK) {
        return status;
    }
    if (index > vec->length) {
        return wr_vec_refuse_change(vec, index, __func__);
    }
    const char *const slot = vector_slot(vec, index);
    const size_t later = vec->length - index;
    if ((uintptr_t)item - (uintptr_t)slot < later * vec->element->size) {
        item = (const char *)item + vec->element->size; /* it is about to shift */
    }
    vector_fill(t, vec, index + 1, slot, later);
    vector_fill(t, vec, index, item, 1);
    vec->length++;
    return WR_OK;
}
