/* Fixed arrays. vector_model_test.c also takes every kind of element through them. */
#include "fixture.h"

typedef struct pair {
    wr_word word;
    double weight;
    box *pointer;
} pair;

WR_TYPE(pair_type, pair, WR_TAGGED(word), pointer);

typedef WR_ARRAY(int) int_array;
typedef WR_ARRAY(pair) pair_array;

static void an_array_starts_zeroed_and_checks_its_bounds(void **state) {
    wr_thread *const t = *state;
    int_array *const a = WR_ARRAY_NEW(t, int_array, &int_type, 3, 0);
    assert_int_equal(WR_ARRAY_LENGTH(a), 3);
    assert_ok(WR_ARRAY_SET(t, a, 2, 7));
    WR_ARRAY_PLAIN_DATA(a)[0] = 4;
    int out = -1;
    assert_refused(WR_ARRAY_SET(t, a, 3, 1), WR_OUT_OF_RANGE, "wr_array_set", "index 3");
    assert_refused(WR_ARRAY_GET(a, 3, &out), WR_OUT_OF_RANGE, "wr_array_get", "length 3");
    assert_int_equal(out, -1);
    assert_ok(WR_ARRAY_GET(a, 1, &out));
    WR_ARRAY_FOR_EACH(x, a) {
        out = out * 10 + x;
    }
    assert_int_equal(out, 407);
    assert_int_equal(WR_ARRAY_LENGTH(WR_ARRAY_FROM(t, int_array, &int_type, NULL, 0, 0)), 0);
}

static void bad_requests_are_refused(void **state) {
    wr_thread *const t = *state;
    assert_null(WR_ARRAY_NEW(t, int_array, &int_type, SIZE_MAX / sizeof(int), 0));
    assert_failed(WR_TOO_LARGE, "wr_array_new");
    assert_null(WR_ARRAY_NEW(t, int_array, &int_type, 1, WR_CONSERVATIVE));
    assert_failed(WR_BAD_ARGUMENT, "WR_MOVABLE");
    assert_null(WR_ARRAY_FROM(t, int_array, &int_type, NULL, 1, 0));
    assert_failed(WR_BAD_ARGUMENT, "null");
    assert_null(WR_ARRAY_PLAIN_DATA(WR_ARRAY_NEW(t, pair_array, &pair_type, 1, 0)));
    assert_failed(WR_BAD_ARGUMENT, "traced");
}

static void read_past_the_end(void *unused) {
    (void)unused;
    (void)WR_ARRAY_AT(WR_ARRAY_NEW(world_open(NULL, NULL), int_array, &int_type, 2, 0), 2);
}

static void indexing_past_the_end_stops_the_program(void **state) {
    (void)state;
    expect_abort(read_past_the_end, NULL, "WR_ARRAY_AT", "index 2", "length 2");
}

static void run_model(wr_thread *t, rng *random) {
    uint64_t ids[24] = {0};
    pair_array *a = WR_ARRAY_NEW(t, pair_array, &pair_type, COUNT(ids), WR_MOVABLE);
    WR_ROOT(t, a);
    for (uint64_t id = 1; id < test_size(60, 2000); id++) {
        const size_t index = rng_below(random, COUNT(ids));
        ids[index] = id;
        assert_ok(WR_ARRAY_SET(t, a, index, {.word = word_new(t, id), .weight = 0.5}));
        box *const pointer = box_new(t, id);
        assert_ok(WR_ARRAY_SET(t, a, index, {WR_ARRAY_AT(a, index).word, 1.5, pointer}));
        if (rng_one_in(random, 8)) {
            a = WR_ARRAY_FROM(t, pair_array, &pair_type, WR_ARRAY_DATA(a), COUNT(ids), WR_MOVABLE);
        }
        const uint64_t *expected = ids;
        WR_ARRAY_FOR_EACH(element, a) {
            assert_int_equal(word_id(t, element.word), *expected);
            assert_int_equal(element.pointer ? box_id(t, element.pointer) : 0, *expected++);
            if (rng_one_in(random, 8)) {
                shake(t, random);
            }
        }
        assert_int_equal(expected - ids, COUNT(ids));
    }
}

static void a_movable_array_agrees_with_the_model(void **state) {
    (void)state;
    under_stress(run_model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        in_heap(an_array_starts_zeroed_and_checks_its_bounds),
        in_heap(bad_requests_are_refused),
        cmocka_unit_test(indexing_past_the_end_stops_the_program),
        cmocka_unit_test(a_movable_array_agrees_with_the_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
