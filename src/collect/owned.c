#include "collect/owned.h"

#include "collect/heap.h"
#include "heap/scavenge.h"
#include "os/process.h"

/* Growth beyond this for each object is taken to have another cause. Objects that really own more
 * are still collected every few. */
#define OWNED_COST_MAX MIB

/* About what a thread can fill between two samples. Objects that come faster own less. */
#define OWNED_REUSE_MAX (4 * MIB)

/* The cost goes this part of the way to each new measure of it. */
enum { OWNED_SMOOTHING = 4 };

uint64_t owned_charge(wr_heap *heap, uint64_t made) {
    struct owned *const owned = &heap->owned;
    const struct space *const space = &heap->space;
    const uint64_t resident = os_process_memory().anonymous;
    lock_acquire(&heap->space.lock);
    const uint64_t reported = excess(heap->pacing.external, owned->charged);
    const uint64_t other = excess(resident, space_used_bytes(space) + space_spare_bytes(space) +
                                                PEEK(&space->arena.bytes) + reported);
    const uint64_t growth =
        owned->sampled ? least(excess(other, owned->other), made * OWNED_COST_MAX) : 0;
    owned->grown = excess(owned->grown + growth, excess(owned->other, other));
    owned->other = other;
    owned->sampled = true;

    const uint64_t charge = least(greatest(least(owned->cost * made, OWNED_REUSE_MAX), growth),
                                  excess(owned->grown, owned->charged));
    owned->cost = (owned->cost * (OWNED_SMOOTHING - 1) + charge / made) / OWNED_SMOOTHING;
    owned->charged += charge;
    heap->pacing.external += charge;
    owned->count += made;
    lock_release(&heap->space.lock);
    return charge;
}

void owned_refund(wr_heap *heap, uint64_t destroyed) {
    struct owned *const owned = &heap->owned;
    owned->count = excess(owned->count, destroyed);
    const uint64_t left =
        least(excess(owned->charged, destroyed * owned->cost), owned->count * owned->cost);
    const uint64_t bytes = least(owned->charged - left, heap->pacing.external);
    owned->charged = left;
    heap->pacing.external -= bytes;
    heap->pacing.external_removed += bytes;
}
