/* A chained hash table of 2 million entries, each replaced at random: a cache. An entry, its value
 * and its bucket take 104 bytes. Everything survives the nursery and dies old. */
#include "support/workload.h"

enum { VALUE_WORDS = 7 };

typedef struct entry {
    struct entry *next;
    uint64_t *value;
    uint64_t key;
} entry;
OBJECT_TYPE(entry, TRACED(next), TRACED(value));

static entry *new_entry(mutator *t, uint64_t key, uint64_t version) {
    uint64_t *value = new_bytes(t, VALUE_WORDS * sizeof(uint64_t));
    for (size_t i = 0; i < VALUE_WORDS; i++) {
        value[i] = version + i;
    }
    return MAKE(t, entry, NULL, value, key);
}

/* Links in `fresh`, the object just allocated, in place of any entry with its key. */
static void put(mutator *t, entry **buckets, size_t count, entry *fresh) {
    entry **link = &buckets[(scramble(fresh->key) >> 32) * count >> 32];
    while (*link && (*link)->key != fresh->key) {
        link = &(*link)->next;
    }
    entry *const stale = *link;
    if (stale) {
        fresh->next = stale->next;
        release(stale->value);
        release(stale);
    }
    SET(t, *link, fresh);
}

uint64_t workload(mutator *t, double scale) {
    const size_t count = scaled(2000000, scale);
    entry **buckets = new_pointers(t, count);
    ROOT(t, buckets);
    uint64_t random = 1;
    for (size_t i = 0; i < 3 * count; i++) {
        entry *const fresh = new_entry(t, i < count ? i : random_below(&random, count), i);
        put(t, buckets, count, fresh);
        tick();
    }
    UNROOT(t, buckets);

    uint64_t checksum = 0;
    for (size_t i = 0; i < count; i += 16) {
        for (const entry *e = buckets[i]; e; e = e->next) {
            checksum = fold(checksum, e->key + e->value[VALUE_WORDS - 1]);
        }
    }
    return checksum;
}
