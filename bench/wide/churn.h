/* Short-lived lists: the background allocation of workloads that are about something else. */
#ifndef BENCH_CHURN_H
#define BENCH_CHURN_H

#include "support/workload.h"

typedef struct cell {
    struct cell *next;
    uint64_t value, spare;
} cell;
OBJECT_TYPE(cell, TRACED(next));

static inline cell *new_list(mutator *t, size_t length, uint64_t seed) {
    cell *list = NULL;
    for (size_t i = 0; i < length; i++) {
        cell *const first = NEW(t, cell);
        *first = (cell){list, seed + i, 0};
        list = first;
    }
    return list;
}

/* Sums a list that is not needed again. */
static inline uint64_t consume_list(cell *list) {
    uint64_t sum = 0;
    while (list) {
        cell *const next = list->next;
        sum += list->value;
        release(list);
        list = next;
    }
    return sum;
}

#endif
