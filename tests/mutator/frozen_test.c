/* A long array of the caller's that a container is copying: it keeps its objects alive, and no
 * routine pause reads it twice. */
#include <setjmp.h>
#include <stdlib.h>

#include "collect/heap.h"
#include "support/fixture.h"

enum { CELLS = 50000, LONG_CELLS = 1 << 22, SPACING = 1024 };

static const struct frozen *frozen_of(const fixture *f) {
    return &((const struct mutator *)f->t)->frozen;
}

static cell **loose_cells(fixture *f) {
    cell **const cells = (cell **)malloc(CELLS * sizeof(cell *));
    wr_collection_hold(f->heap);
    for (size_t i = 0; i < CELLS; i++) {
        cells[i] = cell_new(f->t, &movable_cell_type, i);
    }
    wr_collection_release(f->heap);
    return cells;
}

static void assert_cells(fixture *f, cell *const *cells) {
    for (size_t i = 0; i < CELLS; i++) {
        assert_cell(f->t, cells[i], i);
    }
}

static void only_the_first_minor_collection_reads_it(fixture *f) {
    cell **const cells = loose_cells(f);
    wr_frame frame;
    frozen_push(f->t, &frame, (void *)cells, CELLS, &wr_pointer_type);
    wr_collect_minor(f->t);
    assert_true(f->heap->space.root_pages.scanned >= CELLS * sizeof(cell *));
    wr_collect_minor(f->t);
    assert_int_equal(f->heap->space.root_pages.scanned, 0);
    wr_compact(f->t);
    assert_cells(f, cells);
    frozen_pop(f->t, &frame, true);
    free((void *)cells);
}

/* The copy is new, so the cycle does not look at it. */
static void a_cycle_keeps_what_it_held_though_it_is_popped_first(fixture *f) {
    cell **const cells = loose_cells(f);
    wr_frame frame;
    frozen_push(f->t, &frame, (void *)cells, CELLS, &wr_pointer_type);
    run_cycle(f);
    begin_marking(f);
    assert_true(frozen_of(f)->unshaded > 0);
    frozen_pop(f->t, &frame, true);
    finish_cycle(f);
    assert_cells(f, cells);
    free((void *)cells);
}

struct extension {
    fixture *f;
    const wr_vec *vec;
    cell **cells;
};

/* Once the copy is under way, nothing but the call holds the rest of the cells. */
static void *unregister_and_collect(void *data) {
    const struct extension *const e = data;
    wr_thread *const t = wr_attach(e->f->heap);
    while (!__atomic_load_n((void **)e->vec->data, __ATOMIC_ACQUIRE)) {
    }
    wr_root_remove_range(e->f->heap, (void *)e->cells, LONG_CELLS, &wr_pointer_type);
    wr_collect(t);
    return NULL;
}

static void a_copy_that_is_no_safepoint_keeps_its_source_alive_too(fixture *f) {
    cell **const cells = (cell **)calloc(LONG_CELLS, sizeof(cell *));
    assert_int_equal(wr_root_add_range(f->heap, (void *)cells, LONG_CELLS, &wr_pointer_type),
                     WR_OK);
    for (size_t i = 0; i < LONG_CELLS; i += SPACING) {
        cells[i] = cell_new(f->t, &cell_type, i);
    }
    wr_vec *const vec = wr_vec_new(f->t, WR_OWNED, &wr_pointer_type, LONG_CELLS);
    struct extension extension = {f, vec, cells};
    const pthread_t other = thread_start(unregister_and_collect, &extension);
    assert_int_equal(wr_vec_extend(f->t, vec, (void *)cells, LONG_CELLS), WR_OK);
    thread_wait(f->t, other);
    cell *const *const copies = (cell *const *)wr_vec_data(vec);
    for (size_t i = 0; i < LONG_CELLS; i += SPACING) {
        assert_cell(f->t, copies[i], i);
    }
    free((void *)cells);
}

static bool jump_out(wr_thread *t, size_t size, void *target) {
    (void)t;
    (void)size;
    longjmp(*(jmp_buf *)target, 1);
}

static void the_exhaustion_handler_may_jump_out_of_the_copy(fixture *f) {
    static jmp_buf target;
    static void *items[MB / 2];
    wr_on_exhaustion(f->heap, jump_out, &target);
    if (!setjmp(target)) {
        wr_array_from(f->t, &wr_pointer_type, (void *)items, COUNT_OF(items), 0);
        fail();
    }
    wr_frame_unwind(f->t, NULL);
    assert_null(frozen_of(f)->frame);
    run_cycle(f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        test_with(only_the_first_minor_collection_reads_it, "roots=precise,tracking=off"),
        test_with(a_cycle_keeps_what_it_held_though_it_is_popped_first,
                  "roots=precise,workers=0,pause=20us"),
        test_with(a_copy_that_is_no_safepoint_keeps_its_source_alive_too, NULL),
        test_with(the_exhaustion_handler_may_jump_out_of_the_copy, "limit=2M"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
