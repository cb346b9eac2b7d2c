/* Showing a visitor what the program has registered. */
#include "mutator/registry.h"

/* Shows exact words to another visitor as ambiguous ones: in batches, if it takes them so. */
struct ambiguous_adapter {
    wr_visitor visitor;
    wr_visitor *inner;
    size_t count;
    any_word batch[64];
};

static void adapter_flush(struct ambiguous_adapter *adapter) {
    if (adapter->count > 0) {
        adapter->inner->words(adapter->inner, adapter->batch, adapter->batch + adapter->count);
        adapter->count = 0;
    }
}

static void adapter_batch(wr_visitor *visitor, any_word *word, UNUSED bool tagged) {
    struct ambiguous_adapter *const adapter =
        CONTAINER_OF(visitor, struct ambiguous_adapter, visitor);
    adapter->batch[adapter->count++] = load_foreign(word);
    if (adapter->count == COUNT_OF(adapter->batch)) {
        adapter_flush(adapter);
    }
}

static void adapter_exact(wr_visitor *visitor, any_word *word, bool tagged) {
    wr_visitor *const inner = CONTAINER_OF(visitor, struct ambiguous_adapter, visitor)->inner;
    const size_t offset = space_decode(visitor->space, load_foreign(word), tagged);
    if (!visitor->young_only || space_is_young(visitor->space, offset) ||
        space_is_young(visitor->space, offset - 1)) {
        visit_ambiguous_offset(inner, offset, word);
    }
}

static void adapter_pin(wr_visitor *visitor, const struct slot *slot, const any_word *word) {
    visit_pin(CONTAINER_OF(visitor, struct ambiguous_adapter, visitor)->inner, slot->start, word);
}

/* A chunk is a whole number of batches. */
enum { BATCH_ENTRIES = COUNTED_CHUNK / 4, PIECE_ENTRIES = 16 * BATCH_ENTRIES };

static size_t registry_pieces(const struct counted_set *set) {
    return round_up(set->count, PIECE_ENTRIES) / PIECE_ENTRIES;
}

/* The addresses of the batch that an index falls in, or else those of the last. */
static void *const *registry_addresses(const struct counted_set *set, size_t index) {
    const size_t first = round_down(least(index, set->count - 1), BATCH_ENTRIES);
    return &set->chunks[first / COUNTED_CHUNK]->addresses[first % COUNTED_CHUNK];
}

/* Reads a batch's variables first and all together. Meanwhile it fetches those of the next batch,
 * and the addresses of the one after. */
static void registry_visit_batch(wr_visitor *visitor, const struct counted_set *set, size_t first,
                                 bool ambiguous) {
    const struct space *const space = visitor->space;
    const size_t count = least(set->count - first, BATCH_ENTRIES);
    void *const *const variables = registry_addresses(set, first);
    void *const *const next = registry_addresses(set, first + BATCH_ENTRIES);
    void *const *const later = registry_addresses(set, first + 2 * (size_t)BATCH_ENTRIES);
    any_word values[BATCH_ENTRIES];
    os_prefetch_words((const any_word *)later, BATCH_ENTRIES);
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(next[i]);
        values[i] = load_foreign(variables[i]);
    }
    if (ambiguous && visitor->words) {
        visitor->words(visitor, values, values + count);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const size_t offset = space_decode(space, values[i], false);
        if (ambiguous) {
            visit_ambiguous_offset(visitor, offset, variables[i]);
        } else if (visitor->young_only ? space_is_young(space, offset) : offset < space->span) {
            visitor->exact(visitor, variables[i], false);
        }
    }
}

struct variables {
    const struct counted_set *set;
    bool ambiguous;
};

static void registry_visit_variables_piece(wr_visitor *visitor, const void *roots, size_t piece) {
    const struct variables *const variables = roots;
    const struct counted_set *const set = variables->set;
    const size_t end = least((piece + 1) * PIECE_ENTRIES, set->count);
    for (size_t first = piece * PIECE_ENTRIES; first < end; first += BATCH_ENTRIES) {
        registry_visit_batch(visitor, set, first, variables->ambiguous);
    }
}

