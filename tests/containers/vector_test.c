/* The typed vector macros, and every way in which a vector refuses. */
#include "fixture.h"

typedef struct point {
    int x, y;
} point;

WR_TYPE(point_type, point);

typedef WR_OWNED_VEC(int) owned_ints;
typedef WR_CHECKED_VEC(int) checked_ints;
typedef WR_RAW_VEC(int) raw_ints;
typedef WR_OWNED_VEC(point) points;
typedef WR_OWNED_VEC(box *) owned_boxes;
typedef WR_CHECKED_VEC(box *) checked_boxes;
typedef WR_RAW_VEC(box *) raw_boxes;
typedef WR_ARRAY(int) int_array;

static const int one_to_five[] = {1, 2, 3, 4, 5};

/* The elements as decimal digits. */
static long digits(const wr_vec *vec) {
    long number = 0;
    int digit = 0;
    for (wr_vec_iter iter = wr_vec_iterate(vec); wr_vec_next(&iter, &digit);) {
        number = number * 10 + digit;
    }
    return number;
}

static void macros_pass_elements_by_value(void **state) {
    wr_thread *const t = *state;
    raw_ints *const v = WR_VEC_FROM(t, raw_ints, &int_type, one_to_five, 3);
    int out = 0;
    assert_ok(WR_VEC_PUSH(t, v, WR_VEC_AT(v, 0) + 3));
    assert_ok(WR_VEC_INSERT(t, v, 1, 9));
    assert_ok(WR_VEC_SET(t, v, 0, 8));
    assert_ok(WR_VEC_EXTEND(t, v, one_to_five + 3, 2));
    assert_int_equal(digits(&v->core), 8923445);
    assert_ok(WR_VEC_REPLACE(t, v, 2, &out, 7));
    assert_int_equal(out, 2);
    assert_ok(WR_VEC_POP(t, v, &out));
    assert_int_equal(out, 5);
    assert_ok(WR_VEC_REMOVE(t, v, 0, NULL));
    assert_ok(WR_VEC_SWAP_REMOVE(t, v, 0, &out));
    assert_int_equal(out, 9);
    assert_ok(WR_VEC_TRUNCATE(t, v, 3));
    assert_ok(WR_VEC_APPEND(t, v, WR_VEC_CLONE(t, v)));
    assert_int_equal(digits(&v->core), 473473);

    const int_array *const array = WR_VEC_TO_ARRAY(t, int_array, v, 0);
    assert_int_equal(WR_ARRAY_AT(array, 4), 7);
    owned_ints *const owned = WR_VEC_CONVERT(t, owned_ints, v);
    WR_VEC_PLAIN_DATA(owned)[0] = 1;
    assert_int_equal(digits(&owned->core), 173473);
    assert_int_equal(WR_VEC_LENGTH(v), 0);

    points *const shape = WR_VEC_NEW(t, points, &point_type);
    assert_ok(WR_VEC_PUSH(t, shape, {3, 4}));
    assert_ok(WR_VEC_PUSH(t, shape, (point){.y = 6}));
    assert_int_equal(WR_VEC_AT(shape, 0).x + WR_VEC_DATA(shape)[1].y, 9);
}

static void macros_evaluate_each_argument_once(void **state) {
    wr_thread *const t = *state;
    raw_ints *const v = WR_VEC_NEW(t, raw_ints, &int_type);
    int uses = 0;
    assert_ok(WR_VEC_PUSH((uses++, t), (uses++, v), uses++));
    size_t index = 0;
    assert_int_equal(WR_VEC_AT((uses++, v), index++), 0); /* the value came first */
    WR_VEC_FOR_EACH(x, (uses++, v)) {
        assert_int_equal(x, 0);
    }
    assert_int_equal(uses, 5);
    assert_int_equal(index, 1);
}

static int first_drained_above(wr_thread *t, owned_ints *v, int floor) {
    WR_VEC_DRAIN_EACH(t, x, v, 1, 4) {
        if (x > floor) {
            return x;
        }
    }
    return 0;
}

