/* Invariant: a word that is not zero has its bit set in the level above. */
#include "heap/remembered.h"

enum { REMEMBERED_TOP = REMEMBERED_LEVELS - 1 };

size_t remembered_add(struct space *space, const size_t *places, size_t count) {
    uint64_t *const map = space->remembered[0];
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && places[i] / BITMAP_WORD_SPAN == places[i - 1] / BITMAP_WORD_SPAN) {
            continue;
        }
        __builtin_prefetch(&map[places[i] / BITMAP_WORD_SPAN], 1);
        for (size_t level = 1; level < REMEMBERED_LEVELS; level++) {
            bit_assign(space->remembered[level], places[i] / GRANULE >> 6 * level, true);
        }
    }
    size_t added = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t *const word = &map[places[i] / BITMAP_WORD_SPAN];
        const uint64_t bit = bit_mask(places[i] / GRANULE);
        added += !(*word & bit);
        /* Release: pairs with the acquire in remembered_has. */
        __atomic_store_n(word, *word | bit, __ATOMIC_RELEASE);
    }
    return added;
}

static COLD void remembered_add_as_places(struct space *space, const struct slot *slot,
                                          struct part part) {
    const bool whole = slot->bin->scan == SCAN_CALLBACK;
    const size_t end = part.start + (whole ? 1 : part.to * WORD_SIZE);
    for (size_t place = part.start + (whole ? 0 : part.from * WORD_SIZE); place < end;
         place += GRANULE) {
        remembered_add(space, &place, 1);
    }
}

/* A loop with no safepoint could add parts for ever. And the evacuator looks only at the bitmap for
 * what conservative objects pin. */
void remembered_add_parts(struct space *space, const struct part *parts, size_t count) {
    const size_t most = 128 * KIB + PEEK(&space->gauges.heap_bytes) / KIB;
    struct part_stack *const stack = &space->remembered_parts;
    for (size_t i = 0; i < count; i++) {
        struct slot slot;
        if (space_locate(space, parts[i].start, &slot) &&
            (stack->count >= most || (slot.bin->flags & WR_CONSERVATIVE) ||
             !parts_push(stack, &space->arena, parts[i]))) {
            remembered_add_as_places(space, &slot, parts[i]);
        }
    }
}

bool remembered_take_part(struct space *space, struct part *part) {
    return parts_pop(&space->remembered_parts, &space->arena, part);
}

/* The lowest word of level 1 that is not zero, or SIZE_MAX. Drops stale summaries on the way. */
static size_t remembered_first_group(const struct space *space) {
    const size_t end = (space->extent / GRANULE >> 6 * REMEMBERED_TOP) + 1;
    size_t level = REMEMBERED_TOP;
    size_t index = bits_find(space->remembered[level], 0, end, true);
    while (level < REMEMBERED_TOP || index < end) {
        const uint64_t below = space->remembered[level - 1][index];
        if (below == 0) {
            bit_assign(space->remembered[level], index, false);
            level = REMEMBERED_TOP;
            index = bits_find(space->remembered[level], 0, end, true);
        } else if (level == 2) {
            return index;
        } else {
            level--;
            index = index * WORD_BITS + lowest_bit(below);
        }
    }
    return SIZE_MAX;
}

size_t remembered_take(struct space *space, size_t *places, size_t room) {
    size_t count = 0;
    for (size_t group = 0;
         count + WORD_BITS <= room && (group = remembered_first_group(space)) != SIZE_MAX;) {
        uint64_t *const summary = &space->remembered[1][group];
        for (; *summary && count + WORD_BITS <= room; *summary &= *summary - 1) {
            const size_t word = group * WORD_BITS + lowest_bit(*summary);
            for (uint64_t bits = space->remembered[0][word]; bits; bits &= bits - 1) {
                places[count] = lowest_offset(word, bits);
                __builtin_prefetch(space->base + places[count++]);
            }
            space->remembered[0][word] = 0;
        }
    }
    return count;
}

void remembered_each(const struct space *space, void (*function)(void *, size_t), void *argument) {
    const size_t end = space->extent / BITMAP_WORD_SPAN / WORD_BITS + 1;
    for (size_t group = 0; (group = bits_find(space->remembered[2], group, end, true)) < end;
         group++) {
        for (uint64_t summary = space->remembered[1][group]; summary; summary &= summary - 1) {
            const size_t word = group * WORD_BITS + lowest_bit(summary);
            for (uint64_t bits = space->remembered[0][word]; bits; bits &= bits - 1) {
                function(argument, lowest_offset(word, bits));
            }
        }
    }
}

void remembered_clear(struct space *space) {
    parts_clear(&space->remembered_parts, &space->arena);
    for (size_t group = 0; (group = remembered_first_group(space)) != SIZE_MAX;) {
        for (uint64_t summary = space->remembered[1][group]; summary; summary &= summary - 1) {
            space->remembered[0][group * WORD_BITS + lowest_bit(summary)] = 0;
        }
        space->remembered[1][group] = 0;
    }
}
