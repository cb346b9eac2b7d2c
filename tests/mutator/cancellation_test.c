/* A thread is not cancelled in a callback that the collector is in the middle of. */
#include <stdatomic.h>

#include "os/compiler.h"
#include "support/fixture.h"

enum { DYING = 1000 };

static atomic_size_t destroyed, events, questions, visits, notices;

static void count_and_allow_cancel(atomic_size_t *calls) {
    pthread_testcancel();
    ++*calls;
}

static void destroy(UNUSED void *object) {
    count_and_allow_cancel(&destroyed);
}

typedef struct file {
    int descriptor;
} file;
WR_TYPE_WITH(file_type, 0, destroy, file);

static void listen_to(UNUSED const wr_event *event, UNUSED void *data) {
    count_and_allow_cancel(&events);
}

static wr_request decide(UNUSED const wr_pressure *pressure, UNUSED void *data) {
    count_and_allow_cancel(&questions);
    return WR_REQUEST_MAJOR;
}

static void visit_roots(UNUSED void *data, UNUSED wr_visitor *visitor) {
    count_and_allow_cancel(&visits);
}

static void notify(UNUSED void *data) {
    count_and_allow_cancel(&notices);
}

static void ignore(UNUSED wr_thread *t, UNUSED void *object, UNUSED void *data) {
}

static void *work_with_a_cancellation_pending(void *heap) {
    wr_thread *const t = wr_attach(heap);
    pthread_cancel(pthread_self());
    for (size_t i = 0; i < DYING; i++) {
        wr_alloc(t, &file_type);
    }
    wr_finalizer_new(t, cell_new(t, &cell_type, 0), ignore, NULL);
    churn(t, 4 * MB);
    wr_collect(t);
    pthread_testcancel();
    return NULL;
}

static void *join(void *thread) {
    void *result = NULL;
    pthread_join(*(const pthread_t *)thread, &result);
    return result;
}

static void a_cancellation_waits_until_the_collector_has_finished(fixture *f) {
    wr_on_event(f->heap, listen_to, NULL);
    wr_set_policy(f->heap, decide, NULL);
    wr_on_finalizers(f->heap, notify, NULL);
    assert_int_equal(wr_root_add_callback(f->heap, visit_roots, NULL), WR_OK);
    list_build(f->t, &f->roots[0], &cell_type, 50000);
    events = questions = visits = 0;
    pthread_t worker = thread_start(work_with_a_cancellation_pending, f->heap);
    assert_ptr_equal(wr_blocking_call(f->t, join, &worker), PTHREAD_CANCELED);
    assert_int_equal(destroyed, DYING);
    assert_true(events > 0 && questions > 0 && visits > 0 && notices > 0);
    wr_collect(f->t);
    assert_list(f->roots[0], 50000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        test_with(a_cancellation_waits_until_the_collector_has_finished, "roots=precise,workers=0"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
