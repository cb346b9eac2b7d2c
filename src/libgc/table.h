/* A hash table keyed by address, in memory that the collector does not scan.
 *
 * Entries lie in one dense array, so that a collection walks them in about the order they were
 * made. Adding or removing moves entries. */
#ifndef WINDROW_LIBGC_TABLE_H
#define WINDROW_LIBGC_TABLE_H

#include "libgc/abi.h"
#include "os/compiler.h"

struct gc_entry {
    void *key;
    void *value;
    GC_finalization_proc function;
    uint32_t order;
    uint32_t next; /* in its bucket: an index plus one, or 0 */
};

/* All zeros is an empty table. */
struct gc_table {
    struct gc_entry *entries;
    uint32_t *buckets; /* as many as there is room for entries */
    size_t count, capacity;
};

/* NULL if the key is absent. */
INTERNAL struct gc_entry *gc_table_find(const struct gc_table *table, const void *key);

/* Finds the key's entry, or adds one that is otherwise zero. NULL if memory is short. */
INTERNAL struct gc_entry *gc_table_ensure(struct gc_table *table, void *key);

INTERNAL void gc_table_remove(struct gc_table *table, struct gc_entry *entry);

/* Gives an entry its own key, or one that is absent. */
INTERNAL void gc_table_rekey(const struct gc_table *table, struct gc_entry *entry, void *key);

/* Rebuilds the buckets after the array was cut down to its first `count` entries. */
INTERNAL void gc_table_truncate(struct gc_table *table, size_t count);

/* Drops the entries that `keep` rejects. */
static ALWAYS_INLINE void gc_table_filter(struct gc_table *table,
                                          bool (*keep)(struct gc_entry *entry)) {
    size_t kept = 0;
    for (size_t i = 0; i < table->count; i++) {
        if (keep(&table->entries[i])) {
            table->entries[kept++] = table->entries[i];
        }
    }
    gc_table_truncate(table, kept);
}

#endif
