/* When reports are written. */
#include "api/observe.h"

#include <stdlib.h>

#include "collect/heap.h"
#include "report/log.h"

struct observer {
    wr_heap *heap;
    struct observer *next;
};

/* Outside every other lock, and taken only by blocked threads. */
static pthread_mutex_t observers_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct observer *observers;

static void observer_finish(const struct observer *observer) {
    wr_heap *const heap = observer->heap;
    heap_lock(heap);
    const uint64_t allocated = heap_bytes_allocated(heap);
    heap_unlock(heap);
    log_summary(&heap->recorder, allocated);
}

/* Finishes one heap's observer, or with NULL every heap's. */
static void observers_finish_blocked(void *heap) {
    pthread_mutex_lock(&observers_mutex);
    for (struct observer **link = &observers; *link;) {
        struct observer *const observer = *link;
        if (heap && observer->heap != heap) {
            link = &observer->next;
        } else {
            *link = observer->next;
            observer_finish(observer);
        }
    }
    pthread_mutex_unlock(&observers_mutex);
}

void observe_finish(wr_heap *heap) {
    host_call_blocked(observers_finish_blocked, heap);
}

/* A program may exit from a callback or a signal handler, with one of the library's locks held. */
static void observers_at_exit(void) {
    if (critical_depth == 0) {
        observe_finish(NULL);
    }
}

static void observers_in_child(void) {
    pthread_mutex_init(&observers_mutex, NULL);
}

static void observers_install(void) {
    (void)atexit(observers_at_exit);
    pthread_atfork(NULL, NULL, observers_in_child);
}

static void observers_add_blocked(void *data) {
    struct observer *const observer = data;
    pthread_mutex_lock(&observers_mutex);
    observer->next = observers;
    observers = observer;
    pthread_mutex_unlock(&observers_mutex);
}

void observe_start(wr_heap *heap) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct observer *const observer =
        heap->options.log ? arena_alloc(&heap->space.arena, sizeof *observer) : NULL;
    if (observer) {
        pthread_once(&once, observers_install);
        observer->heap = heap;
        recorder_listen(&heap->recorder, LISTENER_LOG, log_event, &heap->recorder);
        host_call_blocked(observers_add_blocked, observer);
    }
}
