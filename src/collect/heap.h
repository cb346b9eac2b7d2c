/* A heap, and the life of its objects.
 *
 *  1. Threads allocate from runs. New objects are young.
 *
 *  2. When the nursery's budget is spent, a thread stops the world for a minor collection. That
 *     traces from the roots and the remembered set, frees the young objects that it did not reach,
 *     and promotes the rest: in place, or by copying those that are movable. If most would survive,
 *     or time runs out, it promotes them all unseen.
 *
 *  3. When the old generation reaches the trigger, a minor pause also begins a major cycle, by
 *     shading the roots. Every old object is white already.
 *
 *  4. MARKING. Helpers trace while the program runs; allocating threads assist if they fall behind.
 *     The barrier shades what is overwritten. Minor collections go on, and promote black.
 *
 *  5. When the work runs out, a minor pause takes what the barrier has added. If that is too much,
 *     marking resumes. Otherwise whatever is white is dead.
 *
 *  6. CLEARING. Weak references to white objects are cleared, and their finalizers set aside.
 *
 *  7. REVIVING. The objects of those finalizers are marked after all.
 *
 *  8. SWEEPING. Allocation sweeps segments as it needs them, which whitens the survivors again.
 *     Helpers run destructors, and return spare memory.
 *
 * Each phase ends in a pause, which goes straight through any phase that fits in it. A full
 * collection is steps 2 to 7 in one pause, and the collectors without generations do only that.
 * With no barrier, written pages take its place in steps 2, 4 and 5; see tracking.h. */
#ifndef WINDROW_COLLECT_HEAP_H
#define WINDROW_COLLECT_HEAP_H

#include "collect/ahead.h"
#include "collect/attachment.h"
#include "collect/destructors.h"
#include "collect/embedder.h"
#include "collect/helpers.h"
#include "collect/holds.h"
#include "collect/major.h"
#include "collect/owned.h"
#include "collect/pacing.h"
#include "collect/tracking.h"
#include "collect/weak.h"
#include "inspect/audit.h"
#include "mutator/world.h"
#include "report/options.h"
#include "windrow/heap.h"

/* One part for each room or module, which alone writes to it. The rest is for pauses. */
struct wr_heap {
    struct space space;
    struct world world;
    struct trace traces[GENERATIONS];
    struct recorder recorder;
    const struct embedder *embedder; /* or NULL */
    struct profile *profile;         /* or NULL */

    /* Guarded by the space's lock. Of the options, only what wr_configure accepts ever changes. */
    struct options options;
    struct pacing pacing;
    struct owned owned;
    struct holds holds;
    struct major major;
    struct tracking tracking;
    struct ahead ahead;
    struct weak weak;
    struct finalizers finalizers;
    struct destructors destructors;
    uint64_t pauses; /* that collected something */
    uint64_t last_pause_start, last_pause_end;
    uint64_t unused_bytes; /* what the latest stop took back from runs */

    /* For whoever is running a pause. */
    const struct host *_Atomic pauser;
    struct tracer *tracer; /* see spare_tracers.h */
    struct allocator *copier;
    struct audit audit;

    struct helpers helpers;
    struct tracer own_tracer;
};

static inline wr_heap *heap_of(const struct mutator *m) {
    return CONTAINER_OF(m->world, wr_heap, world);
}

/* Takes the space's lock, unless the caller is inside a pause and so has it. For calls that a
 * pause's callback may make. They change nothing, so the heap may be const. */
static inline void heap_lock(const wr_heap *heap) {
    if (heap->pauser != &this_host) {
        lock_acquire((struct lock *)(uintptr_t)&heap->space.lock);
    }
}

static inline void heap_unlock(const wr_heap *heap) {
    if (heap->pauser != &this_host) {
        lock_release((struct lock *)(uintptr_t)&heap->space.lock);
    }
}

/* Whether nothing may be collected, so that the heap grows with no goal and no pauses. */
static inline bool heap_is_held(const wr_heap *heap) {
    return PEEK(&heap->holds.count) > 0 || heap->options.collector == COLLECTOR_NONE;
}

static inline uint64_t heap_bytes_allocated(const wr_heap *heap) {
    return heap->space.retired_bytes + heap->space.gauges.young_bytes;
}

/* Under the space's lock: the young objects, for figures that the program sees. */
static inline uint64_t heap_young_bytes(const wr_heap *heap) {
    const struct mutator *const m = mutator_current(&heap->world);
    return excess(heap->space.gauges.young_bytes,
                  allocators_unused(&heap->space, m ? m->allocator : NULL));
}

#endif
