/* The timer heap's queues, which are lists of chunks. Adding a timer sets aside enough chunks for
 * the worst way in which the timers could be spread over the queues, so advancing never
 * allocates. */
#include "async/timer_heap.h"

#include <stdlib.h>

enum {
    TIMER_CHUNK_SIZE = 31,
    /* Chunks that are partly filled: the last of each queue, and the first of the two being read.
     */
    TIMER_PARTIAL_CHUNKS = TIMER_LEVELS + 3,
    /* Spare chunks kept beyond need, so that a steady load does not call malloc. */
    TIMER_SLACK_CHUNKS = 8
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

static void timer_spare_trim(timer_heap *heap, size_t most) {
    for (; heap->chunks > most; heap->chunks--) {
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

static timer_queue *timer_queue_for(timer_heap *heap, uint64_t deadline) {
    return &heap->armed[deadline == heap->now ? 0 : 64 - __builtin_clzll(deadline ^ heap->now)];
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
    timer_queue_push(heap, timer_queue_for(heap, timer.deadline), timer);
    heap->timers++;
    return true;
}

bool timer_heap_advance(timer_heap *heap) {
    timer_queue *lowest = heap->armed;
    while (!lowest->first) {
        if (++lowest == heap->armed + TIMER_LEVELS) {
            return false;
        }
    }
    heap->now = lowest->nearest;
    timer_entry timer;
    while (timer_queue_pop(heap, lowest, &timer)) {
        if (timer.deadline > heap->now) {
            timer_queue_push(heap, timer_queue_for(heap, timer.deadline), timer);
        } else if (timer.task.id) {
            timer_queue_push(heap, &heap->woken, timer);
        } else {
            heap->timers--;
        }
    }
    timer_spare_trim(heap, timer_chunks_needed(heap->timers) + TIMER_SLACK_CHUNKS);
    return true;
}

wr_persistent timer_heap_take_woken(timer_heap *heap) {
    timer_entry timer = {0};
    if (timer_queue_pop(heap, &heap->woken, &timer)) {
        heap->timers--;
    }
    return timer.task;
}

static void timer_queue_release(timer_heap *heap, timer_queue *queue, wr_heap *owner) {
    timer_entry timer;
    while (timer_queue_pop(heap, queue, &timer)) {
        wr_persistent_release(owner, timer.task);
    }
}

void timer_heap_destroy(timer_heap *heap, wr_heap *owner) {
    for (size_t level = 0; level < TIMER_LEVELS; level++) {
        timer_queue_release(heap, &heap->armed[level], owner);
    }
    timer_queue_release(heap, &heap->woken, owner);
    timer_spare_trim(heap, 0);
}
