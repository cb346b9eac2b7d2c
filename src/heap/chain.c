/* Holes are taken a word of the bitmap at a time, so small ones cost no more than a large one. */
#include "heap/chain.h"

#include <string.h>

#include "heap/poison.h"
#include "heap/segment.h"

struct chain {
    void **last; /* where the next link goes */
    size_t bytes;
};

/* What is left of the hole that the run is in. */
static void chain_add_hole(struct chain *chain, struct run *run, const struct bin *bin,
                           size_t bytes) {
    const size_t size = bin->size;
    char *slot = run->cursor;
    void **last = chain->last;
    for (const char *const end = slot + least((size_t)(run->limit - slot), bytes); slot < end;
         slot += size) {
        wr_slot_clear(slot, bin->type, size);
        *last = slot;
        last = (void **)slot;
    }
    *chain = (struct chain){last, (size_t)(slot - run->cursor)};
    run->cursor = slot;
}

/* Links the slots that `starts` stands for, clearing `clear` bytes of each. */
static ALWAYS_INLINE void **chain_link(void **last, char *origin, uint64_t starts, size_t clear) {
    for (; starts; starts &= starts - 1) {
        char *const slot = origin + lowest_bit(starts) * GRANULE;
        memset(slot, 0, clear);
        *last = slot;
        last = (void **)slot;
    }
    return last;
}

/* The commonest sizes are cleared without a call. */
static void **chain_add_slots(void **last, char *origin, uint64_t starts, size_t clear) {
    switch (clear / GRANULE) {
    case 0:
        return chain_link(last, origin, starts, 0);
    case 1:
        return chain_link(last, origin, starts, GRANULE);
    case 2:
        return chain_link(last, origin, starts, (size_t)2 * GRANULE);
    case 3:
        return chain_link(last, origin, starts, (size_t)3 * GRANULE);
    case 4:
        return chain_link(last, origin, starts, (size_t)4 * GRANULE);
    default:
        return chain_link(last, origin, starts, clear);
    }
}

/* The holes further on, in the segment that the run owns. */
static void chain_add_holes(struct chain *chain, struct space *space, struct run *run,
                            size_t bytes) {
    const struct bin *const bin = segment_bin(space, run->segment);
    const bool clean = space->segments[run->segment].zeroed || (bin->flags & WR_UNINITIALIZED);
    const size_t end =
        ((size_t)run->segment * UNIT + segment_slots(space, run->segment) * bin->size) / GRANULE;
    size_t granule = space_offset(space, run->limit) / GRANULE;
    while (chain->bytes < bytes && run->spare != 0) {
        const size_t word = granule / WORD_BITS;
        const uint64_t starts =
            bin->starts << granule % WORD_BITS & low_bits(least(end - word * WORD_BITS, WORD_BITS));
        const uint64_t holes = starts & ~space->occupied[word];
        granule = word * WORD_BITS + highest_bit(starts) + bin->size / GRANULE;
        for (uint64_t left = holes; WR_UNLIKELY(space->poisoning) && left; left &= left - 1) {
            poison_lift(space, lowest_offset(word, left), bin->size);
        }
        chain->last = chain_add_slots(chain->last, space->base + word * BITMAP_WORD_SPAN, holes,
                                      clean ? 0 : bin->size);
        const size_t taken = count_bits(holes) * bin->size;
        chain->bytes += taken;
        run->spare = granule < end ? (uint32_t)excess(run->spare, taken) : 0;

        /* In this order, so that a child forked at any point finds only garbage here. */
        bits_assign(&space->white[word], holes, true);
        atomic_signal_fence(memory_order_seq_cst);
        bits_assign(&space->occupied[word], holes, true);
    }
    run->cursor = space->base + granule * GRANULE;
    atomic_signal_fence(memory_order_seq_cst);
    run->limit = run->cursor;
}

void *chain_cut(struct space *space, const struct allocator *allocator, struct run *run,
                size_t bytes) {
    void *first = NULL;
    struct chain chain = {&first, 0};
    if (run->segment != 0) {
        chain_add_hole(&chain, run, segment_bin(space, run->segment), bytes);
        if (WR_UNLIKELY(allocator->sampler.interval != 0)) {
            chain.last = chain_link(chain.last, run->origin, run->scattered,
                                    segment_bin(space, run->segment)->size);
            run->scattered = 0;
        } else if (chain.bytes < bytes && run->spare != 0) {
            chain_add_holes(&chain, space, run, bytes);
        }
    }
    *chain.last = NULL;
    return first;
}
