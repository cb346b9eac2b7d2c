/* When a heap with no barrier is tracked. The pause goal is 4 ms throughout. */
#include "policy/policy.h"
#include "support/test.h"

static const struct options options = {.collector = COLLECTOR_GENERATIONAL,
                                       .no_barrier = true,
                                       .incremental = true,
                                       .pause_ns = 4 * MILLISECOND,
                                       .growth = 80,
                                       .limit = UINT64_MAX};
static struct policy policy;

static int start(void **state) {
    (void)state;
    policy = (struct policy){.options = &options,
                             .reservation = 1024 * GIB,
                             .memory_high = UINT64_MAX,
                             .memory_max = UINT64_MAX};
    policy_plan(&policy);
    return 0;
}

/* Collects `live` bytes in a cycle whose last pause takes `milliseconds`. Returns whether the next
 * one is tracked. */
static bool collect(uint64_t live, uint64_t milliseconds) {
    const struct ledger ledger = {.old = live, .work = live};
    policy_after_major(&policy, &ledger,
                       &(struct major_report){.cause = WR_CAUSE_ALLOCATION,
                                              .live = live,
                                              .mark_ns = milliseconds * MILLISECOND,
                                              .last_pause_ns = milliseconds * MILLISECOND,
                                              .concurrent = policy.tracking.active});
    policy_note_tracking(&policy, policy_wants_tracking(&policy, &ledger, live));
    return policy.tracking.active;
}

static void slow_pauses_now_and_then_start_nothing(void **state) {
    (void)state;
    for (size_t cycle = 0; cycle < 30; cycle++) {
        assert_false(collect(40 * MIB, cycle % 3 == 0 ? 4 : 30));
    }
}

static void but_one_that_no_scheduler_explains_does(void **state) {
    (void)state;
    for (size_t cycle = 0; cycle < 5; cycle++) {
        assert_false(collect(40 * MIB, 4));
    }
    assert_true(collect(40 * MIB, 300));
}

static void a_growing_heap_is_tracked_ahead_of_its_first_long_pause(void **state) {
    (void)state;
    assert_false(collect(5 * MIB, 1));
    assert_false(collect(10 * MIB, 2));
    assert_false(collect(20 * MIB, 4));
    assert_true(collect(40 * MIB, 8));
    assert_true(collect(80 * MIB, 2));
    assert_true(collect(80 * MIB, 2));
}

static void also_if_its_first_markings_were_cheap(void **state) {
    (void)state;
    assert_false(collect(20 * MIB, 1));
    assert_false(collect(30 * MIB, 2));
    assert_true(collect(45 * MIB, 8));
}

static void but_no_longer_if_it_stops_short_of_that(void **state) {
    (void)state;
    assert_false(collect(15 * MIB, 3));
    assert_true(collect(30 * MIB, 6));
    assert_false(collect(30 * MIB, 1));
}

static void the_first_tracked_cycle_has_a_runway_too(void **state) {
    (void)state;
    const struct ledger ledger = {.old = 100 * MIB, .work = 100 * MIB};
    policy_after_major(&policy, &ledger,
                       &(struct major_report){.live = ledger.old, .mark_ns = 50 * MILLISECOND});
    assert_true(policy.trigger < policy.goal - policy.headroom / 8);
    policy_note_tracking(&policy, false);
    assert_true(policy.trigger >= policy.goal);
}

static void pauses_that_are_mostly_roots_start_nothing(void **state) {
    (void)state;
    const struct ledger ledger = {.old = 100 * MIB, .work = 100 * MIB};
    policy.fixed_ns = 30 * MILLISECOND;
    for (size_t cycle = 0; cycle < 5; cycle++) {
        policy_after_major(&policy, &ledger,
                           &(struct major_report){.live = ledger.old,
                                                  .fixed_ns = 30 * MILLISECOND,
                                                  .mark_ns = 20 * MILLISECOND});
        assert_false(policy_wants_tracking(&policy, &ledger, ledger.old));
    }
}

static void cycles_that_end_in_long_pauses_earn_ever_longer_rests(void **state) {
    (void)state;
    size_t tracked = 0;
    for (size_t cycle = 0; cycle < 100; cycle++) {
        tracked += collect(200 * MIB, 40);
    }
    assert_in_range(tracked, 5, 10);
}

static void growth_that_was_never_marked_counts_only_if_it_can_hold_references(void **state) {
    (void)state;
    const struct ledger ledger = {.young = 100 * MIB};
    assert_false(policy_wants_tracking(&policy, &ledger, MIB));
    assert_true(policy_wants_tracking(&policy, &ledger, 100 * MIB));
}

static uint64_t headroom_with_pauses_every(uint64_t interval) {
    policy.allocated = GIB;
    for (uint64_t cycle = 1; cycle < 30; cycle++) {
        policy.promoted += policy.headroom;
        policy_after_major(&policy, &(struct ledger){.now = policy.end_time + interval},
                           &(struct major_report){.cause = WR_CAUSE_ALLOCATION,
                                                  .last_pause_ns = 50 * MICROSECOND});
    }
    return policy.headroom;
}

static void an_untracked_heap_stays_tiny_while_its_pauses_cost_nothing(void **state) {
    (void)state;
    assert_in_range(headroom_with_pauses_every(100 * MILLISECOND), 128 * KIB, 512 * KIB);
    assert_in_range(headroom_with_pauses_every(MILLISECOND), MIB, 4 * MIB);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(slow_pauses_now_and_then_start_nothing, start),
        cmocka_unit_test_setup(but_one_that_no_scheduler_explains_does, start),
        cmocka_unit_test_setup(a_growing_heap_is_tracked_ahead_of_its_first_long_pause, start),
        cmocka_unit_test_setup(also_if_its_first_markings_were_cheap, start),
        cmocka_unit_test_setup(but_no_longer_if_it_stops_short_of_that, start),
        cmocka_unit_test_setup(the_first_tracked_cycle_has_a_runway_too, start),
        cmocka_unit_test_setup(pauses_that_are_mostly_roots_start_nothing, start),
        cmocka_unit_test_setup(cycles_that_end_in_long_pauses_earn_ever_longer_rests, start),
        cmocka_unit_test_setup(growth_that_was_never_marked_counts_only_if_it_can_hold_references,
                               start),
        cmocka_unit_test_setup(an_untracked_heap_stays_tiny_while_its_pauses_cost_nothing, start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
