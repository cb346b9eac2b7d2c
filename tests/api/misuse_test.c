/* Mistakes that would corrupt memory stop the program, and lesser ones are refused. Those with
 * handles, frames and threads are beside the tests of those. */
#include "support/coroutine.h"
#include "support/fixture.h"

static void a_copy_runs_past_its_object(fixture *f) {
    f->roots[0] = cell_new(f->t, &cell_type, 0);
    wr_collect(f->t);
    wr_copy(f->t, f->roots[0], f->roots, sizeof f->roots);
}

static void a_clearing_runs_past_a_young_object(fixture *f) {
    wr_clear(f->t, cell_new(f->t, &cell_type, 0), sizeof f->roots);
}

static void a_write_is_announced_for_a_type_with_fields(fixture *f) {
    wr_will_write(f->t, cell_new(f->t, &cell_type, 0));
}

typedef struct __attribute__((packed)) crooked {
    char first;
    void *pointer;
} crooked;
WR_TYPE(crooked_type, crooked, pointer);

static void a_static_type_has_an_unaligned_field(fixture *f) {
    wr_alloc(f->t, &crooked_type);
}

static void no_scope_is_there_to_seal(fixture *f) {
    wr_scope_seal(f->t);
}

static void helpers_are_allowed_that_were_not_stopped(fixture *f) {
    wr_helpers_allow(f->heap);
}

static void a_thread_attaches_to_no_heap(fixture *f) {
    (void)f;
    wr_attach(NULL);
}

static void a_thread_handle_is_null(fixture *f) {
    (void)f;
    wr_blocking_call(NULL, NULL, NULL);
}

static void a_thread_handle_is_used_after_detaching(fixture *f) {
    cell_new(f->t, &cell_type, 0);
    wr_detach(f->t);
    wr_alloc(f->t, &cell_type);
}

/* The thread says that it switches stacks, and then does not. */
static void pretend_to_switch(fixture *f) {
    static char memory[4 * KB];
    wr_stack_switch(f->t, wr_stack_new(f->t, memory, sizeof memory));
}

static void a_collection_finds_a_thread_on_an_unknown_stack(fixture *f) {
    pretend_to_switch(f);
    wr_collect(f->t);
}

static void a_switch_is_made_from_the_wrong_stack(fixture *f) {
    pretend_to_switch(f);
    wr_stack_switch(f->t, NULL);
}

static void *switch_to_the_running_stack(void *data) {
    const coroutine *const running = data;
    wr_stack_switch(wr_attach(wr_thread_heap(coroutine_thread(running))), coroutine_stack(running));
    return NULL;
}

static void have_another_thread_switch_here(coroutine *self, void *unused) {
    (void)unused;
    thread_wait(coroutine_thread(self), thread_start(switch_to_the_running_stack, self));
}

static void two_threads_run_on_one_stack(fixture *f) {
    coroutine_resume(f->t, coroutine_new(f->t, have_another_thread_switch_here, NULL));
}

static void a_heap_is_freed_under_a_frame(fixture *f) {
    WR_ROOT(f->t, f);
    wr_heap_free(f->heap);
}

static void a_frame_is_given_the_type_of_an_array(fixture *f) {
    wr_frame frame;
    wr_frame_push(f->t, &frame, f->roots, FIXTURE_ROOTS, &wr_pointer_array_type);
    wr_collect(f->t);
}

static void assert_refused(bool refused, const char *call) {
    assert_true(refused);
    assert_int_equal(wr_last_status(), WR_BAD_ARGUMENT);
    assert_contains(wr_last_error(), call);
}

static void bad_arguments_are_refused_by_name(fixture *f) {
    assert_refused(!wr_stack_new(f->t, NULL, KB), "wr_stack_new");
    assert_refused(!wr_finalizer_new(f->t, f, NULL, NULL), "wr_finalizer_new");
    assert_refused(wr_set_tag_rule(f->heap, 1, 2, ~(wr_word)0) != WR_OK, "wr_set_tag_rule");
    assert_refused(wr_root_add_callback(f->heap, NULL, f) != WR_OK, "wr_root_add_callback");
    assert_refused(wr_root_add_range(f->heap, f->roots, 1, &wr_pointer_array_type) != WR_OK,
                   "tail");
    assert_refused(wr_root_add_range(f->heap, f->roots, 1, &crooked_type) != WR_OK, "aligned");
    assert_refused(!wr_persistent_new(f->t, f, WR_MOVABLE).id, "wr_persistent_new");
    assert_refused(!wr_type_new(f->heap, NULL), "wr_type_new");
    assert_refused(!wr_tail_type(f->heap, NULL, 0, 0), "wr_tail_type");
    assert_refused(!wr_tail_type(f->heap, &wr_pointer_array_type, 0, 0), "wr_tail_type");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        test_misuse(a_copy_runs_past_its_object, NULL, "wr_copy", "past the end", "cell"),
        test_misuse(a_clearing_runs_past_a_young_object, "verify", "wr_clear", "past the end"),
        test_misuse(a_write_is_announced_for_a_type_with_fields, NULL, "wr_will_write", "cell"),
        test_misuse(a_static_type_has_an_unaligned_field, NULL, "crooked", "aligned"),
        test_misuse(no_scope_is_there_to_seal, NULL, "wr_scope_seal", "no scope"),
        test_misuse(helpers_are_allowed_that_were_not_stopped, NULL, "wr_helpers_allow"),
        test_misuse(a_thread_attaches_to_no_heap, NULL, "wr_attach", "NULL"),
        test_misuse(a_thread_handle_is_null, NULL, "wr_blocking_call", "wr_attach"),
        test_misuse(a_thread_handle_is_used_after_detaching, NULL, "wr_alloc", "wr_detach"),
        test_misuse(a_collection_finds_a_thread_on_an_unknown_stack, NULL, "wr_stack_new"),
        test_misuse(a_switch_is_made_from_the_wrong_stack, NULL, "wr_stack_switch", "not on"),
        test_misuse(a_heap_is_freed_under_a_frame, NULL, "wr_heap_free", "frame"),
        test_misuse(a_frame_is_given_the_type_of_an_array, NULL, "frame", "array"),
        test_with(bad_arguments_are_refused_by_name, NULL),
    };
    const struct CMUnitTest stacks[] = {
        test_misuse(two_threads_run_on_one_stack, NULL, "wr_stack_switch", "another thread"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) +
           (coroutines_exist() ? cmocka_run_group_tests(stacks, NULL, NULL) : 0);
}
