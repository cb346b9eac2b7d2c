/* Cutting runs and taking them back. */
#include "heap/run.h"

#include <string.h>

#include "heap/poison.h"
#include "heap/segment.h"
#include "heap/sweep.h"
#include "os/stack.h"

enum {
    CACHE_LINE = 64,
    RUN_FIRST = 256,                  /* bytes in a thread's first run in a bin */
    RUN_OWNING = 8192,                /* a run that wants this much takes the rest of a segment */
    RUN_SHARED_ROOM = 2 * RUN_OWNING, /* see run_should_share */
    RUN_SCATTERED_MAX = WR_CLEAR_MAX, /* larger slots always go from hole to hole */
    CREDIT_SHARE = 8                  /* of its pace that an allocator may have in hand */
};

static void run_occupy(uint64_t *word, uint64_t starts) {
    /* Release: pairs with the acquire in segment_old_objects, which must not see a slot as occupied
     * before it is young. */
    __atomic_store_n(word, PEEK(word) | starts, __ATOMIC_RELEASE);
}

/* Sets a bit at the start of each slot from one offset to another. */
static void run_mark_starts(uint64_t *map, const struct bin *bin, size_t from, size_t to) {
    const size_t end = to / GRANULE;
    const size_t stride = bin->size / GRANULE;
    const uint64_t starts = bin->starts;
    /* From the first start in a word, the first in a later word is this far, or one slot less. */
    const size_t leap = highest_bit(starts) + stride;
    for (size_t granule = from / GRANULE; granule < end;) {
        const size_t origin = round_down(granule, WORD_BITS);
        run_occupy(&map[granule / WORD_BITS],
                   starts << granule % WORD_BITS & low_bits(least(end - origin, WORD_BITS)));
        granule += leap;
        while (granule - stride >= origin + WORD_BITS) {
            granule -= stride;
        }
    }
}

/* The free slots in one word of the bitmap, from the slot at offset `from` on. */
static uint64_t run_free_slots(const struct space *space, const struct bin *bin, size_t from) {
    return bin->starts << from / GRANULE % WORD_BITS & ~space->occupied[from / BITMAP_WORD_SPAN];
}

/* The first slot that starts in a later word of the bitmap than the one at `from`. */
static size_t run_next_word(const struct bin *bin, size_t from) {
    const uint64_t starts = bin->starts << from / GRANULE % WORD_BITS;
    return round_down(from, BITMAP_WORD_SPAN) + highest_bit(starts) * GRANULE + bin->size;
}

/* The slot at `from` or, if no slot from there to the end of its word is free, the first in the
 * next word that has one. There is one. */
static ALWAYS_INLINE size_t run_skip_full_words(const struct space *space, const struct bin *bin,
                                                size_t from) {
    while (WR_UNLIKELY(!run_free_slots(space, bin, from))) {
        from = run_next_word(bin, from);
    }
    return from;
}

/* The lowest hole at or after the slot at `from`, cut to `most` bytes. */
static ALWAYS_INLINE struct os_range run_find_hole(const struct space *space, const struct bin *bin,
                                                   size_t from, size_t most) {
    from = run_skip_full_words(space, bin, from);
    from = lowest_offset(from / BITMAP_WORD_SPAN, run_free_slots(space, bin, from));
    return (struct os_range){
        from, bits_find(space->occupied, from / GRANULE, (from + most) / GRANULE, true) * GRANULE};
}

static ALWAYS_INLINE bool run_needs_zeroing(const struct space *space,
                                            const struct allocator *allocator,
                                            const struct run *run, const struct bin *bin) {
    return (bin->zeroed_in_runs || (space->written.rescanning && bin->traced)) &&
           !allocator->copying && !space->segments[run->segment].zeroed;
}

/* Comes before any change to the bitmaps, so that a child forked at any point can retire the run.
 */
static void run_place(const struct space *space, struct run *run, size_t from, size_t to) {
    run->cursor = space->base + from;
    atomic_signal_fence(memory_order_seq_cst);
    run->limit = space->base + to;
    atomic_signal_fence(memory_order_seq_cst);
}

