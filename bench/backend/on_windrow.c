/* Windrow: one heap, with default options unless WINDROW_OPTIONS gives others. */
#include "backend/backend.h"

#include <stdio.h>

static wr_heap *heap;

mutator *backend_start(void) {
#ifdef BENCH_MOVABLE
    heap = allocated(wr_heap_new("roots=precise"));
#else
    heap = allocated(wr_heap_new(NULL));
#endif
#ifdef BENCH_TAGGED
    if (wr_set_tag_rule(heap, 1, 0, ~(wr_word)0) != WR_OK) {
        fail("%s", wr_last_error());
    }
#endif
    return thread_start();
}

void backend_report(void) {
    static const double percentiles[] = {10, 25, 50, 75, 90, 95, 99, 99.9, 100};
    report("collections", (double)wr_collections(heap));
    for (size_t i = 0; i < sizeof percentiles / sizeof percentiles[0]; i++) {
        char name[32];
        snprintf(name, sizeof name, "pause_%g_ms", percentiles[i]);
        report(name, (double)wr_pause_quantile(heap, percentiles[i] / 100) / 1e6);
    }
}

mutator *thread_start(void) {
    return allocated(wr_attach(heap));
}

void thread_finish(mutator *t) {
    wr_detach(t);
}

void call_blocking(mutator *t, void *(*function)(void *), void *argument) {
    wr_blocking_call(t, function, argument);
}

shape shape_new(size_t words, size_t pointers) {
    const wr_field field = {.name = "pointers", .size = pointers * sizeof(void *)};
    const wr_type description = {
        .name = "shaped", .size = words * sizeof(void *), .fields = &field, .field_count = 1};
    const wr_type *const type = wr_type_new(heap, &description);
    if (!type) {
        fail("%s", wr_last_error());
    }
    return type;
}

void limit_heap(size_t bytes) {
    char option[32];
    snprintf(option, sizeof option, "limit=%zu", bytes);
    if (wr_configure(heap, option) != WR_OK) {
        fail("%s", wr_last_error());
    }
}

void collect_fully(mutator *t) {
    wr_collect(t);
}

void hold_collections(void) {
    wr_collection_hold(heap);
}

void release_collections(void) {
    wr_collection_release(heap);
}
