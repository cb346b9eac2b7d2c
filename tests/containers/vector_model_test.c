/* Vectors against a plain array of ids, for each kind of vector and of element. Elements are handed
 * over unrooted, so a call that fails to keep its arguments alive loses them. */
#include "fixture.h"

typedef struct odd_bytes {
    unsigned char bytes[3];
} odd_bytes;

typedef struct aligned_data {
    _Alignas(64) uint64_t id;
} aligned_data;

typedef struct mixed {
    uint64_t id;
    box *pointer;
    wr_word word;
} mixed;

typedef struct wide {
    box *first;
    char padding[296];
    box *last;
} wide;

WR_TYPE(odd_bytes_type, odd_bytes);
WR_TYPE(aligned_data_type, aligned_data);
WR_TYPE(mixed_type, mixed, pointer, WR_TAGGED(word));
WR_TYPE(wide_type, wide, first, last);

static const wr_type *const element_types[] = {
    &odd_bytes_type, &aligned_data_type, &wr_pointer_type, &wr_tagged_type, &mixed_type, &wide_type,
};

enum { LONGEST = 160, BATCH = 6 };

typedef union item {
    aligned_data aligned;
    box *pointer;
    wr_word word;
    mixed mixed;
    wide wide;
} item;

typedef struct model {
    wr_vec *vec; /* root */
    box *holder; /* root; its link is an alias of `vec` */
    wr_thread *t;
    rng *random;
    const wr_type *element;
    wr_vec_kind kind;
    uint32_t ids[2 * LONGEST + BATCH];
    size_t length;
    uint32_t next_id;
} model;

/* Writes a new element at `out`, and leaves it unrooted. */
static uint32_t make_item(model *m, void *out) {
    const uint32_t id = ++m->next_id;
    item made;
    memset(&made, 0, sizeof made);
    wr_frame frame;
    wr_frame_push(m->t, &frame, &made, 1, m->element);
    if (m->element == &wr_pointer_type) {
        made.pointer = box_new(m->t, id);
    } else if (m->element == &wr_tagged_type) {
        made.word = word_new(m->t, id);
    } else if (m->element == &mixed_type) {
        made.mixed.id = id;
        made.mixed.pointer = box_new(m->t, id);
        made.mixed.word = word_new(m->t, id);
    } else if (m->element == &wide_type) {
        made.wide.first = box_new(m->t, id);
        made.wide.last = box_new(m->t, id);
    } else {
        made.aligned.id = id * UINT64_C(0x0101010101010101);
    }
    wr_frame_pop(m->t, &frame);
    memcpy(out, &made, m->element->size);
    return id;
}

static void check_item(const model *m, const void *address, uint32_t id) {
    item found;
    memcpy(&found, address, m->element->size);
    if (m->element == &wr_pointer_type) {
        assert_int_equal(box_id(m->t, found.pointer), id);
    } else if (m->element == &wr_tagged_type) {
        assert_int_equal(word_id(m->t, found.word), id);
    } else if (m->element == &mixed_type) {
        assert_int_equal(found.mixed.id, id);
        assert_int_equal(box_id(m->t, found.mixed.pointer), id);
        assert_int_equal(word_id(m->t, found.mixed.word), id);
    } else if (m->element == &wide_type) {
        assert_int_equal(box_id(m->t, found.wide.first), id);
        assert_int_equal(box_id(m->t, found.wide.last), id);
    } else {
        const uint64_t bits = id * UINT64_C(0x0101010101010101);
        assert_memory_equal(&found, &bits,
                            m->element->size < sizeof bits ? m->element->size : sizeof bits);
    }
}

static void check_items(const model *m, const void *items) {
    assert_non_null(items);
    for (size_t i = 0; i < m->length; i++) {
        assert_int_equal((uintptr_t)items % m->element->align, 0);
        check_item(m, (const char *)items + i * m->element->size, m->ids[i]);
    }
}

static void check_through_alias(const model *m) {
    const wr_vec *const alias = m->holder->link;
    assert_ptr_equal(alias, m->vec);
    assert_int_equal(wr_vec_length(alias), m->length);
    assert_true(wr_vec_capacity(alias) >= m->length);
    for (size_t i = 0; i < m->length; i++) {
        item found;
        assert_ok(wr_vec_get(alias, i, &found));
        check_item(m, &found, m->ids[i]);
    }
}

static void adopt(model *m, wr_vec *vec) {
    assert_non_null(vec);
    m->vec = vec;
    WR_SET(m->t, m->holder->link, vec);
}

static void model_insert(model *m, size_t index, uint32_t id) {
    memmove(&m->ids[index + 1], &m->ids[index], (m->length++ - index) * sizeof id);
    m->ids[index] = id;
}

static void model_remove(model *m, size_t start, size_t end) {
    memmove(&m->ids[start], &m->ids[end], (m->length - end) * sizeof m->ids[0]);
    m->length -= end - start;
}

/* From 0 to the length, which is one too far for most calls. */
static size_t any_index(model *m) {
    return rng_below(m->random, m->length + 1);
}

