/* Finding references, in plain form. The tracer has its own inner loops for layouts. */
#include "heap/visit.h"

#include "heap/poison.h"

INTERNAL_DEFINITION THREAD_LOCAL void *callback_context;

void *wr_context(void) {
    return callback_context;
}

void wr_visit_slow(wr_visitor *visitor, void *address, bool tagged) {
    visit_exact(visitor, address, tagged);
}

static void visit_weak(wr_visitor *visitor, any_word *word, bool tagged) {
    if (visitor->part.start == 0) {
        visit_exact(visitor, word, tagged);
    } else if (visitor->weak) {
        visitor->weak(visitor, word, tagged);
    }
}

void wr_visit_weak(wr_visitor *visitor, void *pointer_address) {
    visit_weak(visitor, pointer_address, false);
}

void wr_visit_weak_tagged(wr_visitor *visitor, void *word_address) {
    visit_weak(visitor, word_address, true);
}

void wr_visit_derived(wr_visitor *visitor, void *derived_address, const void *base) {
    wr_word moved = (wr_word)base;
    visit_exact(visitor, &moved, false);
    if (moved != (wr_word)base) {
        *(any_word *)derived_address += moved - (wr_word)base;
    }
}

wr_slots wr_visit_slots(wr_visitor *visitor, size_t count) {
    const struct part part = visitor->part;
    if (part.start == 0) {
        return (wr_slots){0, count};
    }
    size_t to = least(visitor->last_slot, count);
    if (WR_UNLIKELY(to > part.to)) {
        if (visitor->postpone(visitor, (struct part){part.start, part.to, to})) {
            to = part.to;
        } else {
            visitor->part.to = to;
            visitor->noted = false;
        }
    }
    return (wr_slots){least(part.from, to), to};
}

static ALWAYS_INLINE bool visit_try_pin(wr_visitor *visitor, size_t offset, const any_word *word) {
    struct slot slot;
    const bool found = visitor->pin && space_locate(visitor->space, offset, &slot) &&
                       granule_test(visitor->space->occupied, slot.start);
    if (found) {
        visitor->pin(visitor, &slot, word);
    }
    return found;
}

void visit_pin(wr_visitor *visitor, size_t offset, const any_word *word) {
    visit_try_pin(visitor, offset, word);
}

/* The end of an object that fills its slot may also be the start of the next. A loop can leave such
 * a pointer as the only one to an array, so then both are kept. A linked struct is not, or a root
 * would hold all that its object's neighbour leads to. */
void visit_ambiguous_offset(wr_visitor *visitor, size_t offset, const any_word *word) {
    const bool found = visit_try_pin(visitor, offset, word);
    struct slot before;
    if (!found && !space_locate(visitor->space, offset, &before)) {
        blacklist_note(visitor->space, offset);
    }
    if (offset % GRANULE == 0 && space_locate(visitor->space, offset - 1, &before) &&
        before.start + slot_size(visitor->space, &before) == offset &&
        !(before.bin->flags & TYPE_PADDED) && !(found && before.bin->linked_structs)) {
        visit_pin(visitor, before.start, word);
    }
}

static ALWAYS_INLINE void visit_ambiguous_reading(wr_visitor *visitor, const any_word *word,
                                                  const any_word *end, bool tagged) {
    const struct space *const space = visitor->space;
    const char *const base = space->base;
    const struct tag_rule rule = space->tags;
    const size_t extent = PEEK(&space->extent);
    for (; word < end; word++) {
        const size_t offset = word_offset(base, &rule, load_foreign(word), tagged);
        if (offset - 1 < extent && (!visitor->young_only || granule_test(space->young, offset) ||
                                    granule_test(space->young, offset - 1))) {
            visit_ambiguous_offset(visitor, offset, word);
        }
    }
}

/* Under a rule that masks any bits, each word is read both as an address and as a tagged word. */
static ALWAYS_INLINE void visit_ambiguous_words(wr_visitor *visitor, const any_word *word,
                                                const any_word *end) {
    visit_ambiguous_reading(visitor, word, end, false);
    if (visitor->space->tags.address != ~(wr_word)0) {
        visit_ambiguous_reading(visitor, word, end, true);
    }
}

/* Most static data holds no pointer into the heap, and is passed over a few lines at a time. */
static OS_VECTOR_CODE const any_word *visit_skip_plain(const struct space *space,
                                                       const any_word *word, const any_word *end) {
    const struct word_filter filter = {(uintptr_t)space->base, PEEK(&space->extent) + 1, {0}};
    const wr_word mask = space->tags.address;
    while (end - word >= OS_VECTOR_BLOCK && !os_block_points_in(&filter, word, ~(wr_word)0) &&
           (mask == ~(wr_word)0 || !os_block_points_in(&filter, word, mask))) {
        word += OS_VECTOR_BLOCK;
    }
    return word;
}

