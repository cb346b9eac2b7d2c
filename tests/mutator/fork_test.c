/* fork, in any phase and from any thread. The child's heap is whole and works. */
#include <link.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collect/heap.h"
#include "support/fixture.h"

enum { LENGTH = 50000, FORKERS = 10 };

static void *use_the_heap(void *data) {
    fixture *const f = data;
    wr_thread *const t = wr_current_thread(f->heap);
    assert_int_equal(stats_of(f->heap).threads, 1);
    churn(t, 256 * KB);
    wr_collect_minor(t);
    while (wr_collect_slice(t)) {
    }
    wr_collect(t);
    assert_list(f->roots[0], LENGTH);
    return NULL;
}

/* The thread that forked may have been running, blocked or not attached. */
static void go_on_in_child(void *f) {
    wr_unblocked_call(wr_attach(((fixture *)f)->heap), use_the_heap, f);
}

static void *fork_here(void *f) {
    expect_success(go_on_in_child, f);
    return NULL;
}

static void ignore(wr_thread *t, void *object, void *data) {
    (void)t;
    (void)object;
    (void)data;
}

/* Enough dying objects to make each phase last several slices. */
static void prepare_cycle(fixture *f) {
    void **const array = f->roots[1] = wr_alloc_pointers(f->t, 20000);
    list_build(f->t, &f->roots[2], &cell_type, 100000);
    wr_finalizer_new(f->t, f->roots[2], ignore, NULL);
    for (size_t i = 0; i < 20000; i++) {
        WR_SET(f->t, array[i], wr_weak_new(f->t, f->roots[2]));
    }
    wr_collect(f->t);
    f->roots[2] = NULL;
}

static void a_fork_is_safe_in_every_phase(fixture *f) {
    list_build(f->t, &f->roots[0], &movable_cell_type, LENGTH);
    for (wr_phase phase = WR_PHASE_IDLE; phase <= WR_PHASE_SWEEPING; phase++) {
        prepare_cycle(f);
        assert_true(advance_to(f, phase));
        fork_here(f);
        wr_blocking_call(f->t, fork_here, f);
        thread_wait(f->t, thread_start(fork_here, f));
        use_the_heap(f);
    }
}

static void *allocate_and_fork(void *data) {
    fixture *const f = data;
    wr_thread *const t = wr_attach(f->heap);
    for (size_t round = 0; round < test_size(2, 200); round++) {
        churn(t, MB);
        wr_collect_slice(t);
        wr_blocking_call(t, fork_here, f);
    }
    wr_detach(t);
    return NULL;
}

static void ten_threads_allocate_and_fork(fixture *f) {
    list_build(f->t, &f->roots[0], &movable_cell_type, LENGTH);
    pthread_t threads[FORKERS];
    for (size_t i = 0; i < FORKERS; i++) {
        threads[i] = thread_start(allocate_and_fork, f);
    }
    for (size_t i = 0; i < FORKERS; i++) {
        thread_wait(f->t, threads[i]);
    }
    use_the_heap(f);
}

static void a_fork_is_safe_while_helpers_mark(fixture *f) {
    list_build(f->t, &f->roots[0], &movable_cell_type, LENGTH);
    list_build(f->t, &f->roots[1], &cell_type, 24 * MB / sizeof(cell));
    for (size_t round = 0; round < 3; round++) {
        wr_collect_slice(f->t);
        assert_true(stats_of(f->heap).helpers > 0);
        fork_here(f);
    }
}

typedef struct crowd {
    wr_heap *heap;
    atomic_bool done;
} crowd;

static void *collect_until_done(void *data) {
    crowd *const c = data;
    wr_thread *const t = wr_attach(c->heap);
    while (!c->done) {
        wr_collect_minor(t);
    }
    return NULL;
}

static void *configure_until_done(void *data) {
    crowd *const c = data;
    wr_thread *const t = wr_attach(c->heap);
    while (!c->done) {
        for (size_t i = 0; i < 1000; i++) {
            wr_on_finalizers(c->heap, NULL, NULL);
        }
        wr_safepoint(t);
    }
    return NULL;
}

static void do_nothing(void *unused) {
    (void)unused;
}

/* A pause waits for every running thread, so none may be waiting for a lock that fork holds. */
static void a_fork_that_waits_for_a_pause_holds_up_no_thread(fixture *f) {
    crowd c = {.heap = f->heap};
    const pthread_t collector = thread_start(collect_until_done, &c);
    const pthread_t configurer = thread_start(configure_until_done, &c);
    wr_detach(f->t);
    for (size_t i = 0; i < test_size(30, 5000); i++) {
        expect_success(do_nothing, NULL);
    }
    c.done = true;
    pthread_join(collector, NULL);
    pthread_join(configurer, NULL);
}

static void build_a_list_in_child(void *data) {
    fixture *const f = data;
    wr_thread *const t = wr_attach(f->heap);
    list_build(t, &f->roots[0], &cell_type, 1000);
    wr_collect_minor(t);
    assert_list(f->roots[0], 1000);
}

static void *fork_unattached(void *f) {
    expect_success(build_a_list_in_child, f);
    return NULL;
}

/* A thread moves its run to the next hole with no lock: first the cursor, and then the limit. */
static void a_child_does_not_inherit_a_run_that_was_half_moved(fixture *f) {
    cell_new(f->t, &cell_type, 0);
    wr_run *const run = &f->t->runs[cell_type.ids[0]];
    const wr_run before = *run;
    run->cursor = run->limit + sizeof(cell);
    thread_wait(f->t, thread_start(fork_unattached, f));
    *run = before;
}

