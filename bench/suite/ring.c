/* A ring of 200,000 messages of 1 KiB, in which each new message evicts the oldest. */
#include "support/workload.h"

#include <string.h>

enum { MESSAGE_SIZE = 1024, LAPS = 10 };

uint64_t workload(mutator *t, double scale) {
    const size_t count = scaled(200000, scale);
    uint8_t **ring = new_pointers(t, count);
    ROOT(t, ring);
    uint64_t checksum = 0;
    for (size_t lap = 0; lap < LAPS; lap++) {
        for (size_t i = 0; i < count; i++) {
            if (ring[i]) {
                checksum = fold(checksum, ring[i][i % MESSAGE_SIZE]);
                release(ring[i]);
            }
            uint8_t *const message = new_bytes(t, MESSAGE_SIZE);
            memset(message, (int)((lap + i) % 251), MESSAGE_SIZE);
            SET(t, ring[i], message);
            tick();
        }
    }
    UNROOT(t, ring);
    return checksum;
}