/* Takes from `rest` the next piece that has to be scanned. It may be empty. */
static struct os_range visit_next_piece(const wr_visitor *visitor, struct os_range *rest,
                                        bool ambiguous) {
    const struct os_range whole = *rest;
    if (visitor->pages && whole.low + VISIT_SKIP_MIN <= whole.high) {
        return root_pages_next(visitor->pages, rest, ambiguous);
    }
    rest->low = rest->high;
    return whole;
}

static ALWAYS_INLINE void visit_piece(wr_visitor *visitor, struct os_range range,
                                      void (*function)(wr_visitor *, const any_word *,
                                                       const any_word *)) {
    const any_word *word = (const any_word *)round_up(range.low, WORD_SIZE);
    const any_word *const end = (const any_word *)round_down(range.high, WORD_SIZE);
    const bool vectors = os_has_vectors();
    poison_excuse(visitor->space, range);
    while (visitor->pin && word < end) {
        word = vectors ? visit_skip_plain(visitor->space, word, end) : word;
        const any_word *const stop =
            vectors ? word + least((size_t)(end - word), OS_VECTOR_BLOCK) : end;
        function(visitor, word, stop);
        word = stop;
    }
}

void visit_in_pieces(wr_visitor *visitor, const struct visit_job *job) {
    enum { SHARED_FROM = 16 }; /* fewer are done before another thread has woken */
    if (visitor->share && job->pieces >= SHARED_FROM) {
        visitor->share(visitor, job);
        return;
    }
    for (size_t piece = 0; piece < job->pieces; piece++) {
        job->visit(visitor, job->roots, piece);
    }
}

#define WORDS_PIECE (64 * KIB)

static void visit_words_piece(wr_visitor *visitor, const void *roots, size_t piece) {
    const struct os_range *const range = roots;
    const uintptr_t low = range->low + piece * WORDS_PIECE;
    visitor->words(visitor, (const any_word *)low,
                   (const any_word *)least(low + WORDS_PIECE, range->high));
}

static void visit_as_words(wr_visitor *visitor, struct os_range range) {
    const struct os_range words = {round_up(range.low, WORD_SIZE),
                                   round_down(range.high, WORD_SIZE)};
    const size_t pieces = round_up(excess(words.high, words.low), WORDS_PIECE) / WORDS_PIECE;
    poison_excuse(visitor->space, range);
    visit_in_pieces(visitor, &(struct visit_job){visit_words_piece, &words, pieces});
}

/* Pieces are often single pages that lie far apart, so each is fetched while the last is read. */
void visit_ambiguous(wr_visitor *visitor, struct os_range range) {
    for (struct os_range next = visit_next_piece(visitor, &range, true);
         next.low < next.high || range.low < range.high;) {
        const struct os_range piece = next;
        next = visit_next_piece(visitor, &range, true);
        os_prefetch_words((const any_word *)next.low,
                          least(excess(next.high, next.low), UNIT) / WORD_SIZE);
        visitor->words ? visit_as_words(visitor, piece)
                       : visit_piece(visitor, piece, visit_ambiguous_words);
    }
}

static void visit_fields(wr_visitor *visitor, uintptr_t value, const wr_type *type,
                         struct os_range piece) {
    for (size_t i = 0; i < type->field_count; i++) {
        const wr_field *const field = &type->fields[i];
        const uintptr_t low = value + field->offset;
        const uintptr_t high = least(low + field->size, piece.high);
        for (uintptr_t at = low + round_down(excess(piece.low, low), WORD_SIZE); at < high;
             at += WORD_SIZE) {
            visitor->exact(visitor, (any_word *)at, field->tagged);
        }
    }
}

void visit_values_in(wr_visitor *visitor, const void *values, const wr_type *type,
                     struct os_range part) {
    if (type->flags & WR_CONSERVATIVE) {
        visit_ambiguous(visitor, part);
        return;
    }
    while (part.low < part.high) {
        const struct os_range piece = visit_next_piece(visitor, &part, false);
        const size_t before = excess(piece.low, (uintptr_t)values);
        for (uintptr_t at = piece.low - (before ? before % type->size : 0);
             visitor->exact && piece.low < piece.high && at < piece.high; at += type->size) {
            visit_fields(visitor, at, type, piece);
        }
    }
}

void visit_values(wr_visitor *visitor, void *values, size_t count, const wr_type *type) {
    if (!visit_calls_back(type)) {
        visit_values_in(visitor, values, type, visit_extent(values, count, type));
        return;
    }
    for (size_t i = 0; visitor->exact && i < count; i++) {
        callback_context = callback_context_of(visitor->space, type);
        type->trace((char *)values + i * type->size, visitor);
    }
}

