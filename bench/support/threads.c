/* Runs a workload's threads. Built once per backend, because gc.h redirects pthread_create. */
#include "support/workload.h"

#include <pthread.h>

enum { MOST_THREADS = 64, STACK_SIZE = 256 << 20 };

typedef struct task {
    pthread_t thread;
    thread_fn *function;
    unsigned index;
    double scale;
    uint64_t checksum;
} task;

static void *run_task(void *argument) {
    task *const self = argument;
    mutator *const t = thread_start();
    self->checksum = self->function(t, self->index, self->scale);
    thread_finish(t);
    return NULL;
}

static void *join_task(void *argument) {
    const task *const other = argument;
    pthread_join(other->thread, NULL);
    return NULL;
}

uint64_t run_threads(mutator *t, unsigned count, thread_fn *function, double scale) {
    if (count > MOST_THREADS) {
        fail("at most %d threads", MOST_THREADS);
    }
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    task tasks[MOST_THREADS];
    for (unsigned i = 0; i < count; i++) {
        tasks[i] = (task){.function = function, .index = i, .scale = scale};
        if (pthread_create(&tasks[i].thread, &attributes, run_task, &tasks[i]) != 0) {
            fail("cannot start a thread");
        }
    }
    pthread_attr_destroy(&attributes);

    uint64_t checksum = 0;
    for (unsigned i = 0; i < count; i++) {
        call_blocking(t, join_task, &tasks[i]);
        checksum = fold(checksum, tasks[i].checksum);
    }
    return checksum;
}
