#include "api/current.h"

#include <stdlib.h>

#include "api/fork.h"
#include "mutator/current.h"
#include "os/machine.h"
#include "windrow/alloc.h"

#define EXIT_PATIENCE (100 * MILLISECOND)

INTERNAL_DEFINITION wr_heap *_Atomic default_heap;

static const struct host *_Atomic exiting_host;

/* Static objects that were made before the heap are destroyed after this, and a destructor may use
 * them. One that is under way gets a moment to finish; it may want a lock that the caller holds. */
static void default_heap_at_exit(void) {
    exiting_host = &this_host;
    if (!current_is_destroying()) {
        destructors_await(default_heap, os_now() + EXIT_PATIENCE);
    }
}

static bool heap_suits_members(const wr_heap *heap) {
    if (heap->options.precise_roots) {
        wr_fail(WR_BAD_ARGUMENT, "the C++ interface needs a heap with conservative roots");
    }
    return !heap->options.precise_roots;
}

/* Threads may race to make it. A lock would be left taken in a forked child. */
wr_heap *wr_default_heap(const char *options) {
    wr_heap *heap = default_heap;
    if (!heap) {
        wr_heap *const made = wr_heap_new(options);
        if (made && heap_suits_members(made) &&
            atomic_compare_exchange_strong(&default_heap, &heap, made)) {
            (void)atexit(default_heap_at_exit);
            return made;
        }
        wr_heap_free(made);
    }
    if (heap && options) {
        wr_fail(WR_BAD_ARGUMENT, "the default heap is in use already; give it options before that");
        return NULL;
    }
    return heap;
}

wr_heap *heap_holding(const void *address) {
    for (const struct mutator *m = this_host.attachments; m; m = m->next_attachment) {
        if (heap_holds(heap_of(m), address)) {
            return heap_of(m);
        }
    }
    wr_heap *const usual = default_heap;
    if (heap_holds(usual, address)) {
        return usual;
    }
    const bool plainly_none = !address || os_range_holds(this_host.stack, (uintptr_t)address);
    return plainly_none ? NULL : fork_find_heap(address);
}

static struct mutator *current_enter_default(wr_heap *heap) {
    if (!this_current.usual) {
        this_current.usual = (struct mutator *)wr_attach(heap);
        if (!this_current.usual) {
            return NULL;
        }
        current_adopt(this_current.usual);
    }
    if (!this_current.chosen) {
        this_current.chosen = this_current.usual;
        current_publish();
    }
    return mutator_of(&this_current.usual->thread, "the C++ interface");
}

struct mutator *current_enter(wr_heap *heap) {
    if (current_is_destroying()) {
        wr_panic("a destructor used the heap: it may not allocate, collect, read a wr::weak, or "
                 "change a wr::member outside its own object");
    }
    wr_blocking_end();
    if (heap == default_heap) {
        return current_enter_default(heap);
    }
    struct mutator *const m = mutator_current(&heap->world);
    if (!m || !m->current.state) {
        wr_panic("a thread used an object of a wr::heap outside a wr::use_heap for it");
    }
    return mutator_of(&m->thread, "the C++ interface");
}

struct mutator *current_require(wr_heap *heap) {
    struct mutator *const m = current_enter(heap);
    if (!m) {
        wr_panic("%s", wr_last_error());
    }
    return m;
}

wr_thread *wr_current_attach(const void *address) {
    if (this_current.open && os_range_holds(this_host.stack, (uintptr_t)address)) {
        return wr_current.thread;
    }
    wr_heap *heap = heap_holding(address);
    if (!heap) {
        heap = this_current.chosen ? heap_of(this_current.chosen) : wr_default_heap(NULL);
    }
    return heap ? (wr_thread *)current_enter(heap) : NULL;
}

wr_status wr_current_choose(wr_thread *t, wr_thread **former) {
    wr_blocking_end();
    struct mutator *const m = t ? mutator_of(t, __func__) : NULL;
    if (m && !heap_suits_members(heap_of(m))) {
        return WR_BAD_ARGUMENT;
    }
    if (m) {
        current_adopt(m);
    }
    *former = (wr_thread *)this_current.chosen;
    this_current.chosen = m;
    current_publish();
    return WR_OK;
}

