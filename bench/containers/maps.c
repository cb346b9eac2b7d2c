/* maps windrow|glib random|counting|objects|strings COUNT SCALE
 *
 * Nanoseconds for each key to insert from empty, find, miss, iterate and remove. Counting keys are
 * 1, 2, 3 and so on, always used in that order. Others are found and removed in another order than
 * they were inserted. A table copies a string key, and is given bare text to look up. GLib hashes
 * with g_direct_hash and g_str_hash. */
#include <glib.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windrow.h>

#include "support/figures.h"

enum { OPERATIONS = 5 * 1000 * 1000, TEXT_SIZE = 16 };

typedef enum key_kind { RANDOM, COUNTING, OBJECTS, STRINGS, KEY_KINDS } key_kind;
enum { INSERT, HIT, MISS, ITERATE, REMOVE, PHASES };

/* Lists of keys. A string key is the address of its text. */
typedef struct keys {
    key_kind kind;
    size_t count;
    wr_word *inserted, *present, *absent;
} keys;

/* Each phase returns a sum for the checksum. */
typedef uint64_t phase(void **table, const keys *k);

static wr_thread *thread;

static void *checked(void *pointer) {
    if (!pointer) {
        fail("out of memory");
    }
    return pointer;
}

static wr_word windrow_key(const keys *k, wr_word key) {
    return k->kind == STRINGS ? (wr_word)checked(wr_string_from(thread, (const char *)key)) : key;
}

static uint64_t windrow_insert(void **table, const keys *k) {
    static const wr_map_keys by[KEY_KINDS] = {WR_BY_BITS, WR_BY_BITS, WR_BY_IDENTITY, WR_BY_STRING};
    wr_map *const map = checked(
        wr_map_new(thread, by[k->kind], k->kind >= OBJECTS ? &wr_pointer_type : NULL, NULL));
    for (size_t i = 0; i < k->count; i++) {
        if (wr_map_put(thread, map, windrow_key(k, k->inserted[i]), i + 2) != WR_OK) {
            fail("%s", wr_last_error());
        }
    }
    *table = map;
    return wr_map_count(map);
}

static uint64_t windrow_find(const wr_map *map, const keys *k, const wr_word *list) {
    uint64_t sum = 0;
    for (size_t i = 0; i < k->count; i++) {
        wr_word value = 0;
        if (k->kind == STRINGS) {
            const char *const text = (const char *)list[i];
            wr_map_get_text(thread, map, text, strlen(text), NULL, &value);
        } else {
            wr_map_get(thread, map, list[i], &value);
        }
        sum += value;
        wr_safepoint(thread);
    }
    return sum;
}

static uint64_t windrow_hit(void **table, const keys *k) {
    return windrow_find(*table, k, k->present);
}

static uint64_t windrow_miss(void **table, const keys *k) {
    return windrow_find(*table, k, k->absent);
}

static uint64_t windrow_iterate(void **table, const keys *k) {
    (void)k;
    uint64_t sum = 0;
    wr_word key = 0;
    wr_word value = 0;
    for (wr_map_iter iter = wr_map_iterate(*table); wr_map_next(&iter, &key, &value);) {
        sum += value;
    }
    return sum;
}

static uint64_t windrow_remove(void **table, const keys *k) {
    uint64_t sum = 0;
    for (size_t i = 0; i < k->count; i++) {
        sum += wr_map_remove(thread, *table, windrow_key(k, k->present[i]), NULL);
        wr_safepoint(thread);
    }
    *table = NULL;
    return sum;
}

static uint64_t glib_insert(void **table, const keys *k) {
    GHashTable *const map = k->kind == STRINGS
                                ? g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)
                                : g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < k->count; i++) {
        void *const key = (void *)k->inserted[i];
        /* Values differ from keys, or the table would be a set. */
        g_hash_table_insert(map, k->kind == STRINGS ? g_strdup(key) : key, GSIZE_TO_POINTER(i + 2));
    }
    *table = map;
    return g_hash_table_size(map);
}

static uint64_t glib_find(GHashTable *map, const keys *k, const wr_word *list) {
    uint64_t sum = 0;
    for (size_t i = 0; i < k->count; i++) {
        sum += GPOINTER_TO_SIZE(g_hash_table_lookup(map, (const void *)list[i]));
    }
    return sum;
}

static uint64_t glib_hit(void **table, const keys *k) {
    return glib_find(*table, k, k->present);
}

