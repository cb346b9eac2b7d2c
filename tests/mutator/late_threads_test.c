/* Threads that reach no safepoint, and are stopped where they are. */
#include <sched.h>

#include "collect/heap.h"
#include "mutator/laggard.h"

static void a_thread_may_spin(fixture *f) {
    collect_beside(&(laggard){.f = f, .lag = spin}, 20);
}

static void visit_nothing(void *data, wr_visitor *visitor) {
    (void)data;
    (void)visitor;
}

static void a_thread_may_spin_in_a_heap_with_callbacks(fixture *f) {
    assert_int_equal(wr_root_add_callback(f->heap, visit_nothing, NULL), WR_OK);
    a_thread_may_spin(f);
}

static void expect_whole(void *torn, wr_visitor *visitor) {
    (void)visitor;
    assert_false(*(const atomic_bool *)torn);
}

static atomic_bool torn;

static void tear_between_safepoints(laggard *l, wr_thread *t) {
    for (l->lagging = true; !l->released; wr_safepoint(t)) {
        torn = true;
        for (volatile size_t i = 0; i < 1000000; i++) {
        }
        torn = false;
    }
}

static void callbacks_see_nothing_half_done_by_a_thread_that_reaches_safepoints(fixture *f) {
    assert_int_equal(wr_root_add_callback(f->heap, expect_whole, &torn), WR_OK);
    collect_beside(&(laggard){.f = f, .lag = tear_between_safepoints}, 10);
}

static NOINLINE void allocate_into(void **root, wr_thread *t, size_t length) {
    *root = wr_alloc_pointers(t, length);
}

/* Each array is filled in with an object that was made after the pause that made the array old.
 * Meanwhile only a root holds it. */
static void fill_in_slowly(laggard *l, wr_thread *t) {
    static const size_t lengths[] = {4, (size_t)2 * WR_SMALL_MAX};
    void *volatile *const roots = l->f->roots;
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        allocate_into(&l->f->roots[1], t, lengths[i]);
        scrub_stack();
        for (l->lagging = true; l->rounds != 2 * i + 1;) {
        }
        ((void *volatile *)roots[1])[lengths[i] - 1] = roots[0];
        for (l->rounds++; l->rounds == 2 * i + 2 && l->lagging;) {
        }
    }
}

static NOINLINE void offer_a_young_cell(laggard *l) {
    l->f->roots[0] = cell_new(l->f->t, &cell_type, 9);
    const size_t taken = ++l->rounds + 1;
    while (l->rounds != taken) {
        sched_yield();
    }
    l->f->roots[0] = NULL;
}

/* `verify` fails on a young object in a place that is not remembered. */
static void an_object_may_be_filled_in_across_pauses(fixture *f) {
    laggard l = {.f = f, .lag = fill_in_slowly};
    laggard_start(&l);
    for (size_t i = 0; i < 2; i++) {
        while (!l.lagging) {
            sched_yield();
        }
        wr_collect_minor(f->t);
        wr_collect_minor(f->t);
        offer_a_young_cell(&l);
        wr_collect_minor(f->t);
        assert_cell(f->t, ((void **)f->roots[1])[i == 0 ? 3 : 2 * WR_SMALL_MAX - 1], 9);
        l.lagging = false;
    }
    laggard_finish(&l);
}

static void poll_the_other_heap(laggard *l, wr_thread *t) {
    (void)t;
    wr_thread *const other = wr_attach(l->other_heap);
    for (l->lagging = true; !l->released;) {
        wr_safepoint(other);
    }
    wr_detach(other);
}

static void a_safepoint_in_one_heap_counts_for_another(fixture *f) {
    laggard l = {.f = f, .lag = poll_the_other_heap, .other_heap = test_heap_new(NULL, NULL)};
    collect_beside(&l, 20);
    wr_heap_free(l.other_heap);
}

static void sleep_in_both_heaps(laggard *l, wr_thread *t) {
    (void)t;
    wr_thread *const other = wr_attach(l->other_heap);
    for (l->lagging = true; !l->released;) {
        test_sleep_us(5000);
    }
    wr_detach(other);
}

static void a_precise_heap_does_not_keep_another_from_stopping_a_thread(fixture *f) {
    laggard l = {
        .f = f, .lag = sleep_in_both_heaps, .other_heap = test_heap_new(NULL, "roots=precise")};
    collect_beside(&l, 20);
    wr_heap_free(l.other_heap);
}

static jmp_buf way_out;

static void *jump_out(void *unused) {
    (void)unused;
    longjmp(way_out, true);
}

static void jump_out_of_a_blocking_call(laggard *l, wr_thread *t) {
    if (setjmp(way_out) == 0) {
        wr_blocking_call(t, jump_out, NULL);
    }
    wr_collect_minor(t);
    for (l->lagging = true; !l->released;) {
        churn(t, KB);
    }
}

static void a_blocking_call_may_be_left_by_longjmp(fixture *f) {
    collect_beside(&(laggard){.f = f, .lag = jump_out_of_a_blocking_call}, 20);
}

static void *spin_and_then_poll(void *data) {
    laggard *const l = data;
    wr_thread *const t = wr_attach(l->f->heap);
    spin(l, t);
    wr_safepoint(t);
    return NULL;
}

static void a_pause_that_was_called_off_is_run_by_the_late_thread(fixture *f) {
    laggard l = {.f = f};
    l.thread = thread_start(spin_and_then_poll, &l);
    while (!l.lagging) {
        test_sleep_us(100);
    }
    churn(f->t, 8 * MB);
    assert_int_equal(wr_collections(f->heap), 0);
    laggard_finish(&l);
    assert_true(wr_collections(f->heap) > 0);
}

static void spin_after_a_pause(laggard *l, wr_thread *t) {
    wr_collect_minor(t);
    spin(l, t);
}

static void no_helper_takes_the_cpu_of_a_thread_that_only_computes(fixture *f) {
    const struct helpers *const helpers = &f->heap->helpers;
    laggard l = {.f = f, .lag = spin_after_a_pause};
    laggard_start(&l);
    churn(f->t, KB);
    wr_collect_minor(f->t);
    assert_int_equal(helpers->busy, 1);
    assert_int_equal(helpers->spare, excess(helpers->cpus, 2));
    laggard_finish(&l);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        test_with(no_helper_takes_the_cpu_of_a_thread_that_only_computes, NULL),
        test_in_every_mode(a_thread_may_spin, "verify"),
        test_with(a_thread_may_spin_in_a_heap_with_callbacks, NULL),
        test_with(callbacks_see_nothing_half_done_by_a_thread_that_reaches_safepoints, NULL),
        test_with(an_object_may_be_filled_in_across_pauses, "verify"),
        test_with(a_safepoint_in_one_heap_counts_for_another, "safepoints=explicit"),
        test_with(a_precise_heap_does_not_keep_another_from_stopping_a_thread, NULL),
        test_with(a_pause_that_was_called_off_is_run_by_the_late_thread, "roots=precise,workers=0"),
        test_with(a_blocking_call_may_be_left_by_longjmp, NULL),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
