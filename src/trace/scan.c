/* The inner loop of marking.
 *
 * Marking is slow when it waits for memory or mispredicts, and a plain loop does both for each
 * object. So references leave the stack a batch at a time, and go through passes that do not branch
 * on what they find:
 *
 *     pop     takes them off the stack, and prefetches their words of the bitmap
 *     sift    a round later, claims those that point at the start of a condemned object
 *     fetch   counts those objects, and prefetches the ones that have something to scan
 *     scan    a round later, pushes the references that they hold
 *
 * Where objects lie in the order they were linked, walking them one by one is faster still, and for
 * a list there is nothing to batch. So the tracer tries a walk now and then, and keeps to walks for
 * as long as they pay. */
#include "trace/scan.h"

#include "os/machine.h"
#include "trace/turns.h"

enum {
    SCAN_BATCH = 64,
    SCAN_SHALLOW = 8,   /* fewer references than this are not worth a batch */
    BUFFER_WORDS = 4,   /* see scan_prefetch_buffers */
    CHUNK_WORDS = 2048, /* a large object is scanned, and shared, in pieces of this size */

    /* A walk earns a credit for each object. Starting one costs a few, or more if it is far from
     * the last and so waits for memory. */
    WALK_COST_NEAR = 4,
    WALK_COST_FAR = 40,
    WALK_NEAR = 64 * 1024,
    WALK_CREDIT_MAX = 1024,

    /* A step ends after scanning this many bytes, counting each reference and each round too. */
    STEP_FUEL = 96 * 1024,
    FUEL_PER_REFERENCE = 48,
    FUEL_PER_ROUND = 384,

    /* Fuel does not measure a slow callback. So one call in this many is timed, and every call of
     * a type until that many in a row have been quick. */
    CALLS_PER_SAMPLE = 64
};

#define CALL_QUICK MICROSECOND
#define STEP_SLOW (100 * MICROSECOND)

_Static_assert((int)CHUNK_WORDS <= (int)TRACER_VISIT_MAX &&
                   (int)SEGMENT_SLOTS_MAX <= (int)TRACER_VISIT_MAX &&
                   SCAN_BATCH * WORD_BITS <= (int)TRACER_VISIT_MAX,
               "a visit fits in the room that is kept for it");

struct scan_references {
    size_t count;
    size_t offsets[SCAN_BATCH];
};

/* Objects that have been claimed, and not yet scanned. */
struct scan_batch {
    size_t count;
    size_t starts[SCAN_BATCH];
    struct bin *bins[SCAN_BATCH];
};

NOINLINE void scan_boxed(struct tracer *tracer, const any_word *words, size_t count) {
    const struct space *const space = tracer->trace->space;
    const struct scan_view view = scan_view_of(tracer->trace, false, false);
    size_t *top = tracer->top;
    for (size_t i = 0; i < count; i++) {
        top = scan_push(&view, top, space_decode_ambiguous(space, load_foreign(&words[i])));
    }
    tracer->top = top;
}

static size_t scan_chunk_count(size_t size) {
    return round_up(size / WORD_SIZE, CHUNK_WORDS) / CHUNK_WORDS;
}

static NOINLINE void scan_call_timed(struct tracer *tracer, struct bin *bin, size_t start) {
    if (tracer->slow_ns >= STEP_SLOW && bin->size != 0) {
        turn_begin_atomics(tracer);
        trace_put_back(tracer->trace, start, tracer->home);
        tracer->work -= bin->work;
        return;
    }
    const uint64_t began = os_now();
    visit_callback(&tracer->visitor, bin->type, part_whole(start));
    const uint64_t took = os_now() - began;
    const uint8_t quick = PEEK(&bin->quick_calls);
    tracer->slow_ns += took;
    if (took > CALL_QUICK || quick < CALLS_PER_SAMPLE) {
        POKE(&bin->quick_calls, (uint8_t)(took > CALL_QUICK ? 0 : quick + 1));
    }
}

