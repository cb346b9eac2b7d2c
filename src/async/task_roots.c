/* Task scopes: a growable array of persistent handles, all of one heap. */
#include <stdlib.h>
#include <windrow.h>

static bool task_scope_reserve(wr_task_scope *scope) {
    if (scope->count < scope->capacity) {
        return true;
    }
    const size_t capacity = scope->capacity ? 2 * scope->capacity : 4;
    wr_persistent *const guards = realloc(scope->guards, wr_size_of(0, capacity, sizeof *guards));
    if (!guards) {
        return false;
    }
    scope->guards = guards;
    scope->capacity = capacity;
    return true;
}

wr_persistent wr_task_keep(wr_thread *t, wr_task_scope *scope, void *object) {
    wr_heap *const heap = wr_thread_heap(t);
    if (scope->count > 0 && scope->heap != heap) {
        wr_fail(WR_BAD_ARGUMENT, "wr_task_keep: the scope holds objects of another heap");
        return (wr_persistent){0};
    }
    if (!task_scope_reserve(scope)) {
        wr_fail(WR_NO_MEMORY, "wr_task_keep: no memory for another guard");
        return (wr_persistent){0};
    }
    const wr_persistent guard = wr_persistent_new(t, object, 0);
    if (guard.id) {
        scope->heap = heap;
        scope->guards[scope->count++] = guard;
    } else {
        wr_fail(wr_last_status(), "wr_task_keep: %s", wr_last_error());
    }
    return guard;
}

size_t wr_task_scope_count(const wr_task_scope *scope) {
    return scope->count;
}

void wr_task_scope_truncate(wr_task_scope *scope, size_t count) {
    while (scope->count > count) {
        wr_persistent_release(scope->heap, scope->guards[--scope->count]);
    }
}

void wr_task_scope_close(wr_task_scope *scope) {
    wr_task_scope_truncate(scope, 0);
    free(scope->guards);
    *scope = (wr_task_scope){0};
}
