/* The slow path of allocation: take the run's next hole, or else do the work that the policy asks
 * for, refill the run, and collect and retry if there is no room. */
#include <string.h>

#include "api/heap.h"
#include "api/observe.h"
#include "api/plugins.h"
#include "collect/stress.h"
#include "heap/large.h"
#include "heap/type_ids.h"
#include "inspect/profile.h"
#include "mutator/callers.h"
#include "os/stack.h"
#include "report/stall.h"

/* Zeroing more than this would keep a pause waiting, so the thread blocks to do it. */
#define ZERO_BLOCKED_FROM (256 * KIB)

struct order {
    const wr_type *type;
    size_t size_class, size;
    bool refused; /* for a reason that no collection would change */
};

static void *alloc_small(struct mutator *m, struct order *order, size_t credit) {
    struct space *const space = m->space;
    lock_acquire(&space->lock);
    struct bin *const bin = bin_for(space, order->type, order->size_class, order->size);
    struct run *const run = bin ? allocator_run(space, m->allocator, bin->id) : NULL;
    m->thread.runs = (wr_run *)m->allocator->runs;
    const bool ready = run && (!run_is_empty(run) || run->spare != 0 ||
                               run_refill(space, m->allocator, run, bin, credit));
    lock_release(&space->lock);
    if (bin && !run) {
        wr_fail(WR_NO_MEMORY, "wr_alloc: no memory for the thread's table of runs");
    }
    order->refused = !run;
    if (!ready) {
        return NULL;
    }
    if (bin->id >= PEEK(&m->thread.run_count)) {
        mutator_call_attention(m); /* the next poll gives inline code the table's new length */
    }
    return run_take(space, m->allocator, run, order->size);
}

struct large_order {
    const struct space *space;
    const struct bin *bin;
    struct unit_row row;
};

static void alloc_prepare_large(void *data) {
    const struct large_order *const order = data;
    large_prepare(order->space, order->bin, order->row);
}

static void *alloc_large(struct mutator *m, struct order *order) {
    struct space *const space = m->space;
    lock_acquire(&space->lock);
    struct bin *const bin = bin_for(space, order->type, CLASS_LARGE, 0);
    struct large_order large = {space, bin, {0}};
    if (bin) {
        large.row = large_reserve(space, bin, round_up(order->size, UNIT) / UNIT, space->limit);
    }
    lock_release(&space->lock);
    order->refused = !bin;
    if (large.row.first == 0) {
        return NULL;
    }
    if (order->size >= ZERO_BLOCKED_FROM && !m->world->explicit_safepoints) {
        host_call_blocked(alloc_prepare_large, &large);
    } else {
        alloc_prepare_large(&large);
    }
    lock_acquire(&space->lock);
    void *const object = large_publish(space, m->allocator, bin, large.row);
    lock_release(&space->lock);
    if (bin->traced) {
        open_writes_add_large(m, object);
    }
    return object;
}

struct handler_call {
    struct mutator *m;
    wr_exhaustion_fn *handler;
    size_t size;
    void *data;
    bool returned, retry;
};

static void handler_call_run(void *data) {
    struct handler_call *const call = data;
    call->retry = call->handler(&call->m->thread, call->size, call->data);
    call->returned = true;
}

/* A handler that throws leaves the library's callers, such as a growing vector, without a return.
 */
static void handler_call_end(void *data) {
    const struct handler_call *const call = data;
    wr_thread *const t = &call->m->thread;
    while (!call->returned && t->frames && (t->frames->count & WR_LIBRARY_FRAME_)) {
        t->frames = t->frames->parent;
    }
}

static bool alloc_ask_handler(struct mutator *m, size_t size) {
    wr_heap *const heap = heap_of(m);
    lock_acquire(&heap->space.lock);
    wr_exhaustion_fn *const handler = api_of(heap)->on_exhaustion;
    void *const data = api_of(heap)->exhaustion_data;
    const uint64_t limit = heap->space.limit;
    lock_release(&heap->space.lock);
    struct handler_call call = {m, handler, size, data, false, false};
    if (handler) {
        frozen_thaw(m);
        os_call_with_cleanup(handler_call_run, handler_call_end, &call);
    } else {
        observe_exhaustion(heap, size);
    }
    if (call.retry) {
        return true;
    }
    wr_fail(WR_NO_MEMORY,
            "wr_alloc: the heap is exhausted: no room for %zu bytes within its limit of %ju%s",
            size, (uintmax_t)limit,
            destructors_are_pending(heap)
                ? "; dead objects wait for their destructors, which are stuck or need wr_yield"
                : "");
    return false;
}

