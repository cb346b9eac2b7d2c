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
    *table = (struct gc_table){entries, (uint32_t *)(entries + capacity), table->count, capacity};
    gc_table_rechain(table);
    return true;
}

/* An index plus one, or 0. */
static uint32_t gc_table_position(const struct gc_table *table, const void *key) {
    return table->count ? *gc_table_link_to(table, key) : 0;
}

struct gc_entry *gc_table_find(const struct gc_table *table, const void *key) {
    const uint32_t position = gc_table_position(table, key);
    return position ? &table->entries[position - 1] : NULL;
}

struct gc_entry *gc_table_ensure(struct gc_table *table, void *key) {
    const uint32_t position = gc_table_position(table, key);
    if (position) {
        return &table->entries[position - 1];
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
    *gc_table_link_to(table, entry->key) = entry->next;
    const struct gc_entry *const last = &table->entries[--table->count];
    if (entry != last) {
        *gc_table_link_to(table, last->key) = (uint32_t)(entry - table->entries) + 1;
        *entry = *last;
    }
}

void gc_table_rekey(const struct gc_table *table, struct gc_entry *entry, void *key) {
    *gc_table_link_to(table, entry->key) = entry->next;
    entry->key = key;
    gc_table_chain(table, (size_t)(entry - table->entries));
}

void gc_table_truncate(struct gc_table *table, size_t count) {
    enum { SPARSE = 16 };
    if (count == table->count) {
        return;
    }
    const bool shrink = table->count * SPARSE < table->capacity;
    table->count = count;
    if (!shrink || !gc_table_resize(table, greatest(table->capacity / 4, GC_TABLE_SMALLEST))) {
        gc_table_rechain(table);
    }
}