/* How many of `slots` the run may have: it ends before the next one that is sampled. The first is
 * left for the slow path to judge. */
static COLD size_t run_slots_before_sample(struct sampler *sampler, struct run *run, size_t size,
                                           size_t slots) {
    unsigned points = 0;
    slots = 1 + sampler_clip(sampler, size, slots - 1, &points);
    run->points = points;
    return slots;
}

/* Makes that hole the run, or as much of it as the sampler allows. Returns the bytes. */
static NOINLINE size_t run_cut(struct space *space, struct allocator *allocator, struct run *run,
                               const struct bin *bin, size_t from, size_t most) {
    struct os_range hole = run_find_hole(space, bin, from, most);
    if (WR_UNLIKELY(allocator->sampler.interval != 0)) {
        hole.high = hole.low +
                    bin->size * run_slots_before_sample(&allocator->sampler, run, bin->size,
                                                        bin_slot_index(bin, hole.high - hole.low));
    }
    const size_t size = hole.high - hole.low;
    poison_lift(space, hole.low, size);
    if (run_needs_zeroing(space, allocator, run, bin)) {
        memset(space->base + hole.low, 0, size);
    }
    run->spare = (uint32_t)excess(run->spare, size);
    run_place(space, run, hole.low, hole.high);
    if (!allocator->copying && space->generational) {
        bits_fill(space->young, hole.low / GRANULE, hole.high / GRANULE, true);
    } else if (!allocator->copying) {
        run_mark_starts(space->white, bin, hole.low, hole.high);
    }
    run_mark_starts(space->occupied, bin, hole.low, hole.high);
    return size;
}

/* The granules of the slots that start at `starts`, in that word of a bitmap and in the next. */
struct run_cover {
    uint64_t words[2];
};

static struct run_cover run_cover(const struct bin *bin, uint64_t starts) {
    __extension__ const unsigned __int128 cover =
        (unsigned __int128)starts * low_bits(bin->size / GRANULE);
    return (struct run_cover){{(uint64_t)cover, (uint64_t)(cover >> WORD_BITS)}};
}

/* Cuts scattered slots short for the sampler. Returns the offset at which the next run starts. */
static COLD size_t run_scatter_sampled(struct sampler *sampler, struct run *run,
                                       const struct bin *bin, size_t word, uint64_t *slots,
                                       size_t next) {
    const size_t all = count_bits(*slots);
    for (size_t kept = run_slots_before_sample(sampler, run, bin->size, all); kept < all; kept++) {
        next = word * BITMAP_WORD_SPAN + highest_bit(*slots) * GRANULE;
        *slots &= ~bit_mask(highest_bit(*slots));
    }
    return next;
}

static NOINLINE void run_scatter_prepare(const struct space *space, const struct bin *bin,
                                         size_t word, uint64_t slots, bool zeroing) {
    for (; slots; slots &= slots - 1) {
        const size_t start = lowest_offset(word, slots);
        poison_lift(space, start, bin->size);
        for (size_t at = start; zeroing && at < start + bin->size; at += GRANULE) {
            memset(space->base + at, 0, GRANULE);
        }
    }
}

/* Makes the run all the free slots in one word of the bitmap, from the one at `from` on. This
 * follows a mispredicted branch every few objects, so it adds none that depend on the bitmap. */