/* Runs a claimed object's callback, or puts the object back if the step has had its time. */
static ALWAYS_INLINE void scan_call(struct tracer *tracer, struct bin *bin, size_t start) {
    if (WR_UNLIKELY(++tracer->calls % CALLS_PER_SAMPLE == 0 ||
                    PEEK(&bin->quick_calls) < CALLS_PER_SAMPLE)) {
        scan_call_timed(tracer, bin, start);
    } else {
        visit_callback(&tracer->visitor, bin->type, part_whole(start));
    }
}

/* Scans a claimed object that one window does not describe. */
static ALWAYS_INLINE void scan_unusual(struct tracer *tracer, const struct scan_view *view,
                                       struct bin *bin, size_t start) {
    struct trace *const trace = tracer->trace;
    if (bin->needs_stop && !PEEK(&trace->stopped)) {
        trace_put_back(trace, start, tracer->home);
        tracer->work -= bin->work;
        return;
    }
    const struct slot slot = {bin, start / UNIT, start}; /* the segment is right if it is large */
    const size_t size = slot_size(trace->space, &slot);
    char *const object = trace->space->base + start;
    tracer->bytes += size - bin->size;
    tracer_make_room(tracer);
    if (bin->scan == SCAN_CALLBACK) {
        tracer->work += size - bin->size;
        scan_call(tracer, bin, start);
    } else if (bin->scan == SCAN_EPHEMERON) {
        const size_t count =
            ephemerons_scan(trace, (struct wr_ephemeron *)object, &tracer->visitor);
        tracer->work += (count - 1) * bin->work;
    } else if (bin->size != 0) {
        scan_layout(tracer, view, &slot, 0, size / WORD_SIZE);
    } else if (bin->traced) {
        trace->space->segments[slot.segment].chunks_left = (uint32_t)scan_chunk_count(size);
        trace_enqueue(trace, slot.segment, tracer->home);
    }
    tracer_make_room(tracer);
}

/* A reference that found no condemned start may point into the middle of an object. If so the
 * start takes its place on the stack. */
static ALWAYS_INLINE void scan_recheck(struct tracer *tracer, const struct scan_view *view,
                                       const size_t *references, size_t count) {
    struct space *const space = tracer->trace->space;
    for (size_t i = 0; i < count; i++) {
        const size_t granule = round_down(references[i], GRANULE);
        struct slot slot;
        if (WR_UNLIKELY(!space_locate_within(space, granule, &slot))) {
            blacklist_note(space, granule);
        } else if (WR_UNLIKELY(slot.start != granule) &&
                   granule - slot.start <= space->displacement_max &&
                   granule_test(view->condemned, slot.start)) {
            *tracer->top++ = slot.start;
        }
    }
}

static ALWAYS_INLINE void scan_pop(struct tracer *tracer, const struct scan_view *view,
                                   struct scan_references *popped, size_t count) {
    const size_t *const references = tracer->top -= count;
    for (size_t i = 0; i < count; i++) {
        const size_t offset = popped->offsets[i] = references[i];
        __builtin_prefetch(&view->condemned[offset / BITMAP_WORD_SPAN], 1);
        __builtin_prefetch(&view->units[offset / UNIT]);
    }
    popped->count = count;
}

/* Claims with plain stores if the tracer is `alone` in the bitmap, and otherwise leaves the claims
 * for later. Returns how many references found no condemned start, and stores them in `misses`. */
static ALWAYS_INLINE size_t scan_sift(const struct scan_view *view, struct scan_batch *batch,
                                      const struct scan_references *popped, size_t *misses,
                                      bool alone) {
    const size_t count = popped->count;
    size_t hit_count = 0;
    size_t miss_count = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t offset = popped->offsets[i];
        const size_t word = offset / BITMAP_WORD_SPAN;
        const uint64_t bit = bit_mask(offset / GRANULE);
        const uint64_t start = scan_starts(view, word, bit);
        const uint64_t bits = PEEK(&view->condemned[word]);
        if (alone) {
            POKE(&view->condemned[word], bits & ~start);
        }
        batch->starts[hit_count] = misses[miss_count] = offset;
        hit_count += (bits & start) != 0;
        miss_count += view->minor ? (bits & bit & ~start) != 0 : (bits & bit) == 0;
    }
    batch->count = hit_count;
    return miss_count;
}

