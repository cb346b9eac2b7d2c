/* Fork takes every lock and waits for tracers to leave the major trace, but does not stop the
 * world: a stopped thread could be holding a lock that libc's own fork needs. What threads change
 * with no lock (runs, the remembered set, pending bits) is written in an order that is sound if it
 * is cut off anywhere. */
#include "api/fork.h"

#include "api/current.h"
#include "api/heap.h"
#include "os/lifetime.h"

static struct lock fork_lock = LOCK_INITIALIZER(LOCK_HEAPS);
static wr_heap *fork_heaps;
static _Atomic bool fork_is_manual;
static THREAD_LOCAL bool fork_prepared;
static THREAD_LOCAL unsigned fork_allowed_depth;

/* Applies `action` to the locks of one rank in every heap. */
static void fork_each_lock(enum lock_rank rank, void (*action)(struct lock *)) {
    for (wr_heap *heap = fork_heaps; heap; heap = api_of(heap)->next) {
        struct trace *const major = &heap->traces[MAJOR];
        struct lock *const locks[] = {&heap->helpers.lock,  &heap->finalizers.notify_lock,
                                      &heap->world.lock,    &heap->space.lock,
                                      &major->held.lock,    &heap->world.remembered_lock,
                                      &heap->recorder.lock, &heap->space.arena.lock};
        for (size_t i = 0; i < COUNT_OF(locks) + TRACE_QUEUES; i++) {
            struct lock *const lock =
                i < TRACE_QUEUES ? &major->queues[i].lock : locks[i - TRACE_QUEUES];
            if (lock->rank == rank) {
                action(lock);
            }
        }
    }
}

/* These may have to wait for a pause, so they come before any lock that a running thread may want.
 * Once they are held there can be no pause. */
static void fork_take_world_locks(void *unused) {
    (void)unused;
    lock_acquire(&fork_lock);
    for (wr_heap *heap = fork_heaps; heap; heap = api_of(heap)->next) {
        world_lock_urgently(&heap->world);
        /* A thread that renews as it resumes takes our locks, and may hold one of libc's. */
        for (struct mutator *m = heap->world.mutators; m; m = m->next) {
            open_writes_renew(m);
        }
    }
    if (fork_heaps) {
        os_modules_before_fork();
    }
}

void fork_prepare(void) {
    fork_prepared = true;
    host_call_blocked(fork_take_world_locks, NULL);
    for (wr_heap *heap = fork_heaps; heap; heap = api_of(heap)->next) {
        trace_close(&heap->traces[MAJOR]);
    }
    for (enum lock_rank rank = LOCK_WORLD + 1; rank < LOCK_RANKS; rank++) {
        fork_each_lock(rank, lock_acquire);
        for (wr_heap *heap = fork_heaps; heap && rank == LOCK_SPACE; heap = api_of(heap)->next) {
            space_begin_exclusive(&heap->space);
        }
    }
}

static void fork_release_in_child(struct lock *lock) {
    lock->waiters = 0;
    lock_release(lock);
}

static void fork_finish(bool child) {
    if (!fork_prepared) {
        return;
    }
    fork_prepared = false;
    void (*const release)(struct lock *) = child ? fork_release_in_child : lock_release;
    for (enum lock_rank rank = LOCK_RANKS - 1; rank > LOCK_SPACE; rank--) {
        fork_each_lock(rank, release);
    }
    for (wr_heap *heap = fork_heaps; heap; heap = api_of(heap)->next) {
        if (child) {
            api_of(heap)->forks++;
            mutators_forget_others(&heap->world);
            helpers_forget(heap);
            written_after_fork(&heap->space);
            heap->destructors.busy = false;
            progress_forget_waiters(&heap->destructors.progress);
            progress_forget_waiters(&heap->finalizers.progress);
            heap->world.gang.standing = 0;
            heap->traces[MINOR].root_share.members = 0;
            heap->traces[MAJOR].root_share.members = 0;
        }
        space_end_exclusive(&heap->space);
        if (heap->world.phase != WR_PHASE_IDLE) {
            trace_open(&heap->traces[MAJOR], false);
            helpers_wake(&heap->helpers);
        }
    }
    for (enum lock_rank rank = LOCK_SPACE; rank > LOCK_HEAPS; rank--) {
        fork_each_lock(rank, release);
    }
    if (fork_heaps) {
        os_modules_after_fork(child);
    }
    release(&fork_lock);
}

void fork_finish_in_parent(void) {
    fork_finish(false);
}

void fork_finish_in_child(void) {
    host_after_fork();
    fork_finish(true);
}

void fork_leave_to_program(void) {
    fork_is_manual = true;
}

void fork_allow_critical_section(void) {
    fork_allowed_depth = critical_depth;
}

/* A signal handler that forks may have interrupted a holder of the locks. Then none is taken, and
 * the child may only exec or exit. */
static void fork_prepare_unless_manual(void) {
    const bool interrupted = critical_depth > fork_allowed_depth;
    fork_allowed_depth = 0;
    if (!fork_is_manual && !interrupted) {
        fork_prepare();
    }
}

/* Early, so that the program's handlers run before this one and may still allocate. */
__attribute__((constructor)) static void fork_install(void) {
    os_on_fork(fork_prepare_unless_manual, fork_finish_in_parent, fork_finish_in_child);
}

static void fork_add_blocked(void *data) {
    wr_heap *const heap = data;
    lock_acquire(&fork_lock);
    api_of(heap)->next = fork_heaps;
    fork_heaps = heap;
    lock_release(&fork_lock);
}

static void fork_remove_blocked(void *data) {
    const wr_heap *const heap = data;
    lock_acquire(&fork_lock);
    wr_heap **link = &fork_heaps;
    while (*link != heap) {
        link = &api_of(*link)->next;
    }
    *link = api_of(heap)->next;
    lock_release(&fork_lock);
}

void fork_add_heap(wr_heap *heap) {
    host_call_blocked(fork_add_blocked, heap);
}

void fork_remove_heap(wr_heap *heap) {
    host_call_blocked(fork_remove_blocked, heap);
}

static void fork_await_blocked(void *unused) {
    (void)unused;
    lock_acquire(&fork_lock);
    for (wr_heap *heap = fork_heaps; heap; heap = api_of(heap)->next) {
        world_lock_urgently(&heap->world);
        lock_release(&heap->world.lock);
    }
    lock_release(&fork_lock);
}

void fork_await_world_locks(void) {
    host_call_blocked(fork_await_blocked, NULL);
}

struct heap_search {
    const void *address;
    wr_heap *heap;
};

static void fork_find_blocked(void *data) {
    struct heap_search *const search = data;
    lock_acquire(&fork_lock);
    search->heap = fork_heaps;
    while (search->heap && !heap_holds(search->heap, search->address)) {
        search->heap = api_of(search->heap)->next;
    }
    lock_release(&fork_lock);
}

wr_heap *fork_find_heap(const void *address) {
    struct heap_search search = {address, NULL};
    host_call_blocked(fork_find_blocked, &search);
    return search.heap;
}

void fork_end_unused_helpers(void) {
    while (!os_has_users()) {
        lock_acquire(&fork_lock);
        wr_heap *heap = fork_heaps;
        struct helper *dismissed = NULL;
        while (heap && !(dismissed = helpers_dismiss(&heap->helpers))) {
            heap = api_of(heap)->next;
        }
        lock_release(&fork_lock);
        if (!heap) {
            return;
        }
        helpers_join(heap, dismissed);
    }
}
