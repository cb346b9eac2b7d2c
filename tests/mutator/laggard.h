/* A thread that reaches no safepoint, for the tests of how it is stopped. */
#ifndef TESTS_MUTATOR_LAGGARD_H
#define TESTS_MUTATOR_LAGGARD_H

#include <stdatomic.h>

#include "support/fixture.h"

/* A thread that does something, with one object of its own, until the test has collected. */
typedef struct laggard {
    fixture *f;
    void (*lag)(struct laggard *, wr_thread *);
    wr_heap *other_heap;
    pthread_t thread;
    atomic_bool lagging, released;
    atomic_size_t rounds;
} laggard;

static inline void *laggard_main(void *data) {
    laggard *const l = data;
    wr_thread *const t = wr_attach(l->f->heap);
    const cell *const kept = cell_new(t, &movable_cell_type, 7);
    l->lag(l, t);
    assert_cell(t, kept, 7);
    return NULL;
}

static inline void laggard_start(laggard *l) {
    l->thread = thread_start(laggard_main, l);
    while (!l->lagging) {
        test_sleep_us(100);
    }
}

static inline void laggard_finish(laggard *l) {
    l->released = true;
    thread_wait(l->f->t, l->thread);
}

static inline void collect_beside(laggard *l, size_t collections) {
    laggard_start(l);
    const uint64_t before = wr_collections(l->f->heap);
    for (size_t i = 0; i < collections; i++) {
        i % 4 == 0 ? wr_compact(l->f->t) : wr_collect_minor(l->f->t);
        churn(l->f->t, 16 * KB);
    }
    assert_true(wr_collections(l->f->heap) >= before + collections);
    laggard_finish(l);
}

static inline void spin(laggard *l, wr_thread *t) {
    (void)t;
    for (l->lagging = true; !l->released;) {
    }
}

enum { SORTED_MAX = 4096 };

/* Compares two pointers to cells, in an order that is different in each round. */
static inline int compare_in_round(const void *first, const void *second, size_t round) {
    const size_t multiplier = 2 * round * 2654435761U + 1;
    const size_t a = (*(cell *const *)first)->key * multiplier % SORTED_MAX;
    const size_t b = (*(cell *const *)second)->key * multiplier % SORTED_MAX;
    return (a > b) - (a < b);
}

/* Has `sort` go over the only pointers to `count` cells, round after round. */
static inline void sort_cells(laggard *l, wr_thread *t, size_t count,
                              void (*sort)(cell **cells, size_t count, size_t round)) {
    static cell *cells[SORTED_MAX];
    for (size_t i = 0; i < count; i++) {
        cells[i] = cell_new(t, &cell_type, i);
    }
    for (l->lagging = true; !l->released; l->rounds++) {
        sort(cells, count, l->rounds);
    }
    for (size_t i = 0; i < count; i++) {
        assert_cell(t, cells[i], cells[i]->key % count);
        cells[i] = NULL;
    }
}

#endif
