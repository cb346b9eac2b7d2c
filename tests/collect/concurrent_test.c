/* A heap large enough that helpers are still marking it while minor collections come and go. The
 * model test's heaps are marked too soon for much of that. */
#include <stdatomic.h>

#include "support/fixture.h"

enum { SHUFFLERS = 2, LISTS = 4096, CELLS = 160000, MOVES_PER_PAUSE = 300 };

/* The first root is an array of lists. Each cell in them has an item with the same key. */
typedef struct shuffle {
    fixture *f;
    const wr_type *type;
    atomic_size_t shufflers;
    uint64_t cycles; /* how many major ones to wait for */
} shuffle;

static void push_new_cell(wr_thread *t, const wr_type *type, cell **list, size_t key) {
    cell *item = cell_new(t, type, key);
    WR_ROOT(t, item);
    cell *const c = cell_new(t, &cell_type, key);
    *c = (cell){.next = *list, .item = item, .key = key};
    WR_SET(t, *list, c);
}

/* Moves a cell from one list to another, or replaces it with a new one. */
static void move_cell(wr_thread *t, const wr_type *type, cell **from, cell **to, bool renew) {
    cell *const c = *from;
    if (!c) {
        return;
    }
    assert_int_equal(((const cell *)c->item)->key, c->key);
    WR_SET(t, *from, c->next);
    if (renew) {
        push_new_cell(t, type, to, c->key);
    } else {
        WR_SET(t, c->next, *to);
        WR_SET(t, *to, c);
    }
}

static void *shuffle_own_lists(void *data) {
    shuffle *const s = data;
    const size_t number = s->shufflers++;
    const size_t count = LISTS / SHUFFLERS;
    wr_thread *const t = wr_attach(s->f->heap);
    cell **const lists = (cell **)s->f->roots[0] + number * count;
    rng random = rng_new(number);
    for (uint64_t round = 0; round % 16 != 0 || stats_of(s->f->heap).major_collections < s->cycles;
         round++) {
        for (size_t i = 0; i < MOVES_PER_PAUSE; i++) {
            cell **const from = &lists[rng_below(&random, count)];
            move_cell(t, s->type, from, &lists[rng_below(&random, count)], rng_one_in(&random, 2));
        }
        churn(t, 16 * KB);
        const wr_phase phase = wr_current_phase(s->f->heap);
        if (phase == WR_PHASE_IDLE || phase == WR_PHASE_SWEEPING) {
            wr_collect_slice(t);
        } else {
            wr_collect_minor(t);
        }
    }
    return NULL;
}

static void shuffle_cells(fixture *f, const wr_type *type) {
    cell **const lists = f->roots[0] = wr_alloc_pointers(f->t, LISTS);
    for (size_t key = 0; key < CELLS; key++) {
        push_new_cell(f->t, type, &lists[key % LISTS], key);
    }
    wr_collect(f->t);
    assert_true(stats_of(f->heap).helpers > 0);
    shuffle s = {f, type, 0, stats_of(f->heap).major_collections + test_size(4, 400)};
    pthread_t threads[SHUFFLERS];
    for (size_t i = 0; i < SHUFFLERS; i++) {
        threads[i] = thread_start(shuffle_own_lists, &s);
    }
    for (size_t i = 0; i < SHUFFLERS; i++) {
        thread_wait(f->t, threads[i]);
    }
    wr_collect(f->t);
    size_t sum = 0;
    for (size_t i = 0; i < LISTS; i++) {
        for (const cell *c = lists[i]; c; c = c->next) {
            assert_cell(f->t, c->item, c->key);
            sum += c->key + 1;
        }
    }
    assert_int_equal(sum, (size_t)CELLS * (CELLS + 1) / 2);
    assert_int_equal(wr_bytes_used(f->heap), (LISTS * sizeof(cell *)) + 2 * sizeof(cell) * CELLS);
}

static void no_cell_is_lost_while_helpers_mark_through_minor_collections(fixture *f) {
    shuffle_cells(f, &cell_type);
}

static void nor_while_those_collections_copy(fixture *f) {
    shuffle_cells(f, &movable_cell_type);
}

int main(void) {
    static const char options[] = "roots=precise,workers=2";
    const struct CMUnitTest tests[] = {
        test_with(no_cell_is_lost_while_helpers_mark_through_minor_collections, options),
        test_with(nor_while_those_collections_copy, options),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
