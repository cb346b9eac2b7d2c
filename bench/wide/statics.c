/* A small heap beside 64 MiB of static data, which is mostly numbers. The scale sets how much of
 * that is ever written, up to all of it at 1. */
#include "wide/churn.h"

enum { RECORDS = 1 << 14, NUMBERS = 511 };

static struct {
    cell *list;
    uint64_t numbers[NUMBERS];
} records[RECORDS];

uint64_t workload(mutator *t, double scale) {
    const size_t used = scaled(RECORDS, scale < 1 ? scale : 1);
    uint64_t random = 1;
    for (size_t i = 0; i < used; i++) {
        for (size_t j = 0; j < NUMBERS; j++) {
            records[i].numbers[j] = random_next(&random) >> j % 64;
        }
    }
    uint64_t checksum = 0;
    for (size_t i = scaled(400000, scale); i > 0; i--) {
        const size_t chosen = random_below(&random, used);
        checksum += consume_list(new_list(t, 200, records[chosen].numbers[i % NUMBERS]));
        checksum = fold(checksum, consume_list(records[chosen].list));
        SET(t, records[chosen].list, new_list(t, 4, i));
    }
    return checksum;
}
