/* Faulting memory in ahead of a growing heap. */
#include <string.h>

#include "heap/scavenge.h"
#include "os/memory.h"
#include "support/test.h"

static int space_with_a_frontier(void **state) {
    static struct space space;
    space = (struct space){0};
    *state = &space;
    assert_true(space_init(&space, GIB));
    lock_acquire(&space.lock);
    assert_int_equal(
        pages_take(&space, (struct unit_request){33 * MIB / UNIT, UNIT, SIZE_MAX, 0, 0}).first, 1);
    return 0;
}

static int destroy_space(void **state) {
    struct space *const space = *state;
    lock_release(&space->lock);
    space_destroy(space);
    return 0;
}

static void prepared_memory_is_near_free_and_can_be_returned(void **state) {
    struct space *const space = *state;
    size_t pages = 0;
    while (pages_prepare_some(space, GIB)) {
        pages++;
    }
    assert_int_equal(pages, 2);
    assert_int_equal(space->gauges.heap_bytes, 33 * MIB);
    assert_int_equal(space->pages.dirty_units * UNIT, pages * OS_HUGE_PAGE);
    assert_int_equal(free_units_find(&space->pages.free, 4 * MIB / UNIT), 1 + 33 * MIB / UNIT);

    while (scavenge_some(space, 0)) {
    }
    assert_int_equal(space->pages.dirty_units, 0);
    assert_true(pages_prepare_some(space, GIB));
}

static void nothing_is_prepared_past_the_goal(void **state) {
    assert_false(pages_prepare_some(*state, 35 * MIB));
    assert_true(pages_prepare_some(*state, 36 * MIB));
}

static void memory_in_use_is_never_prepared(void **state) {
    struct space *const space = *state;
    assert_true(pages_take_at(space, 34 * MIB / UNIT, 1).first != 0);
    space->base[34 * MIB] = 1;
    space->pages.frontier = 33 * MIB; /* as after memory below it has been returned */
    assert_false(pages_prepare_some(space, GIB));
    assert_int_equal(space->base[34 * MIB], 1);
}

static void grow_by_buffers(struct space *space, size_t filled) {
    enum { SIZE = 32 * KIB };
    for (size_t bytes = 0; bytes < 4 * MIB; bytes += SIZE) {
        const struct unit_row row =
            pages_take(space, (struct unit_request){SIZE / UNIT, UNIT, SIZE_MAX, 0, SIZE});
        memset(space->base + row.first * UNIT, 1, least(filled, SIZE));
    }
}

static void nothing_is_faulted_in_for_buffers_that_are_left_unfilled(void **state) {
    struct space *const space = *state;
    grow_by_buffers(space, 200);
    assert_in_range(space->pages.populated, 0, 35 * MIB);
    assert_false(pages_prepare_some(space, GIB));
    grow_by_buffers(space, SIZE_MAX);
    assert_true(space->pages.populated >= space->pages.frontier);
    assert_true(pages_prepare_some(space, GIB));
}

#define paging_test(name) \
    cmocka_unit_test_setup_teardown(name, space_with_a_frontier, destroy_space)

int main(void) {
    const struct CMUnitTest tests[] = {
        paging_test(prepared_memory_is_near_free_and_can_be_returned),
        paging_test(nothing_is_prepared_past_the_goal),
        paging_test(memory_in_use_is_never_prepared),
        paging_test(nothing_is_faulted_in_for_buffers_that_are_left_unfilled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
