/* What the weakness workloads ask of a collector. Every call exits if memory runs out. */
#ifndef BENCH_WEAK_COLLECTOR_H
#define BENCH_WEAK_COLLECTOR_H

#include <stddef.h>
#include <stdint.h>

typedef struct object {
    struct object *next;
    uint64_t number;
} object;

void collector_start(void);

/* Collects everything, and runs every finalizer and destructor that is due. */
void collector_settle(void);

/* Reports the collector's own figures. */
void collector_report(void);

void **table_new(size_t count);
void table_set(void **table, size_t index, void *value);

object *object_new(uint64_t number);

/* Objects whose death calls object_died: by a finalizer of their own, or in the cheapest way that
 * the collector has to release an outside resource. */
object *finalized_object_new(uint64_t number);
object *destructed_object_new(uint64_t number);
void object_died(const object *dead);

/* Runs the finalizers that are queued. */
void finalizers_run(void);

void *weak_new(object *target);
object *weak_get(void *weak);

#endif
