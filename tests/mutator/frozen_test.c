/* A long array of the caller's that a container is copying: it keeps its objects alive, and no
 * routine pause reads it twice. */
#include <setjmp.h>
#include <stdlib.h>

#include "collect/heap.h"
#include "support/fixture.h"

enum { CELLS = 50000 };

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
    frozen_pop(f->t, &frame);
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
    frozen_pop(f->t, &frame);
    finish_cycle(f);
    assert_cells(f, cells);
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
        test_with(the_exhaustion_handler_may_jump_out_of_the_copy, "limit=2M"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
