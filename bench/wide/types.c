/* Chains of objects drawn from 500 types of 24 to 216 bytes, some common and most rare. One chain
 * in sixteen is kept for a while. */
#include "support/workload.h"

enum { TYPES = 500, CHAIN_LENGTH = 16 };

/* How every type begins. Up to three more pointers and some plain words follow. */
typedef struct header {
    struct header *next;
} header;

static size_t pointers_in(size_t type) {
    return 1 + type % 4;
}

static header *new_chain(mutator *t, const shape *shapes, uint64_t *random) {
    header *chain = NULL;
    for (int i = 0; i < CHAIN_LENGTH; i++) {
        const size_t type = random_below(random, 1 + random_below(random, TYPES));
        header *const link = new_shaped(t, shapes[type]);
        link->next = chain;
        ((uint64_t *)link)[pointers_in(type)] = type;
        chain = link;
    }
    return chain;
}

/* The second word of a link is its type or, where the type has a second pointer, zero. */
static uint64_t consume(header *chain, uint64_t checksum) {
    while (chain) {
        header *const next = chain->next;
        checksum = fold(checksum, ((const uint64_t *)chain)[1]);
        release(chain);
        chain = next;
    }
    return checksum;
}

uint64_t workload(mutator *t, double scale) {
    uint64_t random = 1;
    shape shapes[TYPES];
    for (size_t i = 0; i < TYPES; i++) {
        const size_t plain = 2 + random_below(&random, 1 + random_below(&random, 22));
        shapes[i] = shape_new(pointers_in(i) + plain, pointers_in(i));
    }

    const size_t count = scaled(10000, scale);
    header **const kept = new_pointers(t, count);
    uint64_t checksum = 0;
    for (size_t i = 0; i < 120 * count; i++) {
        header *chain = new_chain(t, shapes, &random);
        if (i % 16 == 0) {
            const size_t slot = random_below(&random, count);
            header *const evicted = kept[slot];
            SET(t, kept[slot], chain);
            chain = evicted;
        }
        checksum = consume(chain, checksum);
    }
    return checksum;
}