static void loops_can_be_left_early(void **state) {
    wr_thread *const t = *state;
    owned_ints *const v = WR_VEC_FROM(t, owned_ints, &int_type, one_to_five, 5);
    int seen = 0;
    WR_VEC_FOR_EACH_REVERSE(x, v) {
        if (x == 4) {
            continue;
        }
        if (x == 1) {
            break;
        }
        seen = seen * 10 + x;
    }
    assert_int_equal(seen, 532);

    assert_int_equal(first_drained_above(t, v, 2), 3);
    assert_ok(WR_VEC_PUSH(t, v, 6));
    assert_int_equal(digits(&v->core), 156);

    WR_VEC_CONSUME_EACH(t, x, v) {
        seen = x;
        break;
    }
    assert_int_equal(seen, 1);
    assert_ok(WR_VEC_PUSH(t, v, 7));
    assert_int_equal(digits(&v->core), 7);
}

static void bad_indices_and_sizes_change_nothing(void **state) {
    wr_thread *const t = *state;
    raw_ints *const v = WR_VEC_FROM(t, raw_ints, &int_type, one_to_five, 5);
    wr_drain drain;
    assert_refused(WR_VEC_GET(v, 5, NULL), WR_OUT_OF_RANGE, "wr_vec_get", "index 5", "length 5");
    assert_refused(WR_VEC_SET(t, v, SIZE_MAX, 0), WR_OUT_OF_RANGE, "wr_vec_set");
    assert_refused(WR_VEC_INSERT(t, v, 6, 0), WR_OUT_OF_RANGE, "wr_vec_insert");
    assert_refused(wr_vec_drain(&v->core, 3, 2, &drain), WR_OUT_OF_RANGE, "3 to 2");
    assert_refused(wr_vec_drain(&v->core, 0, 6, &drain), WR_OUT_OF_RANGE, "0 to 6");
    assert_false(wr_drain_next(t, &drain, NULL));
    wr_drain_close(t, &drain);
    assert_refused(WR_VEC_RESERVE(t, v, SIZE_MAX), WR_TOO_LARGE, "wr_vec_reserve", "overflows");
    assert_refused(WR_VEC_RESERVE(t, v, SIZE_MAX / sizeof(int) - 4), WR_TOO_LARGE, "overflows");
    assert_refused(WR_VEC_EXTEND(t, v, one_to_five, SIZE_MAX - 4), WR_TOO_LARGE, "wr_vec_extend");
    assert_refused(WR_VEC_EXTEND(t, v, NULL, 1), WR_BAD_ARGUMENT, "null");
    assert_int_not_equal(WR_VEC_RESERVE(t, v, (size_t)1 << 58), WR_OK);
    assert_int_equal(digits(&v->core), 12345);

    assert_refused(WR_VEC_POP(t, WR_VEC_NEW(t, raw_ints, &int_type), NULL), WR_OUT_OF_RANGE,
                   "empty");
    assert_null(WR_VEC_WITH_CAPACITY(t, raw_ints, &int_type, SIZE_MAX / 2));
    assert_failed(WR_TOO_LARGE, "wr_vec_new");
}

static void unfit_kinds_and_elements_are_refused(void **state) {
    wr_thread *const t = *state;
    assert_null(wr_vec_new(t, WR_OWNED, NULL, 0));
    assert_failed(WR_BAD_ARGUMENT, "WR_TYPE");
    assert_null(wr_vec_new(t, WR_OWNED, &wr_pointer_array_type, 0));
    assert_failed(WR_BAD_ARGUMENT, "tail");
    assert_null(wr_vec_new(t, WR_OWNED, &wr_bytes_type, 0));
    assert_failed(WR_BAD_ARGUMENT, "empty");

    wr_vec *const raw = wr_vec_new(t, WR_RAW, &wr_tagged_type, 0);
    wr_vec *const owned = wr_vec_new(t, WR_OWNED, &wr_pointer_type, 0);
    assert_null(wr_vec_data(raw));
    assert_failed(WR_BAD_ARGUMENT, "an owned vector");
    assert_null(wr_vec_borrow(owned));
    assert_failed(WR_BAD_ARGUMENT, "a checked vector");
    assert_refused(wr_vec_append(t, owned, raw), WR_BAD_ARGUMENT, "differ");
    assert_null(wr_vec_plain_data(owned));
    assert_failed(WR_BAD_ARGUMENT, "barrier");
    assert_null(wr_vec_borrow_plain(wr_vec_convert(t, owned, WR_CHECKED)));
    assert_failed(WR_BAD_ARGUMENT, "barrier");
}

