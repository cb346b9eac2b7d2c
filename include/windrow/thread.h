/* Threads: attaching, safepoints and blocking calls. */
#ifndef WINDROW_THREAD_H
#define WINDROW_THREAD_H

#include "base.h"

WR_BEGIN_DECLS

/* Free slots of one type and size that a thread hands out in order: a row of them from `cursor`
 * to `limit`, or some that lie scattered among older objects, below `limit`. */
typedef struct wr_run {
    char *cursor;
    char *limit;
    uint64_t scattered; /* a bit for each slot, counting granules from `origin` */
    char *origin;
    void *reserved[2];
} wr_run;

/* The part of a thread that inline code reads; docs/embedding.md describes it for JITs. */
struct wr_thread {
    size_t run_count;        /* entries in `runs`, or 0 while the collector wants attention */
    wr_run *runs;            /* indexed by the ids in wr_type */
    uintptr_t base;          /* where the heap starts */
    size_t span;             /* bytes from `base` in which stores need the barrier, or 0 */
    const uint64_t *young;   /* one bit for each 16 bytes from `base` */
    struct wr_frame *frames; /* the innermost precise frame */
    wr_word address_mask;    /* takes a pointer or a tagged word to its object */
    bool log_all;            /* every store into an old object needs the barrier's slow path */
    const void *slot_object; /* with `slot_index`, the latest wr_will_write_slot's */
    size_t slot_index;
    uint64_t epoch;             /* rises whenever a location may have come to need the barrier */
    const uint64_t *remembered; /* like `young`: old places that the next pause will look at */
};

/* Attaches the calling thread and returns its handle, or NULL if memory is short. Attaching again
 * returns the same handle and needs one more wr_detach. Safepoint. */
WR_API wr_thread *wr_attach(wr_heap *heap);

/* Detaches the thread. One that exits while attached is detached for it. Safepoint. */
WR_API void wr_detach(wr_thread *t);

/* The calling thread's handle for `heap`, or NULL if it is not attached. With a null `heap`, the
 * handle that it attached last. */
WR_API wr_thread *wr_current_thread(const wr_heap *heap);

WR_API wr_heap *wr_thread_heap(const wr_thread *t);

/* The out-of-line half of wr_safepoint. */
WR_API void wr_safepoint_slow(wr_thread *t);

/* Whether wr_safepoint would do anything, for a runtime that must first put its roots in order. */
WR_INLINE bool wr_safepoint_is_due(const wr_thread *t) {
    /* Relaxed: a request that is missed is seen the next time. */
    return WR_UNLIKELY(WR_LOAD_RELAXED_(size_t, &t->run_count) == 0);
}

/* Lets a waiting collection run. Call it in long loops that do not allocate. Safepoint. */
WR_INLINE void wr_safepoint(wr_thread *t) {
    if (wr_safepoint_is_due(t)) {
        wr_safepoint_slow(t);
    }
}

/* Returns `function(argument)`, during which collections go ahead without this thread. The
 * function may read and write plain data in objects that are rooted and cannot move. It may not
 * touch traced words or pass `t` to the library, except inside wr_unblocked_call. Safepoint. */
WR_API void *wr_blocking_call(wr_thread *t, void *(*function)(void *), void *argument);

/* From inside a blocking call, returns `function(argument)`, which may use the heap. Safepoint. */
WR_API void *wr_unblocked_call(wr_thread *t, void *(*function)(void *), void *argument);

/* For a library whose callers know nothing of the heap. wr_leave parts the handle from the thread,
 * and collections then neither wait for that thread nor read its stack, registers or thread-local
 * data. The handle keeps its frames, scopes and fibers. wr_enter joins it to the calling thread,
 * which may be another and need not be attached. The program sees to it that they take turns.
 *
 * Calls nest, and a handle from wr_attach has been entered once. wr_heap_free detaches one that has
 * been left. Entering is a safepoint, and can fail with WR_NO_MEMORY a thread's first time. */
WR_API wr_status wr_enter(wr_thread *t);
WR_API void wr_leave(wr_thread *t);

/* Keeps the compiler from dropping its last copy of `object` before this point. */
WR_INLINE void wr_keep_alive(const void *object) {
    WR_HOLD_UNTIL_HERE_(object);
}

WR_END_DECLS

#endif
