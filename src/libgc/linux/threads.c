/* The wrappers that gc.h puts in place of the pthread calls. A thread's argument is a root until
 * the thread has registered, and its result from its end until it is joined. */
#include <errno.h>

#include "libgc/clients.h"

/* An uncollectable object, which the new thread frees. The C library keeps its address for the life
 * of the thread, so that is hidden. */
struct gc_launch {
    GC_fn_type function;
    void *argument;
    bool joinable;
    _Atomic uint32_t *registered; /* to be set for a creator that waits, or NULL */
};

static _Atomic uint64_t gc_launches;

static bool gc_is_joinable(const pthread_attr_t *attributes) {
    int state = PTHREAD_CREATE_JOINABLE;
    if (attributes) {
        pthread_attr_getdetachstate(attributes, &state);
    }
    return state == PTHREAD_CREATE_JOINABLE;
}

static void *gc_keep_result(void *result) {
    pthread_attr_t attributes;
    if (!GC_is_heap_ptr(result)) {
        return result;
    }
    const bool known = pthread_getattr_np(pthread_self(), &attributes) == 0;
    struct gc_client *const self = gc_enter();
    GC_alloc_lock();
    self->joinable = gc_is_joinable(known ? &attributes : NULL);
    self->result = result;
    GC_alloc_unlock();
    if (known) {
        pthread_attr_destroy(&attributes);
    }
    return result;
}

static NOINLINE void gc_thread_begin(const void *hidden, struct gc_launch *copy) {
    void *const data = (void *)~(uintptr_t)hidden;
    struct gc_client *const self = gc_enter();
    const struct gc_launch launch = *(const struct gc_launch *)data;
    GC_free(data);
    GC_alloc_lock();
    self->joinable = launch.joinable;
    self->launch = ++gc_launches;
    if (launch.registered) {
        *launch.registered = true;
        os_wake_all(launch.registered);
    }
    GC_alloc_unlock();
    *copy = launch;
}

/* This frame lasts as long as the thread, so it keeps neither the launch's slot nor the argument.
 * Cancellation unwinds it, and would leave AddressSanitizer's marks on the stack. */
__attribute__((no_sanitize("address"))) static void *gc_thread_main(void *hidden) {
    struct gc_launch launch;
    gc_thread_begin(hidden, &launch);
    os_scrub_stack();
    void *const argument = launch.argument;
    POKE(&launch.argument, NULL);
    return gc_keep_result(launch.function(argument));
}

static void gc_await_registration(void *registered) {
    while (!*(_Atomic uint32_t *)registered) {
        os_wait(registered, false, NEVER);
    }
}

/* Registering takes the allocation lock, so a caller that has that lock cannot wait for it. */
int GC_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, GC_fn_type function,
                      void *argument) {
    GC_start_mark_threads();
    struct gc_launch *const launch = GC_malloc_uncollectable(sizeof *launch);
    if (!launch) {
        return EAGAIN;
    }
    _Atomic uint32_t registered = gc_holds_lock();
    *launch = (struct gc_launch){function, argument, gc_is_joinable(attributes),
                                 registered ? NULL : &registered};
    const int error =
        pthread_create(thread, attributes, gc_thread_main, (void *)~(uintptr_t)launch);
    if (error != 0) {
        GC_free(launch);
    } else if (!registered) {
        host_call_blocked(gc_await_registration, &registered);
    }
    return error;
}

void GC_pthread_exit(void *result) {
    pthread_exit(gc_keep_result(result));
}

struct gc_join {
    pthread_t thread;
    void *result;
    int error;
};

static void gc_join_blocked(void *data) {
    struct gc_join *const join = data;
    join->error = pthread_join(join->thread, &join->result);
}

static NOINLINE int gc_join(pthread_t thread, void **result) {
    struct gc_join join = {.thread = thread};
    const uint64_t launches = gc_launches;
    gc_front_close();
    host_call_program_blocked(gc_join_blocked, &join);
    if (join.error != 0) {
        return join.error;
    }
    GC_alloc_lock();
    /* A later thread may have been given the same id by now. */
    struct gc_client *const client = gc_client_find((uintptr_t)thread);
    if (client && !client->thread && client->launch <= launches) {
        client->joinable = false;
    }
    if (result) {
        *result = join.result;
    }
    GC_alloc_unlock();
    return 0;
}

/* Every pause during the wait scans its frames, so they start from zeros. */
int GC_pthread_join(pthread_t thread, void **result) {
    os_scrub_stack();
    return gc_join(thread, result);
}

int GC_pthread_detach(pthread_t thread) {
    GC_alloc_lock();
    const int error = pthread_detach(thread);
    struct gc_client *const client = gc_client_find((uintptr_t)thread);
    if (error == 0 && client) {
        client->joinable = false;
    }
    GC_alloc_unlock();
    return error;
}

int GC_pthread_cancel(pthread_t thread) {
    return pthread_cancel(thread);
}

int GC_pthread_sigmask(int how, const sigset_t *set, sigset_t *former) {
    sigset_t allowed;
    if (set && how != SIG_UNBLOCK) {
        allowed = *set;
        sigdelset(&allowed, GC_get_suspend_signal());
        set = &allowed;
    }
    return pthread_sigmask(how, set, former);
}

void GC_suspend_thread(pthread_t thread) {
    gc_set_suspended((uintptr_t)thread, true);
}

void GC_resume_thread(pthread_t thread) {
    gc_set_suspended((uintptr_t)thread, false);
}

int GC_is_thread_suspended(pthread_t thread) {
    GC_alloc_lock();
    const struct gc_client *const client = gc_client_find((uintptr_t)thread);
    const bool suspended = client && client->suspended;
    GC_alloc_unlock();
    return suspended;
}
