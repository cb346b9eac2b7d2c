/* The policy at work on a real heap: every cost is counted, and is paid for in proportion. */
#include <stdatomic.h>

#include "collect/heap.h"
#include "collect/progress.h"
#include "os/machine.h"
#include "os/process.h"
#include "support/cleanup.h"
#include "support/fixture.h"

static void one_large_array_replaced_in_a_loop_takes_a_few_arrays(fixture *f) {
    const size_t size = 64 * MB;
    for (int round = 0; round < 20; round++) {
        f->roots[0] = wr_alloc_bytes_uninit(f->t, size);
        assert_in_range(stats_of(f->heap).heap_bytes, size, 4 * size + MB);
    }
}

static void cycles_start_though_the_program_collects_every_nursery_itself(fixture *f) {
    for (int round = 0; round < 2000; round++) {
        f->roots[0] = wr_alloc_bytes_uninit(f->t, 30 * KB);
        wr_collect_minor(f->t);
    }
    assert_in_range(wr_bytes_used(f->heap), 0, 32 * MB);
}

/* Frames of a program, each of which replaces some short lists and has its only safepoint last. */
static void run_frames(fixture *f, void (*begin)(wr_heap *), void (*end)(wr_thread *)) {
    enum { LISTS = 32768, LENGTH = 16, PER_FRAME = 4096, FRAMES = 60 };
    cell **const lists = f->roots[0] = wr_alloc_pointers(f->t, LISTS);
    for (size_t i = 0; i < (size_t)FRAMES * PER_FRAME; i++) {
        if (i % PER_FRAME == 0 && begin) {
            begin(f->heap);
        }
        f->roots[1] = NULL;
        list_build(f->t, &f->roots[1], &cell_type, LENGTH);
        WR_SET(f->t, lists[i * 7919 % LISTS], f->roots[1]);
        if (i % PER_FRAME == PER_FRAME - 1) {
            end(f->t);
            assert_in_range(wr_bytes_used(f->heap), 0, 2 * sizeof(cell) * LISTS * LENGTH + 32 * MB);
        }
    }
}

static void release_and_poll(wr_thread *t) {
    wr_collection_release(wr_thread_heap(t));
    wr_safepoint(t);
}

static void collect_one_slice(wr_thread *t) {
    wr_collect_slice(t);
}

static void marking_keeps_up_with_what_is_allocated_in_holds(fixture *f) {
    run_frames(f, wr_collection_hold, release_and_poll);
}

static void a_minor_collection_can_be_the_only_safepoint(fixture *f) {
    run_frames(f, NULL, wr_collect_minor);
}

static void so_can_a_slice(fixture *f) {
    run_frames(f, NULL, collect_one_slice);
}

/* Small garbage first, so that nothing is expected to survive. */
static void a_large_request_counts_before_it_is_granted(fixture *f) {
    const size_t size = 64 * MB;
    for (int round = 0; round < 8; round++) {
        churn(f->t, 8 * MB);
        f->roots[0] = wr_alloc_bytes_uninit(f->t, size);
        assert_in_range(wr_bytes_used(f->heap), size, 2 * size + 24 * MB);
        churn(f->t, 8 * MB);
        f->roots[0] = NULL;
    }
}

static void large_buffers_do_not_outrun_the_marking_of_small_objects(fixture *f) {
    enum { BUFFERS = 4 };
    const size_t alive = 32 * MB + BUFFERS * 4 * MB;
    list_build(f->t, &f->roots[BUFFERS], &cell_type, 32 * MB / sizeof(cell));
    for (size_t i = 0; i < 100; i++) {
        f->roots[i % BUFFERS] = wr_alloc_bytes_uninit(f->t, 4 * MB);
        assert_in_range(wr_bytes_used(f->heap), 0, 2 * alive + 32 * MB);
    }
    assert_int_equal(stats_of(f->heap).fallbacks, 0);
}

