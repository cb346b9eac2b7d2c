/* Cutting runs and taking them back. */
#include "heap/run.h"

#include <string.h>

#include "heap/poison.h"
#include "heap/segment.h"
#include "heap/sweep.h"

enum {
    RUN_FIRST = 256,    /* bytes in a thread's first run in a bin */
    RUN_OWNING = 8192,  /* a run that wants this much takes the rest of a segment */
    RUN_SWEEP_STEP = 32 /* segments swept, while there are any, for each one that is opened */
};

/* Sets a bit at the start of each slot from one offset to another. */
static void run_mark_starts(uint64_t *map, const struct bin *bin, size_t from, size_t to) {
    const size_t end = to / GRANULE;
    for (size_t granule = from / GRANULE; granule < end;) {
        const size_t origin = round_down(granule, WORD_BITS);
        const uint64_t bits =
            bin->starts << granule % WORD_BITS & low_bits(least(end - origin, WORD_BITS));
        uint64_t *const word = &map[granule / WORD_BITS];
        /* Release: pairs with the acquire in segment_old_objects, which must not see a slot as
         * occupied before it is young. */
        __atomic_store_n(word, PEEK(word) | bits, __ATOMIC_RELEASE);
        granule = origin + highest_bit(bits) + bin->size / GRANULE;
    }
}

/* Makes the lowest hole at or after offset `from`, or its first `most` bytes, the run. */
static size_t run_cut(struct space *space, const struct allocator *allocator, struct run *run,
                      size_t from, size_t most) {
    const struct bin *const bin = segment_bin(space, run->segment);
    while (granule_test(space->occupied, from)) {
        from += bin->size;
    }
    const size_t to =
        bits_find(space->occupied, from / GRANULE, (from + most) / GRANULE, true) * GRANULE;

    poison_lift(space, from, to - from);
    if (!allocator->copying && !space->segments[run->segment].zeroed &&
        !(bin->flags & WR_UNINITIALIZED)) {
        memset(space->base + from, 0, to - from);
    }
    /* In this order, so that a child forked at any point can retire the run. */
    run->spare = (uint32_t)excess(run->spare, to - from);
    run->cursor = space->base + from;
    atomic_signal_fence(memory_order_seq_cst);
    run->limit = space->base + to;
    atomic_signal_fence(memory_order_seq_cst);

    if (!allocator->copying && space->generational) {
        bits_fill(space->young, from / GRANULE, to / GRANULE, true);
    } else if (!allocator->copying) {
        run_mark_starts(space->white, bin, from, to);
    }
    run_mark_starts(space->occupied, bin, from, to);
    return to - from;
}

void run_advance(struct space *space, const struct allocator *allocator, struct run *run) {
    run_cut(space, allocator, run, space_offset(space, run->limit), run->spare);
}

struct allocator *allocator_acquire(struct space *space) {
    struct allocator *allocator = space->allocators;
    while (allocator && allocator->in_use) {
        allocator = allocator->next;
    }
    if (!allocator) {
        allocator = arena_alloc(&space->arena, sizeof *allocator);
        if (!allocator) {
            return NULL;
        }
        allocator->next = space->allocators;
        space->allocators = allocator;
    }
    if (!allocator_run(space, allocator, 0)) {
        return NULL;
    }
    allocator->in_use = true;
    return allocator;
}

struct run *allocator_run(struct space *space, struct allocator *allocator, uint32_t id) {
    struct run *const runs = arena_grow(&space->arena, allocator->runs, &allocator->capacity,
                                        (size_t)id + 1, sizeof *runs);
    if (!runs) {
        return NULL;
    }
    allocator->runs = runs;
    return &runs[id];
}

/* Counts slots as allocated, or with negative figures as given back. */
static void run_account(struct space *space, const struct allocator *allocator, int64_t slots,
                        int64_t bytes) {
    if (!allocator->copying) {
        space->young_objects += (uint64_t)slots;
        POKE(&space->gauges.young_bytes, space->gauges.young_bytes + (uint64_t)bytes);
    }
}

/* A minor collection looks only at the segments that have been opened since the last one. */
static void run_note_use(struct space *space, size_t segment) {
    if (space->generational) {
        segment_push(space, &space->young_segments, segment);
    }
}

