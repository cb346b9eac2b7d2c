/* The size of an object, growing it in place, and giving back one that was outgrown. */
#include <string.h>

#include "api/identity.h"
#include "collect/heap.h"
#include "heap/large.h"

size_t wr_usable_size(wr_thread *t, const void *address) {
    const struct space *const space = mutator_of(t, __func__)->space;
    const size_t offset = space_offset(space, address);
    struct slot slot;
    return space_locate(space, offset, &slot) ? slot.start + slot_size(space, &slot) - offset : 0;
}

bool wr_extend(wr_thread *t, void *object, size_t size) {
    struct mutator *const m = mutator_of(t, __func__);
    struct space *const space = m->space;
    const size_t offset = space_offset(space, object);
    struct slot slot;
    if (!space_locate(space, offset, &slot) || slot.start != offset) {
        return false;
    }
    const size_t more = excess(size, slot_size(space, &slot));
    if (more == 0 || more > WR_EXTEND_MAX || slot.bin->size != 0) {
        return more == 0;
    }
    if (m->allocator->sampler.interval != 0) {
        return false; /* the profile would miss these bytes */
    }
    /* An object must not grow under a tracer that is scanning it in chunks. Nor does it pay where
     * all of its pages would then count as written. */
    critical_enter();
    const bool old_too = !slot.bin->traced ||
                         (PEEK(&m->world->phase) == WR_PHASE_IDLE && !PEEK(&space->written.active));
    const bool extended = large_extend(space, &slot, round_up(more, UNIT) / UNIT, old_too);
    critical_leave();
    m->extended |= extended;
    wr_keep_alive(object);
    return extended;
}

/* A young slot in the run's segment is marked in the bitmaps just as the run's free slots are. */
void object_give_back(wr_thread *t, void *object) {
    const struct mutator *const m = (const struct mutator *)t;
    const struct space *const space = m->space;
    const struct allocator *const allocator = m->allocator;
    struct slot slot;
    critical_enter();
    if (space->generational && allocator->sampler.interval == 0 &&
        space_locate(space, space_offset(space, object), &slot) &&
        space_is_young(space, slot.start) && slot.bin->id < allocator->capacity) {
        struct run *const run = &allocator->runs[slot.bin->id];
        if (run->segment == slot.segment && !run->scattered &&
            run->cursor == (char *)object + slot.bin->size) {
            if (slot.bin->zeroed_in_runs) {
                memset(object, 0, slot.bin->size);
            }
            atomic_signal_fence(memory_order_seq_cst); /* a forked child finds the run zeroed */
            run->cursor = object;
        }
    }
    critical_leave();
}
