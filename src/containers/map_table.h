/* The table under maps and weak tables: entries in the order they were added, and an index.
 *
 *   - The index holds positions of entries, and each entry's hash is kept. Nothing depends on an
 *     address, so keys move freely, and rebuilding calls no hash function.
 *   - Entries and the index lie in pages of 32 KiB. So growing copies no entries but the first
 *     page's, and makes no large allocation, for which the thread would owe much marking at once.
 *   - Removing an entry leaves a hole, which counts towards filling the table. In place of a hash
 *     it has a number of holes that are known to follow it. That stays true, since holes are only
 *     ever filled in order from the first.
 *   - A full table is rebuilt in steps, among the additions that follow (map_rebuild.c). It is
 *     whole between any two steps, so reading it takes no notice of them. */
#ifndef WINDROW_CONTAINERS_MAP_TABLE_H
#define WINDROW_CONTAINERS_MAP_TABLE_H

#include "api/identity.h"
#include "containers/elements.h"
#include "containers/map_index.h"

struct map_entry {
    wr_word key, value;
};

/* The entries in a page. The first has fewer while it is the only one. */
enum { MAP_PAGE = WR_MAP_PAGE_ };

struct map_page {
    struct map_entry *entries;
    map_hash *hashes;
};

enum map_layout { MAP_PLAIN, MAP_POINTER, MAP_TAGGED, MAP_LAYOUTS };

enum map_task { MAP_IDLE, MAP_PACKING, MAP_ALLOCATING, MAP_INDEXING };

/* All zeros while idle. */
struct map_rebuild {
    struct map_index next; /* the index that is being allocated or filled */
    uint32_t cursor;       /* the next position, or the next index's next page */
    uint32_t packed;       /* when packing: the positions from here to the cursor are holes */
    uint32_t paid;         /* `used` may grow to this before the next step */
    enum map_task task;
};

struct wr_map {
    struct map_page *pages; /* their number is rounded up to a power of two */
    size_t count;           /* entries */
    size_t first;           /* positions before this are holes */
    size_t used;            /* entries and holes */
    uint64_t version;       /* changes when a key is added or positions change */
    struct map_index index;
    uint64_t secret[2];
    uint8_t by; /* a wr_map_keys, or 0 for callbacks */
    uint8_t key_layout, value_layout;
    bool weak;    /* the keys are ephemerons, and packing drops the empty ones */
    size_t room;  /* positions that have a page */
    size_t limit; /* `used` may grow to this with no call of map_table_make_room */
    struct map_rebuild rebuild;
    struct map_page only; /* where `pages` points until there are two */
    wr_hash_fn *hash;
    wr_equal_fn *equal;
    void *data;
};

_Static_assert(offsetof(wr_map, version) == offsetof(wr_map_front_, version) &&
                   sizeof(struct map_page) == sizeof(wr_map_page_),
               "inline code reads these as map.h describes them");

