/* The inner loop of marking.
 *
 * Marking waits on memory, in one of two ways. Where objects lie in the order they were linked,
 * the hardware prefetches well if the walk keeps to that order: so references within a segment are
 * followed at once, nearest first, with one word of the bitmap held in a register. Elsewhere each
 * object is a miss: so references that leave the segment go through a ring, where they wait while
 * their object and metadata are fetched. */
#include "trace/tracer.h"

enum {
    CHUNK_WORDS = 2048,     /* a large object is scanned, and shared, in pieces of this size */
    STEP_FUEL = 32 * 1024,  /* a step ends after scanning this many bytes, */
    FUEL_PER_REFERENCE = 96 /* counting this many for each trip through the ring */
};

_Static_assert((int)CHUNK_WORDS <= (int)TRACER_VISIT_MAX &&
                   (int)SEGMENT_SLOTS_MAX <= (int)TRACER_VISIT_MAX,
               "a visit fits in the room that is kept for it");

/* What the loop reads all the time, copied so that stores to the stack cannot alias it. */
struct scan_view {
    char *base;
    size_t extent;
    uint64_t *condemned;
    const uint64_t *occupied;
    struct tag_rule tags;
    bool minor; /* a constant in each copy of the loop */
};

/* Pushes an offset, unless it cannot be condemned. */
static ALWAYS_INLINE size_t *scan_push(const struct scan_view *view, size_t *top, size_t offset) {
    *top = offset;
    if (view->minor) {
        return offset < view->extent ? top + granule_test(view->condemned, offset) : top;
    }
    return top + (offset < view->extent);
}

/* The starts of the condemned objects in one word. `young` covers whole slots. */
static ALWAYS_INLINE uint64_t scan_claimable(const struct scan_view *view, size_t word) {
    const uint64_t condemned = PEEK(&view->condemned[word]);
    return view->minor ? condemned & view->occupied[word] : condemned;
}

static COLD void scan_wake_ephemerons(struct tracer *tracer, size_t word, uint64_t keys) {
    for (; keys; keys &= keys - 1) {
        tracer->woken = ephemerons_wake(tracer->trace, lowest_offset(word, keys), tracer->woken);
    }
}

/* Clears condemned bits, and returns those that another tracer cleared first. An atomic costs as
 * much as marking several objects, so it is paid once for a word and not at all by a lone tracer.
 */
static ALWAYS_INLINE uint64_t scan_claim(struct tracer *tracer, const struct scan_view *view,
                                         size_t word, uint64_t objects) {
    uint64_t lost = 0;
    if (tracer->entry == TRACE_ALONE) {
        bits_assign(&view->condemned[word], objects, false);
    } else {
        lost = objects & ~__atomic_fetch_and(&view->condemned[word], ~objects, __ATOMIC_SEQ_CST);
    }
    struct trace *const trace = tracer->trace;
    if (WR_UNLIKELY(trace->ephemerons.count != 0)) {
        const uint64_t keys =
            objects & __atomic_load_n(&trace->space->awaited[word], __ATOMIC_SEQ_CST);
        if (keys) {
            scan_wake_ephemerons(tracer, word, keys);
        }
    }
    return lost;
}

static ALWAYS_INLINE void scan_count(struct tracer *tracer, size_t objects, size_t size,
                                     size_t work) {
    tracer->objects += objects;
    tracer->bytes += objects * size;
    tracer->work += objects * work;
}

/* A walk within one segment. Its stack grows down from the far end of the tracer's. */
struct scan_walk {
    size_t low, length; /* the segment */
    size_t here, next;  /* the object being scanned, and the nearest that it refers to, or 0 */
    size_t *near, *far;
};

static ALWAYS_INLINE size_t scan_distance(size_t a, size_t b) {
    return a > b ? a - b : b - a;
}

