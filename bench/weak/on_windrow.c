/* The weakness workloads on Windrow. */
#include <windrow.h>

#include "collector.h"
#include "support/figures.h"

static void destruct(void *dead) {
    object_died(dead);
}

static void finalize(wr_thread *t, void *dead, void *data) {
    (void)t;
    (void)data;
    object_died(dead);
}

WR_TYPE(object_type, object, next);
WR_TYPE_WITH(destructed_type, 0, destruct, object, next);

static wr_thread *thread;

static void *checked(void *pointer) {
    if (!pointer) {
        fail("%s", wr_last_error());
    }
    return pointer;
}

void collector_start(void) {
    thread = checked(wr_attach(checked(wr_heap_new(NULL))));
}

void collector_settle(void) {
    wr_collect(thread);
    finalizers_run();
}

void collector_report(void) {
    const wr_heap *const heap = wr_thread_heap(thread);
    wr_stats stats;
    wr_get_stats(heap, &stats);
    report("major_collections", (double)stats.major_collections);
    report("pause_99_ms", (double)wr_pause_quantile(heap, 0.99) / 1e6);
    report("pause_100_ms", (double)stats.max_pause_ns / 1e6);
}

void **table_new(size_t count) {
    return (void **)checked(wr_alloc_pointers(thread, count));
}

void table_set(void **table, size_t index, void *value) {
    WR_SET(thread, table[index], value);
}

static object *make(const wr_type *type, uint64_t number) {
    object *const made = checked(wr_alloc(thread, type));
    made->number = number;
    return made;
}

object *object_new(uint64_t number) {
    return make(&object_type, number);
}

object *finalized_object_new(uint64_t number) {
    object *const made = object_new(number);
    checked(wr_finalizer_new(thread, made, finalize, NULL));
    return made;
}

object *destructed_object_new(uint64_t number) {
    return make(&destructed_type, number);
}

void finalizers_run(void) {
    wr_run_finalizers(thread, SIZE_MAX);
}

void *weak_new(object *target) {
    return checked(wr_weak_new(thread, target));
}

object *weak_get(void *weak) {
    return wr_weak_get(thread, weak);
}