void visit_conservative(wr_visitor *visitor, wr_word value, const any_word *word) {
    const size_t offset = space_decode_ambiguous(visitor->space, value);
    struct slot slot;
    if (visitor->stack.limit) { /* a tracer judges every word in this way, and in batches */
        wr_word address = (wr_word)visitor->space->base + offset;
        visitor->exact(visitor, &address, false);
    } else if (!space_locate(visitor->space, offset, &slot)) {
        blacklist_note(visitor->space, offset);
    } else if (round_down(offset - slot.start, GRANULE) <= visitor->space->displacement_max) {
        visit_pin(visitor, offset, word);
    }
}

static ALWAYS_INLINE void visit_conservative_words(wr_visitor *visitor, const any_word *word,
                                                   const any_word *end) {
    const uintptr_t base = (uintptr_t)visitor->space->base;
    const size_t extent = PEEK(&visitor->space->extent);
    for (; word < end; word++) {
        const wr_word value = load_foreign(word);
        if (value - base < extent) {
            visit_conservative(visitor, value, word);
        }
    }
}

void visit_conservative_range(wr_visitor *visitor, struct os_range range) {
    while (range.low < range.high) {
        visit_piece(visitor, visit_next_piece(visitor, &range, false), visit_conservative_words);
    }
}

static ALWAYS_INLINE void visit_window(wr_visitor *visitor, const struct bin *bin, any_word *words,
                                       struct window window) {
    const bool conservative = bin->flags & (WR_CONSERVATIVE | TYPE_AMBIGUOUS);
    for (uint64_t bits = window.pointers | window.tagged; bits; bits &= bits - 1) {
        any_word *const word = &words[lowest_bit(bits)];
        if (!conservative) {
            visit_exact(visitor, word, window.tagged & bits & -bits);
            continue;
        }
        const wr_word value = load_foreign(word);
        if (space_decode_ambiguous(visitor->space, value) < visitor->space->span) {
            visit_conservative(visitor, value, word);
        }
    }
}

void visit_weak_words(wr_visitor *visitor, const struct layout *layout, struct part part) {
    any_word *const words = (any_word *)(visitor->space->base + part.start);
    visitor->part = part;
    visitor->noted = false;
    for (size_t first = part.from; first < part.to; first += WORD_BITS) {
        const struct window window = layout_window_of(layout, first, part.to - first, true);
        for (uint64_t bits = window.pointers | window.tagged; bits; bits &= bits - 1) {
            visit_weak(visitor, &words[first + lowest_bit(bits)], window.tagged & bits & -bits);
        }
    }
    visitor->part.start = 0;
}

/* The words from `from` up to `to` of an object that has a layout. */
static void visit_words(wr_visitor *visitor, const struct slot *slot, size_t from, size_t to) {
    const struct layout *const layout = slot->bin->layout;
    any_word *const words = (any_word *)(visitor->space->base + slot->start);
    for (size_t first = from; first < to; first += WORD_BITS) {
        visit_window(visitor, slot->bin, &words[first], layout_window(layout, first, to - first));
    }
    if (layout->weak_pointers) {
        visit_weak_words(visitor, layout, (struct part){slot->start, from, to});
    }
}

void visit_part(wr_visitor *visitor, struct part part) {
    struct slot slot;
    if (!space_locate(visitor->space, part.start, &slot)) {
        return;
    }
    if (slot.bin->scan == SCAN_CALLBACK) {
        visit_callback(visitor, slot.bin->type, part);
    } else {
        visit_words(visitor, &slot, part.from,
                    least(part.to, slot_size(visitor->space, &slot) / WORD_SIZE));
    }
}

void visit_object(wr_visitor *visitor, const struct slot *slot) {
    if (slot->bin->scan == SCAN_CALLBACK) {
        visit_callback(visitor, slot->bin->type, part_whole(slot->start));
    } else if (slot->bin->scan == SCAN_MASKS) {
        visit_window(visitor, slot->bin, (any_word *)(visitor->space->base + slot->start),
                     slot->bin->window);
    } else if (slot->bin->layout->traced) {
        visit_words(visitor, slot, 0, slot_size(visitor->space, slot) / WORD_SIZE);
    }
}

void visit_remembered(wr_visitor *visitor, size_t place) {
    struct slot slot;
    if (!space_locate(visitor->space, place, &slot)) {
        return;
    }
    if (slot.bin->scan == SCAN_CALLBACK) {
        visit_object(visitor, &slot);
    } else {
        const size_t first = (place - slot.start) / WORD_SIZE;
        visit_words(visitor, &slot, first, first + GRANULE / WORD_SIZE);
    }
}