static ALWAYS_INLINE void run_scatter(struct space *space, struct allocator *allocator,
                                      struct run *run, const struct bin *bin, size_t from) {
    const size_t word = from / BITMAP_WORD_SPAN;
    const size_t origin = word * BITMAP_WORD_SPAN;
    const size_t last =
        (run->segment + unit_length(space_unit(space, run->segment))) * UNIT - bin->size;
    uint64_t slots = run_free_slots(space, bin, from) &
                     low_bits(least((last - origin) / GRANULE + 1, WORD_BITS));
    size_t next = run_next_word(bin, from);
    if (WR_UNLIKELY(allocator->sampler.interval != 0)) {
        uint64_t kept = slots;
        next = run_scatter_sampled(&allocator->sampler, run, bin, word, &kept, next);
        slots = kept;
    }
    run->spare = (uint32_t)excess(run->spare, count_bits(slots) * bin->size);
    run->origin = space->base + origin;
    run_place(space, run, next, next);
    run->scattered = slots;
    atomic_signal_fence(memory_order_seq_cst);

    const bool zeroing = run_needs_zeroing(space, allocator, run, bin);
    if (zeroing || space->poisoning) {
        run_scatter_prepare(space, bin, word, slots, zeroing);
    }
    if (!allocator->copying && space->generational) {
        /* The next word may be another thread's, unless a slot reaches into it. */
        const struct run_cover cover = run_cover(bin, slots);
        bits_assign(&space->young[word], cover.words[0], true);
        bits_assign(&space->young[word + (cover.words[1] != 0)], cover.words[1], true);
    } else if (!allocator->copying) {
        bits_assign(&space->white[word], slots, true);
    }
    run_occupy(&space->occupied[word], slots);
}

/* Whether a hole that starts at `from` goes on through the next two words of the bitmap. */
static ALWAYS_INLINE bool run_hole_is_long(const struct space *space, size_t from) {
    const uint64_t *const words = &space->occupied[from / BITMAP_WORD_SPAN];
    return (words[0] >> from / GRANULE % WORD_BITS | PEEK(&words[1]) | PEEK(&words[2])) == 0;
}

void run_advance(struct space *space, struct allocator *allocator, struct run *run) {
    const struct bin *const bin = segment_bin(space, run->segment);
    const size_t from = run_skip_full_words(space, bin, space_offset(space, run->limit));
    if (bin->size <= RUN_SCATTERED_MAX && !run_hole_is_long(space, from)) {
        run_scatter(space, allocator, run, bin, from);
    } else {
        run_cut(space, allocator, run, bin, from, run->spare);
    }
}

