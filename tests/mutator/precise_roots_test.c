/* Roots that the program declares: frames, registered memory, callbacks and coroutine stacks. */
#include <stdlib.h>

#include "support/coroutine.h"
#include "support/fixture.h"

static void assert_live_cells(fixture *f, size_t count) {
    wr_collect_minor(f->t);
    wr_compact(f->t);
    assert_int_equal(wr_bytes_used(f->heap), count * sizeof(cell));
}

static void a_frame_roots_its_slots_and_follows_moves(fixture *f) {
    cell *slots[2] = {NULL, NULL};
    wr_frame frame;
    wr_frame_push(f->t, &frame, slots, 2, &wr_pointer_type);
    slots[0] = cell_new(f->t, &movable_cell_type, 7);
    slots[1] = slots[0];
    assert_live_cells(f, 1);
    assert_cell(f->t, slots[0], 7);
    assert_ptr_equal(slots[0], slots[1]);
    wr_frame_pop(f->t, &frame);
    assert_live_cells(f, 0);
}

static void a_frame_can_hold_an_object_on_the_stack(fixture *f) {
    cell on_stack = {.key = (size_t)cell_new(f->t, &cell_type, 0)};
    wr_frame frame;
    wr_frame_push(f->t, &frame, &on_stack, 1, &cell_type);
    WR_SET(f->t, on_stack.item, cell_new(f->t, &movable_cell_type, 7));
    assert_live_cells(f, 1);
    assert_cell(f->t, on_stack.item, 7);
    wr_frame_pop(f->t, &frame);
}

static void trace_next(void *object, wr_visitor *visitor) {
    wr_visit(visitor, &((cell *)object)->next);
}

WR_CALLBACK_TYPE(self_describing_type, 0, trace_next, NULL, cell);

static void a_frame_can_hold_values_that_describe_themselves(fixture *f) {
    cell values[2] = {{.item = cell_new(f->t, &cell_type, 0)}};
    wr_frame frame;
    wr_frame_push(f->t, &frame, values, 2, &self_describing_type);
    values[1].next = cell_new(f->t, &movable_cell_type, 7);
    assert_live_cells(f, 1);
    assert_cell(f->t, values[1].next, 7);
    wr_frame_pop(f->t, &frame);
}

static void a_conservative_range_pins_what_it_may_point_at(fixture *f) {
    cell *const pinned = cell_new(f->t, &movable_cell_type, 7);
    void *words[3] = {f, NULL, &pinned->key};
    assert_int_equal(wr_root_add_range(f->heap, words, 3, &wr_conservative_type), WR_OK);
    assert_live_cells(f, 1);
    assert_ptr_equal(words[2], &pinned->key);
    assert_cell(f->t, pinned, 7);
}

static void unwinding_drops_the_frames_that_a_jump_skipped(fixture *f) {
    cell *slots[3] = {NULL};
    wr_frame frames[3];
    for (size_t i = 0; i < 3; i++) {
        wr_frame_push(f->t, &frames[i], &slots[i], 1, &wr_pointer_type);
        slots[i] = cell_new(f->t, &cell_type, i);
    }
    wr_frame_unwind(f->t, &frames[0]);
    assert_live_cells(f, 1);
    wr_frame_pop(f->t, &frames[0]);
}

static void an_outer_frame_is_popped_first(fixture *f) {
    wr_frame outer;
    wr_frame inner;
    wr_frame_push(f->t, &outer, NULL, 0, &wr_pointer_type);
    wr_frame_push(f->t, &inner, NULL, 0, &wr_pointer_type);
    wr_frame_pop(f->t, &outer);
}

static void a_thread_detaches_with_a_frame_pushed(fixture *f) {
    wr_frame frame;
    wr_frame_push(f->t, &frame, NULL, 0, &wr_pointer_type);
    wr_detach(f->t);
}

