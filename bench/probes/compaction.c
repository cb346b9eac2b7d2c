/* Thins 1 GiB of 32-byte movable objects at random to a tenth, and compacts what is left. */
#include "support/workload.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct cell {
    struct cell *next;
    uint64_t values[3];
} cell;
OBJECT_TYPE(cell, TRACED(next));

/* Of the whole process, as the kernel counts it. */
static double resident_mib(void) {
    char line[128];
    FILE *const file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(line, sizeof line, file)) {
        fail("cannot read /proc/self/statm");
    }
    fclose(file);
    char *second = NULL;
    (void)strtod(line, &second);
    return strtod(second, NULL) * (double)sysconf(_SC_PAGESIZE) / (1 << 20);
}

static void thin(mutator *t, cell *list) {
    uint64_t random = 1;
    cell *kept = list;
    for (cell *at = list->next; at; at = at->next) {
        if (random_below(&random, 10) == 0) {
            SET(t, kept->next, at);
            kept = at;
        }
    }
    SET(t, kept->next, NULL);
}

static uint64_t sum(const cell *list) {
    uint64_t checksum = 0;
    for (; list; list = list->next) {
        checksum = fold(checksum, list->values[0] + list->values[2]);
    }
    return checksum;
}

uint64_t workload(mutator *t, double scale) {
    cell *list = NULL;
    ROOT(t, list);
    const size_t count = scaled(1 << 25, scale);
    do {
        const uint64_t index = list ? list->values[0] + 1 : 1;
        cell *const first = NEW(t, cell);
        *first = (cell){list, {index, 0, scramble(index)}};
        list = first;
    } while (list->values[0] < count);
    wr_collect(t);
    thin(t, list);
    const uint64_t checksum = sum(list);
    report("before_mib", resident_mib());

    const uint64_t start = now_ns();
    wr_compact(t);
    report("compact_ms", (double)(now_ns() - start) / 1e6);
    report("after_mib", resident_mib());
    report("live_mib", (double)wr_bytes_used(wr_thread_heap(t)) / (1 << 20));
    UNROOT(t, list);
    if (sum(list) != checksum) {
        fail("compaction changed the list");
    }
    return checksum;
}