static void try_push_never_allocates(void **state) {
    wr_thread *const t = *state;
    owned_ints *const v = WR_VEC_WITH_CAPACITY(t, owned_ints, &int_type, 10);
    const int *const data = WR_VEC_DATA(v);
    const size_t capacity = WR_VEC_CAPACITY(v);
    assert_true(capacity >= 10);
    for (size_t i = 0; i < capacity; i++) {
        assert_ok(WR_VEC_TRY_PUSH(t, v, (int)i));
    }
    assert_refused(WR_VEC_TRY_PUSH(t, v, 0), WR_NO_CAPACITY, "wr_vec_try_push", "full");
    assert_ptr_equal(WR_VEC_DATA(v), data);
    assert_int_equal(WR_VEC_LENGTH(v), capacity);
}

static void assert_every_change_is_refused(wr_thread *t, checked_ints *v, const char *why) {
    wr_drain drain;
    assert_refused(WR_VEC_PUSH(t, v, 0), WR_BORROWED, "wr_vec_push", why);
    assert_refused(WR_VEC_TRY_PUSH(t, v, 0), WR_BORROWED, why);
    assert_refused(WR_VEC_POP(t, v, NULL), WR_BORROWED, why);
    assert_refused(WR_VEC_SET(t, v, 0, 0), WR_BORROWED, why);
    assert_refused(WR_VEC_REPLACE(t, v, 0, NULL, 0), WR_BORROWED, why);
    assert_refused(WR_VEC_INSERT(t, v, 0, 0), WR_BORROWED, why);
    assert_refused(WR_VEC_REMOVE(t, v, 0, NULL), WR_BORROWED, why);
    assert_refused(WR_VEC_SWAP_REMOVE(t, v, 0, NULL), WR_BORROWED, why);
    assert_refused(WR_VEC_EXTEND(t, v, one_to_five, 1), WR_BORROWED, why);
    assert_refused(WR_VEC_APPEND(t, v, v), WR_BORROWED, why);
    assert_refused(WR_VEC_RESERVE(t, v, 0), WR_BORROWED, why);
    assert_refused(WR_VEC_TRUNCATE(t, v, 0), WR_BORROWED, why);
    assert_refused(WR_VEC_CLEAR(t, v), WR_BORROWED, why);
    assert_refused(wr_vec_drain(&v->core, 0, 0, &drain), WR_BORROWED, why);
    assert_refused(wr_vec_consume(&v->core, &drain), WR_BORROWED, why);
    assert_null(WR_VEC_CONVERT(t, raw_ints, v));
    assert_null(WR_VEC_BORROW_MUT(v));
    assert_null(WR_VEC_BORROW_PLAIN(v));
}

static void readers_share_and_exclude_changes(void **state) {
    wr_thread *const t = *state;
    checked_ints *const v = WR_VEC_FROM(t, checked_ints, &int_type, one_to_five, 5);
    const int *const first = WR_VEC_BORROW(v);
    assert_ptr_equal(WR_VEC_BORROW(v), first);
    assert_int_equal(first[4], 5);
    assert_int_equal(digits(&WR_VEC_CLONE(t, v)->core), 12345);
    assert_refused(WR_VEC_WRITE(t, v, 0, 0), WR_BAD_ARGUMENT, "not borrowed for writing");
    WR_VEC_RELEASE(v);
    assert_every_change_is_refused(t, v, "borrowed for reading");
    WR_VEC_RELEASE(v);
    assert_ok(WR_VEC_PUSH(t, v, 6));
    assert_int_equal(digits(&v->core), 123456);
}

