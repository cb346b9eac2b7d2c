/* Handle scopes and persistent handles. */
#include <stdlib.h>

#include "collect/heap.h"
#include "support/fixture.h"

static size_t live_cells(fixture *f) {
    wr_compact(f->t);
    return wr_bytes_used(f->heap) / sizeof(cell);
}

static wr_handle handle_to_cell(wr_thread *t, size_t key) {
    return wr_handle_new(t, cell_new(t, &movable_cell_type, key));
}

static void closing_a_scope_drops_its_handles_but_one_may_escape(fixture *f) {
    wr_scope outer;
    wr_scope inner;
    wr_scope_open(f->t, &outer);
    const wr_handle first = handle_to_cell(f->t, 1);
    wr_scope_open(f->t, &inner);
    handle_to_cell(f->t, 2);
    const wr_handle chosen = handle_to_cell(f->t, 3);
    handle_to_cell(f->t, 4);
    assert_int_equal(live_cells(f), 4);
    const wr_handle escaped = wr_scope_escape(f->t, &inner, chosen);
    assert_int_equal(live_cells(f), 2);
    assert_cell(f->t, wr_handle_get(f->t, first), 1);
    assert_cell(f->t, wr_handle_get(f->t, escaped), 3);
    wr_handle_set(f->t, first, NULL);
    assert_int_equal(live_cells(f), 1);
    wr_scope_close(f->t, &outer);
    assert_int_equal(live_cells(f), 0);
}

static NOINLINE void jump_out_of_a_scope(wr_thread *t, jmp_buf target) {
    wr_scope abandoned;
    wr_scope_open(t, &abandoned);
    handle_to_cell(t, 3);
    longjmp(target, 1);
}

static void scopes_can_be_unwound_after_a_jump(fixture *f) {
    wr_scope outer;
    wr_scope guard;
    jmp_buf target;
    wr_scope_open(f->t, &outer);
    const wr_handle kept = handle_to_cell(f->t, 1);
    wr_scope_open(f->t, &guard);
    if (setjmp(target) == 0) {
        jump_out_of_a_scope(f->t, target);
    }
    wr_scope_unwind(f->t, &guard);
    handle_to_cell(f->t, 2);
    assert_int_equal(live_cells(f), 2);
    assert_cell(f->t, wr_handle_get(f->t, kept), 1);
    wr_scope_close(f->t, &outer);
}

static void a_sealed_scope_refuses_new_handles(fixture *f) {
    wr_scope sealed;
    wr_scope inner;
    wr_scope_open(f->t, &sealed);
    wr_scope_seal(f->t);
    assert_int_equal(handle_to_cell(f->t, 1).stamp, 0);
    assert_int_equal(wr_last_status(), WR_SEALED);
    wr_scope_open(f->t, &inner);
    const wr_handle handle = handle_to_cell(f->t, 2);
    assert_int_not_equal(handle.stamp, 0);
    assert_int_equal(wr_scope_escape(f->t, &inner, handle).stamp, 0);
    wr_scope_close(f->t, &sealed);
}

static void there_is_no_limit_on_handles(fixture *f) {
    const size_t count = test_size(50000, 10000000);
    struct {
        wr_handle local;
        wr_persistent persistent;
    } *const all = calloc(count, sizeof *all);
    assert_non_null(all);
    wr_scope scope;
    wr_scope_open(f->t, &scope);
    for (size_t i = 0; i < count; i++) {
        all[i].local = handle_to_cell(f->t, i);
        all[i].persistent = wr_persistent_new(f->t, cell_new(f->t, &movable_cell_type, i), 0);
    }
    run_cycle(f);
    assert_int_equal(live_cells(f), 2 * count);
    for (size_t i = 0; i < count; i++) {
        assert_cell(f->t, wr_handle_get(f->t, all[i].local), i);
        assert_cell(f->t, wr_persistent_get(f->t, all[i].persistent), i);
        wr_persistent_release(f->heap, all[i].persistent);
    }
    wr_scope_close(f->t, &scope);
    assert_int_equal(live_cells(f), 0);
    free(all);
}

