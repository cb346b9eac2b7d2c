/* Objects of 2 KiB to 2 MiB, spread evenly over the doublings: buffers that are filled, and arrays
 * that hold a few small objects. Each replaces a random one of 256. */
#include "support/workload.h"

#include <string.h>

enum { SMALLEST = 2048, DOUBLINGS = 10, POINTER_STRIDE = 128 };

typedef struct block {
    void *data;
    size_t size;
    bool traced;
} block;
OBJECT_TYPE(block, TRACED(data));

static void *new_array(mutator *t, size_t count, uint8_t fill) {
    uint8_t **const array = new_pointers(t, count);
    for (size_t i = 0; i < count; i += POINTER_STRIDE) {
        SET(t, array[i], memset(new_bytes(t, 8), fill, 8));
    }
    return array;
}

static block *new_block(mutator *t, uint64_t *random) {
    const size_t floor = (size_t)SMALLEST << random_below(random, DOUBLINGS);
    const size_t size = floor + random_below(random, floor);
    const uint8_t fill = (uint8_t)random_next(random);
    const bool traced = fill % 4 == 0;
    void *const data =
        traced ? new_array(t, size / sizeof(void *), fill) : memset(new_bytes(t, size), fill, size);
    block *const fresh = NEW(t, block);
    *fresh = (block){data, size, traced};
    return fresh;
}

static uint64_t consume(block *old) {
    uint64_t sum = old->size;
    if (old->traced) {
        uint8_t **const array = old->data;
        for (size_t i = 0; i < old->size / sizeof(void *); i += POINTER_STRIDE) {
            sum += *array[i];
            release(array[i]);
        }
    } else {
        sum += ((const uint8_t *)old->data)[old->size - 1];
    }
    release(old->data);
    release(old);
    return sum;
}

uint64_t workload(mutator *t, double scale) {
    const size_t count = scaled(256, scale);
    block **const blocks = new_pointers(t, count);
    uint64_t random = 1;
    uint64_t checksum = 0;
    for (size_t i = 0; i < 100 * count; i++) {
        const size_t slot = random_below(&random, count);
        if (blocks[slot]) {
            checksum = fold(checksum, consume(blocks[slot]));
        }
        SET(t, blocks[slot], new_block(t, &random));
    }
    return checksum;
}
