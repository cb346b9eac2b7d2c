/* A bitmap under a tree of summaries. All zeros means that nothing is free, so only the pages for
 * the part of the heap in use are ever touched. */
#include "heap/free_units.h"

#include "heap/bits.h"

static size_t free_units_leaves(size_t units) {
    return power_of_two_above(round_up(units, WORD_BITS) / WORD_BITS);
}

size_t free_units_size(size_t units) {
    return free_units_leaves(units) * (sizeof(uint64_t) + 2 * sizeof(struct free_summary));
}

void free_units_init(struct free_units *set, void *memory, size_t units) {
    set->leaves = free_units_leaves(units);
    set->covered = 1;
    set->map = memory;
    set->tree = (struct free_summary *)(set->map + set->leaves);
}

static struct free_summary summary_of_word(uint64_t word) {
    if (word == UINT64_MAX) {
        return (struct free_summary){WORD_BITS, WORD_BITS, WORD_BITS};
    }
    struct free_summary summary = {(uint32_t)lowest_bit(~word), (uint32_t)(63 - highest_bit(~word)),
                                   0};
    while (word) {
        word >>= lowest_bit(word);
        const size_t length = lowest_bit(~word);
        summary.longest = (uint32_t)greatest(summary.longest, length);
        word >>= length;
    }
    return summary;
}

/* Each half covers `width` units. */
static struct free_summary summary_of_pair(const struct free_summary *halves, size_t width) {
    const struct free_summary low = halves[0];
    const struct free_summary high = halves[1];
    return (struct free_summary){
        low.prefix == width ? low.prefix + high.prefix : low.prefix,
        high.suffix == width ? low.suffix + high.suffix : high.suffix,
        (uint32_t)greatest(greatest(low.longest, high.longest), low.suffix + high.prefix)};
}

void free_units_assign(struct free_units *set, size_t first, size_t count, bool free) {
    bits_fill(set->map, first, first + count, free);
    size_t low = first / WORD_BITS;
    size_t high = (first + count - 1) / WORD_BITS;
    if (high >= set->covered) {
        set->covered = power_of_two_above(high + 1);
        low = 0; /* the old root gains ancestors */
    }
    for (size_t word = low; word <= high; word++) {
        set->tree[set->leaves + word] = summary_of_word(set->map[word]);
    }
    low += set->leaves;
    high += set->leaves;
    for (size_t width = WORD_BITS; width < set->covered * WORD_BITS; width *= 2) {
        low /= 2;
        high /= 2;
        for (size_t node = low; node <= high; node++) {
            set->tree[node] = summary_of_pair(&set->tree[2 * node], width);
        }
    }
}

/* The word is known to hold such a run. */
static size_t lowest_run_in_word(uint64_t word, size_t count) {
    for (size_t length = 1; length < count;) {
        const size_t step = least(length, count - length);
        word &= word >> step;
        length += step;
    }
    return lowest_bit(word);
}

size_t free_units_find(const struct free_units *set, size_t count) {
    size_t node = set->leaves / set->covered;
    if (set->tree[node].longest < count) {
        return NO_UNITS;
    }
    size_t start = 0;
    for (size_t width = set->covered * WORD_BITS / 2; node < set->leaves; width /= 2) {
        const struct free_summary *const halves = &set->tree[2 * node];
        if (halves[0].longest >= count) {
            node = 2 * node;
        } else if (halves[0].suffix + halves[1].prefix >= count) {
            return start + width - halves[0].suffix;
        } else {
            node = 2 * node + 1;
            start += width;
        }
    }
    return start + lowest_run_in_word(set->map[node - set->leaves], count);
}
