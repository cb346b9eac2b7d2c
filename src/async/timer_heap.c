/* The timer heap's queues, which are lists of chunks. Adding a timer sets aside enough chunks for
 * the worst way in which the timers could be spread over the queues, so advancing never
 * allocates. */
#include "async/timer_heap.h"

#include <stdlib.h>

#include "collect/heap.h"

enum {
    TIMER_CHUNK_SIZE = 31,
    /* Chunks that are partly filled: the last of each queue, and the first of the two being read.
     */
    TIMER_PARTIAL_CHUNKS = TIMER_QUEUES + 3,
    /* Spare chunks kept beyond need, so that a steady load does not call malloc. */
    TIMER_SLACK_CHUNKS = 8,
    /* Tasks wake in no order of their handles, so those are fetched this far ahead. */
    TIMER_SOON = 256
};

/* Holds timers[start] to timers[end - 1]. In a queue it is never empty. */
typedef struct timer_chunk {
    struct timer_chunk *next;
    uint32_t start, end;
    timer_entry timers[TIMER_CHUNK_SIZE];
} timer_chunk;

static size_t timer_chunks_needed(size_t timers) {
    return timers < TIMER_PARTIAL_CHUNKS ? timers
                                         : timers / TIMER_CHUNK_SIZE + TIMER_PARTIAL_CHUNKS;
}

static void timer_spare_push(timer_heap *heap, timer_chunk *chunk) {
    chunk->next = heap->spare;
    heap->spare = chunk;
}

static timer_chunk *timer_spare_pop(timer_heap *heap) {
    timer_chunk *const chunk = heap->spare;
    if (!chunk) {
        wr_panic("the timer heap set aside too few chunks");
    }
    heap->spare = chunk->next;
    return chunk;
}

static void timer_spare_trim(timer_heap *heap, size_t slack) {
    for (; heap->chunks > timer_chunks_needed(heap->timers) + slack; heap->chunks--) {
        free(timer_spare_pop(heap));
    }
}

static inline void timer_queue_push(timer_heap *heap, timer_queue *queue, timer_entry timer) {
    timer_chunk *chunk = queue->last;
    if (!chunk || chunk->end == TIMER_CHUNK_SIZE) {
        timer_chunk *const fresh = timer_spare_pop(heap);
        fresh->next = NULL;
        fresh->start = fresh->end = 0;
        if (chunk) {
            chunk->next = fresh;
        } else {
            queue->first = fresh;
            queue->nearest = UINT64_MAX;
        }
        queue->last = chunk = fresh;
    }
    chunk->timers[chunk->end++] = timer;
    queue->nearest = timer.deadline < queue->nearest ? timer.deadline : queue->nearest;
}

static inline bool timer_queue_pop(timer_heap *heap, timer_queue *queue, timer_entry *timer) {
    timer_chunk *const chunk = queue->first;
    if (!chunk) {
        return false;
    }
    *timer = chunk->timers[chunk->start++];
    if (chunk->start == chunk->end) {
        queue->first = chunk->next;
        if (!queue->first) {
            queue->last = NULL;
        }
        timer_spare_push(heap, chunk);
    }
    return true;
}

static inline void timer_place(timer_heap *heap, timer_entry timer) {
    size_t index = 0;
    if (timer.deadline > heap->now) {
        const size_t place = highest_bit(timer.deadline ^ heap->now) / TIMER_DIGIT_BITS;
        const size_t digit = (timer.deadline >> place * TIMER_DIGIT_BITS) % (1 << TIMER_DIGIT_BITS);
        index = place << TIMER_DIGIT_BITS | digit;
    }
    heap->in_use[index / 64] |= UINT64_C(1) << index % 64;
    timer_queue_push(heap, &heap->armed[index], timer);
}

static bool timer_task_exists(const timer_heap *heap, wr_persistent task) {
    return persistent_is_valid(&heap->owner->world, task);
}

