/* How much memory the policy lets a small heap take, whatever its pauses seem to cost. */
#include "policy/policy.h"
#include "support/test.h"

static struct policy policy_of_small_heap(struct options *options) {
    *options = (struct options){.collector = COLLECTOR_GENERATIONAL,
                                .limit = UINT64_MAX,
                                .growth = 80,
                                .pause_ns = MILLISECOND,
                                .incremental = true};
    struct policy policy = {.options = options,
                            .reservation = 64 * GIB,
                            .memory_high = UINT64_MAX,
                            .memory_max = UINT64_MAX};
    policy_plan(&policy);
    return policy;
}

/* Minor collections in which nothing survives, and the heap is `spread` times the nursery. Returns
 * the last size of the heap. */
static uint64_t collect_often(struct policy *policy, struct ledger ledger, uint64_t fixed_ns,
                              uint64_t spread) {
    uint64_t heap = 0;
    for (size_t i = 0; i < 1000; i++) {
        const uint64_t young = nursery_budget(policy);
        heap = young * spread;
        ledger.allocated += young;
        policy_after_minor(policy, &ledger,
                           &(struct minor_report){.young = young,
                                                  .heap = heap,
                                                  .program_ns = young / 8,
                                                  .fixed_ns = fixed_ns,
                                                  .trace_ns = 100 * MICROSECOND},
                           0);
    }
    return heap;
}

static void roots_that_are_slow_but_few_earn_no_more_than_their_size(void **state) {
    (void)state;
    struct options options;
    struct policy policy = policy_of_small_heap(&options);
    const struct ledger ledger = {.roots = 4 * MIB, .threads = 1, .cpus = 2};
    assert_in_range(collect_often(&policy, ledger, 50 * MILLISECOND, 1), 8 * MIB, 24 * MIB);
    assert_in_range(policy.ceiling, 24 * MIB, 28 * MIB);
}

static void a_nursery_that_is_spread_thin_shrinks_to_fit_the_ceiling(void **state) {
    (void)state;
    struct options options;
    struct policy policy = policy_of_small_heap(&options);
    const struct ledger ledger = {.threads = 16, .cpus = 2};
    assert_in_range(collect_often(&policy, ledger, 20 * MICROSECOND, 1), 12 * MIB, policy.ceiling);
    assert_in_range(collect_often(&policy, ledger, 20 * MICROSECOND, 4), 12 * MIB, policy.ceiling);
    assert_false(policy_caches_segments(&policy, policy.ceiling - MIB));
    assert_true(policy_caches_segments(&policy, MIB));
}

/* With thousands of types, most of what counts as allocated lies in runs that are never used. */
static void unused_runs_stop_counting_as_survivors(void **state) {
    (void)state;
    struct options options;
    struct policy policy = policy_of_small_heap(&options);
    struct ledger ledger = {.threads = 1, .cpus = 2};
    policy_after_minor(&policy, &ledger, &(struct minor_report){.young = 512 * KIB}, 512 * KIB);
    ledger.young = policy.trigger;
    assert_true(policy_cycle_is_due(&policy, &ledger));
    policy_after_minor(&policy, &ledger,
                       &(struct minor_report){.young = 32 * KIB, .unused = ledger.young}, 2 * KIB);
    assert_false(policy_cycle_is_due(&policy, &ledger));
}

/* The spare memory that is kept after wr_collect, which finds that `filled` bytes are all dead. */
static uint64_t kept_after_request(struct policy *policy, struct ledger *ledger, uint64_t filled,
                                   uint64_t after_ns) {
    ledger->now += after_ns;
    ledger->allocated += filled;
    ledger->spare = greatest(ledger->spare, filled);
    policy_observe(policy, ledger);
    policy_after_start(policy, ledger);
    policy_after_major(policy, ledger, &(struct major_report){.cause = WR_CAUSE_REQUEST});
    return policy_keep(policy, ledger);
}

static void memory_is_kept_only_for_phases_that_come_again_soon(void **state) {
    (void)state;
    struct options options;
    struct policy policy = policy_of_small_heap(&options);
    struct ledger ledger = {.now = 10 * SECOND, .threads = 1, .cpus = 2};
    assert_in_range(kept_after_request(&policy, &ledger, 200 * MIB, SECOND / 4), 0, 32 * MIB);
    assert_in_range(kept_after_request(&policy, &ledger, 200 * MIB, SECOND / 4), 200 * MIB,
                    232 * MIB);
    assert_in_range(kept_after_request(&policy, &ledger, 0, MILLISECOND), 0, 32 * MIB);
    assert_in_range(kept_after_request(&policy, &ledger, 200 * MIB, SECOND / 4), 0, 32 * MIB);
    assert_in_range(kept_after_request(&policy, &ledger, 200 * MIB, 2 * SECOND), 0, 32 * MIB);
}

/* Whether the watch is given up within a thousand nurseries of this size. */
static bool watch_is_dropped(struct watch_report report) {
    struct options options;
    struct policy policy = policy_of_small_heap(&options);
    size_t pauses = 0;
    while (pauses < 1000 && !policy_drops_watch(&policy, report)) {
        pauses++;
    }
    return pauses < 1000;
}

static void roots_are_watched_only_while_that_is_cheaper_or_spares_a_long_pause(void **state) {
    (void)state;
    assert_true(watch_is_dropped((struct watch_report){400 * KIB, 800, 16 * MIB, 0}));
    assert_false(watch_is_dropped((struct watch_report){4 * MIB, 100, 16 * MIB, 0}));
    assert_false(watch_is_dropped((struct watch_report){400 * KIB, 800, GIB, 0}));
    assert_false(watch_is_dropped((struct watch_report){400 * KIB, 800, 64 * MIB, 64 * MIB}));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(roots_that_are_slow_but_few_earn_no_more_than_their_size),
        cmocka_unit_test(unused_runs_stop_counting_as_survivors),
        cmocka_unit_test(a_nursery_that_is_spread_thin_shrinks_to_fit_the_ceiling),
        cmocka_unit_test(memory_is_kept_only_for_phases_that_come_again_soon),
        cmocka_unit_test(roots_are_watched_only_while_that_is_cheaper_or_spares_a_long_pause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
