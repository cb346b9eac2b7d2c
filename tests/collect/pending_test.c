/* Who runs and who waits for destructors and finalizers, while other threads make more due. */
#include <stdatomic.h>

#include "os/compiler.h"
#include "support/fixture.h"

enum { OBJECT_SIZE = 30000 };

static atomic_bool enough;
static atomic_size_t made_so_far, ended;

static void *nap(void *unused) {
    test_sleep_us(1000);
    return unused;
}

static void end_behind(UNUSED void *object) {
    test_sleep_us(enough ? 0 : 200);
    ended++;
}
WR_TYPE_WITH(behind_type, 0, end_behind, cell, next);

static void finalize_behind(UNUSED wr_thread *t, void *object, UNUSED void *data) {
    end_behind(object);
}

/* Stays so far ahead that some are always pending. */
static void *keep_making(wr_thread *t, void *finalizers) {
    enum { LEAD = 200 };
    for (; !enough; made_so_far++) {
        while (!enough && made_so_far > ended + LEAD) {
            wr_blocking_call(t, nap, NULL);
        }
        if (finalizers) {
            wr_finalizer_new(t, wr_alloc_bytes(t, 1), finalize_behind, NULL);
        } else {
            wr_alloc_sized(t, &behind_type, OBJECT_SIZE);
        }
        wr_collect_minor(t);
    }
    return NULL;
}

/* Returns how many it had made by the time that it was well ahead. */
static size_t start_making(fixture *f, wr_joinable **maker, void *finalizers) {
    enough = false;
    ended = made_so_far = 0;
    assert_int_equal(wr_thread_start(f->t, maker, 0, keep_making, finalizers), WR_OK);
    while (made_so_far < 100) {
        wr_blocking_call(f->t, nap, NULL);
    }
    return made_so_far;
}

static void a_collection_does_not_wait_for_later_destructors(fixture *f) {
    wr_joinable *maker = NULL;
    const size_t made = start_making(f, &maker, NULL);
    wr_collect(f->t);
    assert_true(ended >= made);
    enough = true;
    wr_thread_join(f->t, maker);
}

static void nor_does_stopping_their_thread_wait_for_later_finalizers(fixture *f) {
    wr_joinable *maker = NULL;
    wr_finalizer_thread *const thread = wr_finalizer_thread_start(f->t);
    const size_t made = start_making(f, &maker, f->heap);
    wr_finalizer_thread_stop(f->t, thread);
    assert_true(ended >= made);
    enough = true;
    wr_thread_join(f->t, maker);
}

static void *doom_one_more(wr_thread *t, void *unused) {
    while (made_so_far == 0) {
        wr_blocking_call(t, nap, NULL);
    }
    wr_alloc(t, &behind_type);
    wr_collect_minor(t);
    test_sleep_us(20000); /* in which the worker finds the turn taken */
    enough = true;
    return unused;
}

static void end_when_enough(UNUSED void *object) {
    made_so_far = 1;
    while (!enough) {
        test_sleep_us(1000);
    }
}
WR_TYPE_WITH(lingering_type, 0, end_when_enough, cell, next);

static void the_worker_runs_those_that_a_collection_leaves(fixture *f) {
    for (int i = 0; i < 5; i++) {
        wr_joinable *maker = NULL;
        enough = false;
        ended = made_so_far = 0;
        assert_int_equal(wr_thread_start(f->t, &maker, 0, doom_one_more, NULL), WR_OK);
        wr_alloc(f->t, &lingering_type);
        wr_collect(f->t);
        wr_thread_join(f->t, maker);
        while (ended == 0) {
            wr_blocking_call(f->t, nap, NULL);
        }
        assert_int_equal(ended, 1);
    }
}

static void *hold_collections(wr_thread *t, void *unused) {
    wr_collection_hold(wr_thread_heap(t));
    made_so_far = 1;
    while (!enough) {
        wr_blocking_call(t, nap, NULL);
    }
    wr_collection_release(wr_thread_heap(t));
    return unused;
}

static void yielding_runs_them_during_another_threads_hold(fixture *f) {
    wr_joinable *holder = NULL;
    enough = false;
    ended = made_so_far = 0;
    wr_alloc(f->t, &behind_type);
    wr_collect_minor(f->t);
    assert_int_equal(wr_thread_start(f->t, &holder, 0, hold_collections, NULL), WR_OK);
    while (made_so_far == 0) {
        wr_blocking_call(f->t, nap, NULL);
    }
    const size_t before = ended;
    wr_yield(f->t);
    const size_t ran = ended - before;
    enough = true;
    wr_thread_join(f->t, holder);
    assert_int_equal(ran, 1);
}

int main(void) {
    static const char precise[] = "roots=precise";
    const struct CMUnitTest tests[] = {
        test_with(a_collection_does_not_wait_for_later_destructors, precise),
        test_with(nor_does_stopping_their_thread_wait_for_later_finalizers, precise),
        test_with(the_worker_runs_those_that_a_collection_leaves, precise),
        test_with(yielding_runs_them_during_another_threads_hold, "roots=precise,workers=0"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