static ALWAYS_INLINE void scan_fields(const struct scan_view *view, struct scan_walk *walk,
                                      uint64_t mask, bool tagged) {
    const any_word *const object = (const any_word *)(view->base + walk->here);
    for (; mask; mask &= mask - 1) {
        const size_t target =
            word_offset(view->base, &view->tags, load_foreign(&object[lowest_bit(mask)]), tagged);
        if (target - walk->low >= walk->length) {
            walk->far = scan_push(view, walk->far, target);
        } else if (walk->next == 0) {
            walk->next = target;
        } else if (scan_distance(target, walk->here) < scan_distance(walk->next, walk->here)) {
            *--walk->near = walk->next;
            walk->next = target;
        } else {
            *--walk->near = target;
        }
    }
}

/* Marks all that can be reached from `offset` without leaving its segment of small objects. Claims
 * are gathered for a word at a time, so two tracers may scan one object; only one counts it. */
static ALWAYS_INLINE size_t *scan_segment(struct tracer *tracer, const struct scan_view *view,
                                          size_t *top, size_t offset, uint64_t entry) {
    const struct bin *const bin = unit_bin(entry);
    const struct window window = bin->window;
    size_t *const bottom = &tracer->stack[COUNT_OF(tracer->stack)];
    struct scan_walk walk = {.low = (offset / UNIT - unit_back(entry)) * UNIT,
                             .length = unit_length(entry) * UNIT,
                             .near = bottom,
                             .far = top};
    size_t count = 0;
    for (bool more = true; more;) {
        const size_t word = offset / BITMAP_WORD_SPAN;
        const uint64_t before = scan_claimable(view, word);
        uint64_t left = before;
        do {
            walk.here = round_down(offset, GRANULE);
            walk.next = 0;
            if (left & bit_mask(offset / GRANULE)) {
                left &= ~bit_mask(offset / GRANULE);
                count++;
                scan_fields(view, &walk, window.pointers, false);
                scan_fields(view, &walk, window.tagged, true);
            } else {
                /* Either it is marked already, or this points into the middle of it. */
                const size_t start = walk.low + bin_slot_index(bin, offset - walk.low) * bin->size;
                if (start != walk.here &&
                    walk.here - start <= tracer->trace->space->displacement_max) {
                    walk.next = start;
                }
            }
            if (walk.next == 0) {
                more = walk.near != bottom;
                if (!more) {
                    break;
                }
                walk.next = *walk.near++;
            }
            offset = walk.next;
        } while (offset / BITMAP_WORD_SPAN == word);
        if (left != before) {
            const uint64_t lost = scan_claim(tracer, view, word, before & ~left);
            count -= WR_UNLIKELY(lost) ? count_bits(lost) : 0;
        }
    }
    scan_count(tracer, count, bin->size, bin->traced ? bin->size : GRANULE);
    return walk.far;
}

static ALWAYS_INLINE size_t *scan_window(const struct scan_view *view, size_t *top,
                                         const any_word *words, uint64_t mask, bool tagged) {
    if (mask == UINT64_MAX) {
        for (size_t i = WORD_BITS; i-- > 0;) {
            top = scan_push(view, top,
                            word_offset(view->base, &view->tags, load_foreign(&words[i]), tagged));
        }
        return top;
    }
    for (; mask; mask &= mask - 1) {
        const wr_word word = load_foreign(&words[lowest_bit(mask)]);
        top = scan_push(view, top, word_offset(view->base, &view->tags, word, tagged));
    }
    return top;
}

/* Pushes the references in words `from` up to `to` of an object. */
static ALWAYS_INLINE void scan_layout(struct tracer *tracer, const struct scan_view *view,
                                      const struct slot *slot, size_t from, size_t to) {
    const any_word *const words = (const any_word *)(view->base + slot->start);
    size_t *top = tracer->top;
    tracer->work += (to - from) * WORD_SIZE;
    for (; from < to; from += WORD_BITS) {
        const struct window window = layout_window(slot->bin->layout, from, to - from);
        top = scan_window(view, top, &words[from], window.pointers, false);
        top = scan_window(view, top, &words[from], window.tagged, true);
    }
    tracer->top = top;
}

static size_t scan_chunk_count(size_t size) {
    return round_up(size / WORD_SIZE, CHUNK_WORDS) / CHUNK_WORDS;
}

