/* Growing objects and the buffers of vectors where they lie, and reusing outgrown buffers. */
#include "fixture.h"

enum { LARGE = 2 * WR_SMALL_MAX };

typedef WR_OWNED_VEC(box *) boxes;

static void usable_size_reaches_the_end_of_the_slot(void **state) {
    wr_thread *const t = *state;
    const char *const small = wr_alloc_bytes(t, 20);
    const char *const large = wr_alloc_bytes(t, LARGE + 1);
    assert_int_equal(wr_usable_size(t, small), 32);
    assert_int_equal(wr_usable_size(t, small + 5), 27);
    assert_int_equal(wr_usable_size(t, large + LARGE), 4096);
    assert_int_equal(wr_usable_size(t, state), 0);
    assert_int_equal(wr_usable_size(t, wr_alloc_bytes(t, 0)), 0);
}

static void new_bytes_are_zeroed_counted_and_traced(void **state) {
    (void)state;
    wr_thread *const t = world_open(NULL, "roots=precise,verify");
    memset(wr_alloc_bytes(t, 4 * LARGE), 0xFF, 4 * LARGE);
    wr_collect(t);
    {
        void **slots = wr_alloc_pointers(t, LARGE / sizeof *slots);
        WR_ROOT(t, slots);
        assert_true(wr_extend(t, slots, 3 * LARGE));
        assert_int_equal(wr_usable_size(t, slots), 3 * LARGE);
        const size_t last = 3 * LARGE / sizeof *slots - 1;
        for (size_t i = 0; i <= last; i++) {
            assert_null(slots[i]);
        }
        WR_SET(t, slots[last], box_new(t, 7));
        wr_collect(t);
        assert_int_equal(box_id(t, slots[last]), 7);
        assert_int_equal(wr_bytes_used(wr_thread_heap(t)), 3 * LARGE + 32);
    }
    wr_collect(t);
    assert_int_equal(wr_bytes_used(wr_thread_heap(t)), 0);
    world_close(t);
}

static void only_a_large_object_with_room_grows(void **state) {
    (void)state;
    wr_thread *const t = world_open(NULL, "verify,limit=2M");
    char *const small = wr_alloc_bytes(t, 20);
    assert_true(wr_extend(t, small, 32));
    assert_false(wr_extend(t, small, 33));
    assert_false(wr_extend(t, NULL, 1));

    char *const first = wr_alloc_bytes(t, LARGE);
    char *const second = wr_alloc_bytes(t, LARGE);
    assert_ptr_equal(first + LARGE, second);
    assert_false(wr_extend(t, first, LARGE + 1));
    assert_false(wr_extend(t, second + 16, LARGE + 1));
    assert_false(wr_extend(t, second, SIZE_MAX));
    assert_true(wr_extend(t, second, LARGE + WR_EXTEND_MAX));
    assert_false(wr_extend(t, second, LARGE + 2 * WR_EXTEND_MAX)); /* over the limit */
    wr_collect(t);
    assert_true(wr_extend(t, second, 2 * LARGE + WR_EXTEND_MAX));
    assert_int_equal(wr_usable_size(t, second), 2 * LARGE + WR_EXTEND_MAX);
    world_close(t);
}

static void an_old_object_grows_unless_a_tracer_may_be_scanning_it(void **state) {
    (void)state;
    wr_thread *const t = world_open(NULL, "roots=precise,verify,workers=0,slice=10us");
    wr_heap *const heap = wr_thread_heap(t);
    {
        void **slots = wr_alloc_pointers(t, 64 * LARGE);
        WR_ROOT(t, slots);
        const size_t size = wr_usable_size(t, slots);
        wr_collect(t);
        assert_true(wr_extend(t, slots, size + LARGE));
        assert_int_equal(wr_bytes_used(heap), size + LARGE);
        const size_t last = (size + LARGE) / sizeof *slots - 1;
        WR_SET(t, slots[last], box_new(t, 7));
        wr_collect_slice(t);
        assert_int_equal(wr_current_phase(heap), WR_PHASE_MARKING);
        assert_false(wr_extend(t, slots, size + 2 * LARGE));
        wr_collect(t);
        assert_int_equal(box_id(t, slots[last]), 7);
    }
    wr_collect(t);
    assert_int_equal(wr_bytes_used(heap), 0);
    world_close(t);
}

static void a_large_vector_grows_without_copying(void **state) {
    wr_thread *const t = *state;
    /* Then no cycle outlasts its first pause. Nothing grows in place during marking. */
    assert_ok(wr_configure(wr_thread_heap(t), "pause=60s"));
    box *const item = box_new(t, 1);
    boxes *const v = WR_VEC_WITH_CAPACITY(t, boxes, &wr_pointer_type, LARGE);
    box *const *const data = WR_VEC_DATA(v);
    for (size_t i = 0; i < 8 * LARGE; i++) {
        assert_ok(WR_VEC_PUSH(t, v, item));
    }
    assert_ptr_equal(WR_VEC_DATA(v), data);
}

