/* A table's index, from hashes to the positions of entries.
 *
 *   - It is open addressing over groups of six slots, half a cache line each. A key goes to the
 *     first group on its probe sequence that has a free slot.
 *   - Each group counts the keys that have passed it, and a search ends where none has. Removing a
 *     key undoes its counts, so an index does not wear out.
 *   - It is kept at most about half full. A search that leaves its first group is mispredicted,
 *     and in a large table that also throws away the cache misses of the searches after it. */
#ifndef WINDROW_CONTAINERS_MAP_INDEX_H
#define WINDROW_CONTAINERS_MAP_INDEX_H

#include "os/compiler.h"
#include "windrow/alloc.h"

enum { MAP_GROUP_SLOTS = 6, MAP_GROUP_LOAD = 3 };

struct map_group {
    uint64_t control; /* from the low end: a tag for each slot, 0 if free; the count, in 16 bits */
    uint32_t positions[MAP_GROUP_SLOTS];
};

enum { MAP_PAGE_GROUPS = WR_SMALL_MAX / sizeof(struct map_group) };

struct map_index {
    struct map_group **pages;
    size_t mask; /* the number of groups is a power of two */
};

/* A hash's low bits choose its first group. Its top byte, whose top bit is set, is its tag. */
typedef uint32_t map_hash;

static ALWAYS_INLINE map_hash map_hash_from(uint64_t bits) {
    return (map_hash)bits | UINT32_C(1) << 31;
}

static ALWAYS_INLINE bool map_is_hash(uint32_t word) {
    return word >> 31 != 0;
}

#define MAP_TAG_TOPS UINT64_C(0x808080808080)

/* One in a group's count. A count that reaches its most, under a very poor hash, stays there. */
#define MAP_PASSED (UINT64_C(1) << 8 * MAP_GROUP_SLOTS)

static ALWAYS_INLINE void map_count_passing(struct map_group *group, uint64_t change) {
    group->control += group->control < -MAP_PASSED ? change : 0;
}

/* The top bit of each slot that has this hash's tag. */
static ALWAYS_INLINE uint64_t map_candidates(uint64_t control, map_hash hash) {
    typedef uint8_t tags __attribute__((vector_size(sizeof control)));
    return (uint64_t)((tags)control == (uint8_t)(hash >> 24)) & MAP_TAG_TOPS;
}

static ALWAYS_INLINE unsigned map_first_slot(uint64_t tops) {
    return (unsigned)__builtin_ctzll(tops) / 8;
}

/* The group that a search comes to after `probes` others. The distances from the first are
 * triangular numbers times an odd stride, so it reaches every group once, and neighbours overflow
 * to neighbours. */
static ALWAYS_INLINE struct map_group *map_group_at(struct map_index index, map_hash hash,
                                                    size_t probes) {
    enum { STRIDE = 773 };
    const size_t at = (hash + probes * (probes + 1) / 2 * STRIDE) & index.mask;
    return &index.pages[at / MAP_PAGE_GROUPS][at % MAP_PAGE_GROUPS];
}

/* Where an index names an entry. */
struct map_place {
    struct map_group *group; /* null if nowhere */
    unsigned slot;
    uint32_t probes;
    size_t position;
};

/* Whether the entry at `position` is the one that `wanted` describes. */
typedef bool map_match_fn(const void *wanted, size_t position);

/* `match` is a constant, so each kind of key gets a loop of its own. */
static ALWAYS_INLINE struct map_place map_index_search(struct map_index index, map_hash hash,
                                                       map_match_fn *match, const void *wanted) {
    for (uint32_t probes = 0;; probes++) {
        struct map_group *const group = map_group_at(index, hash, probes);
        const uint64_t control = group->control;
        for (uint64_t tops = map_candidates(control, hash); tops != 0; tops &= tops - 1) {
            const unsigned slot = map_first_slot(tops);
            if (WR_LIKELY(match(wanted, group->positions[slot]))) {
                return (struct map_place){group, slot, probes, group->positions[slot]};
            }
        }
        if (WR_LIKELY(control < MAP_PASSED) || probes == index.mask) {
            return (struct map_place){NULL, 0, 0, 0};
        }
    }
}

static ALWAYS_INLINE bool map_same_position(const void *wanted, size_t position) {
    return position == *(const size_t *)wanted;
}

/* For a position that is in the index. */
static ALWAYS_INLINE struct map_place map_index_locate(struct map_index index, map_hash hash,
                                                       size_t position) {
    const struct map_place place = map_index_search(index, hash, map_same_position, &position);
    if (!place.group) {
        __builtin_unreachable();
    }
    return place;
}

static ALWAYS_INLINE void map_index_add(struct map_index index, map_hash hash, size_t position) {
    for (size_t probes = 0;; probes++) {
        struct map_group *const group = map_group_at(index, hash, probes);
        const uint64_t vacant = ~group->control & MAP_TAG_TOPS;
        if (WR_LIKELY(vacant != 0)) {
            const unsigned slot = map_first_slot(vacant);
            group->control |= (uint64_t)(hash >> 24) << 8 * slot;
            group->positions[slot] = (uint32_t)position;
            return;
        }
        map_count_passing(group, MAP_PASSED);
    }
}

static ALWAYS_INLINE void map_index_remove(struct map_index index, map_hash hash,
                                           struct map_place place) {
    place.group->control &= ~(UINT64_C(0xFF) << 8 * place.slot);
    for (size_t probes = 0; probes < place.probes; probes++) {
        map_count_passing(map_group_at(index, hash, probes), -MAP_PASSED);
    }
}

#endif
