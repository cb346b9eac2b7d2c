/* The weakness workloads on the Boehm collector. A weak reference is a disappearing link in an
 * untraced cell, read without the allocator's lock, as a program with one thread may. */
#define GC_THREADS
#include <gc.h>

#include "collector.h"
#include "support/figures.h"

static void *checked(void *pointer) {
    if (!pointer) {
        fail("out of memory");
    }
    return pointer;
}

void collector_start(void) {
    GC_INIT();
    GC_start_mark_threads();
    GC_set_finalize_on_demand(1);
}

void collector_settle(void) {
    GC_gcollect();
    finalizers_run();
}

void collector_report(void) {
    report("major_collections", (double)GC_get_gc_no());
}

void **table_new(size_t count) {
    return (void **)checked(GC_MALLOC(count * sizeof(void *)));
}

void table_set(void **table, size_t index, void *value) {
    table[index] = value;
}

object *object_new(uint64_t number) {
    object *const made = checked(GC_MALLOC(sizeof *made));
    made->number = number;
    return made;
}

static void finalize(void *dead, void *data) {
    (void)data;
    object_died(dead);
}

object *finalized_object_new(uint64_t number) {
    object *const made = object_new(number);
    GC_REGISTER_FINALIZER_NO_ORDER(made, finalize, NULL, NULL, NULL);
    return made;
}

object *destructed_object_new(uint64_t number) {
    return finalized_object_new(number);
}

void finalizers_run(void) {
    GC_invoke_finalizers();
}

void *weak_new(object *target) {
    void **const cell = (void **)checked(GC_MALLOC_ATOMIC(sizeof *cell));
    *cell = target;
    if (GC_GENERAL_REGISTER_DISAPPEARING_LINK(cell, target) == GC_NO_MEMORY) {
        fail("out of memory");
    }
    return (void *)cell;
}

object *weak_get(void *weak) {
    return *(void **)weak;
}