static void registry_visit_variables(const struct counted_set *set, wr_visitor *visitor,
                                     bool ambiguous) {
    const bool finding = visitor->pages && visitor->pages->pass != PASS_SCAN; /* only ranges */
    if (!finding && (ambiguous || visitor->exact)) {
        visit_in_pieces(visitor, &(struct visit_job){registry_visit_variables_piece,
                                                     &(struct variables){set, ambiguous},
                                                     registry_pieces(set)});
    }
}

void registry_visit_pins(const struct registry *registry, wr_visitor *visitor, size_t from,
                         size_t to) {
    for (size_t i = from; i < to; i++) {
        void *pinned = counted_at(&registry->pins, i).address;
        if (visitor->words) { /* it moves nothing, and has no need of the object's slot */
            visit_exact(visitor, (void *)&pinned, false);
        } else {
            visit_pin(visitor, space_offset(visitor->space, pinned), NULL);
        }
    }
}

bool registry_visit_some_pins(struct registry *registry, wr_visitor *visitor) {
    const size_t to = least(registry->pin_cursor, registry->pins.count);
    registry->pin_cursor = excess(to, PIECE_ENTRIES / 2);
    registry_visit_pins(registry, visitor, registry->pin_cursor, to);
    return to > 0;
}

static bool registry_is_all_references(const wr_type *type) {
    return !type->trace && type->field_count == 1 && type->fields[0].size == type->size;
}

/* A registered range, being visited. */
struct range_visit {
    struct registration key;
    wr_visitor *visitor;
    wr_visitor *adapter; /* NULL if its words are exact */
};

static void registry_visit_part(void *data, struct os_range pages) {
    const struct range_visit *const visit = data;
    const wr_type *const type = visit->key.element;
    const struct os_range whole = visit_extent(visit->key.address, visit->key.count, type);
    const struct os_range part = {greatest(whole.low, pages.low), least(whole.high, pages.high)};
    if (visit->adapter && ((type->flags & WR_CONSERVATIVE) || registry_is_all_references(type))) {
        visit_ambiguous(visit->visitor, part);
    } else {
        visit_values_in(visit->adapter ? visit->adapter : visit->visitor, visit->key.address, type,
                        part);
    }
}

void registry_visit_ranges(const struct registry *registry, wr_visitor *visitor, bool ambiguous,
                           const struct ranges *only) {
    struct ambiguous_adapter adapter = {
        .visitor = {.space = visitor->space,
                    .exact = visitor->words ? adapter_batch : adapter_exact,
                    .pin = adapter_pin,
                    .young_only = visitor->young_only,
                    .pages = visitor->pages},
        .inner = visitor};
    for (size_t i = 0; i < registry->ranges.count; i++) {
        const struct registration key = counted_at(&registry->ranges, i);
        const struct os_range extent = visit_extent(key.address, key.count, key.element);
        struct range_visit visit = {key, visitor, ambiguous ? &adapter.visitor : NULL};
        if (only) {
            ranges_each(visit_may_skip(extent, key.element) ? only : NULL, extent,
                        registry_visit_part, &visit);
        } else if (visit_calls_back(key.element)) {
            visit_values(ambiguous ? &adapter.visitor : visitor, key.address, key.count,
                         key.element);
        } else {
            registry_visit_part(&visit, extent);
        }
    }
    adapter_flush(&adapter);
}

static void registry_call_each(const struct counted_set *set, wr_visitor *visitor) {
    for (size_t i = 0; visitor->exact && i < set->count; i++) {
        const struct registration key = counted_at(set, i);
        key.function(key.address, visitor);
    }
}

/* A cycle that starts from the log may skip more pages of the ranges than of other roots. */
void registry_visit_roots(const struct registry *registry, wr_visitor *visitor, bool ambiguous) {
    const bool from_log = visitor->pages && visitor->pages->skip == PAGE_LOGGED;
    visitor->root_kind = "registered root";
    if (!ambiguous || visitor->pin) {
        registry_visit_variables(&registry->variables, visitor, ambiguous);
        if (from_log) {
            visitor->pages->skip = PAGE_REGISTERED;
        }
        registry_visit_ranges(registry, visitor, ambiguous, NULL);
        if (from_log) {
            visitor->pages->skip = PAGE_LOGGED;
        }
    }
    visitor->root_kind = "root callback";
    registry_call_each(&registry->callbacks, visitor);
}

void registry_run_sweep_hooks(const struct registry *registry, wr_visitor *visitor) {
    registry_call_each(&registry->sweep_hooks, visitor);
}
