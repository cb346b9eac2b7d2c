/* Task scopes, and frames that last for a block. */
#include "support/test.h"

#include <pthread.h>

typedef struct cell {
    struct cell *next;
    uint64_t number;
} cell;
WR_MOVABLE_TYPE(cell_type, cell, next);

static cell *cell_new(wr_thread *t, uint64_t number) {
    cell *const made = wr_alloc(t, &cell_type);
    made->number = number;
    return made;
}

static size_t cells_alive(wr_thread *t) {
    wr_collect(t);
    return wr_bytes_used(wr_thread_heap(t)) / sizeof(cell);
}

static void a_scope_keeps_objects_until_it_lets_go(void **state) {
    (void)state;
    for (size_t m = 0; m < TEST_MODE_COUNT; m++) {
        wr_heap *const heap = test_heap_new(&test_modes[m], "roots=precise,verify");
        wr_thread *const t = wr_attach(heap);
        wr_task_scope scope = {0};
        wr_persistent guards[100];
        for (size_t i = 0; i < 100; i++) {
            cell_new(t, 0);
            guards[i] = wr_task_keep(t, &scope, cell_new(t, i));
        }
        assert_int_equal(cells_alive(t), 100);
        wr_task_scope_truncate(&scope, 30);
        wr_task_scope_truncate(&scope, 50);
        assert_int_equal(wr_task_scope_count(&scope), 30);
        assert_int_equal(cells_alive(t), 30);
        for (size_t i = 0; i < 30; i++) {
            assert_int_equal(((cell *)wr_persistent_get(t, guards[i]))->number, i);
        }
        wr_task_scope_close(&scope);
        wr_task_scope_close(&scope);
        assert_int_equal(cells_alive(t), 0);
        wr_heap_free(heap);
    }
}

enum { STEPS = 12, CELLS_PER_STEP = 50 };

/* A task as a state machine. Each step runs on a new thread, which then exits. */
typedef struct list_task {
    wr_heap *heap;
    wr_task_scope scope;
    wr_persistent list;
    uint64_t length;
} list_task;

static void *step_task(void *argument) {
    list_task *const task = argument;
    wr_thread *const t = wr_attach(task->heap);
    if (task->length == 0) {
        task->list = wr_task_keep(t, &task->scope, NULL);
    }
    for (size_t i = 0; i < CELLS_PER_STEP; i++) {
        cell *const added = cell_new(t, task->length++);
        WR_SET(t, added->next, wr_persistent_get(t, task->list));
        wr_persistent_set(t, task->list, added);
    }
    wr_collect_slice(t);
    wr_detach(t);
    return NULL;
}

static void a_task_keeps_its_objects_from_thread_to_thread(void **state) {
    (void)state;
    for (size_t m = 0; m < TEST_MODE_COUNT; m++) {
        wr_heap *const heap = test_heap_new(&test_modes[m], "roots=precise,verify,stress=40");
        list_task tasks[2] = {{.heap = heap}, {.heap = heap}};
        for (size_t step = 0; step < STEPS; step++) {
            pthread_t threads[2];
            for (size_t i = 0; i < 2; i++) {
                assert_int_equal(pthread_create(&threads[i], NULL, step_task, &tasks[i]), 0);
            }
            pthread_join(threads[0], NULL);
            pthread_join(threads[1], NULL);
        }
        wr_task_scope_close(&tasks[1].scope); /* on a thread that is not attached */
        wr_thread *const t = wr_attach(heap);
        assert_int_equal(cells_alive(t), STEPS * CELLS_PER_STEP);
        for (const cell *c = wr_persistent_get(t, tasks[0].list); c; c = c->next) {
            assert_int_equal(c->number, --tasks[0].length);
        }
        assert_int_equal(tasks[0].length, 0);
        wr_task_scope_close(&tasks[0].scope);
        wr_heap_free(heap);
    }
}

static void a_scope_refuses_objects_of_a_second_heap(void **state) {
    (void)state;
    wr_heap *const first = test_heap_new(NULL, NULL);
    wr_heap *const second = test_heap_new(NULL, NULL);
    wr_task_scope scope = {0};
    assert_int_not_equal(wr_task_keep(wr_attach(first), &scope, NULL).id, 0);
    assert_int_equal(wr_task_keep(wr_attach(second), &scope, NULL).id, 0);
    assert_int_equal(wr_last_status(), WR_BAD_ARGUMENT);
    wr_task_scope_close(&scope);
    wr_heap_free(first);
    wr_heap_free(second);
}

static uint64_t sum_under_block_roots(wr_thread *t) {
    cell *one = cell_new(t, 1);
    WR_ROOT(t, one);
    wr_word two[2] = {0, 0};
    WR_ROOT_TAGGED(t, two);
    two[0] = (wr_word)cell_new(t, 20);
    two[1] = (wr_word)cell_new(t, 300);
    assert_int_equal(cells_alive(t), 3);
    return one->number + ((cell *)two[0])->number + ((cell *)two[1])->number;
}

static void block_roots_follow_moves_and_end_with_their_block(void **state) {
    (void)state;
    wr_heap *const heap = test_heap_new(NULL, "collector=copying,roots=precise,stress,verify");
    wr_thread *const t = wr_attach(heap);
    assert_int_equal(sum_under_block_roots(t), 321);
    assert_int_equal(cells_alive(t), 0);
    wr_heap_free(heap);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_scope_keeps_objects_until_it_lets_go),
        cmocka_unit_test(a_task_keeps_its_objects_from_thread_to_thread),
        cmocka_unit_test(a_scope_refuses_objects_of_a_second_heap),
        cmocka_unit_test(block_roots_follow_moves_and_end_with_their_block),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
