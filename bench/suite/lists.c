/* Immutable lists, as a functional language's library handles them: map, filter, append and merge
 * sort, each building its result in reverse and turning it round. */
#include "support/workload.h"

enum { ROUNDS = 100 };

typedef struct cell {
    const struct cell *rest;
    uint64_t value;
} cell;
OBJECT_TYPE(cell, TRACED(rest));

typedef const cell *list;

static list cons(mutator *t, uint64_t value, list rest) {
    return MAKE(t, cell, rest, value);
}

static list reverse_onto(mutator *t, list items, list result) {
    ROOT(t, items);
    for (; items; items = items->rest) {
        result = cons(t, items->value, result);
    }
    UNROOT(t, items);
    return result;
}

static list map(mutator *t, list items, uint64_t (*function)(uint64_t)) {
    list result = NULL;
    ROOT(t, items);
    for (; items; items = items->rest) {
        result = cons(t, function(items->value), result);
    }
    UNROOT(t, items);
    return reverse_onto(t, result, NULL);
}

static list filter(mutator *t, list items, bool (*keep)(uint64_t)) {
    list result = NULL;
    ROOT(t, items);
    for (; items; items = items->rest) {
        if (keep(items->value)) {
            result = cons(t, items->value, result);
        }
    }
    UNROOT(t, items);
    return reverse_onto(t, result, NULL);
}

static list append(mutator *t, list front, list back) {
    ROOT(t, back);
    list reversed = reverse_onto(t, front, NULL);
    UNROOT(t, back);
    return reverse_onto(t, reversed, back);
}

static list merge(mutator *t, list first, list second) {
    list from[2] = {first, second};
    list result = NULL;
    ROOT(t, from);
    while (from[0] && from[1]) {
        const bool side = from[1]->value < from[0]->value;
        result = cons(t, from[side]->value, result);
        from[side] = from[side]->rest;
    }
    UNROOT(t, from);
    return reverse_onto(t, result, from[0] ? from[0] : from[1]);
}

/* The first `count` items, in order. */
static list sort(mutator *t, list items, size_t count) {
    if (count == 1) {
        return cons(t, items->value, NULL);
    }
    list middle = items;
    for (size_t i = 0; i < count / 2; i++) {
        middle = middle->rest;
    }
    ROOT(t, middle);
    list front = sort(t, items, count / 2);
    ROOT(t, front);
    list back = sort(t, middle, count - count / 2);
    UNROOT(t, front);
    UNROOT(t, middle);
    return merge(t, front, back);
}

static uint64_t fold_list(list items, uint64_t checksum) {
    for (; items; items = items->rest) {
        checksum = fold(checksum, items->value);
    }
    return checksum;
}

static bool is_common(uint64_t value) {
    return value % 16 != 0;
}

uint64_t workload(mutator *t, double scale) {
    const size_t length = scaled(50000, scale);
    uint64_t random = 1;
    uint64_t checksum = 0;
    for (int round = 0; round < ROUNDS; round++) {
        list items = NULL;
        for (size_t i = 0; i < length; i++) {
            items = cons(t, random_next(&random), items);
        }
        ROOT(t, items);
        list common = filter(t, map(t, items, scramble), is_common);
        items = append(t, common, items);
        checksum = fold_list(sort(t, items, (length + 3) / 4), checksum);
        checksum = fold_list(items, checksum);
        UNROOT(t, items);
    }
    return checksum;
}
