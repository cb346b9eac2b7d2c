/* A library for automatic_roots_test.c to load after the heap exists. */
#define EXPORTED __attribute__((visibility("default")))

EXPORTED void *late_global;
EXPORTED _Thread_local void *late_thread_local;
