/* Locks inside a movable object. Roots are precise, so a waiter that did not count as stopped
 * would hang the collections that the holder asks for. */
#include <pthread.h>
#include <stdatomic.h>

#include "fixture.h"

enum { THREADS = 3 };

typedef struct guarded {
    box *count; /* replaced, not changed, by each increment */
    wr_mutex mutex;
    wr_rwlock rwlock;
    bool torn; /* true in the middle of an increment */
} guarded;

WR_MOVABLE_TYPE(guarded_type, guarded, count);

typedef struct crew {
    guarded *shared; /* a root */
    wr_heap *heap;
    void (*work)(wr_thread *t, struct crew *crew, rng *random);
    pthread_t threads[THREADS];
    size_t size;
    atomic_uint started, finished;
} crew;

static void *crew_member(void *argument) {
    crew *const c = argument;
    wr_thread *const t = wr_attach(c->heap);
    rng random = rng_new(1000 + c->started++);
    c->work(t, c, &random);
    c->finished++;
    wr_detach(t);
    return NULL;
}

static void crew_open(wr_thread *t, crew *c) {
    c->heap = wr_thread_heap(t);
    assert_ok(wr_root_add(c->heap, (void *)&c->shared));
    c->shared = WR_NEW(t, guarded, &guarded_type);
    WR_SET(t, c->shared->count, box_new(t, 0));
}

static void crew_start(crew *c, size_t size) {
    for (c->size = 0; c->size < size; c->size++) {
        assert_int_equal(pthread_create(&c->threads[c->size], NULL, crew_member, c), 0);
    }
}

static void *crew_join(void *argument) {
    crew *const c = argument;
    for (size_t i = 0; i < c->size; i++) {
        assert_int_equal(pthread_join(c->threads[i], NULL), 0);
    }
    return NULL;
}

/* Returns the count. */
static uint64_t crew_close(wr_thread *t, crew *c) {
    wr_blocking_call(t, crew_join, c);
    assert_ok(wr_root_remove(c->heap, (void *)&c->shared));
    return box_id(t, c->shared->count);
}

static void *nap(void *unused) {
    test_sleep_us(200);
    return unused;
}

static void increment(wr_thread *t, crew *c, rng *random) {
    assert_false(c->shared->torn);
    c->shared->torn = true;
    const uint64_t count = box_id(t, c->shared->count);
    shake(t, random);
    WR_SET(t, c->shared->count, box_new(t, count + 1));
    c->shared->torn = false;
}

static size_t rounds(void) {
    return test_size(300, 20000);
}

static void count_under_mutex(wr_thread *t, crew *c, rng *random) {
    for (size_t i = 0; i < rounds(); i++) {
        if (rng_one_in(random, 2) || !wr_mutex_try_lock(&c->shared->mutex)) {
            wr_mutex_lock(t, &c->shared->mutex);
        }
        increment(t, c, random);
        wr_mutex_unlock(&c->shared->mutex);
        shake(t, random);
    }
}

static void count_under_rwlock(wr_thread *t, crew *c, rng *random) {
    for (size_t i = 0; i < rounds(); i++) {
        wr_rwlock_write(t, &c->shared->rwlock);
        increment(t, c, random);
        wr_rwlock_unlock(&c->shared->rwlock);

        wr_rwlock_read(t, &c->shared->rwlock);
        const uint64_t count = box_id(t, c->shared->count);
        shake(t, random);
        assert_false(c->shared->torn);
        assert_int_equal(box_id(t, c->shared->count), count);
        wr_rwlock_unlock(&c->shared->rwlock);
    }
}

static void count_together(wr_thread *t, rng *random) {
    (void)random;
    crew crews[] = {{.work = count_under_mutex}, {.work = count_under_rwlock}};
    for (size_t i = 0; i < COUNT(crews); i++) {
        crew_open(t, &crews[i]);
        crew_start(&crews[i], THREADS);
        assert_int_equal(crew_close(t, &crews[i]), THREADS * rounds());
    }
}

