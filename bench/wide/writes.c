/* Heavy writing to old objects: shuffles an array of 200,000 items and relinks them over and over,
 * while replacing one in sixteen. There is little for a collector to do, and much for a barrier. */
#include "support/workload.h"

enum { PASSES = 200 };

typedef struct item {
    struct item *neighbour;
    uint64_t value;
} item;
OBJECT_TYPE(item, TRACED(neighbour));

static item *new_item(mutator *t, uint64_t value) {
    item *const fresh = NEW(t, item);
    *fresh = (item){NULL, value};
    return fresh;
}

uint64_t workload(mutator *t, double scale) {
    const size_t count = scaled(200000, scale);
    item **const items = new_pointers(t, count);
    for (size_t i = 0; i < count; i++) {
        SET(t, items[i], new_item(t, i));
    }
    uint64_t random = 1;
    uint64_t checksum = 0;
    for (size_t pass = 0; pass < PASSES; pass++) {
        for (size_t i = 0; i < count; i++) {
            const size_t other = random_below(&random, i + 1);
            item *const moved = i % 16 == 0 ? new_item(t, pass + i) : items[i];
            SET(t, items[i], items[other]);
            SET(t, items[other], moved);
        }
        for (size_t i = 0; i < count; i++) {
            SET(t, items[i]->neighbour, items[i > 0 ? i - 1 : count - 1]);
        }
        checksum = fold(checksum, items[pass % count]->neighbour->value);
    }
    return checksum;
}
