/* A radix heap of timers, which suits a clock that never goes back.
 *
 * A timer waits in the queue numbered by the highest bit in which its deadline differs from `now`,
 * counting from 1, or in queue 0 if it is due. So the lowest queue that is not empty holds the
 * nearest deadline, and moving the clock there disturbs no other queue. Timers only move down, a
 * queue at a time and in order, so memory is read in sequence and equal deadlines stay in order. */
#ifndef ASYNC_TIMER_HEAP_H
#define ASYNC_TIMER_HEAP_H

#include "os/compiler.h"

#include <windrow.h>

typedef struct timer_entry {
    uint64_t deadline;
    wr_persistent task; /* id 0 if there is none */
} timer_entry;

typedef struct timer_queue {
    struct timer_chunk *first, *last;
    uint64_t nearest; /* the least deadline added since it was empty */
} timer_queue;

enum { TIMER_LEVELS = 65 };

/* All zeros is an empty heap at time 0. */
typedef struct timer_heap {
    uint64_t now;
    timer_queue armed[TIMER_LEVELS];
    timer_queue woken; /* dropped timers whose tasks have not been taken */
    struct timer_chunk *spare;
    size_t timers; /* in all queues */
    size_t chunks; /* in all queues, and spare */
} timer_heap;

/* Returns false if memory is short. Nothing else here can fail. */
INTERNAL bool timer_heap_add(timer_heap *heap, timer_entry timer);

/* Moves `now` to the nearest deadline and drops the timers due. False if none is armed. */
INTERNAL bool timer_heap_advance(timer_heap *heap);

/* The task of the earliest dropped timer that had one, or the handle whose id is 0. */
INTERNAL wr_persistent timer_heap_take_woken(timer_heap *heap);

/* Frees the heap's memory, and releases its tasks to `owner`. */
INTERNAL void timer_heap_destroy(timer_heap *heap, wr_heap *owner);

#endif
