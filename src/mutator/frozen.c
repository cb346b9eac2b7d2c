#include "mutator/frozen.h"

#include "mutator/world.h"

static struct os_range frozen_extent(const wr_frame *frame) {
    return frame ? visit_extent(frame->slots, frame->count & ~WR_LIBRARY_FRAME_, frame->element)
                 : (struct os_range){0, 0};
}

/* With no barrier a cycle has no snapshot, and needs the frame at its end. */
void frozen_push(wr_thread *t, wr_frame *frame, const void *values, size_t count,
                 const wr_type *type) {
    struct mutator *const m = (struct mutator *)t;
    critical_enter();
    wr_frame_push(t, frame, (void *)(uintptr_t)values, count, type);
    m->frozen.frame = m->world->no_barrier ? NULL : frame;
    m->frozen.old = false;
    critical_leave();
}

/* Returns in a critical section. */
static void frozen_release(struct mutator *m, bool safepoint) {
    critical_enter();
    while (m->frozen.unshaded > 0) {
        lock_acquire(&m->space->lock);
        frozen_shade_some(m);
        lock_release_fairly(&m->space->lock);
        critical_leave();
        if (safepoint) {
            mutator_poll(m);
        }
        critical_enter();
    }
    m->frozen.frame = NULL;
}

void frozen_pop(wr_thread *t, wr_frame *frame, bool safepoint) {
    frozen_release((struct mutator *)t, safepoint);
    wr_frame_pop(t, frame);
    critical_leave();
}

void frozen_thaw(struct mutator *m) {
    frozen_release(m, true);
    critical_leave();
}

size_t frozen_young_words(const struct frozen *frozen) {
    const struct os_range extent = frozen_extent(frozen->old ? NULL : frozen->frame);
    return (extent.high - extent.low) / WORD_SIZE;
}

void frozen_begin_marking(struct frozen *frozen) {
    const struct os_range extent = frozen_extent(frozen->frame);
    frozen->unshaded = extent.high - extent.low;
}

bool frozen_shade_some(struct mutator *m) {
    const size_t to = m->frozen.unshaded;
    if (to == 0) {
        return false;
    }
    const wr_frame *const frame = m->frozen.frame;
    const uintptr_t low = (uintptr_t)frame->slots;
    const size_t from = round_down(to - 1, FROZEN_STEP);
    visit_values_in(&m->world->major->shader, frame->slots, frame->element,
                    (struct os_range){low + from, low + to});
    m->frozen.unshaded = from;
    return true;
}