static ALWAYS_INLINE uint64_t map_fold(uint64_t a, uint64_t b) {
    __extension__ const unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* The keyed hash of a word. Words that differ only in the low nine bits go in pairs to neighbouring
 * groups, from a start that the secret decides, so keys used in order are found in the cache. The
 * probe stride is longer than such a row. */
static ALWAYS_INLINE map_hash map_hash_word(const wr_map *map, uint64_t word) {
    const uint64_t start = map_fold(map_fold((word >> 9) ^ map->secret[0], map->secret[1]),
                                    UINT64_C(0x9E3779B97F4A7C15));
    return map_hash_from(start + (word >> 1 & 0xFF) + word * 0x1D000000); /* each has another tag */
}

static ALWAYS_INLINE map_hash map_hash_identity(const wr_map *map, wr_word identity) {
    return map_hash_word(map, identity >> 4 | identity << 60); /* by granule */
}

static ALWAYS_INLINE map_hash map_hash_object(wr_thread *t, const wr_map *map, const void *object) {
    return map_hash_identity(map,
                             identity_is_address(t) ? (wr_word)object : wr_identity(t, object));
}

static ALWAYS_INLINE struct map_entry *map_entry_at(const wr_map *map, size_t position) {
    return &map->pages[position / MAP_PAGE].entries[position % MAP_PAGE];
}

static ALWAYS_INLINE map_hash *map_hash_at(const wr_map *map, size_t position) {
    return &map->pages[position / MAP_PAGE].hashes[position % MAP_PAGE];
}

/* The positions that the index is meant for. */
static inline size_t map_capacity(const wr_map *map) {
    return map->index.mask != 0 ? (map->index.mask + 1) * MAP_GROUP_LOAD : 0;
}

enum { MAP_LOOK_AHEAD = 24 };

/* For a walk over `map` that writes to `index`: asks for the group that it will soon need. */
static ALWAYS_INLINE void map_look_ahead(const wr_map *map, size_t position,
                                         struct map_index index) {
    if (position + MAP_LOOK_AHEAD < map->used) {
        const map_hash hash = PEEK(map_hash_at(map, position + MAP_LOOK_AHEAD));
        __builtin_prefetch(map_group_at(index, hash, 0), 1);
    }
}

static ALWAYS_INLINE void map_store(wr_thread *t, wr_word *slot, wr_word word, unsigned layout) {
    if (layout == MAP_PLAIN) {
        *slot = word;
    } else {
        WR_SET(t, *slot, word);
    }
}

/* Puts an entry where there is none. */
static ALWAYS_INLINE void map_fill(wr_thread *t, const wr_map *map, size_t position, map_hash hash,
                                   struct map_entry entry) {
    struct map_entry *const slot = map_entry_at(map, position);
    *map_hash_at(map, position) = hash;
    map_store(t, &slot->key, entry.key, map->key_layout);
    map_store(t, &slot->value, entry.value, map->value_layout);
}

/* Makes an entry keep nothing alive. */
static ALWAYS_INLINE void map_wipe(wr_thread *t, const wr_map *map, size_t position) {
    struct map_entry *const slot = map_entry_at(map, position);
    map_store(t, &slot->key, 0, map->key_layout);
    map_store(t, &slot->value, 0, map->value_layout);
}

/* The same with no call, or else false. A store of 0 matters to the barrier only under `log_all`.
 * As in wr_before_store, each address is in a register before the test. */
static ALWAYS_INLINE bool map_try_wipe(const wr_thread *t, struct map_entry *entry) {
    wr_word *key = &entry->key;
    wr_word *value = &entry->value;
    WR_HOLD_IN_ORDER_(value, key);
    WR_HOLD_IN_ORDER_(key, value);
    if (WR_UNLIKELY(PEEK((const volatile bool *)&t->log_all))) {
        return false;
    }
    *key = *value = 0;
    return true;
}

/* Adds an entry whose key is absent to a table that is below its limit. */
static ALWAYS_INLINE void map_append(wr_thread *t, wr_map *map, map_hash hash,
                                     struct map_entry entry) {
    const size_t position = map->used++;
    map->count++;
    map->version++;
    map_index_add(map->index, hash, position);
    map_fill(t, map, position, hash, entry);
}

/* The rare part of map_unlink: it moves `first` past holes, and keeps the next index in step. */
INTERNAL void map_table_unlinked(wr_map *map, map_hash hash, size_t position);

/* Makes a hole of an entry that has been wiped. */
static ALWAYS_INLINE void map_unlink(wr_map *map, map_hash hash, struct map_place place) {
    map_hash *const kept = map_hash_at(map, place.position);
    __builtin_prefetch(kept, 1); /* or the store holds up those after it */
    map_index_remove(map->index, hash, place);
    map->count--;
    *kept = 0;
    if (WR_UNLIKELY(map->rebuild.task == MAP_INDEXING) ||
        (place.position == map->first && ++map->first < map->used &&
         !map_is_hash(*map_hash_at(map, map->first)))) {
        map_table_unlinked(map, hash, place.position);
    }
}

static ALWAYS_INLINE void map_erase(wr_thread *t, wr_map *map, map_hash hash,
                                    struct map_place place) {
    map_wipe(t, map, place.position);
    map_unlink(map, hash, place);
}

/* Erases the entry at `position` of a weak table, if there is one and its key has died. */
INTERNAL void map_table_drop_if_dead(wr_thread *t, wr_map *map, size_t position);

/* Has the next additions pack a table that has many holes, without waiting until it is full. */
INTERNAL void map_table_pack_if_sparse(wr_map *map);

static ALWAYS_INLINE void map_give(wr_word result, wr_word *out) {
    wr_map_give_sized(out, result, sizeof result);
}

/* Allocates an empty table as an object of `type`, which starts with a wr_map. */
INTERNAL wr_map *map_table_new(wr_thread *t, const wr_type *type, enum map_layout key,
                               enum map_layout value, const char *call);

/* The rest are safepoints, and the caller roots the tables. */

/* Raises the limit so that `more` entries can be added, in time proportional to that. */
INTERNAL wr_status map_table_make_room(wr_thread *t, wr_map *map, size_t more, const char *call);

/* Adds a page, or resizes the only one. False if memory is short. It may also do nothing, if the
 * exhaustion handler has changed the table. */
INTERNAL bool map_table_add_page(wr_thread *t, wr_map *map);

/* Lets go of the pages past the last entry. Not a safepoint. */
INTERNAL void map_table_drop_pages(wr_thread *t, wr_map *map);

/* Fills `target`, which is empty and has room, with the entries of `source`. */
INTERNAL void map_table_copy(wr_thread *t, wr_map *target, const wr_map *source);

#endif
