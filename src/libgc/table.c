/* Chained buckets over the dense array. */
#include "libgc/table.h"

#include <string.h>

#include "libgc/libgc.h"

enum { GC_TABLE_SMALLEST = 64, GC_TABLE_LARGEST = 1 << 30 };

/* Keys in one page get neighbouring buckets, since they are often registered together. */
static uint32_t *gc_table_bucket(const struct gc_table *table, const void *key) {
    const uintptr_t address = (uintptr_t)key;
    return &table
                ->buckets[(address / WORD_SIZE + scramble(address / UNIT)) & (table->capacity - 1)];
}

static void gc_table_chain(const struct gc_table *table, size_t index) {
    uint32_t *const bucket = gc_table_bucket(table, table->entries[index].key);
    table->entries[index].next = *bucket;
    *bucket = (uint32_t)index + 1;
}

/* The word that leads to the key's entry, or that ends its chain. */
static uint32_t *gc_table_link_to(const struct gc_table *table, const void *key) {
    uint32_t *link = gc_table_bucket(table, key);
    while (*link != 0 && table->entries[*link - 1].key != key) {
        link = &table->entries[*link - 1].next;
    }
    return link;
}

static void gc_table_rechain(const struct gc_table *table) {
    memset(table->buckets, 0, table->capacity * sizeof *table->buckets);
    for (size_t i = 0; i < table->count; i++) {
        gc_table_chain(table, i);
    }
}

static bool gc_table_resize(struct gc_table *table, size_t capacity) {
    const size_t each = sizeof *table->entries + sizeof *table->buckets;
    struct gc_entry *const entries =
        capacity <= GC_TABLE_LARGEST ? arena_alloc(gc_arena(), capacity * each) : NULL;
    if (!entries) {
        return false;
    }
    if (table->entries) {
        memcpy(entries, table->entries, table->count * sizeof *entries);
        arena_free(gc_arena(), table->entries, table->capacity * each);
    }
    table->entries = entries;
    table->buckets = (uint32_t *)(entries + capacity);
    table->capacity = capacity;
    gc_table_rechain(table);
    return true;
}

static void gc_table_shrink(struct gc_table *table) {
    if (arena_is_sparse(table->capacity, table->count, sizeof *table->entries)) {
        gc_table_resize(table, power_of_two_above(greatest(2 * table->count, GC_TABLE_SMALLEST)));
    }
}

/* An index plus one, or 0. */
static uint32_t gc_table_position(const struct gc_table *table, const void *key) {
    return table->count ? *gc_table_link_to(table, key) : 0;
}

struct gc_entry *gc_table_find(const struct gc_table *table, const void *key) {
    const uint32_t position = gc_table_position(table, key);
    return position ? &table->entries[position - 1] : NULL;
}

static void gc_table_unchain(const struct gc_table *table, const struct gc_entry *entry) {
    *gc_table_link_to(table, entry->key) = entry->next;
}

/* Puts the entry at `from` in a place that is on no chain. */
static void gc_table_move(const struct gc_table *table, size_t from, struct gc_entry *to) {
    if (to != &table->entries[from]) {
        *gc_table_link_to(table, table->entries[from].key) = (uint32_t)(to - table->entries) + 1;
        *to = table->entries[from];
    }
}

/* Returns the entry's new place. */
static struct gc_entry *gc_table_make_young(struct gc_table *table, struct gc_entry *entry) {
    if (entry >= &table->entries[table->old]) {
        return entry;
    }
    const struct gc_entry moved = *entry;
    gc_table_unchain(table, entry);
    gc_table_move(table, --table->old, entry);
    table->entries[table->old] = moved;
    gc_table_chain(table, table->old);
    return &table->entries[table->old];
}

struct gc_entry *gc_table_ensure(struct gc_table *table, void *key) {
    const uint32_t position = gc_table_position(table, key);
    if (position) {
        return gc_table_make_young(table, &table->entries[position - 1]);
    }
    if (table->count == table->capacity &&
        !gc_table_resize(table, greatest(2 * table->capacity, GC_TABLE_SMALLEST))) {
        return NULL;
    }
    table->entries[table->count] = (struct gc_entry){.key = key};
    gc_table_chain(table, table->count);
    return &table->entries[table->count++];
}

void gc_table_remove(struct gc_table *table, struct gc_entry *entry) {
    entry = gc_table_make_young(table, entry);
    gc_table_unchain(table, entry);
    gc_table_move(table, --table->count, entry);
    gc_table_shrink(table);
}

void gc_table_rekey(struct gc_table *table, struct gc_entry *entry, void *key) {
    entry = gc_table_make_young(table, entry);
    gc_table_unchain(table, entry);
    entry->key = key;
    gc_table_chain(table, (size_t)(entry - table->entries));
}

/* From the top down, so that the young entries keep their order. */
bool gc_table_sift(struct gc_table *table, bool (*is_settled)(const struct gc_entry *)) {
    enum { STEP = 1024 };
    if (table->old == 0 || gc_table_is_sifted(table)) {
        return false;
    }
    table->unsifted = table->sifting ? least(table->unsifted, table->old) : table->old;
    table->sifting = true;
    for (const size_t end = excess(table->unsifted, STEP); table->unsifted > end;) {
        struct gc_entry *const entry = &table->entries[--table->unsifted];
        if (!is_settled(entry)) {
            gc_table_make_young(table, entry);
        }
    }
    return true;
}

/* Closing the gaps keeps the order. Where that moves many entries, all chains are made afresh. */
void gc_table_filter(struct gc_table *table, const struct marker *marker,
                     bool (*keep)(const struct marker *, struct gc_entry *)) {
    const size_t count = table->count;
    gc_table_shrink(table);
    size_t kept = gc_table_first(table, marker);
    while (kept < count && keep(marker, &table->entries[kept])) {
        kept++;
    }
    if (kept == count) {
        return;
    }
    const size_t first_gap = kept;
    const bool afresh = (count - first_gap) * 4 > count;
    for (size_t i = count; !afresh && i-- > first_gap;) {
        gc_table_unchain(table, &table->entries[i]);
    }
    for (size_t i = first_gap + 1; i < count; i++) {
        if (keep(marker, &table->entries[i])) {
            table->entries[kept++] = table->entries[i];
        }
    }
    table->count = kept;
    table->old = least(table->old, first_gap);
    if (afresh) {
        gc_table_rechain(table);
    }
    for (size_t i = first_gap; !afresh && i < kept; i++) {
        gc_table_chain(table, i);
    }
}
