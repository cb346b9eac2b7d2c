/* Whoever runs destructors is blocked meanwhile, so a slow one never holds up a pause. */
#include "collect/destructors.h"

#include "collect/heap.h"
#include "os/machine.h"

#define DESTRUCTOR_PATIENCE (50 * MILLISECOND)

bool destructors_are_pending(const wr_heap *heap) {
    return PEEK(&heap->space.doomed_bytes) > 0;
}

static void destructors_signal(struct destructors *destructors) {
    destructors->batches++;
    if (destructors->waiters > 0) {
        os_wake_all(&destructors->batches);
    }
}

struct destructor_job {
    wr_heap *heap;
    uint64_t deadline;
};

static void destructors_run_blocked(void *data) {
    enum { BATCHES_PER_SIGNAL = 16 };
    const struct destructor_job *const job = data;
    struct space *const space = &job->heap->space;
    struct destructors *const destructors = &job->heap->destructors;
    for (unsigned count = 0;; count++) {
        lock_acquire(&space->lock);
        const bool more = doomed_batch_next(space, &destructors->batch);
        lock_release(&space->lock);
        if (!more || (count > 0 && os_now() >= job->deadline)) {
            break;
        }
        doomed_batch_run(space, &destructors->batch);
        if (count % BATCHES_PER_SIGNAL == 0) {
            destructors_signal(destructors);
        } else {
            destructors->batches++;
        }
    }
    destructors->busy = false;
    destructors_signal(destructors);
}

bool destructors_run(wr_heap *heap, uint64_t deadline) {
    if (!destructors_are_pending(heap) || atomic_exchange(&heap->destructors.busy, true)) {
        return false;
    }
    host_call_blocked(destructors_run_blocked, &(struct destructor_job){heap, deadline});
    return true;
}

/* Returns false if nothing has happened in that time. */
static bool destructors_sleep(struct destructors *destructors, uint32_t seen, uint64_t timeout) {
    destructors->waiters++;
    os_wait(&destructors->batches, seen, timeout);
    destructors->waiters--;
    return destructors->batches != seen;
}

static void destructors_finish_blocked(void *data) {
    wr_heap *const heap = data;
    for (;;) {
        const uint32_t seen = heap->destructors.batches;
        if (destructors_run(heap, NEVER)) {
            return;
        }
        /* Under the lock, so that the caller sees what the last destructor did. */
        heap_lock(heap);
        const bool pending = destructors_are_pending(heap);
        heap_unlock(heap);
        if (!pending) {
            return;
        }
        destructors_sleep(&heap->destructors, seen, NEVER);
    }
}

void destructors_finish(wr_heap *heap) {
    if (PEEK(&heap->space.has_destructors)) {
        host_call_blocked(destructors_finish_blocked, heap);
    }
}

static void destructors_await_blocked(void *data) {
    wr_heap *const heap = data;
    helpers_after_pause(heap);
    for (uint32_t seen = heap->destructors.batches;
         destructors_are_pending(heap) && heap->helpers.count > 0 &&
         destructors_sleep(&heap->destructors, seen, DESTRUCTOR_PATIENCE);
         seen = heap->destructors.batches) {
    }
}

void destructors_await(wr_heap *heap) {
    if (destructors_are_pending(heap) && heap->helpers.limit > 0) {
        host_call_blocked(destructors_await_blocked, heap);
    }
}
