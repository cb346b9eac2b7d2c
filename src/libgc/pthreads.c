/* The wrappers that gc.h puts in place of the pthread calls. A thread's argument is a root until
 * the thread has registered, and its result from its end until it is joined. */
#include "libgc/pthreads.h"

#include <dlfcn.h>
#include <errno.h>

#include "libgc/clients.h"
#include "libgc/objects.h"
#include "libgc/output.h"
#include "libgc/table.h"

/* Maps a thread's id to its result. */
static struct gc_table gc_results;

struct gc_launch {
    GC_fn_type function;
    void *argument;
};

void gc_results_visit(wr_visitor *visitor) {
    for (size_t i = 0; i < gc_results.count; i++) {
        gc_visit(visitor, gc_results.entries[i].value);
    }
}

void GC_start_mark_threads(void) {
    GC_init();
    const struct helpers *const helpers = &libgc.heap->helpers;
    libgc.threaded = true;
    POKE(&GC_parallel, helpers->cpus > 1 ? (int)helpers->limit : 0);
}

void GC_allow_register_threads(void) {
    GC_start_mark_threads();
}

static bool gc_self_is_joinable(void) {
    pthread_attr_t attributes;
    int state = PTHREAD_CREATE_JOINABLE;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getdetachstate(&attributes, &state);
        pthread_attr_destroy(&attributes);
    }
    return state == PTHREAD_CREATE_JOINABLE;
}

static void *gc_keep_result(void *result) {
    void *const id = (void *)pthread_self();
    if (GC_is_heap_ptr(result) && gc_self_is_joinable()) {
        GC_alloc_lock();
        struct gc_entry *const entry = gc_table_ensure(&gc_results, id);
        if (!entry) {
            gc_abort("GC_pthread_exit: no memory to keep the thread's result");
        }
        entry->value = result;
        GC_alloc_unlock();
    }
    return result;
}

static void *gc_thread_main(void *data) {
    gc_enter();
    const struct gc_launch launch = *(const struct gc_launch *)data;
    GC_free(data);
    return gc_keep_result(launch.function(launch.argument));
}

int GC_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, GC_fn_type function,
                      void *argument) {
    GC_start_mark_threads();
    struct gc_launch *const launch = GC_malloc_uncollectable(sizeof *launch);
    if (!launch) {
        return EAGAIN;
    }
    *launch = (struct gc_launch){function, argument};
    const int error = pthread_create(thread, attributes, gc_thread_main, launch);
    if (error != 0) {
        GC_free(launch);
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

int GC_pthread_join(pthread_t thread, void **result) {
    struct gc_join join = {.thread = thread};
    gc_front_close();
    host_call_program_blocked(gc_join_blocked, &join);
    GC_alloc_lock();
    /* A later thread may have been given the same id by now. */
    struct gc_entry *const entry = gc_table_find(&gc_results, (void *)thread);
    if (join.error == 0 && entry && entry->value == join.result) {
        gc_table_remove(&gc_results, entry);
    }
    if (join.error == 0 && result) {
        *result = join.result;
    }
    GC_alloc_unlock();
    return join.error;
}

int GC_pthread_detach(pthread_t thread) {
    GC_alloc_lock();
    const int error = pthread_detach(thread);
    struct gc_entry *const entry = gc_table_find(&gc_results, (void *)thread);
    if (error == 0 && entry) {
        gc_table_remove(&gc_results, entry);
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

/* A stop takes the loader's lock, so collections need not be held off meanwhile. */
void *GC_dlopen(const char *path, int mode) {
    return dlopen(path, mode);
}