static void a_writer_excludes_everything(void **state) {
    wr_thread *const t = *state;
    checked_ints *const v = WR_VEC_FROM(t, checked_ints, &int_type, one_to_five, 5);
    wr_vec_iter iter = wr_vec_iterate(&v->core);
    int *const data = WR_VEC_BORROW_PLAIN(v);
    data[0] = 9;
    assert_ok(WR_VEC_WRITE(t, v, 1, 8));
    assert_refused(WR_VEC_WRITE(t, v, 5, 8), WR_OUT_OF_RANGE, "index 5");
    assert_every_change_is_refused(t, v, "borrowed for writing");
    assert_refused(WR_VEC_GET(v, 0, NULL), WR_BORROWED, "wr_vec_get");
    assert_refused(WR_VEC_APPEND(t, WR_VEC_NEW(t, raw_ints, &int_type), v), WR_BORROWED, "writing");
    assert_null(WR_VEC_BORROW(v));
    assert_null(WR_VEC_CLONE(t, v));
    assert_null(WR_VEC_TO_ARRAY(t, int_array, v, 0));
    assert_false(wr_vec_next(&iter, NULL));
    assert_int_equal(iter.status, WR_BORROWED);
    WR_VEC_RELEASE(v);
    assert_int_equal(digits(&v->core), 98345);
}

static void a_drain_excludes_changes_and_hides_its_range(void **state) {
    wr_thread *const t = *state;
    checked_ints *const v = WR_VEC_FROM(t, checked_ints, &int_type, one_to_five, 5);
    wr_drain drain;
    assert_ok(wr_vec_drain(&v->core, 2, 4, &drain));
    assert_every_change_is_refused(t, v, "being drained");
    assert_int_equal(digits(&v->core), 12);
    wr_drain_close(t, &drain);
    wr_drain_close(t, &drain);
    assert_int_equal(digits(&v->core), 125);
}

static void an_iterator_fails_once_the_length_changes(void **state) {
    wr_thread *const t = *state;
    raw_ints *const v = WR_VEC_FROM(t, raw_ints, &int_type, one_to_five, 5);
    wr_vec_iter iter = wr_vec_iterate(&v->core);
    int out = 0;
    assert_ok(WR_VEC_SET(t, v, 0, 7));
    assert_ok(WR_VEC_RESERVE(t, v, 1000));
    assert_true(wr_vec_next(&iter, &out));
    assert_int_equal(out, 7);
    assert_ok(WR_VEC_POP(t, v, NULL));
    assert_false(wr_vec_next_back(&iter, &out));
    assert_refused(iter.status, WR_CHANGED, "from 5 to 4");
    assert_ok(WR_VEC_PUSH(t, v, 5));
    assert_false(wr_vec_next(&iter, &out));
}

static checked_ints *five_in_a_new_heap(wr_thread **t) {
    *t = world_open(NULL, NULL);
    return WR_VEC_FROM(*t, checked_ints, &int_type, one_to_five, 5);
}

enum misuse { BAD_INDEX, GROWTH_IN_LOOP, BAD_RANGE, STRAY_RELEASE, WRONG_SIZE, COPIED_DRAIN };

static void commit(void *argument) {
    wr_thread *t = NULL;
    checked_ints *const v = five_in_a_new_heap(&t);
    wr_drain drains[2];
    switch (*(const enum misuse *)argument) {
    case BAD_INDEX:
        (void)WR_VEC_AT(v, 5);
        break;
    case GROWTH_IN_LOOP:
        WR_VEC_FOR_EACH(x, v) {
            WR_VEC_PUSH(t, v, x);
        }
        break;
    case BAD_RANGE:
        WR_VEC_DRAIN_EACH(t, x, v, 2, 9) {
        }
        break;
    case STRAY_RELEASE:
        WR_VEC_RELEASE(v);
        break;
    case WRONG_SIZE:
        (void)WR_VEC_NEW(t, raw_ints, &wr_pointer_type);
        break;
    case COPIED_DRAIN:
        wr_vec_drain(&v->core, 0, 2, &drains[0]);
        drains[1] = drains[0];
        wr_drain_close(t, &drains[0]);
        wr_drain_close(t, &drains[1]);
        break;
    }
}

