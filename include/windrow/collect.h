/* Asking for collections, and holding them off. */
#ifndef WINDROW_COLLECT_H
#define WINDROW_COLLECT_H

#include "base.h"

WR_BEGIN_DECLS

/* A full collection with the world stopped. When it returns, wr_bytes_used is exact and the
 * destructors of the objects that it found dead have run. Like the three calls after it, it does
 * nothing during a hold or under collector=none. Safepoint. */
WR_API void wr_collect(wr_thread *t);

/* Collects the young generation; a full collection where there are no generations. If most young
 * objects have lately been surviving, the first such call may promote them all. Safepoint. */
WR_API void wr_collect_minor(wr_thread *t);

/* wr_collect, which also empties sparse segments of movable objects and returns free memory to
 * the operating system. Safepoint. */
WR_API void wr_compact(wr_thread *t);

/* Runs one slice of a major cycle, starting one if need be. Returns true while the cycle is
 * unfinished and can go on. Safepoint. */
WR_API bool wr_collect_slice(wr_thread *t);

/* Runs one slice of whatever collector work is waiting, and starts nothing that is not due.
 * Returns true if more is waiting. For long computations and idle time. With no helper thread, it
 * runs further slices of destructors that have fallen far behind. Safepoint. */
WR_API bool wr_yield(wr_thread *t);

/* The `slice` option: about how long a slice takes. */
WR_API uint64_t wr_slice_ns(const wr_heap *heap);

/* The stages of a major cycle, in order. */
typedef enum wr_phase {
    WR_PHASE_IDLE,
    WR_PHASE_MARKING,
    WR_PHASE_CLEARING, /* weak references to dead objects are being cleared */
    WR_PHASE_REVIVING, /* dead objects with finalizers are being marked */
    WR_PHASE_SWEEPING
} wr_phase;

WR_API wr_phase wr_current_phase(const wr_heap *heap);

/* Between these two calls, which nest, no collection frees or moves anything that was allocated
 * or reachable at the first; even wr_collect does nothing. The heap grows instead, and what was
 * put off is done at the first safepoint outside every hold. Neither call is one. A forked child
 * inherits every hold, those of other threads too. */
WR_API void wr_collection_hold(wr_heap *heap);
WR_API void wr_collection_release(wr_heap *heap);

/* Reports memory that objects own outside the heap, so that it paces collections. Adding is a
 * safepoint. Removing suits a destructor. */
WR_API void wr_external_add(wr_thread *t, size_t bytes);
WR_API void wr_external_remove(wr_heap *heap, size_t bytes);

typedef enum wr_request {
    WR_REQUEST_NONE,
    WR_REQUEST_MINOR,
    WR_REQUEST_MAJOR, /* start a major cycle, unless one is under way */
    WR_REQUEST_FULL   /* collect everything with the world stopped */
} wr_request;

typedef struct wr_pressure {
    uint64_t young_bytes;    /* allocated since the last collection */
    uint64_t old_bytes;      /* survivors, dead or alive */
    uint64_t live_bytes;     /* found alive by the last major cycle */
    uint64_t external_bytes; /* reported by wr_external_add */
    wr_request suggestion;   /* what the built-in policy would do */
} wr_pressure;

/* Replaces the trigger; NULL restores it. Allocating threads ask the policy about once every
 * 64 KiB. It may not call the library. An exhausted heap still collects. */
typedef wr_request wr_policy_fn(const wr_pressure *pressure, void *data);
WR_API void wr_set_policy(wr_heap *heap, wr_policy_fn *policy, void *data);

WR_END_DECLS

#endif