/* Pops the next timer that has not been cancelled. */
static inline bool timer_queue_next(timer_heap *heap, timer_queue *queue, timer_entry *timer) {
    while (timer_queue_pop(heap, queue, timer)) {
        if (heap->cancelled == 0 || !timer->task.id || timer_task_exists(heap, timer->task)) {
            return true;
        }
        heap->cancelled--;
        heap->timers--;
    }
    return false;
}

/* Drops the cancelled timers, which makes `nearest` exact. */
static void timer_queue_purge(timer_heap *heap, timer_queue *queue) {
    if (heap->cancelled > 0) {
        timer_queue kept = {0};
        for (timer_entry timer; timer_queue_next(heap, queue, &timer);) {
            timer_queue_push(heap, &kept, timer);
        }
        *queue = kept;
    }
}

/* The lowest queue that holds a timer, which the caller must empty. NULL if there is none. */
static timer_queue *timer_take_lowest(timer_heap *heap) {
    for (size_t i = 0; i < TIMER_QUEUES / 64; i++) {
        while (heap->in_use[i]) {
            timer_queue *const queue = &heap->armed[i * 64 + lowest_bit(heap->in_use[i])];
            heap->in_use[i] &= heap->in_use[i] - 1;
            timer_queue_purge(heap, queue);
            if (queue->first) {
                return queue;
            }
        }
    }
    return NULL;
}

bool timer_heap_cancel(timer_heap *heap, wr_persistent task) {
    if (!timer_task_exists(heap, task)) {
        return false;
    }
    wr_persistent_release(heap->owner, task);
    if (++heap->cancelled > heap->timers / 2 + TIMER_QUEUES) {
        for (size_t i = 0; i < TIMER_QUEUES; i++) {
            timer_queue_purge(heap, &heap->armed[i]);
        }
        timer_queue_purge(heap, &heap->woken);
        timer_spare_trim(heap, TIMER_SLACK_CHUNKS);
    }
    return true;
}

bool timer_heap_add(timer_heap *heap, timer_entry timer) {
    for (; heap->chunks < timer_chunks_needed(heap->timers + 1); heap->chunks++) {
        timer_chunk *const chunk = malloc(sizeof *chunk);
        if (!chunk) {
            return false;
        }
        timer_spare_push(heap, chunk);
    }
    if (timer.deadline < heap->now) {
        timer.deadline = heap->now;
    }
    timer_place(heap, timer);
    heap->timers++;
    return true;
}

bool timer_heap_advance(timer_heap *heap) {
    timer_queue *const lowest = timer_take_lowest(heap);
    if (!lowest) {
        return false;
    }
    heap->now = lowest->nearest;
    timer_entry timer;
    while (timer_queue_pop(heap, lowest, &timer)) {
        if (timer.task.id && timer.deadline - heap->now < TIMER_SOON) {
            persistent_prefetch(&heap->owner->world.persistents, timer.task);
        }
        if (timer.deadline > heap->now) {
            timer_place(heap, timer);
        } else if (timer.task.id) {
            timer_queue_push(heap, &heap->woken, timer);
        } else {
            heap->timers--;
        }
    }
    timer_spare_trim(heap, TIMER_SLACK_CHUNKS);
    return true;
}

wr_persistent timer_heap_take_woken(timer_heap *heap) {
    timer_entry timer = {0};
    if (!timer_queue_next(heap, &heap->woken, &timer)) {
        return (wr_persistent){0};
    }
    heap->timers--;
    timer_spare_trim(heap, TIMER_SLACK_CHUNKS);
    return timer.task;
}

static void timer_queue_release(timer_heap *heap, timer_queue *queue) {
    timer_entry timer;
    while (timer_queue_next(heap, queue, &timer)) {
        wr_persistent_release(heap->owner, timer.task);
    }
}

void timer_heap_destroy(timer_heap *heap) {
    for (size_t i = 0; i < TIMER_QUEUES; i++) {
        timer_queue_release(heap, &heap->armed[i]);
    }
    timer_queue_release(heap, &heap->woken);
    heap->timers = 0;
    timer_spare_trim(heap, 0);
}
