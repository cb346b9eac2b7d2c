/* What a thread or a fiber may do on Windows, and what may be done to it. */
#include <stdlib.h>
#include <windows.h>

#include "mutator/laggard.h"
#include "support/coroutine.h"

static void (*look_up(const char *module, const char *name))(void) {
    return (void (*)(void))GetProcAddress(LoadLibraryA(module), name);
}

static void collect(const fixture *f) {
    scrub_stack();
    wr_collect_minor(f->t);
    wr_collect(f->t);
}

/* Enough to reach the third of the system's chunks. */
static DWORD slots[64];
enum { SLOTS = sizeof slots / sizeof *slots };

static NOINLINE void fill_slots(wr_thread *t, size_t first) {
    for (size_t i = 0; i < SLOTS; i++) {
        assert_true(FlsSetValue(slots[i], cell_new(t, &cell_type, first + i)));
    }
}

static NOINLINE void check_slots(wr_thread *t, size_t first) {
    for (size_t i = 0; i < SLOTS; i++) {
        assert_cell(t, FlsGetValue(slots[i]), first + i);
    }
}

static void use_slots_in_a_fiber(coroutine *self, void *data) {
    const fixture *const f = data;
    fill_slots(f->t, 1000);
    collect(f);
    coroutine_yield(self);
    check_slots(f->t, 1000);
}

static void fiber_local_slots_are_roots(fixture *f) {
    for (size_t i = 0; i < SLOTS; i++) {
        slots[i] = FlsAlloc(NULL);
    }
    fill_slots(f->t, 0);
    collect(f);
    coroutine *const fiber = coroutine_new(f->t, use_slots_in_a_fiber, f);
    coroutine_resume(f->t, fiber);
    collect(f);
    coroutine_resume(f->t, fiber);
    coroutine_free(f->t, fiber);
    collect(f);
    check_slots(f->t, 0);
    for (size_t i = 0; i < SLOTS; i++) {
        FlsFree(slots[i]);
    }
}

typedef void sort_fn(void *, size_t, size_t, int (*)(const void *, const void *));
static sort_fn *sort;
static size_t sort_round;

static int compare_scrambled(const void *first, const void *second) {
    return compare_in_round(first, second, sort_round);
}

static void sort_once(cell **cells, size_t count, size_t round) {
    sort_round = round;
    sort(cells, count, sizeof(void *), compare_scrambled);
}

static void sort_the_only_pointers(laggard *l, wr_thread *t) {
    sort_cells(l, t, 512, sort_once);
}

static void a_thread_may_sort_the_only_pointers_to_its_objects(fixture *f) {
    const char *const runtimes[] = {"msvcrt.dll", "ucrtbase.dll"};
    for (size_t i = 0; i < 2; i++) {
        sort = (sort_fn *)look_up(runtimes[i], "qsort");
        laggard l = {.f = f, .lag = sort_the_only_pointers};
        laggard_start(&l);
        for (size_t collections = 0; collections < 100; collections++) {
            for (const size_t before = l.rounds; l.rounds == before;) {
                wr_safepoint(f->t);
                SwitchToThread();
            }
            wr_collect(f->t);
        }
        laggard_finish(&l);
    }
}

static atomic_bool is_ready;

static void *spin_for_ever(void *unused) {
    (void)unused;
    for (is_ready = true;;) {
    }
    return NULL;
}

static void *sleep_for_ever(void *unused) {
    (void)unused;
    for (is_ready = true;;) {
        Sleep(INFINITE);
    }
    return NULL;
}

static void *block_for_ever(void *t) {
    return wr_blocking_call(t, sleep_for_ever, NULL);
}

static void block_in_a_fiber(coroutine *self, void *unused) {
    (void)unused;
    block_for_ever(coroutine_thread(self));
}

static void *run_a_fiber_for_ever(void *t) {
    coroutine_resume(t, coroutine_new(t, block_in_a_fiber, NULL));
    return NULL;
}

typedef struct victim {
    fixture *f;
    void *(*linger)(void *t);
} victim;