static wr_status status_at(const model *m, size_t index) {
    return index < m->length ? WR_OK : WR_OUT_OF_RANGE;
}

static void do_push(model *m) {
    item value;
    const uint32_t id = make_item(m, &value);
    assert_ok(wr_vec_push(m->t, m->vec, &value));
    model_insert(m, m->length, id);
}

static void do_try_push(model *m) {
    item value;
    const uint32_t id = make_item(m, &value);
    const size_t capacity = wr_vec_capacity(m->vec);
    assert_int_equal(wr_vec_try_push(m->t, m->vec, &value),
                     m->length < capacity ? WR_OK : WR_NO_CAPACITY);
    assert_int_equal(wr_vec_capacity(m->vec), capacity);
    if (m->length < capacity) {
        model_insert(m, m->length, id);
    }
}

static void do_insert(model *m) {
    item value;
    const size_t index = any_index(m);
    const uint32_t id = make_item(m, &value);
    assert_int_equal(wr_vec_insert(m->t, m->vec, m->length + 1, &value), WR_OUT_OF_RANGE);
    assert_ok(wr_vec_insert(m->t, m->vec, index, &value));
    model_insert(m, index, id);
}

static void do_insert_own_element(model *m) {
    if (m->kind == WR_OWNED && m->length != 0) {
        const size_t source = rng_below(m->random, m->length);
        const size_t index = any_index(m);
        const char *const data = wr_vec_data(m->vec);
        assert_ok(wr_vec_insert(m->t, m->vec, index, data + source * m->element->size));
        model_insert(m, index, m->ids[source]);
    }
}

/* The items lie on the stack, or in a movable array that nothing else refers to. */
static void do_extend(model *m) {
    item batch[BATCH];
    memset(batch, 0, sizeof batch);
    const size_t count = rng_below(m->random, BATCH + 1);
    wr_frame frame;
    wr_frame_push(m->t, &frame, batch, count, m->element);
    for (size_t i = 0; i < count; i++) {
        model_insert(m, m->length, make_item(m, (char *)batch + i * m->element->size));
    }
    wr_frame_pop(m->t, &frame);
    const void *items = batch;
    if (rng_one_in(m->random, 2)) {
        items = wr_array_data(wr_array_from(m->t, m->element, batch, count, WR_MOVABLE));
    }
    assert_ok(wr_vec_extend(m->t, m->vec, items, count));
}

static void do_append(model *m) {
    if (m->length < LONGEST / 4) {
        const wr_vec *const other = rng_one_in(m->random, 2) ? m->vec : wr_vec_clone(m->t, m->vec);
        assert_ok(wr_vec_append(m->t, m->vec, other));
        memcpy(&m->ids[m->length], m->ids, m->length * sizeof m->ids[0]);
        m->length *= 2;
    }
}

static void do_reserve(model *m) {
    const size_t more = rng_below(m->random, 40);
    const size_t before = wr_vec_capacity(m->vec);
    assert_ok(wr_vec_reserve(m->t, m->vec, more));
    const size_t after = wr_vec_capacity(m->vec);
    assert_true(m->length + more <= before ? after == before
                                           : after >= m->length + more && after >= 2 * before);
}

static void do_set(model *m) {
    item value;
    const size_t index = any_index(m);
    const uint32_t id = make_item(m, &value);
    assert_int_equal(wr_vec_set(m->t, m->vec, index, &value), status_at(m, index));
    m->ids[index] = id;
}

static void do_replace(model *m) {
    item value;
    const size_t index = any_index(m);
    const uint32_t id = make_item(m, &value);
    assert_int_equal(wr_vec_replace(m->t, m->vec, index, &value, &value), status_at(m, index));
    check_item(m, &value, index < m->length ? m->ids[index] : id);
    m->ids[index] = id;
}

static void do_pop(model *m) {
    item found;
    assert_int_equal(wr_vec_pop(m->t, m->vec, &found), status_at(m, 0));
    if (m->length != 0) {
        check_item(m, &found, m->ids[--m->length]);
    }
}

static void do_remove(model *m) {
    item found;
    const size_t index = any_index(m);
    assert_int_equal(wr_vec_remove(m->t, m->vec, index, &found), status_at(m, index));
    if (index < m->length) {
        check_item(m, &found, m->ids[index]);
        model_remove(m, index, index + 1);
    }
}

static void do_swap_remove(model *m) {
    item found;
    const size_t index = any_index(m);
    assert_int_equal(wr_vec_swap_remove(m->t, m->vec, index, &found), status_at(m, index));
    if (index < m->length) {
        check_item(m, &found, m->ids[index]);
        m->ids[index] = m->ids[--m->length];
    }
}

static void do_truncate(model *m) {
    const size_t length = rng_below(m->random, 2 * m->length + 1);
    assert_ok(length == 0 ? wr_vec_clear(m->t, m->vec) : wr_vec_truncate(m->t, m->vec, length));
    m->length = length < m->length ? length : m->length;
}

static void do_clone(model *m) {
    adopt(m, wr_vec_clone(m->t, m->vec));
}

