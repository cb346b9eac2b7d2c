/* Reading, changing and borrowing a vector within its capacity. Nothing here is a safepoint. */
#include "containers/vector.h"

wr_status vector_refuse_lent(const wr_vec *vec, const char *call) {
    const char *state = "borrowed for reading";
    if (vec->draining) {
        state = "being drained";
    } else if (vec->writing) {
        state = "borrowed for writing";
    }
    return wr_fail(WR_BORROWED, "%s: the vector is %s", call, state);
}

static wr_status vector_refuse_index(const wr_vec *vec, size_t index, const char *call) {
    if (vec->length == 0 && index == 0) {
        return wr_fail(WR_OUT_OF_RANGE, "%s: the vector is empty", call);
    }
    return wr_fail(WR_OUT_OF_RANGE, "%s: index %zu is out of range for length %zu", call, index,
                   vec->length);
}

wr_status wr_vec_refuse_read(const wr_vec *vec, size_t index, const char *call) {
    return vec->writing ? vector_refuse_lent(vec, call) : vector_refuse_index(vec, index, call);
}

wr_status wr_vec_refuse_change(const wr_vec *vec, size_t index, const char *call) {
    return vector_is_lent(vec) ? vector_refuse_lent(vec, call)
                               : vector_refuse_index(vec, index, call);
}

static bool vector_may_change_at(const wr_vec *vec, size_t index) {
    return index < vec->length && !vector_is_lent(vec);
}

void vector_fill(wr_thread *t, wr_vec *vec, size_t index, const void *items, size_t count) {
    items_copy(t, vector_slot(vec, index), items, count, vec->element);
}

void vector_wipe(wr_thread *t, wr_vec *vec, size_t start, size_t end) {
    if (vec->traced && start < end) {
        wr_clear(t, vector_slot(vec, start), (end - start) * vec->element->size);
    }
}

static void vector_shorten(wr_thread *t, wr_vec *vec, size_t length) {
    vector_wipe(t, vec, length, vec->length);
    vec->length = length;
}

wr_status wr_vec_refuse_push(const wr_vec *vec) {
    const char *const call = "wr_vec_try_push";
    if (vector_is_lent(vec)) {
        return vector_refuse_lent(vec, call);
    }
    return wr_fail(WR_NO_CAPACITY, "%s: the vector is full at %zu elements", call, vec->capacity);
}

wr_status wr_vec_try_push(wr_thread *t, wr_vec *vec, const void *item) {
    if (items_check(item, 1, vec->element, __func__) != WR_OK) {
        return WR_BAD_ARGUMENT;
    }
    if (vec->length >= vec->room) {
        return wr_vec_refuse_push(vec);
    }
    vector_fill(t, vec, vec->length++, item, 1);
    return WR_OK;
}

wr_status wr_vec_pop(wr_thread *t, wr_vec *vec, void *out) {
    return wr_vec_pop_sized(t, vec, out, vec->element->size);
}

wr_status wr_vec_get(const wr_vec *vec, size_t index, void *out) {
    return wr_vec_get_sized(vec, index, out, vec->element->size);
}

wr_status wr_vec_set(wr_thread *t, wr_vec *vec, size_t index, const void *item) {
    if (items_check(item, 1, vec->element, __func__) != WR_OK) {
        return WR_BAD_ARGUMENT;
    }
    return wr_vec_set_sized(t, vec, index, item, vec->element->size);
}

wr_status wr_vec_replace(wr_thread *t, wr_vec *vec, size_t index, const void *item, void *out) {
    if (items_check(item, 1, vec->element, __func__) != WR_OK) {
        return WR_BAD_ARGUMENT;
    }
    if (!vector_may_change_at(vec, index)) {
        return wr_vec_refuse_change(vec, index, __func__);
    }
    /* A piece at a time, because `out` may be `item` and an element may be of any size. */
    char *const slot = vector_slot(vec, index);
    wr_word former[32]; /* words, so that a scan of the stack finds the pointers in it */
    for (size_t done = 0; done < vec->element->size; done += sizeof former) {
        const size_t piece = least(sizeof former, vec->element->size - done);
        wr_element_move(former, slot + done, piece);
        elements_copy(t, slot + done, (const char *)item + done, piece, vec->traced);
        if (out) {
            wr_element_move((char *)out + done, former, piece);
        }
    }
    return WR_OK;
}