/* Nothing is alive, so the ceiling is at its lowest. */
static void growth_past_the_ceiling_returns_the_holes_that_it_does_not_fit(fixture *f) {
    enum { BLOCKS = 128 };
    struct space *const space = &f->heap->space;
    struct unit_row blocks[BLOCKS];
    churn(f->t, MB);
    lock_acquire(&space->lock);
    for (size_t i = 0; i < BLOCKS; i++) {
        blocks[i] = pages_take(space, (struct unit_request){256 * KB / UNIT, UNIT, SIZE_MAX, 0, 0});
    }
    for (size_t i = 0; i < BLOCKS; i += 2) {
        pages_give(space, blocks[i].first, blocks[i].count, true);
    }
    const size_t holes = space->pages.dirty_units;
    const struct unit_row row =
        pages_take(space, (struct unit_request){8 * MB / UNIT, UNIT, SIZE_MAX, 0, 0});
    const size_t returned = holes - space->pages.dirty_units;
    lock_release(&space->lock);
    assert_in_range(returned, row.count, row.count + 2 * MB / UNIT);
}

static void hashes_and_the_table_of_ephemerons_are_in_the_ledger(fixture *f) {
    enum { CELLS = 1 << 16 };
    const struct policy *const policy = &f->heap->pacing.policy;
    list_build(f->t, &f->roots[0], &movable_cell_type, CELLS);
    wr_collect(f->t);
    assert_in_range(policy->side_tables, 0, 256 * KB);
    for (const cell *c = f->roots[0]; c; c = c->next) {
        wr_identity_hash(f->t, c);
    }
    wr_collect(f->t);
    const uint64_t hashes = policy->side_tables;
    assert_true(hashes >= CELLS * sizeof(cell) / 4);
    f->roots[1] = wr_alloc_pointers(f->t, CELLS);
    for (size_t i = 0; i < CELLS; i++) {
        wr_ephemeron *const ephemeron = wr_ephemeron_new(f->t, f->roots[1], NULL);
        WR_SET(f->t, ((wr_ephemeron **)f->roots[1])[i], ephemeron);
    }
    f->roots[0] = NULL;
    wr_collect(f->t);
    wr_collect(f->t);
    assert_in_range(policy->side_tables, CELLS * sizeof(void *) / 2,
                    CELLS * sizeof(void *) + hashes);
}

static void so_are_records_that_the_collector_has_freed(fixture *f) {
    static void *records[4096];
    struct arena *const arena = &f->heap->space.arena;
    for (size_t i = 0; i < COUNT_OF(records); i++) {
        records[i] = arena_alloc(arena, KB);
    }
    for (size_t i = 0; i < COUNT_OF(records); i++) {
        arena_free(arena, records[i], KB);
    }
    wr_collect(f->t);
    assert_in_range(f->heap->pacing.policy.side_tables, 3 * MB, 5 * MB);
}

static void the_table_of_ephemerons_goes_back_after_them(fixture *f) {
    enum { COUNT = 300000 };
    const struct ephemeron_table *const table = &f->heap->traces[MAJOR].ephemerons;
    f->roots[0] = wr_alloc_pointers(f->t, COUNT);
    for (size_t i = 0; i < COUNT; i++) {
        wr_ephemeron *const ephemeron = wr_ephemeron_new(f->t, f->roots[0], NULL);
        WR_SET(f->t, ((wr_ephemeron **)f->roots[0])[i], ephemeron);
    }
    wr_collect(f->t);
    assert_true(table->resident >= COUNT / 2);
    f->roots[0] = NULL;
    wr_collect(f->t);
    assert_true(table->resident < COUNT / 4);
}