static void a_root_registered_twice_needs_two_removals(fixture *f) {
    cell *variable = cell_new(f->t, &movable_cell_type, 7);
    assert_int_equal(wr_root_add(f->heap, &variable), WR_OK);
    assert_int_equal(wr_root_add(f->heap, &variable), WR_OK);
    for (size_t i = 0; i < 2; i++) {
        assert_live_cells(f, 1);
        assert_cell(f->t, variable, 7);
        assert_int_equal(wr_root_remove(f->heap, &variable), WR_OK);
    }
    assert_int_equal(wr_root_remove(f->heap, &variable), WR_NOT_FOUND);
    assert_live_cells(f, 0);
}

static void overlapping_ranges_move_an_object_once(fixture *f) {
    assert_int_equal(wr_root_add_range(f->heap, &f->roots[1], 2, &wr_pointer_type), WR_OK);
    assert_int_equal(wr_root_add(f->heap, &f->roots[2]), WR_OK);
    list_build(f->t, &f->roots[2], &movable_cell_type, 100);
    assert_live_cells(f, 100);
    assert_list(f->roots[2], 100);
}

static void an_impossible_range_is_refused(fixture *f) {
    assert_int_equal(wr_root_add(f->heap, NULL), WR_BAD_ARGUMENT);
    assert_int_equal(wr_root_add(f->heap, (char *)f + 1), WR_BAD_ARGUMENT);
    assert_int_equal(wr_root_add_range(f->heap, f, SIZE_MAX / 4, &wr_pointer_type),
                     WR_BAD_ARGUMENT);
    assert_live_cells(f, 0);
}

/* A linear search would run into the test's time limit. */
static void there_is_no_limit_on_ranges(fixture *f) {
    const size_t count = test_size(100000, 2000000);
    cell **const slots = calloc(count, sizeof(cell *));
    assert_non_null(slots);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(wr_root_add_range(f->heap, &slots[i], 1, &wr_pointer_type), WR_OK);
        slots[i] = cell_new(f->t, &movable_cell_type, i);
    }
    assert_live_cells(f, count);
    for (size_t i = 0; i < count; i++) {
        const size_t at = i * 7919 % count;
        assert_cell(f->t, slots[at], at);
        assert_int_equal(wr_root_remove_range(f->heap, &slots[at], 1, &wr_pointer_type), WR_OK);
    }
    assert_live_cells(f, 0);
    free(slots);
}

static void visit_two(void *data, wr_visitor *visitor) {
    cell **const slots = data;
    wr_visit(visitor, &slots[0]);
    wr_visit(visitor, &slots[1]);
}

static void a_callback_reports_roots(fixture *f) {
    cell *slots[2] = {NULL, NULL};
    assert_int_equal(wr_root_add_callback(f->heap, visit_two, slots), WR_OK);
    slots[1] = cell_new(f->t, &movable_cell_type, 7);
    assert_live_cells(f, 1);
    assert_cell(f->t, slots[1], 7);
    assert_int_equal(wr_root_remove_callback(f->heap, visit_two, slots), WR_OK);
    assert_int_equal(wr_root_remove_callback(f->heap, visit_two, slots), WR_NOT_FOUND);
    assert_live_cells(f, 0);
}

static void a_hook_sweeps_a_table_of_interned_objects(fixture *f) {
    cell *table[2] = {NULL, NULL};
    assert_int_equal(wr_sweep_hook_add(f->heap, visit_two, table), WR_OK);
    table[0] = f->roots[0] = cell_new(f->t, &movable_cell_type, 7);
    table[1] = cell_new(f->t, &movable_cell_type, 8);
    assert_live_cells(f, 1);
    assert_ptr_equal(wr_weak_read(f->t, table[0]), f->roots[0]);
    assert_null(table[1]);
    f->roots[0] = NULL;
    run_cycle(f);
    assert_null(table[0]);
    assert_int_equal(wr_sweep_hook_remove(f->heap, visit_two, table), WR_OK);
    assert_int_equal(wr_sweep_hook_remove(f->heap, visit_two, table), WR_NOT_FOUND);
}

