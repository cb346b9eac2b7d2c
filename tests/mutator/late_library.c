/* A library for automatic_roots_test.c to load after the heap exists. */
#define EXPORTED __attribute__((visibility("default")))

EXPORTED void *late_global;
EXPORTED _Thread_local void *late_thread_local;

EXPORTED void (*late_unload_hook)(void *);

__attribute__((destructor)) static void unload(void) {
    if (late_unload_hook) {
        late_unload_hook(late_global);
    }
}