/* The table's index grows for entries that are dead, and stays large. */
static void the_room_for_dead_weak_entries_is_not_alive(fixture *f) {
    enum { LIVING = 50000, DEAD = 3 * LIVING };
    f->roots[0] = wr_weak_table_new(f->t);
    f->roots[1] = wr_alloc_pointers(f->t, LIVING);
    uint64_t alive = 0;
    for (size_t i = 0; i < LIVING + 3 * DEAD; i++) {
        if (i >= LIVING && (i - LIVING) % DEAD == 0) {
            wr_collect(f->t);
            alive = alive ? alive : wr_bytes_used(f->heap);
        }
        void *const key = wr_alloc_bytes(f->t, WR_GRANULE);
        WR_SET(f->t, ((void **)f->roots[1])[i % LIVING], key);
        assert_int_equal(wr_weak_table_put(f->t, f->roots[0], key, key), WR_OK);
    }
    assert_in_range(f->heap->pacing.policy.live, alive / 2, alive / 3 * 4);

    f->roots[1] = NULL;
    wr_collect(f->t);
    wr_collect(f->t);
    assert_true(f->heap->pacing.policy.live < wr_bytes_used(f->heap) / 4 * 3);
    assert_int_equal(wr_weak_table_count(f->t, f->roots[0]), 0);
    wr_collect(f->t);
    assert_in_range(wr_bytes_used(f->heap), 0, 4 * KB);
}

static void trace_cell(void *object, wr_visitor *visitor) {
    wr_visit(visitor, &((cell *)object)->next);
}
WR_CALLBACK_TYPE(called_type, 0, trace_cell, NULL, cell);

/* No machine calls a quarter of a million callbacks in two pauses this short. */
static void a_hold_that_passes_the_ceiling_is_paid_for_with_several_pauses(fixture *f) {
    list_build(f->t, &f->roots[0], &called_type, 8 * MB / sizeof(cell));
    wr_collect(f->t);
    assert_true(advance_to(f, WR_PHASE_MARKING));
    wr_collection_hold(f->heap);
    list_build(f->t, &f->roots[1], &cell_type, 48 * MB / sizeof(cell));
    wr_collection_release(f->heap);
    const uint64_t pauses = f->heap->pauses;
    wr_safepoint(f->t);
    assert_true(f->heap->pauses > pauses + 2);
}

static void give_back_a_mebibyte(void *object) {
    (void)object;
    wr_external_remove(wr_context(), MB);
}
WR_TYPE_WITH(image_type, 0, give_back_a_mebibyte, cell, next);

static void give_it_back_slowly(void *object) {
    for (const uint64_t end = os_now() + 50 * MICROSECOND; os_now() < end;) {
    }
    give_back_a_mebibyte(object);
}
WR_TYPE_WITH(slow_image_type, 0, give_it_back_slowly, cell, next);

/* The test runs the destructors, so that it does not depend on when a helper gets a CPU. */
static void outside_memory_counts_like_the_heap_beside_it(fixture *f) {
    enum { IMAGES = 50 };
    wr_set_context(f->heap, f->heap);
    assert_int_equal(wr_confine_destructors(f->heap), WR_OK);
    list_build(f->t, &f->roots[0], &cell_type, 32 * MB / sizeof(cell));
    f->roots[1] = wr_alloc_pointers(f->t, IMAGES);
    for (size_t i = 0; i < 20 * IMAGES; i++) {
        WR_SET(f->t, ((cell **)f->roots[1])[i % IMAGES], cell_new(f->t, &image_type, i));
        wr_external_add(f->t, MB);
        const wr_stats stats = stats_of(f->heap);
        assert_in_range(stats.heap_bytes + stats.external_bytes, 0, (2 * (32 + IMAGES) + 32) * MB);
    }
    assert_in_range(stats_of(f->heap).major_collections, 1, 150);
}

/* A slice is so short that it runs one destructor. */
static void yielding_keeps_up_with_outside_memory_if_there_is_no_helper(fixture *f) {
    enum { IMAGES = 20, PER_YIELD = 4 };
    wr_set_context(f->heap, f->heap);
    f->roots[0] = wr_alloc_pointers(f->t, IMAGES);
    for (size_t i = 0; i < 50 * IMAGES; i++) {
        WR_SET(f->t, ((cell **)f->roots[0])[i % IMAGES], cell_new(f->t, &slow_image_type, i));
        wr_external_add(f->t, MB);
        if (i % PER_YIELD == 0) {
            wr_yield(f->t);
        }
        assert_in_range(stats_of(f->heap).external_bytes, 0, (2 * IMAGES + 32) * MB);
    }
}

