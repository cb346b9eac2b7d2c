/* One persistent handle carries a thread's argument to it, and then its result back. */
#include "windrow/launch.h"

#include "api/heap.h"
#include "os/lifetime.h"
#include "windrow/handles.h"

struct wr_joinable {
    wr_heap *heap;
    wr_persistent value;
    unsigned forks; /* the heap's count, in the only process that has the thread */
    struct os_thread thread;
};

enum launch_state { LAUNCH_PENDING, LAUNCH_ATTACHED, LAUNCH_FAILED };

/* On the stack of the starting thread, which waits until the new one has read it. */
struct launch {
    wr_joinable record;
    wr_thread_fn *function;
    size_t stack_size;
    bool joinable;
    _Atomic uint32_t state;
};

static void *launch_main(void *data) {
    struct launch *const launch = data;
    wr_heap *const heap = launch->record.heap;
    const wr_persistent value = launch->record.value;
    wr_thread_fn *const function = launch->function;
    const bool joinable = launch->joinable;
    const unsigned forks = launch->record.forks;
    wr_thread *const t = wr_attach(heap);
    launch->state = t ? LAUNCH_ATTACHED : LAUNCH_FAILED;
    os_wake_all(&launch->state);
    if (!t) {
        return NULL;
    }
    void *const argument = wr_persistent_get(t, value);
    if (joinable) {
        wr_persistent_set(t, value, NULL);
        void *const result = function(t, argument);
        if (forks == api_of(heap)->forks) { /* in a child, a join does not wait for it */
            wr_persistent_set(t, value, result);
        }
    } else {
        wr_persistent_release(heap, value);
        function(t, argument);
    }
    wr_detach(t);
    return NULL;
}

static void launch_and_wait(void *data) {
    struct launch *const launch = data;
    struct os_thread *const thread = &launch->record.thread;
    if (!os_start_program_thread(thread, launch->stack_size, launch_main, launch)) {
        launch->state = LAUNCH_FAILED;
        return;
    }
    while (launch->state == LAUNCH_PENDING) {
        os_wait(&launch->state, LAUNCH_PENDING, NEVER);
    }
    if (launch->state == LAUNCH_FAILED || !launch->joinable) {
        os_forgo_join(thread);
    }
}

wr_status wr_thread_start(wr_thread *t, wr_joinable **joinable, size_t stack_size,
                          wr_thread_fn *function, void *argument) {
    wr_heap *const heap = heap_of(mutator_of(t, __func__));
    struct launch launch = {.record = {.heap = heap,
                                       .value = wr_persistent_new(t, argument, 0),
                                       .forks = api_of(heap)->forks},
                            .function = function,
                            .stack_size = stack_size,
                            .joinable = joinable != NULL};
    wr_joinable *const record = joinable ? arena_alloc(&heap->space.arena, sizeof *record) : NULL;
    if (launch.record.value.id != 0 && (record || !joinable)) {
        host_call_blocked(launch_and_wait, &launch);
    }
    if (launch.state != LAUNCH_ATTACHED) {
        wr_persistent_release(heap, launch.record.value);
        arena_free(&heap->space.arena, record, sizeof *record);
        return wr_fail(WR_NO_MEMORY, "wr_thread_start: the system has no room for a thread");
    }
    if (record) {
        *record = launch.record;
        *joinable = record;
    }
    return WR_OK;
}

static void launch_join(void *thread) {
    os_join(thread);
}

void *wr_thread_join(wr_thread *t, wr_joinable *joinable) {
    wr_heap *const heap = heap_of(mutator_of(t, __func__));
    if (!joinable || joinable->heap != heap) {
        wr_panic("wr_thread_join: the thread is not one that this heap has yet to join");
    }
    void *result = NULL;
    if (joinable->forks == api_of(heap)->forks) {
        host_call_program_blocked(launch_join, &joinable->thread);
        result = wr_persistent_get(t, joinable->value);
    }
    wr_persistent_release(heap, joinable->value);
    arena_free(&heap->space.arena, joinable, sizeof *joinable);
    return result;
}