static void the_tables_of_handles_and_roots_shrink_again(fixture *f) {
    enum { COUNT = 300000 };
    static wr_persistent handles[COUNT];
    static void *variables[COUNT];
    char *const bytes = f->roots[0] = wr_alloc_bytes(f->t, COUNT);
    const size_t before = f->heap->space.arena.bytes;
    wr_scope scope;
    wr_scope_open(f->t, &scope);
    for (size_t i = 0; i < COUNT; i++) {
        wr_handle_new(f->t, bytes);
        handles[i] = wr_persistent_new(f->t, &bytes[i], 0);
        assert_int_equal(wr_root_add(f->heap, &variables[i]), WR_OK);
    }
    wr_scope_close(f->t, &scope);
    for (size_t i = 0; i < COUNT - 1; i++) {
        wr_persistent_release(f->heap, handles[i]);
        assert_int_equal(wr_root_remove(f->heap, &variables[i]), WR_OK);
    }
    assert_in_range(f->heap->space.arena.bytes, before, before + 2 * MB);
    assert_ptr_equal(wr_persistent_get(f->t, handles[COUNT - 1]), &bytes[COUNT - 1]);
    assert_false(persistent_is_valid(&f->heap->world, handles[COUNT / 2]));
}

/* Blocks fill and empty in turn, while their objects are young, old and moving. */
static void persistent_handles_come_and_go_in_any_order(fixture *f) {
    enum { COUNT = 5000, ROUNDS = 12 };
    static wr_persistent handles[COUNT];
    rng random = rng_new(0);
    for (size_t round = 0; round <= ROUNDS; round++) {
        const size_t from = round < ROUNDS ? rng_below(&random, COUNT / 2) : 0;
        for (size_t i = from; i < COUNT; i++) {
            if (handles[i].id != 0) {
                assert_cell(f->t, wr_persistent_get(f->t, handles[i]), i);
            }
            if (round % 3 == 0 || rng_one_in(&random, 2)) {
                wr_persistent_release(f->heap, handles[i]);
                handles[i] = (wr_persistent){0};
            } else if (handles[i].id == 0) {
                handles[i] = wr_persistent_new(f->t, cell_new(f->t, &movable_cell_type, i), 0);
            }
        }
        wr_collect_minor(f->t);
    }
    assert_int_equal(live_cells(f), 0);
}

static void a_handle_is_used_after_its_scope_closed(fixture *f) {
    wr_scope scope;
    wr_scope_open(f->t, &scope);
    const wr_handle stale = handle_to_cell(f->t, 1);
    wr_scope_close(f->t, &scope);
    wr_scope_open(f->t, &scope);
    handle_to_cell(f->t, 2);
    wr_handle_get(f->t, stale);
}

static void an_outer_scope_is_closed_first(fixture *f) {
    wr_scope outer;
    wr_scope inner;
    wr_scope_open(f->t, &outer);
    wr_scope_open(f->t, &inner);
    wr_scope_close(f->t, &outer);
}

static void a_handle_is_made_outside_any_scope(fixture *f) {
    handle_to_cell(f->t, 1);
}

typedef struct parcel {
    wr_heap *heap;
    wr_persistent open, bound;
} parcel;

static void *make_handles(void *data) {
    parcel *const p = data;
    wr_thread *const t = wr_attach(p->heap);
    p->open = wr_persistent_new(t, cell_new(t, &movable_cell_type, 1), 0);
    p->bound = wr_persistent_new(t, cell_new(t, &movable_cell_type, 2), WR_THREAD_BOUND);
    wr_collect(t);
    assert_cell(t, wr_persistent_get(t, p->bound), 2);
    return NULL;
}

static void *release_without_attaching(void *data) {
    const parcel *const p = data;
    wr_persistent_release(p->heap, p->open);
    wr_persistent_release(p->heap, p->bound);
    wr_persistent_release(p->heap, (wr_persistent){0});
    return NULL;
}

static void a_persistent_handle_outlives_its_thread_and_any_other_may_release_it(fixture *f) {
    parcel p = {.heap = f->heap};
    thread_wait(f->t, thread_start(make_handles, &p));
    assert_int_equal(live_cells(f), 2);
    assert_cell(f->t, wr_persistent_get(f->t, p.open), 1);
    assert_null(wr_persistent_get(f->t, p.bound));
    assert_int_equal(wr_last_status(), WR_WRONG_THREAD);
    assert_int_equal(wr_persistent_set(f->t, p.bound, NULL), WR_WRONG_THREAD);
    thread_wait(f->t, thread_start(release_without_attaching, &p));
    assert_int_equal(live_cells(f), 0);
}