/* The long pause goal keeps a busy machine from promoting garbage unseen. */
static void an_old_object_is_found_dead_though_nothing_else_survives(fixture *f) {
    f->roots[0] = cell_new(f->t, &cell_type, 0);
    f->roots[1] = wr_weak_new(f->t, f->roots[0]);
    wr_collect(f->t);
    f->roots[0] = NULL;
    churn(f->t, 160 * MB);
    assert_true(wr_weak_is_empty(f->t, f->roots[1]));
}

static void do_nothing(wr_thread *t, void *object, void *data) {
    (void)t;
    (void)object;
    (void)data;
}

/* One is alive, and one waits for its finalizer. The long pause goal keeps a busy machine from
 * promoting a dead one unseen, which would keep it for a cycle more. */
static void buffers_that_are_revived_for_finalizers_do_not_pile_up(fixture *f) {
    const size_t size = 64 * MB;
    for (int round = 0; round < 12; round++) {
        f->roots[0] = wr_alloc_bytes_uninit(f->t, size);
        assert_in_range(wr_bytes_used(f->heap), size, 2 * size + MB);
        wr_run_finalizers(f->t, SIZE_MAX);
        assert_non_null(wr_finalizer_new(f->t, f->roots[0], do_nothing, NULL));
        f->roots[0] = NULL;
        wr_run_finalizers(f->t, SIZE_MAX);
    }
}

static void what_queued_finalizers_keep_earns_no_headroom(fixture *f) {
    const size_t size = 96 * MB;
    assert_non_null(wr_finalizer_new(f->t, wr_alloc_bytes_uninit(f->t, size), do_nothing, NULL));
    wr_collect(f->t);
    wr_collect(f->t); /* with the finalizer queued */
    assert_int_equal(wr_run_finalizers(f->t, SIZE_MAX), 1);
    for (size_t i = 0; i < size / MB; i++) {
        f->roots[i % FIXTURE_ROOTS] = wr_alloc_bytes_uninit(f->t, MB);
        assert_in_range(wr_bytes_used(f->heap), 0, size + size / 2);
    }
}

static void finalizers_that_are_never_run_cost_few_cycles(fixture *f) {
    for (size_t i = 0; i < 2000; i++) {
        f->roots[0] = wr_alloc_bytes_uninit(f->t, 128 * KB);
        assert_non_null(wr_finalizer_new(f->t, f->roots[0], do_nothing, NULL));
    }
    assert_in_range(stats_of(f->heap).major_collections, 1, 60);
}

static atomic_size_t finalized;

/* Far slower than allocation, but it never sleeps or spins for long. */
static void finalize_slowly(wr_thread *t, void *object, void *data) {
    (void)t;
    (void)data;
    for (size_t i = 0; i < 64 * KB; i++) {
        ((volatile char *)object)[i] = 1;
    }
    finalized++;
}

static void a_thread_that_outruns_the_finalizer_thread_waits_for_it(fixture *f) {
    wr_finalizer_thread *const thread = wr_finalizer_thread_start(f->t);
    size_t most = 0;
    for (size_t made = 1; made <= 4000; made++) {
        f->roots[0] = wr_alloc_bytes_uninit(f->t, 64 * KB);
        assert_non_null(wr_finalizer_new(f->t, f->roots[0], finalize_slowly, NULL));
        while (finalized == 0 && wr_finalizers_pending(f->heap)) {
            wr_safepoint(f->t); /* until that thread has shown that it runs them */
        }
        outwait_stalled_cleanup(f->t);
        most = made - finalized > most ? made - finalized : most;
    }
    wr_finalizer_thread_stop(f->t, thread);
    assert_in_range(most * 64 * KB, 0, 64 * MB);
}