static void locks_exclude_while_their_object_moves(void **state) {
    (void)state;
    in_each_mode("roots=precise,verify", count_together);
}

static void increment_once(wr_thread *t, crew *c, rng *random) {
    wr_mutex_lock(t, &c->shared->mutex);
    increment(t, c, random);
    wr_mutex_unlock(&c->shared->mutex);
}

static void collect_while_others_wait(wr_thread *t, rng *random) {
    (void)random;
    crew c = {.work = increment_once};
    crew_open(t, &c);
    wr_mutex_lock(t, &c.shared->mutex);
    crew_start(&c, THREADS);
    for (int after_start = 0; after_start < 10; after_start += c.started == THREADS) {
        wr_blocking_call(t, nap, NULL);
        wr_compact(t);
        assert_int_equal(box_id(t, c.shared->count), 0);
    }
    assert_int_equal(c.finished, 0);
    wr_mutex_unlock(&c.shared->mutex);
    assert_int_equal(crew_close(t, &c), THREADS);
    assert_int_equal(living_boxes(t), 0); /* no waiter left a pin behind */
}

static void waiters_count_as_stopped_and_held_locks_are_traced(void **state) {
    (void)state;
    in_each_mode("roots=precise,verify", collect_while_others_wait);
}

static void write_once(wr_thread *t, crew *c, rng *random) {
    wr_rwlock_write(t, &c->shared->rwlock);
    increment(t, c, random);
    wr_rwlock_unlock(&c->shared->rwlock);
}

static void read_until_a_writer_waits(wr_thread *t, rng *random) {
    (void)random;
    crew c = {.work = write_once};
    crew_open(t, &c);
    wr_rwlock_read(t, &c.shared->rwlock);
    crew_start(&c, 1);
    while (wr_rwlock_try_read(&c.shared->rwlock)) {
        wr_rwlock_unlock(&c.shared->rwlock);
        wr_blocking_call(t, nap, NULL);
    }
    wr_rwlock_unlock(&c.shared->rwlock);
    wr_rwlock_read(t, &c.shared->rwlock);
    assert_int_equal(box_id(t, c.shared->count), 1);
    wr_rwlock_unlock(&c.shared->rwlock);
    crew_close(t, &c);
}

static void a_waiting_writer_goes_before_new_readers(void **state) {
    (void)state;
    in_each_mode("roots=precise", read_until_a_writer_waits);
}

static void try_forms_report_conflicts(void **state) {
    (void)state;
    guarded local = {0};
    assert_true(wr_mutex_try_lock(&local.mutex));
    assert_false(wr_mutex_try_lock(&local.mutex));
    wr_mutex_unlock(&local.mutex);
    assert_true(wr_mutex_try_lock(&local.mutex));

    assert_true(wr_rwlock_try_read(&local.rwlock));
    assert_true(wr_rwlock_try_read(&local.rwlock));
    wr_rwlock_unlock(&local.rwlock);
    assert_false(wr_rwlock_try_write(&local.rwlock));
    wr_rwlock_unlock(&local.rwlock);
    assert_true(wr_rwlock_try_write(&local.rwlock));
    assert_false(wr_rwlock_try_read(&local.rwlock));
    assert_false(wr_rwlock_try_write(&local.rwlock));
}

static void unlock_mutex(void *mutex) {
    wr_mutex_unlock(mutex);
}

static void unlock_rwlock(void *lock) {
    wr_rwlock_unlock(lock);
}

static void unlocking_a_free_lock_stops_the_program(void **state) {
    (void)state;
    guarded local = {0};
    expect_abort(unlock_mutex, &local.mutex, "wr_mutex_unlock", "not locked");
    expect_abort(unlock_rwlock, &local.rwlock, "wr_rwlock_unlock", "not held");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(try_forms_report_conflicts),
        cmocka_unit_test(unlocking_a_free_lock_stops_the_program),
        cmocka_unit_test(locks_exclude_while_their_object_moves),
        cmocka_unit_test(waiters_count_as_stopped_and_held_locks_are_traced),
        cmocka_unit_test(a_waiting_writer_goes_before_new_readers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
