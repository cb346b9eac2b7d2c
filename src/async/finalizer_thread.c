/* A thread that sleeps in a blocking call until a collection queues finalizers. */
#include <stdlib.h>
#include <windrow.h>

#include "api/identity.h"
#include "os/thread.h"

struct wr_finalizer_thread {
    wr_joinable *joinable;
    _Atomic uint32_t wanted; /* it is to look at the queue again; it sleeps on this */
    _Atomic bool stopping;
    size_t owed; /* the finalizers that were queued when it was told to stop */
};

static void finalizer_thread_wake(void *data) {
    wr_finalizer_thread *const thread = data;
    thread->wanted = true;
    os_wake_all(&thread->wanted);
}

static void *finalizer_thread_sleep(void *data) {
    wr_finalizer_thread *const thread = data;
    while (!atomic_exchange(&thread->wanted, false)) {
        os_wait(&thread->wanted, false, NEVER);
    }
    return NULL;
}

/* Other threads may never let the queue run dry, so it looks up between batches. */
static void *finalizer_thread_main(wr_thread *t, void *data) {
    enum { BATCH = 64 };
    wr_finalizer_thread *const thread = data;
    while (!thread->stopping) {
        if (wr_run_finalizers(t, BATCH) < BATCH) {
            wr_blocking_call(t, finalizer_thread_sleep, thread);
        }
    }
    wr_run_finalizers(t, thread->owed);
    return NULL;
}

wr_finalizer_thread *wr_finalizer_thread_start(wr_thread *t) {
    wr_finalizer_thread *const thread = calloc(1, sizeof *thread);
    if (!thread) {
        wr_fail(WR_NO_MEMORY, "wr_finalizer_thread_start: out of memory");
        return NULL;
    }
    if (wr_thread_start(t, &thread->joinable, 0, finalizer_thread_main, thread) != WR_OK) {
        free(thread);
        return NULL;
    }
    wr_on_finalizers(wr_thread_heap(t), finalizer_thread_wake, thread);
    finalizer_thread_wake(thread);
    return thread;
}

void wr_finalizer_thread_stop(wr_thread *t, wr_finalizer_thread *thread) {
    if (thread) {
        wr_on_finalizers(wr_thread_heap(t), NULL, NULL);
        thread->owed = finalizers_queued(t);
        thread->stopping = true;
        finalizer_thread_wake(thread);
        wr_thread_join(t, thread->joinable);
        free(thread);
    }
}