/* Bursts of pushes grow the buffer in place, and what comes between ages it or hems it in. */
static void push_in_bursts(wr_thread *t, rng *random) {
    enum { BURST = 3000 };
    boxes *v = NULL;
    box *item = NULL;
    WR_ROOT(t, v);
    WR_ROOT(t, item);
    for (size_t round = test_size(6, 200); round > 0; round--) {
        v = WR_VEC_NEW(t, boxes, &wr_pointer_type);
        for (uint64_t id = 0; id < 30; id++) {
            item = box_new(t, id);
            for (size_t i = 0; i < BURST; i++) {
                assert_ok(WR_VEC_PUSH(t, v, item));
            }
            shake(t, random);
        }
        assert_int_equal(living_boxes(t), 30);
        for (size_t i = 0; i < WR_VEC_LENGTH(v); i++) {
            assert_int_equal(WR_VEC_AT(v, i)->id, i / BURST);
        }
    }
}

static void elements_survive_growth_in_place(void **state) {
    (void)state;
    in_each_mode("roots=precise,verify,slice=10us", push_in_bursts);
}

static wr_stats stats_of(wr_thread *t) {
    wr_stats stats;
    wr_get_stats(wr_thread_heap(t), &stats);
    return stats;
}

/* Its elements are all `item`, which does not move. */
static boxes *pushed(wr_thread *t, box *item, size_t length) {
    boxes *v = WR_VEC_NEW(t, boxes, &wr_pointer_type);
    WR_ROOT(t, v);
    for (size_t i = 0; i < length; i++) {
        assert_ok(WR_VEC_PUSH(t, v, item));
    }
    return v;
}

static void a_large_vector_that_was_dropped_is_not_traced(void **state) {
    (void)state;
    enum { ROUNDS = 20, BYTES = 6 << 20 };
    wr_thread *const t = world_open(NULL, "roots=precise,pause=60s");
    for (int round = 0; round < ROUNDS; round++) {
        pushed(t, NULL, BYTES / sizeof(box *));
    }
    assert_true(stats_of(t).collections > 0);
    assert_in_range(stats_of(t).bytes_marked, 0, ROUNDS / 4 * BYTES);
    world_close(t);
}

static void outgrown_buffers_are_reused_as_new(void **state) {
    (void)state;
    enum { ROUNDS = 100, LENGTH = 512, BYTES = LENGTH * sizeof(box *) };
    wr_thread *const t = world_open(NULL, "roots=precise,verify");
    box *const item = box_new(t, 1);
    assert_ok(wr_pin(t, item));
    for (int round = 0; round < ROUNDS; round++) {
        pushed(t, item, LENGTH);
    }
    wr_collect(t);
    assert_in_range(stats_of(t).bytes_allocated, ROUNDS * BYTES, ROUNDS * BYTES * 5 / 4);

    pushed(t, item, LENGTH);
    box *const *const spare =
        WR_VEC_DATA(WR_VEC_WITH_CAPACITY(t, boxes, &wr_pointer_type, LENGTH / 2));
    for (size_t i = 0; i < LENGTH / 2; i++) {
        assert_null(spare[i]);
    }
    world_close(t);
}

static void a_buffer_that_was_lent_is_never_reused(void **state) {
    enum { LENGTH = 64 };
    wr_thread *const t = *state;
    box *const item = box_new(t, 1);
    for (int converted = 0; converted < 2; converted++) {
        boxes *v = pushed(t, item, LENGTH);
        box *const *const lent = WR_VEC_DATA(v);
        v = converted ? WR_VEC_CONVERT(t, boxes, v) : v;
        assert_ok(WR_VEC_EXTEND(t, v, lent, LENGTH));
        pushed(t, NULL, LENGTH);
        for (size_t i = 0; i < LENGTH; i++) {
            assert_ptr_equal(lent[i], item);
            assert_ptr_equal(WR_VEC_AT(v, LENGTH + i), item);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        in_heap(usable_size_reaches_the_end_of_the_slot),
        cmocka_unit_test(new_bytes_are_zeroed_counted_and_traced),
        cmocka_unit_test(only_a_large_object_with_room_grows),
        cmocka_unit_test(an_old_object_grows_unless_a_tracer_may_be_scanning_it),
        in_heap(a_large_vector_grows_without_copying),
        cmocka_unit_test(elements_survive_growth_in_place),
        cmocka_unit_test(a_large_vector_that_was_dropped_is_not_traced),
        cmocka_unit_test(outgrown_buffers_are_reused_as_new),
        in_heap(a_buffer_that_was_lent_is_never_reused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
