/* Runs in segments that have changed since they were swept. */
#include "collect/heap.h"
#include "support/fixture.h"

/* GC_free can leave a segment with more free slots than its sweep counted. */
static void a_run_stays_in_a_segment_that_has_gained_holes(fixture *f) {
    enum { CELLS = 60000 };
    struct space *const space = &f->heap->space;
    cell **const cells = f->roots[0] = wr_alloc_pointers(f->t, CELLS);
    for (size_t i = 0; i < CELLS; i++) {
        cells[i] = cell_new(f->t, &cell_type, i);
    }
    for (size_t i = 0; i < CELLS; i += 2) {
        cells[i] = NULL;
    }
    wr_collect(f->t);
    for (size_t i = 1; i < CELLS; i += 202) {
        granule_assign(space->occupied, space_offset(space, cells[i]), false);
        granule_assign(space->white, space_offset(space, cells[i]), false);
        cells[i] = NULL;
    }
    wr_collection_hold(f->heap);
    for (size_t i = 0; i < CELLS; i++) {
        cells[i] = cells[i] ? cells[i] : cell_new(f->t, &cell_type, i);
        assert_true(allocator_unused(space, ((struct mutator *)f->t)->allocator) < MB);
    }
    wr_collection_release(f->heap);
    for (size_t i = 0; i < CELLS; i++) {
        assert_cell(f->t, cells[i], i);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        test_with(a_run_stays_in_a_segment_that_has_gained_holes,
                  "collector=mark-sweep,roots=precise"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
