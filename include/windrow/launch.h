/* Starting a thread with an object, and taking one back from it, under any options and on any
 * system. */
#ifndef WINDROW_LAUNCH_H
#define WINDROW_LAUNCH_H

#include "base.h"

WR_BEGIN_DECLS

/* A thread that has yet to be joined. */
typedef struct wr_joinable wr_joinable;

typedef void *wr_thread_fn(wr_thread *t, void *argument);

/* Starts a thread that is attached to the caller's heap while it calls `function`. `argument` is a
 * root until that call, and the result from then until wr_thread_join. Both may be any pointer. A
 * `stack_size` of 0 is the system's default. With a null `joinable` the thread is never joined, and
 * its result is dropped. Fails with WR_NO_MEMORY, and then starts nothing. Safepoint. */
WR_API wr_status wr_thread_start(wr_thread *t, wr_joinable **joinable, size_t stack_size,
                                 wr_thread_fn *function, void *argument);

/* Waits for the thread to end, and returns its result: NULL if it was cancelled or called
 * pthread_exit, and at once in a child that was forked after it started. One thread of the same
 * heap may call this, once. Safepoint. */
WR_API void *wr_thread_join(wr_thread *t, wr_joinable *joinable);

WR_END_DECLS

#endif
