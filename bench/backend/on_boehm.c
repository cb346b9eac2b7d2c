/* The Boehm collector with its default settings and its marker threads running. */
#include "backend/backend.h"

mutator *backend_start(void) {
    GC_INIT();
    GC_start_mark_threads();
    return thread_start();
}

void backend_report(void) {
    report("collections", (double)GC_get_gc_no());
    report("markers", GC_get_parallel() + 1);
}

void limit_heap(size_t bytes) {
    GC_set_max_heap_size(bytes);
    GC_set_max_retries(1); /* collect before giving up */
    GC_set_warn_proc(GC_ignore_warn_proc);
}

void collect_fully(mutator *t) {
    (void)t;
    GC_gcollect();
}

void hold_collections(void) {
    GC_disable();
}

void release_collections(void) {
    GC_enable();
}
