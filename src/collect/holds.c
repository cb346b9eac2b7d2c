/* One thread may release another's hold, so a thread's count of its own is only a hint. */
#include "collect/holds.h"

#include "collect/heap.h"

/* A hold that allocates nothing keeps collections off too, so it is charged as this much. */
#define HOLD_PRICE (16 * KIB)

void holds_add(wr_heap *heap) {
    struct mutator *const m = mutator_current(&heap->world);
    lock_acquire(&heap->space.lock);
    POKE(&heap->holds.count, heap->holds.count + 1);
    lock_release(&heap->space.lock);
    if (m) {
        attachment_of(m)->holds++;
    }
}

bool holds_release(wr_heap *heap) {
    struct mutator *const m = mutator_current(&heap->world);
    lock_acquire(&heap->space.lock);
    const unsigned count = heap->holds.count;
    POKE(&heap->holds.count, count - (count > 0));
    if (m) {
        struct attachment *const self = attachment_of(m);
        self->holds = (unsigned)least(excess(self->holds, 1), heap->holds.count);
        if (self->holds == 0 && heap->holds.in_the_way) {
            self->asking = greatest(self->asking, HOLD_PRICE);
            mutator_request_pacing(m);
        }
    }
    lock_release(&heap->space.lock);
    return count > 0;
}
