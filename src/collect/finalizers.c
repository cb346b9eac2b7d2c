/* Each queued finalizer is taken to keep an equal share of what was revived for them all. */
#include "collect/finalizers.h"

#include "collect/heap.h"
#include "mutator/barrier.h"

uint64_t finalizers_left(const struct finalizers *finalizers) {
    return finalizers->waiting ? excess(finalizers->count, PEEK(&finalizers->taken)) : 0;
}

uint64_t finalizers_backlog(const struct finalizers *finalizers) {
    const uint64_t left = finalizers_left(finalizers);
    return left ? share_of(finalizers->bytes, (double)left / (double)finalizers->count) : 0;
}

void finalizers_note_queued(struct finalizers *finalizers, uint64_t count, uint64_t bytes) {
    finalizers->bytes = finalizers_backlog(finalizers) + bytes;
    finalizers->count = finalizers_left(finalizers) + count;
    POKE(&finalizers->taken, 0);
    finalizers->total += count;
    finalizers->waiting = true;
}

void finalizers_enqueue(struct finalizers *finalizers, struct finalizer_chain *list,
                        uint64_t bytes) {
    if (!list->first) {
        return;
    }
    finalizers_note_queued(finalizers, list->count, bytes + list->count * sizeof(wr_finalizer));
    if (finalizers->head) {
        finalizer_link(finalizers->tail, list->first, FINALIZER_QUEUED);
    } else {
        finalizers->head = list->first;
    }
    finalizers->tail = list->last;
    finalizers->news = true;
    *list = (struct finalizer_chain){0};
}

void finalizers_notify(struct finalizers *finalizers) {
    if (finalizers->news && atomic_exchange(&finalizers->news, false)) {
        lock_acquire(&finalizers->notify_lock);
        if (finalizers->notify) {
            finalizers->notify(finalizers->notify_data);
        }
        lock_release(&finalizers->notify_lock);
    }
}

void finalizers_note_taken(struct finalizers *finalizers, int runner, bool last) {
    struct progress *const progress = &finalizers->progress;
    POKE(&finalizers->taken, PEEK(&finalizers->taken) + 1);
    if (progress->runner != runner || progress->stalled != 0 || !finalizers->in_call) {
        finalizers->in_call = true;
        progress->runner = runner;
        progress->stalled = 0;
    }
    if (last) {
        finalizers->waiting = false;
        progress_end_turn(progress);
    }
}

void finalizers_note_returned(struct finalizers *finalizers) {
    if (finalizers->in_call && finalizers->progress.runner == this_host.id) {
        finalizers->in_call = false;
    }
}

/* A pause appends to the queue, so none may come in between. */
bool finalizers_dequeue(wr_heap *heap, struct finalizer_call *call) {
    struct finalizers *const finalizers = &heap->finalizers;
    critical_enter();
    wr_finalizer *head = finalizers->head;
    while (head && !atomic_compare_exchange_weak(&finalizers->head, &head, finalizer_next(head))) {
    }
    if (head) {
        *call = (struct finalizer_call){finalizer_disarm(head), (void *)head->object,
                                        (void *)head->data};
        barrier_drop(&heap->world, head->object);
        barrier_drop(&heap->world, head->data);
        finalizer_link(head, NULL, FINALIZER_IDLE);
        finalizers_note_taken(finalizers, this_host.id, !finalizers->head);
    } else if (finalizers->progress.runner == 0) {
        finalizers->progress.runner = this_host.id; /* and it will be back for the first */
    }
    critical_leave();
    return head != NULL;
}

bool finalizers_are_being_run(const struct finalizers *finalizers) {
    return finalizers->waiting && finalizers->progress.runner == this_host.id;
}

uint64_t finalizers_wait_so_far(const struct finalizers *finalizers) {
    return progress_wait_for_other(&finalizers->progress, this_host.id);
}

struct finalizers_wait {
    struct finalizers *finalizers;
    uint64_t timeout;
};

static void finalizers_await_blocked(void *data) {
    const struct finalizers_wait *const wait = data;
    const uint32_t seen = wait->finalizers->progress.turns;
    if (wait->finalizers->waiting) {
        progress_await(&wait->finalizers->progress, seen, wait->timeout, wait->finalizers->in_call);
    }
}

void finalizers_await(struct finalizers *finalizers, uint64_t timeout) {
    host_call_blocked(finalizers_await_blocked, &(struct finalizers_wait){finalizers, timeout});
}