/* Marks one object that scan_segment cannot. */
static ALWAYS_INLINE void scan_object(struct tracer *tracer, const struct scan_view *view,
                                      size_t offset) {
    struct trace *const trace = tracer->trace;
    struct space *const space = trace->space;
    struct slot slot;
    if (!trace_condemns(trace, offset, &slot) ||
        round_down(offset - slot.start, GRANULE) > space->displacement_max) {
        return;
    }
    if (slot.bin->needs_stop && !PEEK(&trace->stopped)) {
        trace_post(trace, &slot, tracer->home);
        return;
    }
    if (scan_claim(tracer, view, slot.start / BITMAP_WORD_SPAN, bit_mask(slot.start / GRANULE))) {
        return;
    }
    const size_t size = slot_size(space, &slot);
    scan_count(tracer, 1, size, slot.bin->scan == SCAN_CALLBACK ? size : GRANULE);
    if (slot.bin->scan == SCAN_CALLBACK) {
        slot.bin->type->trace(view->base + slot.start, &tracer->visitor);
    } else if (slot.bin->scan == SCAN_EPHEMERON) {
        ephemerons_scan(trace, (struct wr_ephemeron *)(view->base + slot.start), &tracer->visitor);
    } else if (slot.bin->scan == SCAN_LAYOUT && size <= WR_SMALL_MAX) {
        scan_layout(tracer, view, &slot, 0, size / WORD_SIZE);
    } else if (slot.bin->scan == SCAN_LAYOUT) {
        space->segments[slot.segment].chunks_left = (uint32_t)scan_chunk_count(size);
        trace_enqueue(trace, slot.segment, tracer->home);
    }
}

/* Takes a segment's pending objects, or the next chunk of a large one. False if none is queued. */
static ALWAYS_INLINE bool scan_take_segment(struct tracer *tracer, const struct scan_view *view) {
    struct trace *const trace = tracer->trace;
    const size_t segment = trace_dequeue(trace, tracer->home);
    if (segment == 0) {
        return false;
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
        scan_layout(tracer, view, &slot, from, least(from + CHUNK_WORDS, size / WORD_SIZE));
    }
    return true;
}

static ALWAYS_INLINE bool scan_step(struct tracer *tracer, bool minor) {
    const struct space *const space = tracer->trace->space;
    const struct scan_view view = {space->base,     PEEK(&space->extent), tracer->trace->condemned,
                                   space->occupied, space->tags,          minor};
    const uint64_t *const units = space->units;
    const uint64_t work_before = tracer->work;
    for (size_t trips = 0; tracer->work - work_before + trips * FUEL_PER_REFERENCE < STEP_FUEL;
         trips++) {
        tracer_make_room(tracer);
        size_t *top = tracer->top;
        size_t tail = tracer->ring_tail;
        const size_t head = tracer->ring_head;
        for (; top != tracer->stack && tail - head < TRACER_RING; tail++) {
            const size_t offset = *--top;
            __builtin_prefetch(view.base + offset);
            __builtin_prefetch(&view.condemned[offset / BITMAP_WORD_SPAN], 1);
            __builtin_prefetch(&units[offset / UNIT]);
            tracer->ring[tail % TRACER_RING] = offset;
        }
        tracer->ring_tail = tail;
        tracer->top = top;
        if (head == tail) {
            if (!scan_take_segment(tracer, &view)) {
                return false;
            }
            continue;
        }
        const size_t offset = tracer->ring[head % TRACER_RING];
        tracer->ring_head = head + 1;
        const uint64_t entry = space_unit(space, offset / UNIT);
        if (WR_LIKELY(unit_length(entry) != 0 && unit_bin(entry)->scan == SCAN_MASKS)) {
            tracer->top = scan_segment(tracer, &view, top, offset, entry);
        } else {
            scan_object(tracer, &view, offset);
        }
        if (WR_UNLIKELY(tracer->woken)) {
            ephemerons_scan(tracer->trace, tracer->woken, &tracer->visitor);
            tracer->woken = NULL;
        }
    }
    return true;
}

bool tracer_step(struct tracer *tracer) {
    return tracer->trace->generation == MINOR ? scan_step(tracer, true) : scan_step(tracer, false);
}