/* Holds three lists: by a frame, by a handle and, under conservative roots, by a plain local. */
static void hold_lists(coroutine *self, void *conservative) {
    wr_thread *t = coroutine_thread(self);
    void *head = NULL;
    wr_frame frame;
    wr_scope scope;
    wr_frame_push(t, &frame, &head, 1, &wr_pointer_type);
    wr_scope_open(t, &scope);
    list_build(t, &head, &movable_cell_type, 10);
    const wr_handle handle = wr_handle_new(t, head);
    head = NULL;
    list_build(t, &head, &movable_cell_type, 20);
    const cell *volatile local = conservative ? cell_new(t, &movable_cell_type, 7) : NULL;
    for (;;) {
        wr_collect(t);
        coroutine_yield(self);
        t = coroutine_thread(self);
        assert_list(wr_handle_get(t, handle), 10);
        assert_list(head, 20);
        if (local) {
            assert_cell(t, local, 7);
        }
    }
}

static void running_parked_and_original_stacks_are_all_scanned(fixture *f) {
    const cell *volatile local = cell_new(f->t, &movable_cell_type, 9);
    coroutine *all[4];
    for (size_t i = 0; i < 4; i++) {
        all[i] = coroutine_new(f->t, hold_lists, f);
    }
    for (size_t i = 0; i < 12; i++) {
        coroutine_resume(f->t, all[i % 4]);
        wr_collect_minor(f->t);
        advance_to(f, i % 2 ? WR_PHASE_MARKING : WR_PHASE_IDLE);
        churn(f->t, 64 * KB);
        assert_cell(f->t, local, 9);
    }
    for (size_t i = 0; i < 4; i++) {
        coroutine_free(f->t, all[i]);
    }
}

typedef struct migration {
    wr_heap *heap;
    coroutine *coroutine;
} migration;

static void *resume_here(void *data) {
    const migration *const m = data;
    wr_thread *const t = wr_attach(m->heap);
    coroutine_resume(t, m->coroutine);
    wr_detach(t);
    return NULL;
}

static void a_stack_moves_between_threads_and_is_dropped_with_its_objects(fixture *f) {
    migration m = {f->heap, coroutine_new(f->t, hold_lists, NULL)};
    for (size_t i = 0; i < 3; i++) {
        thread_wait(f->t, thread_start(resume_here, &m));
        assert_live_cells(f, 30);
        coroutine_resume(f->t, m.coroutine);
    }
    coroutine_free(f->t, m.coroutine);
    assert_live_cells(f, 0);
}

static void free_own_stack(coroutine *self, void *unused) {
    (void)unused;
    wr_stack_free(coroutine_thread(self), coroutine_stack(self));
}

static void a_running_stack_is_freed(fixture *f) {
    coroutine_resume(f->t, coroutine_new(f->t, free_own_stack, NULL));
}

int main(void) {
    static const char precise[] = "roots=precise";
    const struct CMUnitTest tests[] = {
        test_in_every_mode(a_frame_roots_its_slots_and_follows_moves, precise),
        test_in_every_mode(a_frame_can_hold_an_object_on_the_stack, precise),
        test_in_every_mode(a_frame_can_hold_values_that_describe_themselves, precise),
        test_in_every_mode(a_conservative_range_pins_what_it_may_point_at, precise),
        test_with(a_conservative_range_pins_what_it_may_point_at, NULL),
        test_with(unwinding_drops_the_frames_that_a_jump_skipped, precise),
        test_misuse(an_outer_frame_is_popped_first, precise, "wr_frame_pop", "unbalanced frames"),
        test_misuse(a_thread_detaches_with_a_frame_pushed, precise, "wr_detach", "frame"),
        test_in_every_mode(a_root_registered_twice_needs_two_removals, precise),
        test_in_every_mode(overlapping_ranges_move_an_object_once, precise),
        test_with(an_impossible_range_is_refused, precise),
        test_with(there_is_no_limit_on_ranges, precise),
        test_in_every_mode(a_callback_reports_roots, precise),
        test_in_every_mode(a_hook_sweeps_a_table_of_interned_objects, precise),
    };
    const struct CMUnitTest stacks[] = {
        test_in_every_mode(running_parked_and_original_stacks_are_all_scanned, NULL),
        test_in_every_mode(a_stack_moves_between_threads_and_is_dropped_with_its_objects, precise),
        test_misuse(a_running_stack_is_freed, precise, "wr_stack_free", "running"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) +
           (coroutines_exist() ? cmocka_run_group_tests(stacks, NULL, NULL) : 0);
}
