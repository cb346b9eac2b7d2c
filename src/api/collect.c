/* Safepoints, asking for collections, and holding them off. */
#include "collect/heap.h"
#include "mutator/callers.h"
#include "report/stall.h"

/* Far beyond any machine, and small enough that the policy's sums cannot overflow. */
#define EXTERNAL_MAX (UINT64_C(1) << 50)

void wr_safepoint_slow(wr_thread *t) {
    struct mutator *const m = mutator_of(t, "wr_safepoint");
    RECORD_CALLER(m);
    stall_begin();
    mutator_poll(m);
    if (mutator_take_pacing_request(m)) {
        pacing_catch_up(m);
    }
    stall_end(&heap_of(m)->recorder);
}

void wr_collect(wr_thread *t) {
    struct mutator *const m = mutator_of(t, __func__);
    RECORD_CALLER(m);
    pacing_collect_fully(m, (struct request){.what = WR_REQUEST_FULL, .cause = WR_CAUSE_REQUEST});
}

void wr_compact(wr_thread *t) {
    struct mutator *const m = mutator_of(t, __func__);
    RECORD_CALLER(m);
    pacing_collect_fully(
        m, (struct request){.what = WR_REQUEST_FULL, .cause = WR_CAUSE_REQUEST, .compact = true});
}

/* With explicit safepoints, the call that asks for some work may be the only one at which the
 * thread can pay for what it has allocated. */
static void collect_catch_up(struct mutator *m) {
    if (m->world->explicit_safepoints) {
        wr_safepoint(&m->thread);
    }
}

void wr_collect_minor(wr_thread *t) {
    struct mutator *const m = mutator_of(t, __func__);
    RECORD_CALLER(m);
    collect_catch_up(m);
    pause_collect(
        heap_of(m),
        (struct request){.what = WR_REQUEST_MINOR, .cause = WR_CAUSE_REQUEST, .one_phase = true});
    mutator_poll(m);
}

/* One slice of waiting work, or the pause that the cycle needs. With `start` it begins a cycle if
 * none is under way, and goes a phase at a time. False if there was nothing to do. */
static bool collect_some(struct mutator *m, bool start) {
    wr_heap *const heap = heap_of(m);
    struct advice slice = {.task = TASK_MARK, .ns = wr_slice_ns(heap), .overdue = start};
    struct request request = {
        .what = WR_REQUEST_MINOR, .cause = WR_CAUSE_REQUEST, .one_phase = start};
    /* Allocation does the cycle's work too, but with no helper nothing else runs destructors. */
    if (!start && pacing_run_destructors(m)) {
        return true;
    }
    if (major_is_waiting(heap)) {
        request.cause = start ? WR_CAUSE_REQUEST : WR_CAUSE_IDLE;
        return pause_collect(heap, request);
    }
    if (PEEK(&m->world->phase) != WR_PHASE_IDLE) {
        /* With no memory for a tracer, the only way to end the cycle is in a pause. */
        request.outrun = true;
        return pacing_work(m, slice) ||
               (start && !attachment_tracer(m) && pause_collect(heap, request));
    }
    if (sweep_is_pending(m->space)) {
        slice.task = TASK_SWEEP;
        return pacing_work(m, slice);
    }
    request.what = WR_REQUEST_MAJOR;
    return start && pause_collect(heap, request);
}

bool wr_collect_slice(wr_thread *t) {
    struct mutator *const m = mutator_of(t, __func__);
    if (PEEK(&heap_of(m)->holds.count) > 0) {
        return false;
    }
    collect_catch_up(m);
    collect_some(m, true);
    mutator_poll(m);
    return wr_current_phase(heap_of(m)) != WR_PHASE_IDLE;
}

bool wr_yield(wr_thread *t) {
    struct mutator *const m = mutator_of(t, __func__);
    wr_heap *const heap = heap_of(m);
    wr_safepoint(t);
    /* Other threads' holds may never all end, and allocation waits for destructors meanwhile. */
    const bool worked = PEEK(&heap->holds.count) == 0
                            ? collect_some(m, false)
                            : attachment_of(m)->holds == 0 && pacing_run_destructors(m);
    mutator_poll(m);
    return worked && (wr_current_phase(heap) != WR_PHASE_IDLE || destructors_are_pending(heap));
}

uint64_t wr_slice_ns(const wr_heap *heap) {
    heap_lock(heap);
    const uint64_t slice_ns = heap->options.slice_ns;
    heap_unlock(heap);
    return slice_ns;
}

wr_phase wr_current_phase(const wr_heap *heap) {
    return major_phase(heap);
}

void wr_collection_hold(wr_heap *heap) {
    holds_add(heap);
}

void wr_collection_release(wr_heap *heap) {
    if (!holds_release(heap)) {
        wr_panic("wr_collection_release: there is no wr_collection_hold to match it");
    }
}

void wr_external_add(wr_thread *t, size_t bytes) {
    struct mutator *const m = mutator_of(t, __func__);
    wr_heap *const heap = heap_of(m);
    bytes = least(bytes, EXTERNAL_MAX);
    pacing_pay(m, bytes, !m->world->explicit_safepoints);
    lock_acquire(&heap->space.lock);
    heap->pacing.external = least(heap->pacing.external + bytes, EXTERNAL_MAX);
    lock_release(&heap->space.lock);
}

void wr_external_remove(wr_heap *heap, size_t bytes) {
    lock_acquire(&heap->space.lock);
    bytes = least(bytes, heap->pacing.external);
    heap->pacing.external -= bytes;
    heap->pacing.external_removed += bytes;
    lock_release(&heap->space.lock);
}

void wr_set_policy(wr_heap *heap, wr_policy_fn *policy, void *data) {
    lock_acquire(&heap->space.lock);
    heap->pacing.trigger = policy;
    heap->pacing.trigger_data = data;
    lock_release(&heap->space.lock);
}