static pthread_mutex_t contested = PTHREAD_MUTEX_INITIALIZER;
static atomic_size_t destroyed;

static void destroy_under_the_lock(void *object) {
    (void)object;
    pthread_mutex_lock(&contested);
    destroyed++;
    pthread_mutex_unlock(&contested);
}
WR_TYPE_WITH(locking_type, 0, destroy_under_the_lock, cell, next);

static void a_thread_may_allocate_while_it_holds_a_destructors_lock(fixture *f) {
    const size_t count = 40 * MB / sizeof(cell);
    pthread_mutex_lock(&contested);
    for (size_t i = 0; i < count; i++) {
        cell_new(f->t, &locking_type, i);
    }
    assert_int_equal(destroyed, 0);
    pthread_mutex_unlock(&contested);
    wr_collect(f->t);
    assert_int_equal(destroyed, count);
}

static void *sleep_as_runner(void *data) {
    struct progress *const progress = data;
    progress->runner = os_thread_id();
    while (progress->turns == 0) {
        test_sleep_us(20000);
    }
    return NULL;
}

/* Not every system says which call a thread sleeps in. */
static bool is_seen_asleep(const struct progress *progress) {
    bool seen = false;
    for (int tries = 0; !seen && tries < 100; tries++) {
        test_sleep_us(500);
        seen = progress->runner != 0 && os_thread_awaits_no_lock(progress->runner);
    }
    return seen;
}

static void waiting_for_a_destructor_that_only_sleeps_is_not_in_vain(fixture *f) {
    struct progress progress = {0};
    const pthread_t runner = thread_start(sleep_as_runner, &progress);
    const bool seen = is_seen_asleep(&progress);
    for (int waits = 0; waits < 50; waits++) {
        progress_await(&progress, 0, MILLISECOND, true);
    }
    const uint64_t stalled = progress.stalled;
    progress_end_turn(&progress);
    thread_wait(f->t, runner);
    assert_true(!seen || stalled < 10 * MILLISECOND);
}

static atomic_uint inside, most_inside, patience;

/* The first few wait for company, for `patience` naps each. */
static void destroy_in_company(void *object) {
    (void)object;
    const unsigned company = ++inside;
    for (unsigned naps = 0; destroyed < 20 && inside == 1 && most_inside < 2 && naps < patience;
         naps++) {
        test_sleep_us(500);
    }
    if (company > 1) {
        most_inside = company;
    }
    destroyed++;
    inside--;
}
WR_TYPE_WITH(serial_type, 0, destroy_in_company, cell, next);
WR_TYPE_WITH(concurrent_type, WR_CONCURRENT_DESTRUCTOR, destroy_in_company, cell, next);

static void drop_many(fixture *f, const wr_type *type) {
    const size_t count = 64 * MB / sizeof(cell);
    destroyed = 0;
    most_inside = 0;
    patience = type == &concurrent_type ? 2000 : 20;
    list_build(f->t, &f->roots[0], &cell_type, 32 * MB / sizeof(cell));
    for (size_t i = 0; i < count; i++) {
        cell_new(f->t, type, i);
    }
    wr_collect(f->t);
    assert_int_equal(destroyed, count);
}

static void destructors_run_one_at_a_time(fixture *f) {
    drop_many(f, &serial_type);
    assert_int_equal(most_inside, 0);
}

static void concurrent_destructors_run_on_several_threads(fixture *f) {
    drop_many(f, &concurrent_type);
    assert_true(most_inside > 1);
}

static void and_in_allocation_if_there_is_no_helper(fixture *f) {
    for (size_t i = 0; i < 128 * MB / sizeof(cell); i++) {
        cell_new(f->t, &concurrent_type, i);
    }
    assert_in_range(stats_of(f->heap).heap_bytes, 0, 32 * MB);
}

static size_t destroyed_so_far;