/* Claims a batch against other tracers, neighbours together, and drops what they won. Objects are
 * asked for here, so that they arrive while the atomics wait. */
static ALWAYS_INLINE void scan_contest(const struct scan_view *view, struct scan_batch *batch) {
    size_t *const starts = batch->starts;
    const size_t count = batch->count;
    size_t kept = 0;
    for (size_t i = 0; i < count;) {
        const size_t word = starts[i] / BITMAP_WORD_SPAN;
        uint64_t wanted = 0;
        do {
            const bool leaf = unit_bin(PEEK(&view->units[starts[i] / UNIT]))->leaf;
            __builtin_prefetch(leaf ? (const void *)starts : scan_words_at(view, starts[i]));
            wanted |= bit_mask(starts[i++] / GRANULE);
        } while (i < count && starts[i] / BITMAP_WORD_SPAN == word);
        for (uint64_t won = scan_claim(&view->condemned[word], wanted, false); won;
             won &= won - 1) {
            starts[kept++] = lowest_offset(word, won);
        }
    }
    batch->count = kept;
}

/* A batch of the largest small objects would take many slices. So what is beyond a step's worth is
 * put back, to come from the queue a few at a time. Returns the work that this saves. It is not for
 * a stopped trace, whose tracers may be taking turns. */
static COLD uint64_t scan_trim(struct tracer *tracer, struct scan_batch *batch) {
    size_t kept = 0;
    for (uint64_t work = 0; kept < batch->count && work < STEP_FUEL; kept++) {
        work += batch->bins[kept]->work;
    }
    uint64_t saved = 0;
    for (; batch->count > kept; batch->count--) {
        trace_put_back(tracer->trace, batch->starts[batch->count - 1], tracer->home);
        saved += batch->bins[batch->count - 1]->work;
    }
    return saved;
}

static ALWAYS_INLINE void scan_fetch(struct tracer *tracer, const struct scan_view *view,
                                     struct scan_batch *batch) {
    const size_t count = batch->count;
    size_t kept = 0;
    uint64_t bytes = 0;
    uint64_t work = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t start = round_down(batch->starts[i], GRANULE);
        /* Relaxed: the object was old or young before this trace was opened, and so was its bin. */
        struct bin *const bin = unit_bin(PEEK(&view->units[start / UNIT]));
        bytes += bin->size;
        work += bin->work;
        batch->starts[kept] = start;
        batch->bins[kept] = bin;
        kept += !bin->leaf;
    }
    for (size_t i = 0; i < kept; i++) {
        const char *const object = (const char *)scan_words_at(view, batch->starts[i]);
        __builtin_prefetch(object);
        __builtin_prefetch(object + batch->bins[i]->reach);
    }
    batch->count = kept;
    if (!view->minor && WR_UNLIKELY(work > 3 * STEP_FUEL) && !PEEK(&tracer->trace->stopped)) {
        work -= scan_trim(tracer, batch);
    }
    tracer->objects += count;
    tracer->bytes += bytes;
    tracer->work += work;
}

static ALWAYS_INLINE void scan_fill(struct tracer *tracer, const struct scan_view *view,
                                    struct scan_batch *batch,
                                    const struct scan_references *popped) {
    tracer_make_room(tracer);
    size_t misses[SCAN_BATCH];
    size_t miss_count = 0;
    const bool turn = !view->minor && popped->count > 0 && turn_try(tracer);
    if (turn || tracer->entry == TRACE_ALONE) {
        miss_count = scan_sift(view, batch, popped, misses, true);
        if (turn) {
            turn_end(tracer->trace);
        }
    } else {
        miss_count = scan_sift(view, batch, popped, misses, false);
        scan_contest(view, batch);
        if (!view->minor && tracer->few) {
            turn_end_atomics(tracer);
        }
    }
    scan_recheck(tracer, view, misses, miss_count);
    for (size_t i = 0; WR_UNLIKELY(tracer->trace->ephemerons.count != 0) && i < batch->count; i++) {
        scan_wake_ephemerons(tracer, batch->starts[i] / BITMAP_WORD_SPAN,
                             bit_mask(batch->starts[i] / GRANULE));
    }
    scan_fetch(tracer, view, batch);
}