/* Removes the element at `index`, and moves the last `moved` elements to its place. */
static wr_status vector_remove(wr_thread *t, wr_vec *vec, size_t index, size_t moved, void *out,
                               const char *call) {
    if (!vector_may_change_at(vec, index)) {
        return wr_vec_refuse_change(vec, index, call);
    }
    wr_vec_get(vec, index, out);
    vector_fill(t, vec, index, vector_slot(vec, vec->length - moved), moved);
    vector_shorten(t, vec, vec->length - 1);
    return WR_OK;
}

wr_status wr_vec_remove(wr_thread *t, wr_vec *vec, size_t index, void *out) {
    return vector_remove(t, vec, index, vec->length - index - 1, out, __func__);
}

wr_status wr_vec_swap_remove(wr_thread *t, wr_vec *vec, size_t index, void *out) {
    return vector_remove(t, vec, index, 1, out, __func__);
}

static wr_status vector_truncate(wr_thread *t, wr_vec *vec, size_t length, const char *call) {
    if (vector_is_lent(vec)) {
        return vector_refuse_lent(vec, call);
    }
    vector_shorten(t, vec, least(length, vec->length));
    return WR_OK;
}

wr_status wr_vec_truncate(wr_thread *t, wr_vec *vec, size_t length) {
    return vector_truncate(t, vec, length, __func__);
}

wr_status wr_vec_clear(wr_thread *t, wr_vec *vec) {
    return vector_truncate(t, vec, 0, __func__);
}

/* What the holder of a lent pointer will do. */
enum vector_use { VECTOR_READ, VECTOR_WRITE, VECTOR_WRITE_PLAIN };

static wr_status vector_lend(const wr_vec *vec, wr_vec_kind kind, enum vector_use use,
                             const char *call) {
    if (vec->kind != kind) {
        return wr_fail(WR_BAD_ARGUMENT, "%s: this needs %s vector", call,
                       kind == WR_OWNED ? "an owned" : "a checked");
    }
    if (use == VECTOR_WRITE_PLAIN && vec->traced) {
        return wr_fail(WR_BAD_ARGUMENT,
                       "%s: %s is traced, so a direct store would miss the barrier", call,
                       vec->element->name);
    }
    if (vec->draining || vec->writing || (use != VECTOR_READ && vec->readers != 0)) {
        return vector_refuse_lent(vec, call);
    }
    if (vec->readers == INT32_MAX) {
        return wr_fail(WR_TOO_LARGE, "%s: too many borrows are open", call);
    }
    if (!PEEK(&vec->escaped)) {
        POKE(&((wr_vec *)vec)->escaped, true); /* threads that only read may race to this */
    }
    return WR_OK;
}

const void *wr_vec_data(const wr_vec *vec) {
    return vector_lend(vec, WR_OWNED, VECTOR_READ, __func__) == WR_OK ? vec->data : NULL;
}

void *wr_vec_plain_data(wr_vec *vec) {
    return vector_lend(vec, WR_OWNED, VECTOR_WRITE_PLAIN, __func__) == WR_OK ? vec->data : NULL;
}

static void *vector_borrow(wr_vec *vec, enum vector_use use, const char *call) {
    if (vector_lend(vec, WR_CHECKED, use, call) != WR_OK) {
        return NULL;
    }
    if (use == VECTOR_READ) {
        vec->readers++;
    } else {
        vec->writing = true;
    }
    vector_settle(vec);
    return vec->data;
}

const void *wr_vec_borrow(wr_vec *vec) {
    return vector_borrow(vec, VECTOR_READ, __func__);
}

const void *wr_vec_borrow_mut(wr_vec *vec) {
    return vector_borrow(vec, VECTOR_WRITE, __func__);
}

void *wr_vec_borrow_plain(wr_vec *vec) {
    return vector_borrow(vec, VECTOR_WRITE_PLAIN, __func__);
}

wr_status wr_vec_write(wr_thread *t, wr_vec *vec, size_t index, const void *item) {
    if (items_check(item, 1, vec->element, __func__) != WR_OK) {
        return WR_BAD_ARGUMENT;
    }
    if (!vec->writing) {
        return wr_fail(WR_BAD_ARGUMENT, "%s: the vector is not borrowed for writing", __func__);
    }
    if (index >= vec->length) {
        return vector_refuse_index(vec, index, __func__);
    }
    vector_fill(t, vec, index, item, 1);
    return WR_OK;
}

void wr_vec_release(wr_vec *vec) {
    if (vec->writing) {
        vec->writing = false;
    } else if (vec->readers != 0) {
        vec->readers--;
    } else {
        wr_panic("%s: the vector is not borrowed", __func__);
    }
    vector_settle(vec);
}
