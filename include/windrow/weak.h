/* Weak references, ephemerons and finalizers. All three are collected objects that never move.
 * Each `_new` is a safepoint that keeps its own arguments alive, and returns NULL when memory is
 * exhausted. */
#ifndef WINDROW_WEAK_H
#define WINDROW_WEAK_H

#include "base.h"

WR_BEGIN_DECLS

typedef struct wr_weak wr_weak;
typedef struct wr_ephemeron wr_ephemeron;
typedef struct wr_finalizer wr_finalizer;

/* A weak reference reads as null once its object is unreachable, before any finalizer of that
 * object runs. */
WR_API wr_weak *wr_weak_new(wr_thread *t, void *object);
WR_API void *wr_weak_get(wr_thread *t, const wr_weak *weak);

/* Whether it reads as null. Unlike reading it, this never prolongs the object. */
WR_API bool wr_weak_is_empty(wr_thread *t, const wr_weak *weak);

/* Returns `object`, just read from a table that a sweep hook maintains, and makes it safe to keep.
 * Every such read goes through this call. */
WR_API void *wr_weak_read(wr_thread *t, void *object);

/* Reads a weak field, or a word that a callback passes to wr_visit_weak or wr_visit_weak_tagged.
 * Gives zero if its object has been found dead. */
WR_API void *wr_weak_load(wr_thread *t, const void *pointer_address);
WR_API wr_word wr_weak_load_tagged(wr_thread *t, const void *word_address);

/* An ephemeron keeps `value` alive only while `key` is reachable by other means. After that both
 * read as null. */
WR_API wr_ephemeron *wr_ephemeron_new(wr_thread *t, void *key, void *value);
WR_API void *wr_ephemeron_key(wr_thread *t, const wr_ephemeron *ephemeron);
WR_API void *wr_ephemeron_value(wr_thread *t, const wr_ephemeron *ephemeron);

/* Whether the key is `key`, which may be NULL. Unlike reading the key, this never prolongs it. */
WR_API bool wr_ephemeron_has_key(wr_thread *t, const wr_ephemeron *ephemeron, const void *key);

/* May allocate, and may make `object` reachable again. Under precise roots it must root its
 * arguments before a safepoint, like any function. */
typedef void wr_finalizer_fn(wr_thread *t, void *object, void *data);

/* Queues `function` once `object` is unreachable. Objects that die together, cycles included, are
 * queued together in no order. `data` lives until the function starts. It may be `object`, or
 * already lead to it through up to 32 small objects; a longer way, or one made later, keeps
 * `object` alive. The result need only be kept in order to cancel. */
WR_API wr_finalizer *wr_finalizer_new(wr_thread *t, void *object, wr_finalizer_fn *function,
                                      void *data);

/* Returns true if this kept the finalizer from running. */
WR_API bool wr_finalizer_cancel(wr_thread *t, wr_finalizer *finalizer);

/* Runs at most `most` queued finalizers on this thread, and returns how many. Safepoint. */
WR_API size_t wr_run_finalizers(wr_thread *t, size_t most);

/* For teardown: runs every finalizer that has not run or been cancelled, on this thread and in no
 * order, whether or not its object is reachable. Those that they make in turn may be left. It
 * stops the world to list them. Fails with WR_NO_MEMORY, having run only the queued ones.
 * Safepoint. */
WR_API wr_status wr_finalize_all(wr_thread *t);

WR_API bool wr_finalizers_pending(const wr_heap *heap);

/* `notify` is called after a collection has queued finalizers: on any thread, outside the pause.
 * It should only wake whoever runs them. Once this returns, the former one is not called again. */
typedef void wr_notify_fn(void *data);
WR_API void wr_on_finalizers(wr_heap *heap, wr_notify_fn *notify, void *data);

typedef struct wr_finalizer_thread wr_finalizer_thread;

/* Starts a thread that runs the heap's finalizers as they are queued. It takes over
 * wr_on_finalizers. Like any other of the program's threads it outlives a pthread_exit in main, and
 * is absent from a forked child, which may stop it and start another. Fails like wr_thread_start.
 * Safepoint. */
WR_API wr_finalizer_thread *wr_finalizer_thread_start(wr_thread *t);

/* Waits for it to run those that are queued, and ends it. Call this before wr_heap_free, and not
 * from a finalizer. Accepts NULL. Safepoint. */
WR_API void wr_finalizer_thread_stop(wr_thread *t, wr_finalizer_thread *thread);

WR_END_DECLS

#endif
