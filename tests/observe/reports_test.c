/* Reports that are taken while other threads allocate and collect. */
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/fixture.h"

enum { WORKERS = 2, LIST = 2000 };

static atomic_bool done;
static atomic_uint rounds;

static void *work(void *heap) {
    wr_thread *const t = wr_attach(heap);
    void *head = NULL;
    wr_root_add(heap, &head);
    while (!done) {
        head = NULL;
        list_build(t, &head, &movable_cell_type, LIST);
        churn(t, 256 * KB);
        wr_collect_slice(t);
        assert_list(head, LIST);
        rounds++;
    }
    wr_root_remove(heap, &head);
    wr_detach(t);
    return NULL;
}

static void assert_written(const char *path) {
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    assert_true(status.st_size > 100);
    assert_int_equal(unlink(path), 0);
}

static void report_beside_workers(void *mode) {
    char directory[] = "/tmp/windrow-reports-XXXXXX";
    assert_non_null(mkdtemp(directory));
    assert_int_equal(chdir(directory), 0);
    fixture *const f = fixture_new(mode, "roots=precise,trace=t,profile=p,snapshot-signal=USR1");
    list_build(f->t, &f->roots[0], &cell_type, LIST);
    pthread_t workers[WORKERS];
    for (size_t i = 0; i < WORKERS; i++) {
        workers[i] = thread_start(work, f->heap);
    }
    raise(SIGUSR1);
    for (size_t i = 0; i < 5 || rounds < 20; i++) {
        assert_int_equal(wr_write_snapshot(f->t, "s"), WR_OK);
        assert_int_equal(wr_write_profile(f->t, "q"), WR_OK);
        assert_int_equal(wr_why_alive(f->t, ((cell *)f->roots[0])->next, NULL, 0), 2);
        churn(f->t, 256 * KB);
    }
    done = true;
    for (size_t i = 0; i < WORKERS; i++) {
        thread_wait(f->t, workers[i]);
    }
    fixture_free(f);
    for (const char *const *name = (const char *const[]){"t", "p", "p.1", "q", "s", NULL}; *name;
         name++) {
        assert_written(*name);
    }
    assert_int_equal(rmdir(directory), 0);
}

static void test_reports_leave_running_threads_intact(void **state) {
    (void)state;
    for (size_t m = 0; m < TEST_MODE_COUNT; m++) {
        expect_success(report_beside_workers, (void *)&test_modes[m]);
    }
}

static void test_a_call_that_cannot_write_says_why(fixture *f) {
    assert_int_equal(wr_write_profile(f->t, "p"), WR_BAD_ARGUMENT);
    assert_contains(wr_last_error(), "wr_write_profile", "profile=FILE");
    assert_int_equal(wr_write_snapshot(f->t, NULL), WR_IO_ERROR);
    static char long_name[10000];
    snprintf(long_name, sizeof long_name, "%9000s", "end");
    assert_int_equal(wr_write_snapshot(f->t, long_name), WR_IO_ERROR);
    assert_contains(wr_last_error(), "wr_write_snapshot: cannot write ...", "end: File",
                    "too long");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_reports_leave_running_threads_intact),
        test_with(test_a_call_that_cannot_write_says_why, NULL),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