/* A callback often reads a buffer that its object points at, and would wait for it. So whatever
 * looks like an address in the object's first words is asked for beforehand. */
static NOINLINE void scan_prefetch_buffers(uintptr_t base, const struct scan_batch *batch) {
    for (size_t i = 0; i < batch->count; i++) {
        const any_word *const words = (const any_word *)(base + batch->starts[i]);
        const struct bin *const bin = batch->bins[i];
        const size_t count =
            bin->scan == SCAN_CALLBACK ? least(bin->size / WORD_SIZE, BUFFER_WORDS) : 0;
        for (size_t at = 0; at < count; at++) {
            const uintptr_t word = load_foreign(&words[at]);
            const bool plausible = word % WORD_SIZE == 0 && word - 4 * GIB < 128 * KIB * GIB;
            __builtin_prefetch(plausible ? (const void *)word : words);
        }
    }
}

static ALWAYS_INLINE void scan_empty(struct tracer *tracer, const struct scan_view *view,
                                     struct scan_batch *batch) {
    tracer_make_room(tracer);
    size_t *top = tracer->top;
    const size_t count = batch->count;
    const bool stopped = PEEK(&tracer->trace->stopped);
    if (!view->minor && stopped && PEEK(&tracer->trace->space->has_callbacks)) {
        scan_prefetch_buffers(view->filter.base, batch);
    }
    for (size_t i = 0; i < count; i++) {
        struct bin *const bin = batch->bins[i];
        if (WR_LIKELY(bin->scan == SCAN_MASKS)) {
            top = scan_window(view, top, scan_words_at(view, batch->starts[i]), bin->window);
        } else if (bin->scan == SCAN_CALLBACK && bin->size != 0 && stopped) {
            tracer->top = top;
            scan_call(tracer, bin, batch->starts[i]);
            tracer_make_room(tracer);
            top = tracer->top;
        } else {
            tracer->top = top;
            scan_unusual(tracer, view, bin, batch->starts[i]);
            top = tracer->top;
        }
    }
    tracer->top = top;
    batch->count = 0;
}

/* Walks from the reference on top of the stack. False if its segment does not suit. */
static ALWAYS_INLINE bool scan_try_walk(struct tracer *tracer) {
    const uint64_t entry = space_unit(tracer->trace->space, tracer->top[-1] / UNIT);
    if (unit_length(entry) == 0 || unit_bin(entry)->scan != SCAN_MASKS) {
        tracer->walk_credit = 0;
        return false;
    }
    const size_t offset = *--tracer->top;
    tracer_make_room(tracer);
    turn_begin_atomics(tracer);
    const bool near = offset - tracer->last_walk + WALK_NEAR < (size_t)2 * WALK_NEAR;
    const size_t earned = tracer->walk_credit + tracer_walk(tracer, offset);
    tracer->walk_credit =
        least(excess(earned, near ? WALK_COST_NEAR : WALK_COST_FAR), WALK_CREDIT_MAX);
    tracer->last_walk = offset;
    return true;
}

/* Tries one of the older references, which are the likeliest to lead far. */
static void scan_plan_trial_walk(struct tracer *tracer) {
    if (tracer->walk_credit == 0) {
        tracer->walk_credit = 1;
        if (tracer_depth(tracer) > 0) {
            size_t *const older = &tracer->stack[tracer->trials++ % 8 * tracer_depth(tracer) / 16];
            const size_t offset = *older;
            *older = tracer->top[-1];
            tracer->top[-1] = offset;
        }
    }
}

static NOINLINE bool scan_take_postponed(struct tracer *tracer) {
    struct part part;
    if (!trace_take_postponed(tracer->trace, &part)) {
        return false;
    }
    visit_part(&tracer->visitor, part);
    tracer->work += least(part.to - part.from, VISIT_PIECE) * WORD_SIZE;
    return true;
}

