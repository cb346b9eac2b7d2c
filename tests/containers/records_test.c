/* Finalizers and ephemerons while several threads, and several tracers, work on them at once. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "fixture.h"

enum { THREADS = 3, RECENT = 64 };

struct race {
    wr_heap *heap;
    size_t each;
    atomic_uint *endings; /* for each finalizer: how often it ran, or was cancelled in time */
    atomic_uint started;
};

static struct race race;

static void count_ending(wr_thread *t, void *object, void *data) {
    const uint64_t id = box_id(t, object);
    assert_int_equal(box_id(t, ((box *)object)->link), id);
    assert_int_equal(box_id(t, data), id);
    race.endings[id]++;
}

struct recent_finalizers {
    wr_finalizer *finalizers[RECENT];
    box *object;
};

/* Cancels one in four, by which time it may be waiting, queued, running elsewhere or done. */
static void *finalize_and_cancel(void *unused) {
    wr_thread *const t = wr_attach(race.heap);
    const size_t first = race.started++ * race.each;
    rng random = rng_new(first);
    struct recent_finalizers recent = {0};
    ROOTS(t, recent, RECENT + 1);
    for (size_t id = first; id < first + race.each; id++) {
        wr_finalizer **const place = &recent.finalizers[id % RECENT];
        if (*place && id % 4 == 0 && wr_finalizer_cancel(t, *place)) {
            race.endings[id - RECENT]++;
        }
        recent.object = box_new(t, id);
        WR_SET(t, recent.object->link, box_new(t, id));
        box *const data = box_new(t, id);
        *place = wr_finalizer_new(t, recent.object, count_ending, data);
        if (rng_one_in(&random, 8)) {
            shake(t, &random);
            wr_run_finalizers(t, rng_below(&random, 16));
        }
    }
    wr_frame_pop(t, &recent_frame);
    wr_detach(t);
    return unused;
}

static void *run_threads(void *unused) {
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, finalize_and_cancel, NULL), 0);
    }
    for (size_t i = 0; i < THREADS; i++) {
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    }
    return unused;
}

static void race_finalizers(wr_thread *t, rng *random) {
    (void)random;
    const size_t each = test_size(8000, 100000);
    race = (struct race){wr_thread_heap(t), each, calloc(THREADS * each, sizeof(atomic_uint)), 0};
    wr_blocking_call(t, run_threads, NULL);
    wr_collect(t);
    wr_run_finalizers(t, SIZE_MAX);
    for (size_t id = 0; id < THREADS * each; id++) {
        assert_int_equal(race.endings[id], 1);
    }
    assert_int_equal(living_boxes(t), 0);
    free(race.endings);
}

static void each_finalizer_runs_or_is_cancelled_exactly_once(void **state) {
    (void)state;
    in_each_mode("roots=precise,verify,slice=5us", race_finalizers);
}

static void note_order(wr_thread *t, void *object, void *next_id) {
    assert_int_equal(box_id(t, object), (*(uint64_t *)next_id)++);
}

static void finalize_in_order(wr_thread *t, rng *random) {
    uint64_t next_id = 0;
    for (uint64_t id = 0; id < 50; id++) {
        assert_non_null(wr_finalizer_new(t, box_new(t, id), note_order, &next_id));
        rng_one_in(random, 2) ? wr_collect(t) : wr_collect_minor(t);
        wr_run_finalizers(t, rng_below(random, 2));
    }
    wr_run_finalizers(t, SIZE_MAX);
    assert_int_equal(next_id, 50);
}

static void finalizers_of_an_earlier_collection_run_first(void **state) {
    (void)state;
    in_each_mode("roots=precise,verify", finalize_in_order);
}

/* Each ephemeron leads from one random box to another, so many share a key and a bucket. */
static void trace_a_web(wr_thread *t, rng *random) {
    const size_t count = test_size(20000, 1000000);
    size_t(*const ends)[2] = calloc(2 * count, sizeof *ends);
    bool *const reached = calloc(count, sizeof *reached);
    box **boxes = wr_alloc_pointers(t, count);
    WR_ROOT(t, boxes);
    wr_ephemeron **links = wr_alloc_pointers(t, 2 * count);
    WR_ROOT(t, links);
    for (size_t i = 0; i < count; i++) {
        WR_SET(t, boxes[i], box_new(t, i));
    }
    for (size_t i = 0; i < 2 * count; i++) {
        ends[i][0] = rng_below(random, count);
        ends[i][1] = rng_below(random, count);
        WR_SET(t, links[i], wr_ephemeron_new(t, boxes[ends[i][0]], boxes[ends[i][1]]));
    }
    for (size_t i = 0; i < count; i++) {
        reached[i] = i < 100;
        WR_SET(t, boxes[i], reached[i] ? boxes[i] : NULL);
    }
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = 0; i < 2 * count; i++) {
            changed |= reached[ends[i][0]] && !reached[ends[i][1]];
            reached[ends[i][1]] |= reached[ends[i][0]];
        }
    }
    while (wr_collect_slice(t)) {
    }
    wr_collect(t);
    for (size_t i = 0; i < 2 * count; i++) {
        const box *const value = wr_ephemeron_value(t, links[i]);
        assert_int_equal(value != NULL, reached[ends[i][0]]);
        assert_true(!value || box_id(t, value) == ends[i][1]);
    }
    free(reached);
    free(ends);
}

static void a_web_of_ephemerons_keeps_exactly_what_its_roots_reach(void **state) {
    (void)state;
    in_each_mode("roots=precise", trace_a_web);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_finalizer_runs_or_is_cancelled_exactly_once),
        cmocka_unit_test(finalizers_of_an_earlier_collection_run_first),
        cmocka_unit_test(a_web_of_ephemerons_keeps_exactly_what_its_roots_reach),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
