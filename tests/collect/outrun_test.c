/* Memory and waits stay bounded behind work that only one thread can do, and that slowly. */
#include <stdatomic.h>

#include "collect/heap.h"
#include "os/machine.h"
#include "support/cleanup.h"
#include "support/fixture.h"

enum { OBJECT_SIZE = 30000, SLOW_CALLS = 200, CROWD = 150 };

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

static void ignore(UNUSED wr_thread *t, UNUSED void *object, UNUSED void *data) {
}

static void the_backlog_includes_the_finalizers_themselves(fixture *f) {
    enum { COUNT = 10000 };
    wr_collection_hold(f->heap); /* a minor collection that runs out of time counts only a part */
    for (size_t i = 0; i < COUNT; i++) {
        wr_finalizer_new(f->t, wr_alloc_bytes(f->t, WR_GRANULE), ignore, NULL);
    }
    wr_collection_release(f->heap);
    wr_collect(f->t);
    assert_int_equal(finalizers_backlog(&f->heap->finalizers),
                     COUNT * (WR_GRANULE + sizeof(wr_finalizer)));
}

static wr_heap *traced_heap;
static uint64_t pause_of_call;
static size_t calls_in_pause, most_calls;

static void trace_slowly(void *object, wr_visitor *visitor) {
    calls_in_pause = traced_heap->pauses == pause_of_call ? calls_in_pause + 1 : 1;
    pause_of_call = traced_heap->pauses;
    most_calls = greatest(most_calls, calls_in_pause);
    for (const uint64_t end = os_now() + 200 * MICROSECOND; os_now() < end;) {
    }
    wr_visit(visitor, &((cell *)object)->next);
}
WR_CALLBACK_TYPE(slowly_traced_type, 0, trace_slowly, NULL, cell);

static void a_pause_makes_few_slow_trace_calls(fixture *f) {
    enum { COUNT = 600 };
    traced_heap = f->heap;
    cell **const cells = f->roots[0] = wr_alloc_pointers(f->t, COUNT);
    for (size_t i = 0; i < COUNT; i++) {
        WR_SET(f->t, cells[i], cell_new(f->t, &slowly_traced_type, i));
    }
    wr_collect(f->t);
    most_calls = 0;
    while (wr_collect_slice(f->t)) {
    }
    assert_in_range(most_calls, 1, 20);
    wr_collect(f->t);
    assert_true(wr_bytes_used(f->heap) >= COUNT * sizeof(cell));
}

static atomic_bool enough;

static void *allocate_in_holds(wr_thread *t, void *unused) {
    while (!enough) {
        wr_collection_hold(wr_thread_heap(t));
        churn(t, 12 * KB);
        wr_collection_release(wr_thread_heap(t));
        wr_safepoint(t);
    }
    return unused;
}

static void *nap(void *unused) {
    test_sleep_us(1000);
    return unused;
}

/* Returns the most bytes that were in use, until there have been that many more `collections`. */
static size_t watch_crowd(fixture *f, size_t count, wr_thread_fn *function,
                          uint64_t (*collections)(const wr_heap *), uint64_t more) {
    wr_joinable *threads[CROWD];
    enough = false;
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(wr_thread_start(f->t, &threads[i], 0, function, NULL), WR_OK);
    }
    size_t most = 0;
    for (const uint64_t end = collections(f->heap) + more;
         collections(f->heap) < end && most < 256 * MB;) {
        most = greatest(most, wr_bytes_used(f->heap));
        wr_blocking_call(f->t, nap, NULL);
    }
    enough = true;
    for (size_t i = 0; i < count; i++) {
        wr_thread_join(f->t, threads[i]);
    }
    return most;
}

static void the_short_holds_of_a_crowd_leave_room_for_collections(fixture *f) {
    assert_in_range(watch_crowd(f, CROWD, allocate_in_holds, wr_collections, 30), 0,
                    32 * MB + CROWD * 100 * KB);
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

static void *replace_buffers(wr_thread *t, void *unused) {
    void **const ring = wr_alloc_pointers(t, BUFFERS_EACH);
    for (size_t i = 0; !enough; i++) {
        WR_SET(t, ring[i % BUFFERS_EACH], wr_alloc_bytes(t, OBJECT_SIZE));
    }
    return unused;
}

static uint64_t major_collections(const wr_heap *heap) {
    return stats_of(heap).major_collections;
}

static void and_to_that_of_marking_a_scattered_list(fixture *f) {
    const size_t count = 1 << 20;
    const size_t alive = count * sizeof(cell) + (size_t)BUFFER_THREADS * BUFFERS_EACH * OBJECT_SIZE;
    build_scattered_list(f, count);
    assert_in_range(watch_crowd(f, BUFFER_THREADS, replace_buffers, major_collections, 4), 0,
                    alive * 22 / 10 + 32 * MB);
}

int main(void) {
    static const char precise[] = "roots=precise";
    const struct CMUnitTest tests[] = {
        test_with(allocation_slows_to_the_pace_of_destructors, precise),
        test_with(and_does_so_under_explicit_safepoints, "roots=precise,safepoints=explicit"),
        test_with(and_to_that_of_the_finalizer_thread, precise),
        test_with(and_to_that_of_marking_a_scattered_list, NULL),
        test_with(a_runner_is_excused_only_while_it_runs_finalizers, precise),
        test_with(the_backlog_includes_the_finalizers_themselves, precise),
        test_with(a_pause_makes_few_slow_trace_calls, "roots=precise,workers=0"),
        test_with(the_short_holds_of_a_crowd_leave_room_for_collections, NULL),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
