/* Memory stays bounded behind work that only one thread can do, and that slowly. */
#include <stdatomic.h>

#include "collect/heap.h"
#include "os/machine.h"
#include "support/cleanup.h"
#include "support/fixture.h"

enum { OBJECT_SIZE = 30000, SLOW_CALLS = 200 };

static atomic_size_t ended;

static void end_slowly(UNUSED void *object) {
    const uint64_t end = os_now() + 6 * MILLISECOND;
    while (ended < SLOW_CALLS && os_now() < end) {
    }
    ended++;
}
WR_TYPE_WITH(slow_type, 0, end_slowly, cell, next);

static void finalize_slowly(wr_thread *t, void *object, UNUSED void *data) {
    end_slowly(object);
    wr_alloc_bytes(t, OBJECT_SIZE);
}

static void make_with_destructor(wr_thread *t) {
    assert_non_null(wr_alloc_sized(t, &slow_type, OBJECT_SIZE));
}

static void make_large_then_poll(wr_thread *t) {
    assert_non_null(wr_alloc_sized(t, &slow_type, WR_SMALL_MAX + 1));
    wr_safepoint(t);
}

static void make_with_finalizer(wr_thread *t) {
    assert_non_null(wr_finalizer_new(t, wr_alloc_bytes(t, OBJECT_SIZE), finalize_slowly, NULL));
}

/* Returns the most bytes that had yet to be ended. */
static size_t outrun(fixture *f, void (*make)(wr_thread *)) {
    ended = 0;
    size_t most = 0;
    for (size_t made = 1; ended < SLOW_CALLS; made++) {
        make(f->t);
        while (ended == 0 && wr_finalizers_pending(f->heap)) {
            wr_safepoint(f->t); /* until a thread has shown that it runs them */
        }
        outwait_stalled_cleanup(f->t);
        most = greatest(most, excess(made, ended) * OBJECT_SIZE);
    }
    return most;
}

static void allocation_slows_to_the_pace_of_destructors(fixture *f) {
    assert_in_range(outrun(f, make_with_destructor), 0, 32 * MB);
}

static void and_does_so_under_explicit_safepoints(fixture *f) {
    assert_in_range(outrun(f, make_large_then_poll), 0, 32 * MB);
}

static void and_to_that_of_the_finalizer_thread(fixture *f) {
    wr_finalizer_thread *const thread = wr_finalizer_thread_start(f->t);
    const size_t most = outrun(f, make_with_finalizer);
    wr_finalizer_thread_stop(f->t, thread);
    assert_in_range(most, 0, 32 * MB);
}

static void expect_to_be_waited_for(wr_thread *t, UNUSED void *object, UNUSED void *data) {
    assert_true(wr_thread_heap(t)->finalizers.in_call);
}

static void a_runner_is_excused_only_while_it_runs_finalizers(fixture *f) {
    for (int i = 0; i < 2; i++) {
        wr_finalizer_new(f->t, cell_new(f->t, &cell_type, 0), expect_to_be_waited_for, NULL);
    }
    wr_collect(f->t);
    assert_int_equal(wr_run_finalizers(f->t, 1), 1);
    assert_false(f->heap->finalizers.in_call);
    assert_int_equal(wr_run_finalizers(f->t, 1), 1);
}

/* Each cell is far from the last, so marking takes a cache miss for each and cannot be shared. */
static void build_scattered_list(fixture *f, size_t count) {
    enum { STRIDE = 40503 };
    cell **const cells = f->roots[0] = wr_alloc_pointers(f->t, count);
    for (size_t i = 0; i < count; i++) {
        WR_SET(f->t, cells[i], cell_new(f->t, &cell_type, i));
    }
    for (size_t i = 0; i + 1 < count; i++) {
        WR_SET(f->t, cells[i * STRIDE % count]->next, cells[(i + 1) * STRIDE % count]);
    }
    f->roots[0] = cells[0];
    wr_compact(f->t);
}

enum { BUFFER_THREADS = 8, BUFFERS_EACH = 32 };
static atomic_bool enough;

static void *replace_buffers(wr_thread *t, void *unused) {
    void **const ring = wr_alloc_pointers(t, BUFFERS_EACH);
    for (size_t i = 0; !enough; i++) {
        WR_SET(t, ring[i % BUFFERS_EACH], wr_alloc_bytes(t, OBJECT_SIZE));
    }
    return unused;
}

static void *nap(void *unused) {
    test_sleep_us(1000);
    return unused;
}

static void and_to_that_of_marking_a_scattered_list(fixture *f) {
    const size_t count = 1 << 20;
    const size_t alive = count * sizeof(cell) + (size_t)BUFFER_THREADS * BUFFERS_EACH * OBJECT_SIZE;
    build_scattered_list(f, count);
    const uint64_t cycles = stats_of(f->heap).major_collections + 4;
    wr_joinable *threads[BUFFER_THREADS];
    for (size_t i = 0; i < BUFFER_THREADS; i++) {
        assert_int_equal(wr_thread_start(f->t, &threads[i], 0, replace_buffers, NULL), WR_OK);
    }
    size_t most = 0;
    while (stats_of(f->heap).major_collections < cycles) {
        most = greatest(most, wr_bytes_used(f->heap));
        wr_blocking_call(f->t, nap, NULL);
    }
    enough = true;
    for (size_t i = 0; i < BUFFER_THREADS; i++) {
        wr_thread_join(f->t, threads[i]);
    }
    assert_in_range(most, 0, alive * 22 / 10 + 32 * MB);
}

int main(void) {
    static const char precise[] = "roots=precise";
    const struct CMUnitTest tests[] = {
        test_with(allocation_slows_to_the_pace_of_destructors, precise),
        test_with(and_does_so_under_explicit_safepoints, "roots=precise,safepoints=explicit"),
        test_with(and_to_that_of_the_finalizer_thread, precise),
        test_with(and_to_that_of_marking_a_scattered_list, NULL),
        test_with(a_runner_is_excused_only_while_it_runs_finalizers, precise),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