static uint64_t glib_miss(void **table, const keys *k) {
    return glib_find(*table, k, k->absent);
}

static uint64_t glib_iterate(void **table, const keys *k) {
    (void)k;
    uint64_t sum = 0;
    void *key = NULL;
    void *value = NULL;
    GHashTableIter iter;
    for (g_hash_table_iter_init(&iter, *table); g_hash_table_iter_next(&iter, &key, &value);) {
        sum += GPOINTER_TO_SIZE(value);
    }
    return sum;
}

static uint64_t glib_remove(void **table, const keys *k) {
    uint64_t sum = 0;
    for (size_t i = 0; i < k->count; i++) {
        sum += g_hash_table_remove(*table, (const void *)k->present[i]) != 0;
    }
    g_hash_table_destroy(*table);
    return sum;
}

/* A bijection. */
static uint64_t mix(uint64_t bits) {
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return bits ^ bits >> 31;
}

/* Twice `count` keys, in the heap so that it keeps the objects among them alive. */
static wr_word *make_keys(key_kind kind, size_t count) {
    wr_word *const all = checked(kind == OBJECTS ? wr_alloc_pointers(thread, 2 * count)
                                                 : wr_alloc_bytes(thread, 2 * count * sizeof *all));
    static char *texts;
    texts = kind == STRINGS ? checked(calloc(2 * count, TEXT_SIZE)) : NULL;
    for (size_t i = 0; i < 2 * count; i++) {
        if (kind == OBJECTS) {
            WR_SET(thread, all[i], (wr_word)checked(wr_alloc_bytes(thread, 32)));
        } else if (kind == STRINGS) {
            (void)snprintf(texts + i * TEXT_SIZE, TEXT_SIZE, "%" PRIx64,
                           mix(i + 1) >> 4 >> i % 3 * 4);
            all[i] = (wr_word)(texts + i * TEXT_SIZE);
        } else {
            all[i] = kind == RANDOM ? mix(i + 1) : i + 1;
        }
    }
    return all;
}

static void run(phase *const phases[PHASES], const keys *k, size_t rounds) {
    static const char *const names[PHASES] = {"insert_ns", "hit_ns", "miss_ns", "iterate_ns",
                                              "remove_ns"};
    uint64_t times[PHASES] = {0};
    uint64_t checksum = 0;
    for (size_t round = 0; round < rounds; round++) {
        void *table = NULL;
        for (size_t p = 0; p < PHASES; p++) {
            const uint64_t start = now_ns();
            checksum = mix(checksum + phases[p](&table, k));
            times[p] += now_ns() - start;
        }
    }
    double total = 0;
    for (size_t p = 0; p < PHASES; p++) {
        const double each = (double)times[p] / (double)(rounds * k->count);
        report(names[p], each);
        total += each;
    }
    report("total_ns", total);
    printf("checksum=%" PRIx64 "\n", checksum);
}

int main(int argc, char **argv) {
    static const char *const kinds[KEY_KINDS] = {"random", "counting", "objects", "strings"};
    keys k = {.count = argc == 5 ? strtoul(argv[3], NULL, 10) : 0};
    while (k.count != 0 && k.kind < KEY_KINDS && strcmp(argv[2], kinds[k.kind]) != 0) {
        k.kind++;
    }
    if (k.count == 0 || k.kind == KEY_KINDS) {
        fail("usage: maps windrow|glib random|counting|objects|strings COUNT SCALE");
    }
    thread = checked(wr_attach(checked(wr_heap_new(NULL))));
    k.inserted = make_keys(k.kind, k.count);
    k.absent = k.inserted + k.count;
    k.present = checked(calloc(k.count, sizeof *k.present));
    for (size_t i = 0; i < k.count; i++) {
        const size_t other = k.kind == COUNTING ? i : mix(~i) % (i + 1);
        k.present[i] = k.present[other];
        k.present[other] = k.inserted[i];
    }
    wr_collect(thread);
    static phase *const windrow[] = {windrow_insert, windrow_hit, windrow_miss, windrow_iterate,
                                     windrow_remove};
    static phase *const glib[] = {glib_insert, glib_hit, glib_miss, glib_iterate, glib_remove};
    run(strcmp(argv[1], "windrow") == 0 ? windrow : glib, &k,
        (size_t)(OPERATIONS * strtod(argv[4], NULL)) / k.count + 1);
    free(k.present);
    return 0;
}
