/* Safepoints, asking for collections, and holding them off. */
#include "collect/duty.h"
#include "collect/heap.h"

/* After wr_collect, free memory is kept only up to what the heap may soon want, and this much. */
#define COLLECT_SLACK (32 * MIB)

/* Finishes what a full collection leaves for later. */
static void collect_fully(struct mutator *m, struct request request) {
    wr_heap *const heap = heap_of(m);
    if (pause_collect(heap, request)) {
        duty_sweep(m->space, NEVER);
        destructors_finish(heap);
        heap_lock(heap);
        const uint64_t keep = excess(heap->pacer.goal, heap->pacer.live) + COLLECT_SLACK;
        heap_unlock(heap);
        chores_release_all(heap, request.compact ? 0 : keep);
    }
    mutator_poll(m);
}

void wr_safepoint_slow(wr_thread *t) {
    struct mutator *const m = mutator_of(t, "wr_safepoint");
    mutator_poll(m);
    if (!m->wants_pacing) {
        return;
    }
    m->wants_pacing = false;
    if (m->exhausted) {
        m->exhausted = false;
        collect_fully(m, (struct request){.what = WR_REQUEST_FULL,
                                          .cause = WR_CAUSE_EXHAUSTION,
                                          .compact = true});
    }
    if (m->space->stressed && m->world->explicit_safepoints) {
        duty_pay_stress(m, true);
    }
    duty_pay(m, 0, true);
}

void wr_collect(wr_thread *t) {
    collect_fully(mutator_of(t, __func__),
                  (struct request){.what = WR_REQUEST_FULL, .cause = WR_CAUSE_REQUEST});
}

void wr_compact(wr_thread *t) {
    collect_fully(
        mutator_of(t, __func__),
        (struct request){.what = WR_REQUEST_FULL, .cause = WR_CAUSE_REQUEST, .compact = true});
}

void wr_collect_minor(wr_thread *t) {
    struct mutator *const m = mutator_of(t, __func__);
    pause_collect(
        heap_of(m),
        (struct request){.what = WR_REQUEST_MINOR, .cause = WR_CAUSE_REQUEST, .one_phase = true});
    mutator_poll(m);
}

bool wr_collect_slice(wr_thread *t) {
    return duty_volunteer(mutator_of(t, __func__), true);
}

bool wr_yield(wr_thread *t) {
    wr_safepoint(t);
    return duty_volunteer(mutator_of(t, __func__), false);
}

uint64_t wr_slice_ns(const wr_heap *heap) {
    heap_lock(heap);
    const uint64_t slice_ns = heap->options.slice_ns;
    heap_unlock(heap);
    return slice_ns;
}

wr_phase wr_current_phase(const wr_heap *heap) {
    const wr_phase phase = PEEK(&heap->world.phase);
    return phase == WR_PHASE_IDLE && sweep_is_pending(&heap->space) ? WR_PHASE_SWEEPING : phase;
}

void wr_collection_hold(wr_heap *heap) {
    lock_acquire(&heap->space.lock);
    POKE(&heap->holds, heap->holds + 1);
    lock_release(&heap->space.lock);
}

void wr_collection_release(wr_heap *heap) {
    lock_acquire(&heap->space.lock);
    if (heap->holds == 0) {
        wr_panic("wr_collection_release: there is no wr_collection_hold to match it");
    }
    POKE(&heap->holds, heap->holds - 1);
    lock_release(&heap->space.lock);
}

void wr_external_add(wr_thread *t, size_t bytes) {
    /* Outside memory costs a collection nothing to find, so it may run ahead of the nursery. */
    enum { EXTERNAL_DISCOUNT = 8 };
    struct mutator *const m = mutator_of(t, __func__);
    wr_heap *const heap = heap_of(m);
    lock_acquire(&heap->space.lock);
    bytes = least(bytes, UINT64_MAX / 4 - heap->external_bytes);
    heap->external_bytes += bytes;
    heap->nursery_extra += bytes / EXTERNAL_DISCOUNT;
    heap->major.progress.spent += bytes / EXTERNAL_DISCOUNT;
    heap->policy_due = excess(heap->policy_due, bytes);
    lock_release(&heap->space.lock);
    duty_pay(m, 0, !m->world->explicit_safepoints);
}

void wr_external_remove(wr_heap *heap, size_t bytes) {
    lock_acquire(&heap->space.lock);
    heap->external_bytes = excess(heap->external_bytes, bytes);
    heap->external_floor = least(heap->external_floor, heap->external_bytes);
    lock_release(&heap->space.lock);
}

void wr_set_policy(wr_heap *heap, wr_policy_fn *policy, void *data) {
    lock_acquire(&heap->space.lock);
    heap->policy = policy;
    heap->policy_data = data;
    lock_release(&heap->space.lock);
}