static void do_convert(model *m) {
    m->kind = (wr_vec_kind)(WR_OWNED + rng_below(m->random, 3));
    wr_vec *const converted = wr_vec_convert(m->t, m->vec, m->kind);
    assert_int_equal(wr_vec_length(m->vec), 0);
    adopt(m, converted);
}

static void do_round_trip_through_array(model *m) {
    const wr_array *const array =
        wr_vec_to_array(m->t, m->vec, rng_one_in(m->random, 2) ? WR_MOVABLE : 0);
    assert_int_equal(wr_array_length(array), m->length);
    check_items(m, wr_array_data(array));
    assert_ok(wr_vec_clear(m->t, m->vec));
    adopt(m, wr_vec_from(m->t, m->kind, m->element, wr_array_data(array), m->length));
}

static void do_iterate(model *m) {
    wr_vec_iter iter = wr_vec_iterate(m->vec);
    item found;
    for (size_t front = 0, back = m->length; front < back;) {
        const bool forward = rng_one_in(m->random, 2);
        assert_true(forward ? wr_vec_next(&iter, &found) : wr_vec_next_back(&iter, &found));
        check_item(m, &found, m->ids[forward ? front++ : --back]);
        if (rng_one_in(m->random, 4)) {
            shake(m->t, m->random);
        }
    }
    assert_false(wr_vec_next(&iter, &found) || wr_vec_next_back(&iter, &found));
    assert_ok(iter.status);
}

static void read_some_and_close(model *m, wr_drain *drain, size_t start, size_t end) {
    size_t front = start;
    size_t back = end;
    while (front < back && !rng_one_in(m->random, 8)) {
        item found;
        const bool forward = rng_one_in(m->random, 2);
        shake(m->t, m->random);
        assert_true(forward ? wr_drain_next(m->t, drain, &found)
                            : wr_drain_next_back(m->t, drain, &found));
        check_item(m, &found, m->ids[forward ? front++ : --back]);
        assert_int_equal(wr_vec_push(m->t, m->holder->link, &found), WR_BORROWED);
    }
    assert_int_equal(wr_drain_next(m->t, drain, NULL), front < back);
    shake(m->t, m->random);
    wr_drain_close(m->t, drain);
    model_remove(m, start, end);
}

static void do_drain(model *m) {
    const size_t end = any_index(m);
    const size_t start = end - rng_below(m->random, (end < 10 ? end : 10) + 1);
    wr_drain drain;
    assert_ok(wr_vec_drain(m->vec, start, end, &drain));
    read_some_and_close(m, &drain, start, end);
}

static void do_consume(model *m) {
    if (m->length > LONGEST / 8) {
        wr_drain drain;
        assert_ok(wr_vec_consume(m->vec, &drain));
        read_some_and_close(m, &drain, 0, m->length);
        assert_int_equal(wr_vec_capacity(m->vec), 0);
    }
}

/* A lent pointer stays good across collections. */
static void do_lend(model *m) {
    if (m->kind == WR_RAW) {
        return;
    }
    const bool writes = m->kind == WR_CHECKED && m->length != 0 && rng_one_in(m->random, 2);
    const void *data = NULL;
    if (writes) {
        data = wr_vec_borrow_mut(m->vec);
        item value;
        const size_t index = rng_below(m->random, m->length);
        m->ids[index] = make_item(m, &value);
        assert_ok(wr_vec_write(m->t, m->vec, index, &value));
    } else {
        data = m->kind == WR_OWNED ? wr_vec_data(m->vec) : wr_vec_borrow(m->vec);
    }
    wr_collect_minor(m->t);
    shake(m->t, m->random);
    check_items(m, data);
    if (m->kind == WR_CHECKED) {
        wr_vec_release(m->vec);
    }
}

static void (*const operations[])(model *) = {
    do_push,
    do_push,
    do_try_push,
    do_insert,
    do_insert_own_element,
    do_extend,
    do_extend,
    do_append,
    do_reserve,
    do_set,
    do_replace,
    do_pop,
    do_remove,
    do_swap_remove,
    do_truncate,
    do_clone,
    do_convert,
    do_round_trip_through_array,
    do_iterate,
    do_drain,
    do_consume,
    do_lend,
};

static void run_model(wr_thread *t, rng *random) {
    for (size_t e = 0; e < COUNT(element_types); e++) {
        model m = {.t = t, .random = random, .element = element_types[e]};
        m.kind = (wr_vec_kind)(WR_OWNED + rng_below(random, 3));
        ROOTS(t, m, 2);
        m.holder = box_new(t, 0);
        adopt(&m, wr_vec_new(t, m.kind, m.element, rng_below(random, 3)));
        for (size_t step = test_size(1000, 10000); step > 0; step--) {
            (m.length > LONGEST ? do_truncate
                                : operations[rng_below(random, COUNT(operations))])(&m);
            shake(t, random);
            check_through_alias(&m);
        }
        wr_frame_pop(t, &m_frame);
    }
}

static void vectors_agree_with_the_model(void **state) {
    (void)state;
    under_stress(run_model);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(vectors_agree_with_the_model)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
