/* loader LIBRARY: uses the library through dlopen and exported names alone, as a foreign-function
 * interface does, from a thread that is older than it. Prints "ok". */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static void *library;
static pthread_barrier_t loaded;

static void *find(const char *name) {
    void *const address = dlsym(library, name);
    if (!address) {
        fprintf(stderr, "%s\n", dlerror());
        exit(1);
    }
    return address;
}

static _Thread_local void *only_reference;

static void *use_library(void *unused) {
    pthread_barrier_wait(&loaded);
    void *(*const heap_new)(const char *) = find("wr_heap_new");
    void *(*const attach)(void *) = find("wr_attach");
    void *(*const alloc_bytes)(void *, size_t) = find("wr_alloc_bytes");
    void (*const collect)(void *) = find("wr_collect");
    void *(*const weak_new)(void *, void *) = find("wr_weak_new");
    void *(*const weak_get)(void *, void *) = find("wr_weak_get");

    void *const t = attach(heap_new("verify"));
    only_reference = alloc_bytes(t, 100);
    void *const weak = weak_new(t, only_reference);
    for (int i = 0; i < 100000; i++) {
        alloc_bytes(t, 100);
    }
    collect(t);
    puts(weak_get(t, weak) == only_reference ? "ok" : "wrong");

    /* The thread exits attached, and after dlclose. */
    dlclose(library);
    return unused;
}

int main(int argc, char **argv) {
    pthread_t thread;
    pthread_barrier_init(&loaded, NULL, 2);
    if (argc != 2 || pthread_create(&thread, NULL, use_library, NULL) != 0) {
        return 2;
    }
    library = dlopen(argv[1], RTLD_NOW);
    if (!library) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    pthread_barrier_wait(&loaded);
    return pthread_join(thread, NULL);
}