/* The most that the calls from wr_blocking_begin to blocking_save put on the stack. */
enum { BLOCKING_FRAMES_MAX = 1024 };

struct frame_copy {
    struct os_range frame;
    wr_word *words;
    size_t capacity;
};

/* A stack's word keeps an object that it points just past, and a heap's does not; hence the pairs.
 */
static void blocking_save(void *data, uintptr_t low) {
    const struct frame_copy *const copy = data;
    const size_t count = least((copy->frame.high - low) / WORD_SIZE, copy->capacity / 2);
    for (size_t i = 0; i < count; i++) {
        copy->words[2 * i] = load_foreign((const any_word *)low + i);
        copy->words[2 * i + 1] = copy->words[2 * i] - 1;
    }
}

/* The caller goes on running, and may move a pointer from its frame to a register at any time. So
 * the frame and the registers are copied to an object. That can speak for only one heap. */
NOINLINE bool wr_blocking_begin(const void *frame_end) {
    struct mutator *const m = this_current.chosen;
    struct frame_copy copy = {{(uintptr_t)__builtin_dwarf_cfa(), (uintptr_t)frame_end}, NULL, 0};
    if (!m || this_host.state != HOST_RUNNING || this_host.attachments->next_attachment) {
        return false;
    }
    copy.capacity = 2 * (copy.frame.high - copy.frame.low + BLOCKING_FRAMES_MAX) / WORD_SIZE;
    copy.words = wr_alloc_conservative(&m->thread, copy.capacity * WORD_SIZE);
    if (copy.words) {
        os_with_registers(blocking_save, &copy);
        this_current.saved = copy.words;
        current_publish();
        host_block(copy.frame.low);
    }
    return copy.words != NULL;
}

void wr_blocking_end(void) {
    if (this_current.saved) {
        host_unblock();
        this_current.saved = NULL;
        current_publish();
    }
}

bool wr_allows_plain_stores(const wr_heap *heap) {
    return heap->options.no_barrier;
}

/* A sample of the process's memory takes some microseconds, and even the clock is read only every
 * few objects while they come quickly. */
#define WEIGH_INTERVAL MILLISECOND
enum { WEIGH_STRIDE_MAX = 64 };

void wr_current_weigh(wr_thread *t) {
    struct current *const self = &this_current;
    const uint64_t now = os_now();
    const bool quick = now - self->counted_at < WEIGH_INTERVAL / 8;
    self->counted_at = now;
    self->owners += self->owners_stride + 1;
    self->owners_stride =
        quick ? (unsigned)least(2 * self->owners_stride + 1, WEIGH_STRIDE_MAX) : 0;
    wr_current.unweighed = self->owners_stride;
    if (now - self->weighed_at >= WEIGH_INTERVAL) {
        struct mutator *const m = mutator_of(t, __func__);
        const uint64_t charge = owned_charge(heap_of(m), self->owners);
        self->weighed_at = now;
        self->owners = 0;
        if (charge > 0) {
            pacing_pay(m, charge, !m->world->explicit_safepoints); /* as much again is coming */
        }
    }
}

void wr_current_finalized(wr_thread *t) {
    wr_heap *const heap = heap_of(mutator_of(t, __func__));
    lock_acquire(&heap->space.lock);
    owned_refund(heap, 1);
    lock_release(&heap->space.lock);
}

void wr_current_destroy(void *object, size_t size, wr_destructor_fn *destroy) {
    const struct host *const exiting = exiting_host;
    if (exiting && exiting != &this_host && heap_holds(default_heap, object)) {
        return;
    }
    const struct os_range outer = this_current.dying; /* a destructor may free another heap */
    this_current.dying = (struct os_range){(uintptr_t)object, (uintptr_t)object + size};
    current_publish();
    destroy(object);
    this_current.dying = outer;
    current_publish();
}
