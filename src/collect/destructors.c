/* Whoever runs destructors is blocked meanwhile, so a slow one never holds up a pause. */
#include "collect/destructors.h"

#include "collect/heap.h"
#include "os/machine.h"
#include "os/process.h"

#define DESTRUCTOR_PATIENCE (50 * MILLISECOND)

bool destructors_are_pending(const wr_heap *heap) {
    return PEEK(&heap->space.sweep.doomed_bytes) > 0;
}

bool destructors_need_worker(const wr_heap *heap) {
    return destructors_are_pending(heap) && !heap->destructors.confined;
}

wr_status wr_confine_destructors(wr_heap *heap) {
    heap_lock(heap);
    const bool in_time = heap->destructors.confined || !heap->space.has_destructors;
    heap->destructors.confined = in_time;
    heap_unlock(heap);
    return in_time
               ? WR_OK
               : wr_fail(WR_BAD_ARGUMENT,
                         "wr_confine_destructors: the heap already has objects with destructors");
}

/* One thread's turn at running destructors, or at waiting for them. */
struct destructor_turn {
    wr_heap *heap;
    uint64_t deadline;
    bool exclusive, worked;
    const struct host *host;
    struct destructor_turn *next;
    struct doomed_batch batch;
};

static void destructors_run_blocked(void *data) {
    struct destructor_turn *const turn = data;
    struct space *const space = &turn->heap->space;
    struct destructors *const destructors = &turn->heap->destructors;
    destructors->progress.runner = os_thread_id();
    lock_acquire(&space->lock);
    while ((!turn->worked || os_now() < turn->deadline) &&
           doomed_batch_take(space, &turn->batch, turn->exclusive ? 0 : WR_CONCURRENT_DESTRUCTOR)) {
        turn->worked = true;
        turn->next = destructors->running;
        destructors->running = turn;
        lock_release(&space->lock);
        const size_t count =
            doomed_batch_run(space, &turn->batch, turn->deadline, &destructors->progress.stalled);
        lock_acquire(&space->lock);
        owned_refund(turn->heap, count);
        struct destructor_turn **link = &destructors->running;
        while (*link != turn) {
            link = &(*link)->next;
        }
        *link = turn->next;
        doomed_batch_return(space, &turn->batch);
        if (turn->deadline == NEVER) {
            progress_end_turn(&destructors->progress); /* for those that wait for only some */
        }
    }
    lock_release(&space->lock);
    if (turn->exclusive) {
        destructors->busy = false;
    }
    if (turn->worked || turn->exclusive) {
        progress_end_turn(&destructors->progress);
    }
}

static bool destructors_take_turn(wr_heap *heap, uint64_t deadline, bool exclusive) {
    if (!exclusive && !(PEEK(&heap->space.type_flags) & WR_CONCURRENT_DESTRUCTOR)) {
        return false;
    }
    struct destructor_turn turn = {
        .heap = heap, .deadline = deadline, .exclusive = exclusive, .host = &this_host};
    host_call_blocked(destructors_run_blocked, &turn);
    return turn.worked;
}

bool destructors_run(wr_heap *heap, uint64_t deadline) {
    return destructors_are_pending(heap) &&
           destructors_take_turn(heap, deadline, !atomic_exchange(&heap->destructors.busy, true));
}

bool destructors_share(wr_heap *heap, uint64_t deadline) {
    return destructors_need_worker(heap) && destructors_take_turn(heap, deadline, false);
}

void destructors_hand_back(wr_heap *heap) {
    if (destructors_need_worker(heap)) {
        helpers_wake(&heap->helpers);
    }
}

void destructors_forget_others(wr_heap *heap) {
    for (struct destructor_turn **link = &heap->destructors.running; *link;) {
        if ((*link)->host == &this_host) {
            link = &(*link)->next;
        } else {
            doomed_batch_return(&heap->space, &(*link)->batch);
            *link = (*link)->next;
        }
    }
}

static void destructors_finish_blocked(void *data) {
    wr_heap *const heap = data;
    heap_lock(heap);
    const uint64_t round = heap->space.sweep.round;
    heap_unlock(heap);
    for (;;) {
        const uint32_t seen = heap->destructors.progress.turns;
        /* Under the lock, so that the caller sees what the last destructor did. */
        heap_lock(heap);
        const bool over = doomed_round_is_over(&heap->space, round);
        heap_unlock(heap);
        if (over) {
            return;
        }
        if (!destructors_run(heap, os_now() + MILLISECOND)) {
            progress_sleep(&heap->destructors.progress, seen, NEVER);
        }
    }
}

void destructors_finish(wr_heap *heap) {
    if (PEEK(&heap->space.has_destructors)) {
        host_call_blocked(destructors_finish_blocked, heap);
        destructors_hand_back(heap);
    }
}

uint64_t destructors_wait_so_far(const wr_heap *heap) {
    const struct destructors *const destructors = &heap->destructors;
    const bool anywhere =
        destructors->confined || PEEK(&heap->space.type_flags) & WR_CONCURRENT_DESTRUCTOR;
    if (!anywhere && (heap->helpers.limit == 0 || heap->helpers.bans > 0)) {
        return progress_wait_for_other(&destructors->progress, this_host.id);
    }
    return destructors->progress.stalled;
}

static void destructors_await_blocked(void *data) {
    const struct destructor_turn *const turn = data;
    wr_heap *const heap = turn->heap;
    for (uint64_t now = os_now(); now < turn->deadline; now = os_now()) {
        const uint32_t seen = heap->destructors.progress.turns;
        if (!destructors_are_pending(heap) ||
            destructors_wait_so_far(heap) >= DESTRUCTOR_PATIENCE) {
            break;
        }
        progress_await(&heap->destructors.progress, seen, turn->deadline - now,
                       heap->destructors.busy);
    }
}

bool destructors_await(wr_heap *heap, uint64_t deadline) {
    const bool pending = destructors_are_pending(heap);
    const bool ran = heap->destructors.confined ? destructors_run(heap, deadline)
                                                : destructors_share(heap, deadline);
    if (pending && (!ran || deadline == NEVER)) {
        helpers_provide(heap, 0);
        host_call_blocked(destructors_await_blocked,
                          &(struct destructor_turn){.heap = heap, .deadline = deadline});
    }
    return pending;
}