static size_t run_open_segment(struct space *space, const struct allocator *allocator,
                               struct bin *bin) {
    sweep_some(space, RUN_SWEEP_STEP);
    for (;;) {
        size_t segment = segment_pop(space, &bin->partial);
        if (segment == 0) {
            segment = segment_new(space, bin, allocator->overdraw ? SIZE_MAX : space->limit);
        }
        if (segment != 0) {
            run_note_use(space, segment);
            return segment;
        }
        if (!sweep_some(space, RUN_SWEEP_STEP)) {
            return 0;
        }
    }
}

bool run_refill(struct space *space, struct allocator *allocator, struct run *run,
                struct bin *bin) {
    if (bin->open == 0) {
        bin->open = (uint32_t)run_open_segment(space, allocator, bin);
        if (bin->open == 0) {
            return false;
        }
    }
    if (run->segment == 0) {
        run->next_listed = allocator->listed;
        allocator->listed = (uint32_t)(run - allocator->runs);
    }
    run->segment = bin->open;
    run->wanted = (uint32_t)clamped(2 * (size_t)run->wanted, RUN_FIRST, RUN_OWNING);

    struct segment *const segment = &space->segments[run->segment];
    const size_t from = (size_t)run->segment * UNIT + (size_t)segment->cursor * GRANULE;
    size_t slots = segment->free;
    if (allocator->copying || (run->wanted == RUN_OWNING && !space->stressed)) {
        run->cursor = run->limit = space->base + from;
        run->spare = (uint32_t)(slots * bin->size);
    } else {
        slots = space->stressed ? 1 : clamped(bin_slot_index(bin, run->wanted), 1, slots);
        slots = bin_slot_index(bin, run_cut(space, allocator, run, from, slots * bin->size));
        segment->cursor =
            (uint16_t)((space_offset(space, run->limit) - (size_t)run->segment * UNIT) / GRANULE);
    }
    segment->free = (uint16_t)(segment->free - slots);
    if (segment->free == 0) {
        bin->open = 0;
    }
    run_account(space, allocator, (int64_t)slots, (int64_t)(slots * bin->size));
    return true;
}

static size_t run_unused(const struct run *run) {
    return excess((uintptr_t)run->limit, (uintptr_t)run->cursor) + run->spare;
}

size_t allocator_unused(const struct allocator *allocator) {
    size_t bytes = 0;
    for (uint32_t id = allocator->listed; id != 0; id = allocator->runs[id].next_listed) {
        bytes += run_unused(&allocator->runs[id]);
    }
    return bytes;
}

static void run_retire(struct space *space, const struct allocator *allocator, struct run *run) {
    struct bin *const bin = segment_bin(space, run->segment);
    if (run->cursor < run->limit) {
        const size_t from = space_offset(space, run->cursor);
        const size_t to = space_offset(space, run->limit);
        bits_fill(space->occupied, from / GRANULE, to / GRANULE, false);
        bits_fill(space->generational ? space->young : space->white, from / GRANULE, to / GRANULE,
                  false);
    }
    const size_t unused = run_unused(run);
    run_account(space, allocator, -(int64_t)bin_slot_index(bin, unused), -(int64_t)unused);
    bin->open = 0;

    /* The next run is half as long, or shorter if this thread had little use for the bin. */
    const uint32_t wanted = run->wanted / (unused >= run->wanted / 2 ? 4 : 2);
    *run = (struct run){.wanted = wanted};
}

void allocator_retire(struct space *space, struct allocator *allocator) {
    while (allocator->listed != 0) {
        struct run *const run = &allocator->runs[allocator->listed];
        allocator->listed = run->next_listed;
        run_retire(space, allocator, run);
    }
}

void allocators_retire_all(struct space *space) {
    for (struct allocator *allocator = space->allocators; allocator; allocator = allocator->next) {
        allocator_retire(space, allocator);
    }
}

void *large_publish(struct space *space, const struct allocator *allocator, size_t segment,
                    size_t count, struct bin *bin) {
    const size_t start = segment * UNIT;
    if (!allocator->copying && space->generational) {
        bits_fill(space->young, start / GRANULE, (start + count * UNIT) / GRANULE, true);
    } else if (!allocator->copying) {
        granule_assign(space->white, start, true);
    }
    granule_assign(space->occupied, start, true);
    segment_format(space, segment, count, bin, false);
    run_note_use(space, segment);
    run_account(space, allocator, 1, (int64_t)(count * UNIT));
    return space->base + start;
}
