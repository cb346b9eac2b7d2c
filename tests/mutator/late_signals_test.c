/* Late threads that a signal has trouble with. They are stopped anyway, or the pause is called off.
 */
#include <link.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "mutator/laggard.h"

static void spin_with_signals_blocked(laggard *l, wr_thread *t) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    spin(l, t);
}

static void a_thread_may_spin_with_every_signal_blocked(fixture *f) {
#ifndef __GLIBC__
    skip();
#endif
    collect_beside(&(laggard){.f = f, .lag = spin_with_signals_blocked}, 5);
}

static int compare_scrambled(const void *first, const void *second, void *round) {
    return compare_in_round(first, second, *(const size_t *)round);
}

/* Elements of over 32 bytes are sorted in another way, so every other round takes those. */
static void sort_once(cell **cells, size_t count, size_t round) {
    const size_t width = round % 2 ? 8 : 1;
    qsort_r(cells, count / width, width * sizeof(void *), compare_scrambled, &round);
}

static void sort_the_only_pointers(laggard *l, wr_thread *t) {
    sort_cells(l, t, SORTED_MAX, sort_once);
}

static void a_thread_may_sort_the_only_pointers_to_its_objects(fixture *f) {
    collect_beside(&(laggard){.f = f, .lag = sort_the_only_pointers}, 400);
}

static laggard *signalled;

static void spin_in_handler(int number) {
    (void)number;
    spin(signalled, NULL);
}

static NOINLINE void raise_below_the_signal_stack(wr_thread *t) {
    const cell *volatile const deep = cell_new(t, &movable_cell_type, 8);
    cell_new(t, &movable_cell_type, 0);
    assert_int_equal(raise(SIGUSR1), 0);
    assert_cell(t, deep, 8);
}

static void handle_a_signal_on(void *memory, size_t size, laggard *l, wr_thread *t) {
    signalled = l;
    assert_int_equal(sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = size}, NULL), 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = spin_in_handler, .sa_flags = SA_ONSTACK},
              NULL);
    raise_below_the_signal_stack(t);
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

static void handle_on_a_stack_from_malloc(laggard *l, wr_thread *t) {
    void *const memory = malloc(64 * KB);
    handle_a_signal_on(memory, 64 * KB, l, t);
    free(memory);
}

static void handle_on_a_local_stack(laggard *l, wr_thread *t) {
    char memory[64 * KB];
    handle_a_signal_on(memory, sizeof memory, l, t);
}

static void a_handler_may_run_on_a_signal_stack(fixture *f) {
    collect_beside(&(laggard){.f = f, .lag = handle_on_a_stack_from_malloc}, 5);
    collect_beside(&(laggard){.f = f, .lag = handle_on_a_local_stack}, 5);
}

static int dawdle(struct dl_phdr_info *info, size_t size, void *t) {
    (void)info;
    (void)size;
    churn(t, 64 * KB);
    return 0;
}

static void keep_the_loader_busy(laggard *l, wr_thread *t) {
    for (l->lagging = true; !l->released;) {
        dl_iterate_phdr(dawdle, t);
    }
}

static void a_thread_may_allocate_under_the_loaders_lock(fixture *f) {
    collect_beside(&(laggard){.f = f, .lag = keep_the_loader_busy}, 20);
}

static void spin_unreachably(laggard *l, wr_thread *t) {
    const uint64_t all = UINT64_MAX;
    uint64_t usual = 0;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &usual, sizeof all);
    spin(l, t);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &usual, NULL, sizeof all);
}

static void collect_and_go_on(void *data) {
    const fixture *const f = data;
    wr_collect(f->t);
    churn(f->t, 32 * MB);
}

static void a_pause_is_called_off_for_a_thread_that_cannot_be_reached(fixture *f) {
    laggard l = {.f = f, .lag = spin_unreachably};
    laggard_start(&l);
    const captured errors = capture_stderr(collect_and_go_on, f);
    assert_contains(errors.text, "has kept a collection waiting", "takes no signal");
    assert_int_equal(wr_collections(f->heap), 0);
    laggard_finish(&l);
    wr_collect(f->t);
    assert_true(wr_collections(f->heap) > 0);
}

static void *collect_for_ever(void *heap) {
    for (wr_thread *const t = wr_attach(heap);;) {
        wr_collect_minor(t);
    }
    return NULL;
}

/* Copying many arguments keeps the thread in the kernel for long enough to be signalled. */
static void exec_beside_a_collector(void *unused) {
    (void)unused;
    static char name[] = "true";
    static char *arguments[20000];
    for (size_t i = 0; i + 1 < sizeof arguments / sizeof *arguments; i++) {
        arguments[i] = name;
    }
    const fixture *const f = fixture_new(NULL, NULL);
    thread_start(collect_for_ever, f->heap);
    while (wr_collections(f->heap) < 3) {
    }
    execvp(name, arguments);
    fail();
}

static void a_signal_that_is_pending_does_not_kill_the_program_after_exec(void **state) {
    for (size_t i = 0; i < 10; i++) {
        expect_success(exec_beside_a_collector, state);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        test_with(a_thread_may_spin_with_every_signal_blocked, NULL),
        test_with(a_thread_may_sort_the_only_pointers_to_its_objects, "verify"),
        test_with(a_handler_may_run_on_a_signal_stack, "verify"),
        test_with(a_thread_may_allocate_under_the_loaders_lock, NULL),
        test_with(a_pause_is_called_off_for_a_thread_that_cannot_be_reached, NULL),
        cmocka_unit_test(a_signal_that_is_pending_does_not_kill_the_program_after_exec),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