/* The object that it stores in an old one is known only to its own barrier's log. */
static DWORD WINAPI victim_main(void *data) {
    const victim *const v = data;
    wr_thread *const t = wr_attach(v->f->heap);
    cell *const old = v->f->roots[0];
    cell *framed = cell_new(t, &cell_type, 1);
    WR_ROOT(t, framed);
    WR_SET(t, old->item, (void *)cell_new(t, &cell_type, 2));
    v->linger(t);
    return 0;
}

static void start_and_terminate(fixture *f, void *(*linger)(void *)) {
    victim v = {f, linger};
    is_ready = false;
    HANDLE thread = CreateThread(NULL, 0, victim_main, &v, 0, NULL);
    while (!is_ready) {
        wr_safepoint(f->t);
        Sleep(1);
    }
    assert_true(TerminateThread(thread, 0));
    WaitForSingleObject(thread, INFINITE);
    CloseHandle(thread);
}

static void collections_go_on_after_a_thread_is_terminated(fixture *f) {
    void *(*const ways[])(void *) = {spin_for_ever, sleep_for_ever, block_for_ever,
                                     run_a_fiber_for_ever};
    f->roots[0] = cell_new(f->t, &cell_type, 0);
    collect(f);
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        start_and_terminate(f, ways[i]);
        const uint64_t before = wr_collections(f->heap);
        collect(f);
        assert_true(wr_collections(f->heap) >= before + 2);
        assert_cell(f->t, ((cell *)f->roots[0])->item, 2);
    }
    start_and_terminate(f, sleep_for_ever); /* for wr_heap_free to find */
}

static atomic_int exiting;

/* Threads exit in turn, under the loader's lock. The second waits for that, late for the stop. */
static void *exit_during_a_stop(void *heap) {
    wr_thread *const t = wr_attach(heap);
    wr_leave(t);
    assert_int_equal(wr_enter(t), WR_OK);
    wr_safepoint(t);
    const int turn = exiting++;
    while (exiting < 2 || !wr_safepoint_is_due(t)) {
        Sleep(1);
    }
    Sleep(turn * 50);
    return NULL;
}

static void threads_that_have_left_handles_may_exit_during_a_stop(fixture *f) {
    const pthread_t threads[] = {thread_start(exit_during_a_stop, f->heap),
                                 thread_start(exit_during_a_stop, f->heap)};
    while (exiting < 2) {
        Sleep(1);
    }
    wr_collect(f->t);
    thread_wait(f->t, threads[0]);
    thread_wait(f->t, threads[1]);
    assert_int_equal(stats_of(f->heap).threads, 1);
}

static void CALLBACK spin_in_a_fiber(void *data) {
    laggard *const l = data;
    spin(l, NULL);
    SwitchToFiber(l->f->roots[0]);
}

static void run_an_unknown_fiber(laggard *l, wr_thread *t) {
    (void)t;
    ((HRESULT(WINAPI *)(HANDLE, const wchar_t *))look_up("kernel32.dll", "SetThreadDescription"))(
        GetCurrentThread(), L"a long name: \u8349");
    l->f->roots[0] = ConvertThreadToFiber(NULL);
    SwitchToFiber(CreateFiber(0, spin_in_a_fiber, l));
}

static void try_to_collect(void *f) {
    wr_collect(((fixture *)f)->t);
}

static void a_thread_that_cannot_be_stopped_is_named(fixture *f) {
    laggard l = {.f = f, .lag = run_an_unknown_fiber};
    laggard_start(&l);
    const captured errors = capture_stderr(try_to_collect, f);
    assert_contains(errors.text, "(a long name: ) has kept", "a stack that the collector does not");
    laggard_finish(&l);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        test_with(fiber_local_slots_are_roots, "verify"),
        test_with(a_thread_may_sort_the_only_pointers_to_its_objects, "verify"),
        test_with(collections_go_on_after_a_thread_is_terminated, "verify"),
        test_with(collections_go_on_after_a_thread_is_terminated, "verify,roots=precise"),
        test_with(threads_that_have_left_handles_may_exit_during_a_stop, "roots=precise"),
        test_with(a_thread_that_cannot_be_stopped_is_named, NULL),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