static void misuse_that_has_no_status_stops_the_program(void **state) {
    (void)state;
    expect_abort(commit, &(enum misuse){BAD_INDEX}, "WR_VEC_AT", "index 5", "length 5");
    expect_abort(commit, &(enum misuse){GROWTH_IN_LOOP}, "WR_VEC_FOR_EACH", "from 5 to 6");
    expect_abort(commit, &(enum misuse){BAD_RANGE}, "WR_VEC_DRAIN_EACH", "2 to 9");
    expect_abort(commit, &(enum misuse){STRAY_RELEASE}, "wr_vec_release", "not borrowed");
    expect_abort(commit, &(enum misuse){WRONG_SIZE}, "4-byte elements", "8 bytes");
    expect_abort(commit, &(enum misuse){COPIED_DRAIN}, "wr_drain_close", "copy");
}

static void shorten_in_every_way(wr_thread *t, rng *random) {
    (void)random;
    raw_boxes *v = WR_VEC_NEW(t, raw_boxes, &wr_pointer_type);
    WR_ROOT(t, v);
    for (uint64_t id = 0; id < 20; id++) {
        assert_ok(WR_VEC_PUSH(t, v, box_new(t, id)));
    }
    assert_ok(WR_VEC_POP(t, v, NULL));
    assert_int_equal(living_boxes(t), 19);
    assert_ok(WR_VEC_SWAP_REMOVE(t, v, 0, NULL));
    assert_ok(WR_VEC_REMOVE(t, v, 1, NULL));
    assert_ok(WR_VEC_SET(t, v, 0, NULL));
    assert_ok(WR_VEC_TRUNCATE(t, v, 13));
    assert_int_equal(living_boxes(t), 12);

    wr_drain drain;
    assert_ok(wr_vec_drain(&v->core, 2, 8, &drain));
    assert_true(wr_drain_next(t, &drain, NULL) && wr_drain_next_back(t, &drain, NULL));
    assert_int_equal(living_boxes(t), 10);
    wr_drain_close(t, &drain);
    assert_int_equal(living_boxes(t), 6);
    assert_ok(WR_VEC_CLEAR(t, v));
    assert_int_equal(living_boxes(t), 0);
}

static void slots_past_the_length_keep_nothing_alive(void **state) {
    (void)state;
    in_each_mode("roots=precise,verify", shorten_in_every_way);
}

static void grow_unrooted(wr_thread *t, rng *random) {
    (void)random;
    static box *const constants[40] = {NULL}; /* in read-only memory */
    owned_boxes *const v = WR_VEC_FROM(t, owned_boxes, &wr_pointer_type, constants, 1);
    assert_ok(WR_VEC_EXTEND(t, v, constants, COUNT(constants)));
    assert_ok(WR_VEC_RESERVE(t, v, 1000));
    const checked_boxes *const result =
        WR_VEC_CONVERT(t, checked_boxes, WR_VEC_CLONE(t, WR_VEC_CONVERT(t, raw_boxes, v)));
    assert_true(wr_inspect(t, result, NULL));
    assert_int_equal(WR_VEC_LENGTH(result), 41);
    assert_null(WR_VEC_AT(result, 40));
}

static void a_call_keeps_its_own_vector_alive(void **state) {
    (void)state;
    under_stress(grow_unrooted);
}