bool run_holds(const struct run *run, const char *start) {
    const uintptr_t granule = ((uintptr_t)start - (uintptr_t)run->origin) / GRANULE;
    return (uintptr_t)start < (uintptr_t)run->limit &&
           ((uintptr_t)start >= (uintptr_t)run->cursor ||
            (granule < WORD_BITS && run->scattered >> granule & 1));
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
        space->allocator_count++;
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
static void run_account(struct space *space, struct allocator *allocator, int64_t slots,
                        int64_t bytes) {
    if (!allocator->copying) {
        allocator->objects += slots;
        allocator->pace += bytes > 0 ? (size_t)bytes : 0;
        POKE(&space->gauges.young_bytes, space->gauges.young_bytes + (uint64_t)bytes);
    }
}

/* A minor collection looks only at the segments that have been opened since the last one. */
static void run_note_use(struct space *space, struct allocator *allocator, size_t segment) {
    if (space->generational) {
        segment_push(space, &allocator->young, segment);
    }
}

/* `ahead` is how many bytes more the cache may fetch. */
static size_t run_open_segment(struct space *space, struct allocator *allocator, struct bin *bin,
                               size_t ahead) {
    sweep_for_allocation(space, SEGMENT_TARGET_UNITS + ahead / UNIT);
    size_t segment = cache_take(space, &allocator->cache, bin->id);
    cache_settle(space, &allocator->cache);
    for (bool more = true; segment == 0 && more;
         more = segment == 0 && sweep_some(space, SWEEP_STEP)) {
        segment = cache_fetch(space, &allocator->cache, bin, ahead,
                              allocator->overdraw ? SIZE_MAX : space->limit);
    }
    if (segment != 0) {
        run_note_use(space, allocator, segment);
        written_note_use(space, segment);
    }
    return segment;
}

/* Cutting runs would otherwise miss these lines one at a time. */
static void run_prefetch_bitmaps(const struct space *space, size_t segment) {
    const struct word_range words = segment_words(space, segment);
    for (size_t word = words.from; word < words.to; word += CACHE_LINE / sizeof(uint64_t)) {
        __builtin_prefetch(&space->occupied[word], 1);
        __builtin_prefetch(&(space->generational ? space->young : space->white)[word], 1);
    }
}

/* Makes the rest of a segment the run's own, and returns the slots in that. */
static size_t run_own(struct space *space, struct run *run, const struct bin *bin, size_t segment) {
    struct segment *const descriptor = &space->segments[segment];
    const size_t slots = descriptor->free;
    run_prefetch_bitmaps(space, segment);
    run->segment = (uint32_t)segment;
    run->limit = NULL; /* a child forked at any point must find the run empty */
    atomic_signal_fence(memory_order_seq_cst);
    const size_t from = segment * UNIT + (size_t)descriptor->cursor * GRANULE;
    run_place(space, run, from, from);
    run->spare = (uint32_t)(slots * bin->size);
    descriptor->free = 0;
    return slots;
}

/* Adds a run to those that the next pause takes back, unless it is among them. */
static void run_enlist(struct allocator *allocator, struct run *run) {
    if (run->segment == 0) {
        run->scattered = 0;
        run->next_listed = allocator->listed;
        allocator->retired = 0;
        atomic_signal_fence(memory_order_seq_cst); /* a forked child must find the list whole */
        allocator->listed = (uint32_t)(run - allocator->runs);
        atomic_signal_fence(memory_order_seq_cst);
    }
}

/* Credit is spent only on a segment that it is sure to cover. */
void run_open_cached(struct space *space, struct allocator *allocator, struct run *run) {
    if (allocator->credit < (size_t)SEGMENT_UNITS_MAX * UNIT) {
        return;
    }
    const size_t segment = cache_take(space, &allocator->cache, (uint32_t)(run - allocator->runs));
    if (segment != 0) {
        run_note_use(space, allocator, segment);
        run_enlist(allocator, run);
        run->wanted = RUN_OWNING;
        allocator->objects += (int64_t)run_own(space, run, segment_bin(space, segment), segment);
        POKE(&allocator->credit, allocator->credit - run->spare);
    }
}

/* Cuts a short run from a segment that threads share, and returns its slots. */
static size_t run_share(struct space *space, struct allocator *allocator, struct run *run,
                        const struct bin *bin, size_t segment) {
    struct segment *const descriptor = &space->segments[segment];
    const size_t from = segment * UNIT + (size_t)descriptor->cursor * GRANULE;
    const size_t wanted =
        space->stressed ? 1 : clamped(bin_slot_index(bin, run->wanted), 1, descriptor->free);
    run_prefetch_bitmaps(space, segment);
    run->segment = (uint32_t)segment;
    const size_t slots =
        bin_slot_index(bin, run_cut(space, allocator, run, bin, from, wanted * bin->size));
    descriptor->cursor = (uint16_t)((space_offset(space, run->limit) - segment * UNIT) / GRANULE);
    descriptor->free = (uint16_t)(descriptor->free - slots);
    return slots;
}

/* Sharing a segment takes the lock for each short run, and saves little memory if its room is small
 * and the threads are few. Another thread may have opened one while this one had stepped out. */
static bool run_should_share(const struct space *space, const struct bin *bin, size_t segment) {
    const size_t room = space->segments[segment].free * bin->size;
    return space->stressed || (bin->open == 0 && room * space->allocator_count > RUN_SHARED_ROOM);
}

static size_t run_next_wanted(const struct run *run) {
    return clamped(2 * (size_t)run->wanted, RUN_FIRST, RUN_OWNING);
}

bool run_refill_is_paid(const struct allocator *allocator, size_t id) {
    return id < allocator->capacity && run_next_wanted(&allocator->runs[id]) < RUN_OWNING &&
           allocator->credit >= RUN_OWNING;
}

bool run_refill(struct space *space, struct allocator *allocator, struct run *run, struct bin *bin,
                size_t credit) {
    const size_t wanted = run_next_wanted(run);
    const bool busy = wanted == RUN_OWNING && !space->stressed;
    /* Where written pages are tracked, opening any segment needs the lock. */
    credit = space->written.active ? 0 : least(credit, allocator->pace / CREDIT_SHARE);
    size_t segment = bin->open;
    bin->open = 0;
    segment = segment ? segment : run_open_segment(space, allocator, bin, busy ? credit : 0);
    if (segment == 0) {
        return false;
    }
    run_enlist(allocator, run);
    run->wanted = (uint32_t)wanted;

    const bool owning = busy || allocator->copying || !run_should_share(space, bin, segment);
    const size_t slots =
        owning ? run_own(space, run, bin, segment) : run_share(space, allocator, run, bin, segment);
    if (space->segments[segment].free != 0) {
        bin->open = (uint32_t)segment;
    }
    const size_t bytes = slots * bin->size;
    const size_t held = greatest(credit, excess(allocator->credit, bytes));
    run_account(space, allocator, (int64_t)slots, (int64_t)(bytes + held - allocator->credit));
    POKE(&allocator->credit, held);
    return true;
}

static size_t run_unused(const struct space *space, const struct run *run) {
    return excess((uintptr_t)run->limit, (uintptr_t)run->cursor) + run->spare +
           count_bits(run->scattered) * segment_bin(space, run->segment)->size;
}

size_t allocator_unused(const struct space *space, const struct allocator *allocator) {
    size_t bytes = allocator->credit;
    for (uint32_t id = allocator->listed; id != 0; id = allocator->runs[id].next_listed) {
        bytes += run_unused(space, &allocator->runs[id]);
    }
    return bytes;
}

size_t allocators_unused(const struct space *space, const struct allocator *own) {
    size_t bytes = 0;
    for (const struct allocator *each = space->allocators; each; each = each->next) {
        bytes += each == own || !each->in_use ? allocator_unused(space, each) : PEEK(&each->credit);
    }
    return bytes;
}

static void run_retire(struct space *space, struct allocator *allocator, struct run *run) {
    struct bin *const bin = segment_bin(space, run->segment);
    uint64_t *const born = space->generational ? space->young : space->white;
    if (run->cursor < run->limit) {
        const size_t from = space_offset(space, run->cursor);
        const size_t to = space_offset(space, run->limit);
        bits_fill(space->occupied, from / GRANULE, to / GRANULE, false);
        bits_fill(born, from / GRANULE, to / GRANULE, false);
    }
    if (run->scattered) {
        const size_t word = space_offset(space, run->origin) / BITMAP_WORD_SPAN;
        const struct run_cover cover = run_cover(bin, run->scattered);
        bits_assign(&space->occupied[word], run->scattered, false);
        for (size_t i = 0; i < 2 && cover.words[i]; i++) {
            bits_assign(&born[word + i], cover.words[i], false);
        }
    }
    const size_t unused = run_unused(space, run);
    run_account(space, allocator, -(int64_t)bin_slot_index(bin, unused), -(int64_t)unused);
    bin->open = 0;

    /* The next run is half as long, or shorter if this thread had little use for the bin. */
    const uint32_t wanted = run->wanted / (unused >= run->wanted / 2 ? 4 : 2);
    char *const first_unused = run->scattered ? run->origin + lowest_bit(run->scattered) * GRANULE
                               : run->cursor < run->limit ? run->cursor
                                                          : run->limit;
    *run = (struct run){.cursor = first_unused,
                        .limit = first_unused,
                        .origin = run->origin,
                        .wanted = wanted,
                        .next_listed = run->next_listed};
}

void allocator_retire(struct space *space, struct allocator *allocator) {
    allocator->retired = allocator->listed ? allocator->listed : allocator->retired;
    while (allocator->listed != 0) {
        struct run *const run = &allocator->runs[allocator->listed];
        allocator->listed = run->next_listed;
        if (run->segment != 0) { /* else a fork came just after run_enlist */
            run_retire(space, allocator, run);
        }
    }
    run_account(space, allocator, 0, -(int64_t)allocator->credit);
    space->young_objects += (uint64_t)allocator->objects;
    allocator->credit = 0;
    allocator->objects = 0;
    allocator->pace /= 2;
    cache_settle(space, &allocator->cache);
}

void allocators_retire_all(struct space *space) {
    for (struct allocator *allocator = space->allocators; allocator; allocator = allocator->next) {
        allocator_retire(space, allocator);
    }
}
