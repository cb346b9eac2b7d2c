/* mimalloc with its default settings. It has no collector to start, steer or report on. */
#include "backend/backend.h"

mutator *backend_start(void) {
    return thread_start();
}

void backend_report(void) {
}

void limit_heap(size_t bytes) {
    (void)bytes;
}

void collect_fully(mutator *t) {
    (void)t;
}

void hold_collections(void) {
}

void release_collections(void) {
}