/* Rotating moves each pointer from a part that the marker has not seen to one that it has. */
static void rotate_during_marking(wr_thread *t, rng *random) {
    enum { LENGTH = 30000 };
    raw_boxes *v = WR_VEC_NEW(t, raw_boxes, &wr_pointer_type);
    WR_ROOT(t, v);
    for (uint64_t id = 0; id < LENGTH; id++) {
        assert_ok(WR_VEC_PUSH(t, v, box_new(t, id)));
    }
    uint64_t turns = 0;
    for (int cycle = 0; cycle < 3; cycle++) {
        for (bool marking = true; marking; turns++) {
            marking = wr_collect_slice(t);
            box *last = NULL;
            assert_ok(WR_VEC_POP(t, v, &last));
            assert_ok(WR_VEC_INSERT(t, v, 0, rng_one_in(random, 2) ? last : box_new(t, last->id)));
        }
    }
    uint64_t expected = LENGTH - turns % LENGTH;
    WR_VEC_FOR_EACH(element, v) {
        assert_int_equal(box_id(t, element), expected++ % LENGTH);
    }
}

static void elements_that_shift_during_marking_survive(void **state) {
    (void)state;
    in_each_mode("roots=precise,verify,slice=10us", rotate_during_marking);
}

static void run_out_of_memory(wr_thread *t, rng *random) {
    (void)random;
    void *ballast = NULL;
    raw_ints *v = WR_VEC_NEW(t, raw_ints, &int_type);
    WR_ROOT(t, v);
    WR_ROOT(t, ballast);
    int pushed = 0;
    while (WR_VEC_PUSH(t, v, pushed) == WR_OK) {
        pushed++;
    }
    assert_failed(WR_NO_MEMORY, "wr_vec_push");
    assert_true(pushed > 50000);
    exhaust(t, &ballast);
    assert_refused(WR_VEC_INSERT(t, v, 0, -1), WR_NO_MEMORY, "wr_vec_insert");
    assert_refused(WR_VEC_APPEND(t, v, v), WR_NO_MEMORY, "wr_vec_append");
    assert_null(WR_VEC_CLONE(t, v));
    assert_null(WR_VEC_CONVERT(t, owned_ints, v));
    assert_null(WR_VEC_TO_ARRAY(t, int_array, v, 0));
    assert_failed(WR_NO_MEMORY, "wr_vec_to_array");
    int expected = 0;
    WR_VEC_CONSUME_EACH(t, x, v) {
        assert_int_equal(x, expected++);
    }
    assert_int_equal(expected, pushed);
    assert_ok(WR_VEC_PUSH(t, v, 1));
}

static void exhaustion_leaves_the_vector_as_it_was(void **state) {
    (void)state;
    in_each_mode("roots=precise,limit=1M", run_out_of_memory);
    in_world(NULL, "roots=precise,limit=1M,verify", run_out_of_memory);
}

static bool empty_the_vector(wr_thread *t, size_t size, void *v) {
    (void)size;
    const bool helps = wr_vec_capacity(v) != 0;
    WR_VEC_CONSUME_EACH(t, x, (raw_ints *)v) {
        break;
    }
    return helps;
}

static void insert_until_the_handler_runs(wr_thread *t, rng *random) {
    (void)random;
    raw_ints *v = WR_VEC_NEW(t, raw_ints, &int_type);
    WR_ROOT(t, v);
    wr_on_exhaustion(wr_thread_heap(t), empty_the_vector, v);
    while (WR_VEC_INSERT(t, v, WR_VEC_LENGTH(v), 1) == WR_OK) {
    }
    assert_failed(WR_OUT_OF_RANGE, "wr_vec_insert", "length 0");
    assert_ok(WR_VEC_PUSH(t, v, 2));
    assert_int_equal(digits(&v->core), 2);
}

static void push_until_the_handler_runs(wr_thread *t, rng *random) {
    (void)random;
    raw_ints *v = WR_VEC_NEW(t, raw_ints, &int_type);
    WR_ROOT(t, v);
    wr_on_exhaustion(wr_thread_heap(t), empty_the_vector, v);
    for (size_t pushes = 0; WR_VEC_LENGTH(v) == pushes; pushes++) {
        assert_ok(WR_VEC_PUSH(t, v, 1));
    }
    assert_int_equal(digits(&v->core), 1);
}