static void count_destruction(void *object) {
    (void)object;
    destroyed_so_far++;
}
WR_TYPE_WITH(counted_type, 0, count_destruction, size_t);

static void yielding_runs_destructors_though_a_cycle_is_under_way(fixture *f) {
    assert_non_null(wr_alloc(f->t, &counted_type));
    begin_marking(f);
    assert_int_equal(destroyed_so_far, 0);
    wr_yield(f->t);
    assert_int_equal(destroyed_so_far, 1);
}

static void *yield_once(void *heap) {
    wr_thread *const t = wr_attach(heap);
    wr_yield(t);
    wr_detach(t);
    return NULL;
}

static void with_no_helper_threads_wait_for_another_that_runs_destructors(fixture *f) {
    assert_int_equal(destructors_wait_so_far(f->heap), NEVER);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, yield_once, f->heap), 0);
    thread_wait(f->t, thread);
    assert_int_equal(destructors_wait_so_far(f->heap), 0);
    assert_non_null(wr_alloc(f->t, &counted_type));
    wr_collect(f->t);
    assert_int_equal(destructors_wait_so_far(f->heap), NEVER);
}

int main(void) {
    static const char precise[] = "roots=precise";
    const struct CMUnitTest tests[] = {
        test_with(one_large_array_replaced_in_a_loop_takes_a_few_arrays, precise),
        test_with(cycles_start_though_the_program_collects_every_nursery_itself, precise),
        test_with(marking_keeps_up_with_what_is_allocated_in_holds, "roots=precise,workers=0"),
        test_with(a_minor_collection_can_be_the_only_safepoint,
                  "roots=precise,workers=0,safepoints=explicit"),
        test_with(so_can_a_slice, "roots=precise,workers=0,safepoints=explicit"),
        test_with(yielding_runs_destructors_though_a_cycle_is_under_way, "roots=precise,workers=0"),
        test_with(with_no_helper_threads_wait_for_another_that_runs_destructors,
                  "roots=precise,workers=0"),
        test_with(a_large_request_counts_before_it_is_granted, precise),
        test_with(large_buffers_do_not_outrun_the_marking_of_small_objects, precise),
        test_with(growth_past_the_ceiling_returns_the_holes_that_it_does_not_fit, "workers=0"),
        test_with(hashes_and_the_table_of_ephemerons_are_in_the_ledger, "roots=precise,workers=0"),
        test_with(the_table_of_ephemerons_goes_back_after_them, "roots=precise,workers=0"),
        test_with(so_are_records_that_the_collector_has_freed, "workers=0"),
        test_with(the_room_for_dead_weak_entries_is_not_alive,
                  "roots=precise,workers=0,collector=mark-sweep,growth=10000"),
        test_with(a_hold_that_passes_the_ceiling_is_paid_for_with_several_pauses,
                  "roots=precise,workers=0,pause=100us"),
        test_with(outside_memory_counts_like_the_heap_beside_it, precise),
        test_with(yielding_keeps_up_with_outside_memory_if_there_is_no_helper,
                  "roots=precise,workers=0,slice=20us,incremental=off"),
        test_with(an_old_object_is_found_dead_though_nothing_else_survives,
                  "roots=precise,pause=60s"),
        test_with(buffers_that_are_revived_for_finalizers_do_not_pile_up,
                  "roots=precise,pause=60s"),
        test_with(what_queued_finalizers_keep_earns_no_headroom, precise),
        test_with(finalizers_that_are_never_run_cost_few_cycles, precise),
        test_with(a_thread_that_outruns_the_finalizer_thread_waits_for_it, precise),
        test_with(a_thread_may_allocate_while_it_holds_a_destructors_lock, precise),
        test_with(waiting_for_a_destructor_that_only_sleeps_is_not_in_vain, precise),
        test_with(destructors_run_one_at_a_time, "roots=precise,workers=4"),
        test_with(concurrent_destructors_run_on_several_threads, "roots=precise,workers=4"),
        test_with(and_in_allocation_if_there_is_no_helper, "workers=0"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