/* Takes a segment's pending objects, or the next chunk of a large one. False if none is queued. */
static ALWAYS_INLINE bool scan_take_segment(struct tracer *tracer, const struct scan_view *view) {
    struct trace *const trace = tracer->trace;
    if (!trace_has_queued(trace)) {
        return false;
    }
    const size_t segment = trace_dequeue(trace, tracer->home);
    if (segment == 0) {
        return scan_take_postponed(tracer);
    }
    tracer->top = trace_take_pending(trace, segment, tracer->top);

    _Atomic uint32_t *const chunks_left = &trace->space->segments[segment].chunks_left;
    uint32_t left = *chunks_left;
    while (left > 0 && !atomic_compare_exchange_weak(chunks_left, &left, left - 1)) {
    }
    if (left > 1) {
        trace_enqueue(trace, segment, tracer->home);
    }
    if (left > 0) {
        const struct slot slot = {segment_bin(trace->space, segment), segment, segment * UNIT};
        const size_t size = slot_size(trace->space, &slot);
        const size_t from = (scan_chunk_count(size) - left) * CHUNK_WORDS;
        const size_t to = least(from + CHUNK_WORDS, size / WORD_SIZE);
        scan_layout(tracer, view, &slot, from, to);
        tracer->work += (to - from) * WORD_SIZE;
    }
    return true;
}

static ALWAYS_INLINE bool scan_step(struct tracer *tracer, bool minor, bool vectors) {
    const struct scan_view view = scan_view_of(tracer->trace, minor, vectors);
    struct scan_batch batches[2];
    struct scan_batch *fetching = &batches[0];
    struct scan_references popped;
    fetching->count = popped.count = 0;
    tracer->visitor.stack.extent = view.filter.extent;
    scan_plan_trial_walk(tracer);
    const uint64_t work_before = tracer->work;
    tracer->slow_ns = 0;
    /* A callback costs several times what a layout does, and runs in pauses. */
    const size_t fuel_per_reference =
        PEEK(&tracer->trace->space->has_callbacks) ? 4 * FUEL_PER_REFERENCE : FUEL_PER_REFERENCE;
    /* What has been claimed cannot be posted, so a step never ends with a batch in flight. */
    for (size_t spent = 0;; spent += FUEL_PER_ROUND) {
        if (WR_UNLIKELY(tracer->woken)) {
            tracer->work += sizeof *tracer->woken *
                            ephemerons_scan(tracer->trace, tracer->woken, &tracer->visitor);
            tracer->woken = NULL;
        }
        const bool fuelled =
            tracer->work - work_before + spent < STEP_FUEL && tracer->slow_ns < STEP_SLOW;
        const size_t depth = fuelled ? tracer_depth(tracer) : 0;
        if (fuelled && depth < SCAN_SHALLOW && PEEK(&tracer->trace->unit_groups) != 0) {
            spent += tracer_rescan(tracer);
            continue;
        }
        if (fuelled && depth < SCAN_SHALLOW && scan_take_segment(tracer, &view)) {
            continue;
        }
        const bool idle = fetching->count == 0 && popped.count == 0;
        if (idle && depth == 0) {
            return !fuelled;
        }
        if (idle && (depth == 1 || tracer->walk_credit > 0) && scan_try_walk(tracer)) {
            continue;
        }
        struct scan_batch *const fetched = fetching;
        fetching = &batches[fetched == &batches[0]];
        scan_fill(tracer, &view, fetching, &popped);
        scan_pop(tracer, &view, &popped, fuelled ? least(tracer_depth(tracer), SCAN_BATCH) : 0);
        scan_empty(tracer, &view, fetched);
        spent += popped.count * fuel_per_reference;
    }
}

static OS_VECTOR_CODE NOINLINE bool scan_step_with_vectors(struct tracer *tracer, bool minor) {
    return minor ? scan_step(tracer, true, true) : scan_step(tracer, false, true);
}

static NOINLINE bool scan_step_portably(struct tracer *tracer, bool minor) {
    return minor ? scan_step(tracer, true, false) : scan_step(tracer, false, false);
}

bool tracer_step(struct tracer *tracer) {
    const bool minor = tracer->trace->generation == MINOR;
    turns_consider(tracer);
    const bool more = os_has_vectors() ? scan_step_with_vectors(tracer, minor)
                                       : scan_step_portably(tracer, minor);
    turn_end_atomics(tracer);
    return more;
}
