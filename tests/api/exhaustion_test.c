/* Running out of room, and recovering. */
#include "support/fixture.h"

/* Grows the list in the first root until allocation fails. Returns its length. */
static size_t fill_heap(fixture *f, const wr_type *type) {
    size_t count = 0;
    for (cell *c = NULL; (c = wr_alloc(f->t, type)); count++) {
        c->key = count;
        c->next = f->roots[0];
        f->roots[0] = c;
    }
    return count;
}

static void a_full_heap_is_intact_and_works_again_once_references_are_dropped(fixture *f) {
    for (size_t round = 0; round < 4; round++) {
        const size_t count = fill_heap(f, round % 2 ? &movable_cell_type : &cell_type);
        assert_int_equal(wr_last_status(), WR_NO_MEMORY);
        assert_contains(wr_last_error(), "limit");
        assert_in_range(count * sizeof(cell), 2 * MB * 9 / 10, 2 * MB);
        assert_true(stats_of(f->heap).heap_bytes <= 2 * MB);
        assert_null(wr_alloc_bytes(f->t, MB));
        assert_list(f->roots[0], count);
        f->roots[0] = NULL;
    }
}

static void the_reservation_is_a_limit_too(fixture *f) {
    const size_t count = fill_heap(f, &movable_cell_type);
    assert_in_range(count * sizeof(cell), 7 * MB, 8 * MB);
    wr_compact(f->t); /* with nowhere to copy to */
    assert_list(f->roots[0], count);
    f->roots[0] = NULL;
    assert_non_null(wr_alloc_bytes(f->t, 7 * MB));
}

static void garbage_never_exhausts_a_heap(fixture *f) {
    list_build(f->t, &f->roots[0], &cell_type, MB / sizeof(cell));
    churn(f->t, 16 * MB);
    for (size_t i = 0; i < 20; i++) {
        assert_non_null(wr_alloc_bytes(f->t, MB / 2));
    }
    assert_list(f->roots[0], MB / sizeof(cell));
}

static bool drop_the_list(wr_thread *t, size_t size, void *data) {
    fixture *const f = data;
    assert_ptr_equal(t, f->t);
    assert_true(size >= MB);
    const bool dropped = f->roots[0] != NULL;
    f->roots[0] = NULL;
    return dropped;
}

static void the_handler_is_told_first_and_may_make_room(fixture *f) {
    fill_heap(f, &cell_type);
    wr_on_exhaustion(f->heap, drop_the_list, f);
    f->roots[1] = wr_alloc_bytes(f->t, 3 * MB / 2);
    assert_non_null(f->roots[1]);
    assert_null(f->roots[0]);
    assert_null(wr_alloc_bytes(f->t, MB));
}

static bool raise_the_limit(wr_thread *t, size_t size, void *data) {
    (void)size;
    (void)data;
    return wr_configure(wr_thread_heap(t), "limit=64M") == WR_OK;
}

static void the_handler_may_raise_the_limit(fixture *f) {
    wr_on_exhaustion(f->heap, raise_the_limit, NULL);
    assert_non_null(wr_alloc_bytes(f->t, 32 * MB));
}

/* Collecting the whole heap for every few bytes would take hours here. */
static void near_the_limit_the_collector_gives_up_rather_than_thrash(fixture *f) {
    fill_heap(f, &cell_type);
    f->roots[0] = ((cell *)f->roots[0])->next;
    const uint64_t before = wr_collections(f->heap);
    while (wr_alloc(f->t, &cell_type)) {
        assert_true(wr_collections(f->heap) - before < 200);
    }
    assert_int_equal(wr_last_status(), WR_NO_MEMORY);
}

static void a_sparse_heap_is_compacted_before_allocation_fails(fixture *f) {
    const size_t count = fill_heap(f, &movable_cell_type);
    size_t kept = 0;
    for (cell *c = f->roots[0]; c; c = c->next, kept++) {
        cell *next = c;
        for (size_t i = 0; i < 10 && next; i++) {
            next = next->next;
        }
        WR_SET(f->t, c->next, next);
    }
    assert_non_null(wr_alloc_bytes(f->t, MB));
    size_t key = count - 1;
    for (const cell *c = f->roots[0]; c; c = c->next, key -= 10, kept--) {
        assert_int_equal(c->key, key);
    }
    assert_int_equal(kept, 0);
}

static void *allocate_garbage(void *heap) {
    wr_thread *const t = wr_attach(heap);
    churn(t, 8 * MB);
    wr_detach(t);
    return NULL;
}

static void threads_do_not_starve_each_other_near_the_limit(fixture *f) {
    list_build(f->t, &f->roots[0], &cell_type, MB / sizeof(cell));
    pthread_t threads[6];
    for (size_t i = 0; i < 6; i++) {
        threads[i] = thread_start(allocate_garbage, f->heap);
    }
    for (size_t i = 0; i < 6; i++) {
        thread_wait(f->t, threads[i]);
    }
    assert_list(f->roots[0], MB / sizeof(cell));
}

int main(void) {
    static const char small[] = "roots=precise,limit=2M";
    const struct CMUnitTest tests[] = {
        test_in_every_mode(a_full_heap_is_intact_and_works_again_once_references_are_dropped,
                           small),
        test_in_every_mode(the_reservation_is_a_limit_too, "roots=precise,reserve=8M"),
        test_in_every_mode(garbage_never_exhausts_a_heap, small),
        test_in_every_mode(the_handler_is_told_first_and_may_make_room, small),
        test_with(the_handler_may_raise_the_limit, small),
        test_in_every_mode(near_the_limit_the_collector_gives_up_rather_than_thrash, small),
        test_in_every_mode(a_sparse_heap_is_compacted_before_allocation_fails, small),
        test_in_every_mode(threads_do_not_starve_each_other_near_the_limit, small),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
