/* Reserving, zeroing and publishing large objects. */
#include "heap/large.h"

#include <string.h>

#include "heap/poison.h"
#include "heap/scavenge.h"
#include "heap/segment.h"
#include "heap/sweep.h"
#include "os/memory.h"

/* A long object is zeroed in pieces of about this size, judging each by a sample of its pages. */
#define ZERO_PIECE (4 * MIB)
#define ZERO_SAMPLE (64 * KIB)

/* Writing the tables for fewer units than this is quicker than stepping out of the lock. */
enum { PUBLISH_UNLOCKED_FROM = 64 };

struct unit_row large_reserve(struct space *space, const struct bin *bin, size_t count,
                              size_t limit) {
    const struct unit_request request = {count, bin->type->align, limit, 0,
                                         bin->traced ? 0 : count * UNIT};
    sweep_for_allocation(space, count);
    struct unit_row row = segment_reserve(space, request);
    while (row.first == 0 && sweep_some(space, SWEEP_STEP)) {
        row = segment_reserve(space, request);
    }
    return row;
}

/* A page that has only been read, as by a tracer, is present too, but takes no memory. */
static bool large_was_written(const struct space *space, const char *sample) {
    return 2 * os_resident(sample, ZERO_SAMPLE) > ZERO_SAMPLE &&
           (space->poisoning || sample[0] != 0 || memcmp(sample, sample + 1, ZERO_SAMPLE - 1) != 0);
}

/* Writing zeros is several times quicker than faulting pages in afresh, but would make resident
 * what the last owner never touched. Such pages are returned to the kernel instead. */
static void large_zero_piece(const struct space *space, char *start, size_t size) {
    const size_t page = space->page_units * UNIT;
    char *const low = (char *)round_up((uintptr_t)start, page);
    char *const high = (char *)round_down((uintptr_t)start + size, page);
    const char *const sample = (const char *)round_down((uintptr_t)start + size / 2, ZERO_SAMPLE);
    if (size < ZERO_PIECE / 2 || large_was_written(space, sample) ||
        !os_discard(low, (size_t)(high - low))) {
        memset(start, 0, size);
    } else {
        memset(start, 0, (size_t)(low - start));
        memset(high, 0, (size_t)(start + size - high));
    }
}

static void large_clear(const struct space *space, const struct bin *bin, struct unit_row row) {
    const size_t end = (row.first + row.count) * UNIT;
    poison_lift(space, row.first * UNIT, row.count * UNIT);
    if (row.zeroed || (bin->flags & WR_UNINITIALIZED)) {
        return;
    }
    for (size_t from = row.first * UNIT, to = 0; from < end; from = to) {
        to = end - from < 2 * ZERO_PIECE ? end : round_down(from + ZERO_PIECE, ZERO_SAMPLE);
        large_zero_piece(space, space->base + from, to - from);
    }
}

void large_prepare(const struct space *space, const struct bin *bin, struct unit_row row) {
    large_clear(space, bin, row);
    if (row.count * UNIT >= 4 * ZERO_PIECE) {
        os_populate(&space->units[row.first], row.count * sizeof *space->units);
        if (PEEK(&space->generational)) {
            os_populate(&space->young[row.first * UNIT / BITMAP_WORD_SPAN],
                        row.count * UNIT / GRANULE / 8);
        }
    }
}

static void large_make_young(const struct space *space, struct unit_row row) {
    bits_fill(space->young, row.first * UNIT / GRANULE, (row.first + row.count) * UNIT / GRANULE,
              true);
}

void *large_publish(struct space *space, const struct allocator *allocator, struct bin *bin,
                    struct unit_row row) {
    const size_t start = row.first * UNIT;
    const bool out = row.count >= PUBLISH_UNLOCKED_FROM && space_step_out(space);
    if (!allocator->copying && space->generational) {
        large_make_young(space, row);
    } else if (!allocator->copying) {
        granule_assign(space->white, start, true);
    }
    granule_assign(space->occupied, start, true);
    segment_format(space, bin, (struct unit_row){row.first, row.count, false});
    space_step_in(space, out);
    bin->units += row.count;
    if (space->generational) {
        space->segments[space->young_large].previous = (uint32_t)row.first;
        segment_push(space, &space->young_large, row.first);
        written_note_use(space, row.first);
    }
    if (!allocator->copying) {
        space->young_objects++;
        POKE(&space->gauges.young_bytes, space->gauges.young_bytes + row.count * UNIT);
    }
    return space->base + start;
}

/* Segment 0 stands for the end of the list, and its descriptor is never read. */
void large_unlist_young(struct space *space, size_t segment) {
    const struct segment *const descriptor = &space->segments[segment];
    if (space->young_large == segment) {
        space->young_large = descriptor->next;
    } else {
        space->segments[descriptor->previous].next = descriptor->next;
        space->segments[descriptor->next].previous = descriptor->previous;
    }
}

/* The object grows into its old guard, if it has one, and the last unit taken is the new guard. */
bool large_extend(struct space *space, const struct slot *slot, size_t count, bool old_too) {
    const size_t units = space->segments[slot->segment].units;
    const size_t end = slot->segment + units;
    const size_t guard = segment_guard_units(units);
    const size_t new_guard = segment_guard_units(units + count) - guard;
    struct unit_row row = {0};
    lock_acquire(&space->lock);
    const bool young = space_is_young(space, slot->start);
    if (young || old_too) {
        row = pages_take_at(space, end + guard, count + new_guard);
    }
    if (row.first != 0) {
        POKE(&space->gauges.heap_bytes, space->gauges.heap_bytes - new_guard * UNIT);
        const bool out = space_step_out(space); /* no pause can promote the object meanwhile */
        large_clear(space, slot->bin, (struct unit_row){end, guard, false});
        large_clear(space, slot->bin, (struct unit_row){row.first, count - guard, row.zeroed});
        if (young) {
            large_make_young(space, (struct unit_row){end, count, false});
        }
        space_step_in(space, out);
        segment_lengthen(space, slot->segment, count);
        if (young || !space->generational) {
            POKE(&space->gauges.young_bytes, space->gauges.young_bytes + count * UNIT);
        } else {
            POKE(&space->gauges.old_bytes, space->gauges.old_bytes + count * UNIT);
            space->retired_bytes += count * UNIT;
        }
        scavenge_for_growth(space, count);
    }
    lock_release(&space->lock);
    return row.first != 0;
}