static void *collect_once(void *heap) {
    wr_collect(wr_attach(heap));
    return NULL;
}

static void *fork_once_a_stop_has_begun(void *unused) {
    test_sleep_us(30000);
    expect_success(do_nothing, NULL);
    return unused;
}

/* As a second thread that forks does under musl, where forks take turns. */
static void a_late_thread_may_be_waiting_for_a_fork(fixture *f) {
    const pthread_t collector = thread_start(collect_once, f->heap);
    pthread_join(thread_start(fork_once_a_stop_has_begun, NULL), NULL);
    thread_wait(f->t, collector);
    assert_int_equal(wr_collections(f->heap), 1);
}

static atomic_bool iterating;

static int linger(struct dl_phdr_info *info, size_t size, void *unused) {
    (void)info;
    (void)size;
    (void)unused;
    for (iterating = true; iterating;) {
        test_sleep_us(100);
    }
    return 1;
}

static void *hold_the_loaders_lock(void *unused) {
    dl_iterate_phdr(linger, NULL);
    return unused;
}

static void a_fork_is_safe_while_another_thread_has_the_loaders_lock(fixture *f) {
    list_build(f->t, &f->roots[0], &cell_type, LENGTH);
    const pthread_t holder = thread_start(hold_the_loaders_lock, NULL);
    while (!iterating) {
        test_sleep_us(100);
    }
    fork_here(f);
    iterating = false;
    thread_wait(f->t, holder);
}

static void exit_at_once(void *unused) {
    (void)unused;
}

/* As a signal handler does that has interrupted an allocation's slow path. */
static void a_thread_may_fork_while_it_holds_the_heaps_lock(fixture *f) {
    lock_acquire(&f->heap->space.lock);
    expect_success(exit_at_once, NULL);
    lock_release(&f->heap->space.lock);
    list_build(f->t, &f->roots[0], &cell_type, LENGTH);
    fork_here(f);
}

static wr_finalizer_thread *parents_thread;
static atomic_bool finalized;

static void note_finalized(wr_thread *t, void *object, void *data) {
    (void)t;
    (void)object;
    (void)data;
    finalized = true;
}

/* libc gives a new helper the identity that the parent's thread had. */
static void replace_the_finalizer_thread(void *data) {
    fixture *const f = data;
    list_build(f->t, &f->roots[0], &cell_type, 32 * MB / sizeof(cell));
    wr_finalizer_thread_stop(f->t, parents_thread);
    wr_finalizer_thread *const own = wr_finalizer_thread_start(f->t);
    assert_non_null(wr_finalizer_new(f->t, cell_new(f->t, &cell_type, 0), note_finalized, NULL));
    wr_collect(f->t);
    wr_finalizer_thread_stop(f->t, own);
    assert_true(finalized);
}

static void a_child_does_not_wait_to_join_a_thread_of_its_parents(fixture *f) {
    parents_thread = wr_finalizer_thread_start(f->t);
    expect_success(replace_the_finalizer_thread, f);
    wr_finalizer_thread_stop(f->t, parents_thread);
}

static wr_joinable *forker;
static atomic_bool forker_is_known;

/* Takes the slot that the join released, and outlives the thread that forked. */
static void *join_the_forker(wr_thread *t, UNUSED void *unused) {
    const bool empty = wr_thread_join(t, forker) == NULL;
    const wr_persistent handle = wr_persistent_new(t, NULL, 0);
    forker_is_known = false;
    while (stats_of(wr_thread_heap(t)).threads > 1) {
        wr_safepoint(t);
    }
    _exit(empty && wr_persistent_get(t, handle) == NULL ? 0 : 1);
}

static void *fork_and_return_an_object(wr_thread *t, void *status) {
    while (!forker_is_known) {
        wr_safepoint(t);
    }
    const pid_t child = fork();
    if (child != 0) {
        waitpid(child, status, 0);
        return NULL;
    }
    wr_thread_start(t, NULL, 0, join_the_forker, NULL);
    while (forker_is_known) {
        wr_safepoint(t);
    }
    return cell_new(t, &cell_type, 0);
}

static void a_child_may_join_the_thread_that_forked(fixture *f) {
    static int status = -1;
    assert_int_equal(wr_thread_start(f->t, &forker, 0, fork_and_return_an_object, &status), WR_OK);
    forker_is_known = true;
    wr_thread_join(f->t, forker);
    assert_int_equal(status, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        test_with(a_child_may_join_the_thread_that_forked, NULL),
        test_with(a_child_does_not_wait_to_join_a_thread_of_its_parents, "roots=precise,workers=1"),
        test_with(a_fork_is_safe_in_every_phase, "roots=precise,workers=0,slice=1us"),
        test_in_every_mode(ten_threads_allocate_and_fork, NULL),
        test_with(a_fork_is_safe_while_another_thread_has_the_loaders_lock, NULL),
        test_with(a_thread_may_fork_while_it_holds_the_heaps_lock, NULL),
        test_with(a_fork_is_safe_while_helpers_mark, "workers=2"),
        test_with(a_child_does_not_inherit_a_run_that_was_half_moved, "roots=precise,verify"),
        test_with(a_late_thread_may_be_waiting_for_a_fork, "roots=precise"),
        test_with(a_fork_that_waits_for_a_pause_holds_up_no_thread, "roots=precise"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
