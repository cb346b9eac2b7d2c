/* What runs hand out. */
#include <string.h>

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

static void ignore(void *object) {
    (void)object;
}

WR_TYPE_WITH(destructible_type, 0, ignore, cell);

static void assert_next_slot_is_zero(wr_thread *t, const void *object) {
    static const char zeros[WR_CLEAR_MAX];
    wr_object_info info;
    assert_true(wr_inspect(t, object, &info));
    wr_safepoint(t);
    assert_memory_equal(wr_try_slot(t, info.type, 0, info.size), zeros, info.size);
}

/* A child that is forked just after another thread has taken a slot sees it as it lay in the run.
 */
static void slots_that_are_read_when_dead_are_zero_before_they_are_taken(fixture *f) {
    enum { DIRTY = 256 * KB };
    memset(wr_alloc_bytes(f->t, DIRTY), 0xFF, DIRTY);
    wr_collect(f->t);
    assert_next_slot_is_zero(f->t, wr_alloc(f->t, &destructible_type));
    assert_next_slot_is_zero(f->t, wr_weak_new(f->t, NULL));
    assert_next_slot_is_zero(f->t, wr_ephemeron_new(f->t, f, NULL));

    static uint32_t ids[WR_TYPE_IDS];
    static wr_type disclaimed = {
        .ids = ids, .size = sizeof(cell), .align = 1, .name = "disclaimed"};
    wr_alloc(f->t, &disclaimed);
    bins_note_read_dead(&f->heap->space, &disclaimed);
    wr_collect(f->t);
    assert_next_slot_is_zero(f->t, wr_alloc(f->t, &disclaimed));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        test_with(a_run_stays_in_a_segment_that_has_gained_holes,
                  "collector=mark-sweep,roots=precise"),
        test_with(slots_that_are_read_when_dead_are_zero_before_they_are_taken, "roots=precise"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
