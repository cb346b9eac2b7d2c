/* Roots for a task that has no stack while it is suspended: a state machine, a chain of callbacks
 * or a C++ coroutine. Frames and handle scopes belong to a stack, and cannot serve it.
 *
 * One object is guarded by a persistent handle. A task scope owns any number of such guards and
 * releases them together. It belongs to no thread: whichever one runs the task may use it, one at
 * a time. Suspended tasks add nothing to pauses. No call here is a safepoint. */
#ifndef WINDROW_TASK_ROOTS_H
#define WINDROW_TASK_ROOTS_H

#include "handles.h"

WR_BEGIN_DECLS

/* Lives in the task's state, which may be moved with memcpy. All zeros is an empty scope. The
 * fields are private. */
typedef struct wr_task_scope {
    wr_heap *heap;
    wr_persistent *guards;
    size_t count;
    size_t capacity;
} wr_task_scope;

/* Keeps `object` alive until the scope lets go. Read and change the guard with wr_persistent_get
 * and wr_persistent_set, and leave releasing it to the scope. Fails like wr_persistent_new, or
 * with WR_BAD_ARGUMENT if the scope holds objects of another heap. */
WR_API wr_persistent wr_task_keep(wr_thread *t, wr_task_scope *scope, void *object);

/* How many guards the scope holds. */
WR_API size_t wr_task_scope_count(const wr_task_scope *scope);

/* Releases all but the first `count` guards, as at the end of a block or of one turn of a loop. */
WR_API void wr_task_scope_truncate(wr_task_scope *scope, size_t count);

/* Releases every guard and the scope's own memory, and leaves it empty. Like truncating, this may
 * be done by a thread that is not attached, or by a destructor. */
WR_API void wr_task_scope_close(wr_task_scope *scope);

WR_END_DECLS

#endif