static NOINLINE void *alloc_with_effort(struct mutator *m, struct order order) {
    const bool safepoint = !m->world->explicit_safepoints;
    const bool large = order.size > WR_SMALL_MAX || order.type->align > UNIT;
    if (order.size > m->space->span) {
        wr_fail(WR_TOO_LARGE, "wr_alloc: %zu bytes of type %s are more than any heap here can hold",
                order.size, order.type->name);
        return NULL;
    }
    if (!plugins_retain_type(heap_of(m), order.type, safepoint)) {
        return NULL;
    }
    do {
        void *object = NULL;
        critical_enter();
        stall_begin();
        if (m->space->stressed) {
            pacing_stress(m, safepoint);
        }
        const bool paid =
            !large && run_refill_is_paid(m->allocator, PEEK(&order.type->ids[order.size_class]));
        const size_t credit = paid ? 0 : pacing_pay(m, large ? order.size : 0, safepoint);
        for (unsigned attempt = 0;; attempt++) {
            object = large ? alloc_large(m, &order) : alloc_small(m, &order, credit);
            if (object || order.refused || !pacing_make_room(m, order.size, attempt)) {
                break;
            }
        }
        stall_end(&heap_of(m)->recorder);
        critical_leave();
        if (object || order.refused) {
            return object;
        }
    } while (alloc_ask_handler(m, order.size));
    return NULL;
}

/* From the thread's run, or from its own segment or cache. NULL if that needs a refill. */
static ALWAYS_INLINE void *alloc_from_run(struct mutator *m, const wr_type *type, size_t size_class,
                                          size_t size) {
    /* A large object of a type that also has small ones comes with class 0 too. */
    const size_t id = size <= WR_SMALL_MAX ? PEEK(&type->ids[size_class]) : 0;
    critical_enter();
    void *const object = id < m->allocator->capacity
                             ? run_take(m->space, m->allocator, &m->allocator->runs[id], size)
                             : NULL;
    critical_leave();
    return object;
}

static ALWAYS_INLINE void *alloc_cleared(void *object, const wr_type *type, size_t size) {
    if (object) {
        wr_slot_clear(object, type, round_up(size, GRANULE));
    }
    return object;
}

static void *alloc_next(struct mutator *m, const wr_type *type, size_t size_class, size_t size) {
    void *const object = alloc_from_run(m, type, size_class, size);
    return alloc_cleared(
        object ? object : alloc_with_effort(m, (struct order){type, size_class, size, false}), type,
        size);
}

static NOINLINE void *alloc_profiled(struct mutator *m, const wr_type *type, size_t size_class,
                                     size_t size, const void *caller) {
    struct profile *const profile = heap_of(m)->profile;
    struct sample_order sample;
    const bool chosen =
        profile_chooses(profile, m->allocator, type, size_class, size, caller, &sample);
    void *const object = alloc_next(m, type, size_class, size);
    if (chosen && object) {
        profile_record(profile, &sample, object);
    }
    return object;
}

static ALWAYS_INLINE bool alloc_is_plain(const struct mutator *m, size_t size) {
    return size != 0 && PEEK(&m->thread.run_count) != 0 && !m->space->stressed &&
           !heap_of(m)->profile;
}

static NOINLINE void *alloc_at_safepoint(struct mutator *m, const wr_type *type, size_t size_class,
                                         size_t size, const wr_caller *caller) {
    RECORD_GIVEN_CALLER(m, *caller);
    attachment_of(m)->asking = size <= WR_SMALL_MAX ? size : 0;
    /* To try the run again would leave its end, which is another object's start, in a register. */
    if (WR_LIKELY(alloc_is_plain(m, size))) {
        return alloc_cleared(alloc_with_effort(m, (struct order){type, size_class, size, false}),
                             type, size);
    }
    if (WR_UNLIKELY(PEEK(&m->thread.run_count) == 0) && !m->world->explicit_safepoints) {
        wr_safepoint_slow(&m->thread);
    }
    if (WR_UNLIKELY(m->space->stressed)) {
        stress_note_site(m, (uintptr_t)caller->return_address, (uintptr_t)caller->stack_pointer);
    }
    if (size == 0) {
        return m->space->base; /* unit 0 holds nothing */
    }
    if (WR_UNLIKELY(heap_of(m)->profile)) {
        return alloc_profiled(m, type, size_class, size, caller->return_address);
    }
    return alloc_next(m, type, size_class, size);
}

/* NULL unless the run has only to move on. */
static NOINLINE void *alloc_quickly(struct mutator *m, const wr_type *type, size_t size_class,
                                    size_t size) {
    return alloc_is_plain(m, size)
               ? alloc_cleared(alloc_from_run(m, type, size_class, size), type, size)
               : NULL;
}

/* A pause scans the library's frames too, where a word that is never written could keep garbage
 * for good. So this frame is as small as can be, and those below it start from zeros. */
void *wr_alloc_slow(wr_thread *t, const wr_type *type, size_t size_class, size_t size) {
    struct mutator *const m = mutator_of(t, "wr_alloc");
    void *const object = alloc_quickly(m, type, size_class, size);
    if (WR_LIKELY(object)) {
        return object;
    }
    if (!m->world->precise_roots && !m->world->explicit_safepoints && !heap_of(m)->profile) {
        os_scrub_stack();
    }
    const wr_caller caller = WR_THIS_CALLER_;
    return alloc_at_safepoint(m, type, size_class, size, &caller);
}

void *wr_alloc_copy(wr_thread *t, const wr_type *type, void *value) {
    wr_frame frame;
    wr_frame_push(&mutator_of(t, __func__)->thread, &frame, value, 1, type);
    void *const object = wr_alloc(t, type);
    wr_frame_pop(t, &frame);
    return object ? memcpy(object, value, type->size) : NULL;
}
