/* Marking within one segment, for objects that lie in the order they were linked.
 *
 * References are followed at once, nearest first, so the hardware prefetches well and branches are
 * predictable. One word of the bitmap is held in a register and claimed as the walk leaves it, so
 * two tracers may scan one object; only one counts it. */
#include "trace/scan.h"

/* The walk's own stack grows down from the far end of the tracer's. */
struct walk {
    size_t low, length; /* the segment */
    size_t here, next;  /* the object being scanned, and the nearest that it refers to, or 0 */
    size_t *near, *far;
};

static ALWAYS_INLINE size_t walk_distance(size_t a, size_t b) {
    return a > b ? a - b : b - a;
}

static ALWAYS_INLINE void walk_field(const struct scan_view *view, struct walk *walk, size_t index,
                                     bool tagged) {
    const size_t target = scan_load(view, &scan_words_at(view, walk->here)[index], tagged);
    if (target - walk->low >= walk->length) {
        walk->far = scan_push(view, walk->far, target);
    } else if (walk->next == 0) {
        walk->next = target;
    } else if (walk_distance(target, walk->here) < walk_distance(walk->next, walk->here)) {
        *--walk->near = walk->next;
        walk->next = target;
    } else {
        *--walk->near = target;
    }
}

/* Most objects that are worth walking have one or two traced words of one sort. A loop that knows
 * as much is a third faster. */
struct walk_shape {
    size_t fields; /* 1 or 2, or 0 for any window */
    bool tagged;
};

static ALWAYS_INLINE void walk_fields(const struct scan_view *view, struct walk *walk,
                                      struct window window, struct walk_shape shape) {
    if (shape.fields == 0) {
        for (uint64_t mask = window.pointers; mask; mask &= mask - 1) {
            walk_field(view, walk, lowest_bit(mask), false);
        }
        for (uint64_t mask = window.tagged; mask; mask &= mask - 1) {
            walk_field(view, walk, lowest_bit(mask), true);
        }
        return;
    }
    const uint64_t mask = shape.tagged ? window.tagged : window.pointers;
    walk_field(view, walk, lowest_bit(mask), shape.tagged);
    if (shape.fields == 2) {
        walk_field(view, walk, highest_bit(mask), shape.tagged);
    }
}

/* `entry` is the unit table's for `offset`. */
static ALWAYS_INLINE size_t walk_segment(struct tracer *tracer, size_t offset, uint64_t entry,
                                         struct walk_shape shape) {
    const struct trace *const trace = tracer->trace;
    const struct scan_view view = scan_view_of(trace, trace->generation == MINOR, false);
    const struct bin *const bin = unit_bin(entry);
    const struct window window = bin->window;
    size_t *const bottom = &tracer->stack[COUNT_OF(tracer->stack)];
    struct walk walk = {.low = (offset / UNIT - unit_back(entry)) * UNIT,
                        .length = unit_length(entry) * UNIT,
                        .near = bottom,
                        .far = tracer->top};
    size_t count = 0;
    for (bool more = true; more;) {
        const size_t word = offset / BITMAP_WORD_SPAN;
        const uint64_t before = scan_starts(&view, word, PEEK(&view.condemned[word]));
        uint64_t left = before;
        do {
            walk.here = round_down(offset, GRANULE);
            walk.next = 0;
            if (left & bit_mask(offset / GRANULE)) {
                left &= ~bit_mask(offset / GRANULE);
                walk_fields(&view, &walk, window, shape);
            } else {
                /* Either it is marked already, or this points into the middle of it. */
                const size_t start = walk.low + bin_slot_index(bin, offset - walk.low) * bin->size;
                if (start != walk.here && walk.here - start <= trace->space->displacement_max) {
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
            const uint64_t claimed =
                scan_claim(&view.condemned[word], before & ~left, tracer->entry == TRACE_ALONE);
            count += count_bits(claimed);
            if (WR_UNLIKELY(trace->ephemerons.count != 0)) {
                scan_wake_ephemerons(tracer, word, claimed);
            }
        }
    }
    tracer->top = walk.far;
    tracer->objects += count;
    tracer->bytes += count * bin->size;
    tracer->work += count * bin->work;
    return count;
}

size_t tracer_walk(struct tracer *tracer, size_t offset) {
    const uint64_t entry = space_unit(tracer->trace->space, offset / UNIT);
    if (WR_UNLIKELY(unit_length(entry) == 0 || unit_bin(entry)->scan != SCAN_MASKS)) {
        return 0; /* a minor collection has freed the segment since the caller looked */
    }
    const struct window window = unit_bin(entry)->window;
    const size_t fields = count_bits(window.pointers | window.tagged);
    if (fields == 1 && !window.tagged) {
        return walk_segment(tracer, offset, entry, (struct walk_shape){1, false});
    }
    if (fields == 2 && !window.tagged) {
        return walk_segment(tracer, offset, entry, (struct walk_shape){2, false});
    }
    if (fields == 2 && !window.pointers) {
        return walk_segment(tracer, offset, entry, (struct walk_shape){2, true});
    }
    return walk_segment(tracer, offset, entry, (struct walk_shape){0, false});
}
