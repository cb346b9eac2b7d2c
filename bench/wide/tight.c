/* A heap near its limit: 64 MiB of lists, replaced at random among short-lived ones, under a limit
 * of 1.2 times that and 2 MiB. */
#include "wide/churn.h"

enum { LENGTH = 16, SLOT_SIZE = 32 };

uint64_t workload(mutator *t, double scale) {
    const size_t count = scaled(1 << 17, scale);
    const size_t live = count * ((size_t)LENGTH * SLOT_SIZE + sizeof(cell *));
    limit_heap(live + live / 5 + (2 << 20));
    cell **const lists = new_pointers(t, count);
    uint64_t random = 1;
    uint64_t checksum = 0;
    for (size_t i = 0; i < 4 * count; i++) {
        const size_t slot = i < count ? i : random_below(&random, count);
        checksum = fold(checksum, consume_list(lists[slot]));
        SET(t, lists[slot], new_list(t, LENGTH, i));
        checksum += consume_list(new_list(t, (size_t)2 * LENGTH, checksum));
    }
    return checksum;
}
