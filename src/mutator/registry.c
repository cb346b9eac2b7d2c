/* Counted sets are hash tables with linear probing. They shrink as well as grow, because every
 * pause reads the whole of each. */
#include "mutator/registry.h"

enum { COUNTED_SMALLEST = 8 };

struct counted_entry {
    struct registration key;
    size_t uses; /* 0 in an empty entry */
};

static size_t counted_home(const struct counted_set *set, const struct registration *key) {
    return scramble((uintptr_t)key->address + scramble(key->count + (uintptr_t)key->function)) &
           (set->capacity - 1);
}

/* The entry that holds `key`, or the empty one where it belongs. */
static struct counted_entry *counted_find(const struct counted_set *set,
                                          const struct registration *key) {
    for (size_t i = counted_home(set, key);; i = (i + 1) & (set->capacity - 1)) {
        const struct registration *const held = &set->entries[i].key;
        if (set->entries[i].uses == 0 ||
            (held->address == key->address && held->count == key->count &&
             held->element == key->element && held->function == key->function)) {
            return &set->entries[i];
        }
    }
}

static bool counted_resize(struct counted_set *set, struct arena *arena, size_t capacity) {
    const struct counted_set resized = {arena_alloc(arena, capacity * sizeof *set->entries),
                                        set->count, capacity};
    if (!resized.entries) {
        return false;
    }
    for (size_t i = 0; i < set->capacity; i++) {
        if (set->entries[i].uses != 0) {
            *counted_find(&resized, &set->entries[i].key) = set->entries[i];
        }
    }
    arena_free(arena, set->entries, set->capacity * sizeof *set->entries);
    *set = resized;
    return true;
}

bool counted_add(struct counted_set *set, struct arena *arena, struct registration key) {
    if (4 * set->count >= 3 * set->capacity &&
        !counted_resize(set, arena, greatest(2 * set->capacity, COUNTED_SMALLEST))) {
        return false;
    }
    struct counted_entry *const entry = counted_find(set, &key);
    entry->key = key;
    set->count += entry->uses++ == 0;
    return true;
}

/* Moves later entries back into a hole, where a search for them would otherwise stop. */
static void counted_close_hole(const struct counted_set *set, size_t hole) {
    const size_t mask = set->capacity - 1;
    for (size_t i = (hole + 1) & mask; set->entries[i].uses != 0; i = (i + 1) & mask) {
        if (((i - counted_home(set, &set->entries[i].key)) & mask) >= ((i - hole) & mask)) {
            set->entries[hole] = set->entries[i];
            set->entries[i].uses = 0;
            hole = i;
        }
    }
}

bool counted_remove(struct counted_set *set, struct arena *arena, struct registration key) {
    struct counted_entry *const entry = set->count > 0 ? counted_find(set, &key) : NULL;
    if (!entry || entry->uses == 0) {
        return false;
    }
    if (--entry->uses == 0) {
        set->count--;
        counted_close_hole(set, (size_t)(entry - set->entries));
        if (set->capacity > COUNTED_SMALLEST && 8 * set->count < set->capacity) {
            counted_resize(set, arena, set->capacity / 2); /* or it stays as it is */
        }
    }
    return true;
}

/* Shows exact words to another visitor as ambiguous ones. */
struct loosener {
    wr_visitor visitor;
    wr_visitor *inner;
};

static void loosener_exact(wr_visitor *visitor, any_word *word, bool tagged) {
    visit_ambiguous_offset(CONTAINER_OF(visitor, struct loosener, visitor)->inner,
                           space_decode(visitor->space, load_foreign(word), tagged), word);
}

static void loosener_pin(wr_visitor *visitor, const struct slot *slot, const any_word *word) {
    visit_pin(CONTAINER_OF(visitor, struct loosener, visitor)->inner, slot->start, word);
}

static void counted_visit(const struct counted_set *set, wr_visitor *visitor) {
    for (size_t i = 0; i < set->capacity; i++) {
        const struct registration *const key = &set->entries[i].key;
        if (set->entries[i].uses == 0) {
            continue;
        }
        if (key->element) {
            visit_values(visitor, key->address, key->count, key->element);
        } else if (!key->function) {
            visit_pin(visitor, space_offset(visitor->space, key->address), NULL);
        } else if (visitor->exact) {
            key->function(key->address, visitor);
        }
    }
}

void registry_visit_roots(const struct registry *registry, wr_visitor *visitor, bool ambiguous) {
    visitor->root_kind = "registered root";
    if (!ambiguous) {
        counted_visit(&registry->ranges, visitor);
    } else if (visitor->pin) {
        struct loosener loosener = {
            {.space = visitor->space, .exact = loosener_exact, .pin = loosener_pin}, visitor};
        counted_visit(&registry->ranges, &loosener.visitor);
    }
    visitor->root_kind = "root callback";
    counted_visit(&registry->callbacks, visitor);
    visitor->root_kind = "pin";
    counted_visit(&registry->pins, visitor);
}

void registry_run_sweep_hooks(const struct registry *registry, wr_visitor *visitor) {
    counted_visit(&registry->sweep_hooks, visitor);
}