static void a_weak_handle_follows_its_object_until_that_dies(fixture *f) {
    f->roots[0] = cell_new(f->t, &movable_cell_type, 1);
    const wr_persistent weak = wr_persistent_new(f->t, f->roots[0], WR_WEAK);
    wr_collect_minor(f->t);
    assert_ptr_equal(wr_persistent_get(f->t, weak), f->roots[0]);
    f->roots[0] = NULL;
    run_cycle(f);
    assert_null(wr_persistent_get(f->t, weak));
    assert_int_equal(wr_persistent_set(f->t, weak, cell_new(f->t, &cell_type, 2)), WR_OK);
    wr_collect_minor(f->t);
    assert_null(wr_persistent_get(f->t, weak));
    wr_persistent_release(f->heap, weak);
}

static wr_persistent released_and_replaced(fixture *f) {
    const wr_persistent stale = wr_persistent_new(f->t, NULL, 0);
    wr_persistent_release(f->heap, stale);
    wr_collect(f->t);
    wr_persistent_new(f->t, NULL, 0);
    return stale;
}

static void a_handle_is_released_twice(fixture *f) {
    wr_persistent_release(f->heap, released_and_replaced(f));
}

static void a_handle_is_used_after_its_release(fixture *f) {
    wr_persistent_get(f->t, released_and_replaced(f));
}

static void a_handle_is_made_up(fixture *f) {
    wr_persistent_get(f->t, (wr_persistent){UINT64_MAX});
}

/* The first two cells move to the only place that the cycle has finished with. */
static void many_handles_are_shaded_beside_the_program_and_none_is_missed(fixture *f) {
    enum { COUNT = 50000 };
    wr_scope outer;
    wr_scope inner;
    wr_scope_open(f->t, &outer);
    const wr_handle overwritten = handle_to_cell(f->t, 1);
    const wr_handle untouched = handle_to_cell(f->t, 2);
    for (size_t i = 0; i < COUNT; i++) {
        handle_to_cell(f->t, 0);
    }
    wr_scope_open(f->t, &inner);
    const wr_handle dropped = handle_to_cell(f->t, 3);
    for (size_t i = 0; i < COUNT; i++) {
        handle_to_cell(f->t, 0);
    }
    run_cycle(f);
    begin_marking(f);
    assert_true(((struct mutator *)f->t)->own_stack.handles.unshaded > dropped.index);
    f->roots[0] = wr_handle_get(f->t, overwritten);
    f->roots[1] = wr_handle_get(f->t, dropped);
    wr_handle_set(f->t, overwritten, NULL);
    wr_scope_close(f->t, &inner);
    finish_cycle(f);
    assert_cell(f->t, f->roots[0], 1);
    assert_cell(f->t, wr_handle_get(f->t, untouched), 2);
    assert_cell(f->t, f->roots[1], 3);
    wr_scope_close(f->t, &outer);
}

int main(void) {
    static const char precise[] = "roots=precise";
    const struct CMUnitTest tests[] = {
        test_in_every_mode(closing_a_scope_drops_its_handles_but_one_may_escape, precise),
        test_with(scopes_can_be_unwound_after_a_jump, precise),
        test_with(a_sealed_scope_refuses_new_handles, precise),
        test_in_every_mode(there_is_no_limit_on_handles, precise),
        test_with(many_handles_are_shaded_beside_the_program_and_none_is_missed,
                  "roots=precise,workers=0,pause=20us"),
        test_with(the_tables_of_handles_and_roots_shrink_again, "roots=precise,workers=0"),
        test_with(persistent_handles_come_and_go_in_any_order, "roots=precise,verify"),
        test_misuse(a_handle_is_used_after_its_scope_closed, precise, "wr_handle_get", "closed"),
        test_misuse(an_outer_scope_is_closed_first, precise, "wr_scope_close", "innermost"),
        test_misuse(a_handle_is_made_outside_any_scope, precise, "wr_handle_new", "scope"),
        test_in_every_mode(a_persistent_handle_outlives_its_thread_and_any_other_may_release_it,
                           precise),
        test_in_every_mode(a_weak_handle_follows_its_object_until_that_dies, precise),
        test_misuse(a_handle_is_released_twice, precise, "wr_persistent_release", "released"),
        test_misuse(a_handle_is_used_after_its_release, precise, "wr_persistent_get", "released"),
        test_misuse(a_handle_is_made_up, precise, "wr_persistent_get"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
