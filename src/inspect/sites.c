/* One hash table, keyed by parent and word, holds every branch of the tree. */
#include "inspect/sites.h"

static uint32_t *sites_bucket(const struct sites *sites, uint32_t parent, uintptr_t word) {
    return &sites->all[scramble(word ^ (uint64_t)parent << 44) & (sites->capacity - 1)].first;
}

static void sites_link(const struct sites *sites, uint32_t number) {
    struct site *const site = &sites->all[number];
    uint32_t *const bucket = sites_bucket(sites, site->parent, site->word);
    site->next = *bucket;
    *bucket = number;
}

static bool sites_grow(struct sites *sites, struct arena *arena) {
    struct site *const all =
        arena_grow(arena, sites->all, &sites->capacity, sites->count + 2, sizeof *all);
    if (!all) {
        return false;
    }
    sites->all = all;
    for (size_t number = 0; number <= sites->count; number++) {
        all[number].first = 0;
    }
    for (uint32_t number = 1; number <= sites->count; number++) {
        sites_link(sites, number);
    }
    return true;
}

uint32_t sites_enter(struct sites *sites, struct arena *arena, uint32_t parent, uintptr_t word) {
    for (uint32_t number = sites->all ? *sites_bucket(sites, parent, word) : 0; number != 0;
         number = sites->all[number].next) {
        if (sites->all[number].word == word && sites->all[number].parent == parent) {
            return number;
        }
    }
    if (sites->count == SITES_MAX ||
        ((!sites->all || sites->count + 1 == sites->capacity) && !sites_grow(sites, arena))) {
        return 0;
    }
    const uint32_t number = (uint32_t)++sites->count;
    sites->all[number].word = word;
    sites->all[number].parent = parent;
    sites_link(sites, number);
    return number;
}

void sites_release(struct sites *sites, struct arena *arena) {
    arena_free(arena, sites->all, sites->capacity * sizeof *sites->all);
}