static bool lift_the_limit_and_clear(wr_thread *t, size_t size, void *v) {
    (void)size;
    assert_ok(wr_vec_clear(t, v));
    assert_ok(wr_configure(wr_thread_heap(t), "limit=64M"));
    return true;
}

/* There is no room for a copy until the handler has emptied the source. */
static raw_ints *crowding_vector(wr_thread *t) {
    enum { LENGTH = 200000 };
    raw_ints *const v = WR_VEC_WITH_CAPACITY(t, raw_ints, &int_type, LENGTH);
    while (WR_VEC_TRY_PUSH(t, v, 1) == WR_OK) {
    }
    wr_on_exhaustion(wr_thread_heap(t), lift_the_limit_and_clear, v);
    assert_ok(wr_configure(wr_thread_heap(t), "limit=1200K"));
    return v;
}

static void copy_until_the_handler_runs(wr_thread *t, rng *random) {
    (void)random;
    assert_int_equal(wr_vec_length(wr_vec_clone(t, &crowding_vector(t)->core)), 0);
    assert_int_equal(wr_array_length(wr_vec_to_array(t, &crowding_vector(t)->core, 0)), 0);
    raw_ints *target = WR_VEC_NEW(t, raw_ints, &int_type);
    WR_ROOT(t, target);
    assert_ok(wr_vec_append(t, &target->core, &crowding_vector(t)->core));
    assert_int_equal(WR_VEC_LENGTH(target), 0);
}

static void a_null_element_is_refused(void **state) {
    wr_vec *const v = wr_vec_from(*state, WR_CHECKED, &int_type, (int[]){1}, 1);
    assert_refused(wr_vec_try_push(*state, v, NULL), WR_BAD_ARGUMENT, "wr_vec_try_push");
    assert_refused(wr_vec_set(*state, v, 0, NULL), WR_BAD_ARGUMENT, "wr_vec_set");
    assert_refused(wr_vec_replace(*state, v, 0, NULL, NULL), WR_BAD_ARGUMENT, "wr_vec_replace");
    assert_refused(wr_array_set(*state, wr_vec_to_array(*state, v, 0), 0, NULL), WR_BAD_ARGUMENT,
                   "wr_array_set");
    assert_non_null(wr_vec_borrow_mut(v));
    assert_refused(wr_vec_write(*state, v, 0, NULL), WR_BAD_ARGUMENT, "wr_vec_write");
}

static void the_exhaustion_handler_may_empty_a_growing_vector(void **state) {
    (void)state;
    in_each_mode("roots=precise,limit=1200K", insert_until_the_handler_runs);
    in_each_mode("roots=precise,limit=1200K", push_until_the_handler_runs);
    in_each_mode("roots=precise", copy_until_the_handler_runs);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        in_heap(macros_pass_elements_by_value),
        in_heap(macros_evaluate_each_argument_once),
        in_heap(loops_can_be_left_early),
        in_heap(bad_indices_and_sizes_change_nothing),
        in_heap(unfit_kinds_and_elements_are_refused),
        in_heap(a_null_element_is_refused),
        in_heap(try_push_never_allocates),
        in_heap(readers_share_and_exclude_changes),
        in_heap(a_writer_excludes_everything),
        in_heap(a_drain_excludes_changes_and_hides_its_range),
        in_heap(an_iterator_fails_once_the_length_changes),
        cmocka_unit_test(misuse_that_has_no_status_stops_the_program),
        cmocka_unit_test(slots_past_the_length_keep_nothing_alive),
        cmocka_unit_test(a_call_keeps_its_own_vector_alive),
        cmocka_unit_test(elements_that_shift_during_marking_survive),
        cmocka_unit_test(exhaustion_leaves_the_vector_as_it_was),
        cmocka_unit_test(the_exhaustion_handler_may_empty_a_growing_vector),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
