/* A library for the tests of roots to load after the collector has started. */
enum { SLOTS = 1000 };

__attribute__((visibility("default"))) char **plugin_static_slots(void);
__attribute__((visibility("default"))) char **plugin_thread_slots(void);

char **plugin_static_slots(void) {
    static char *slots[SLOTS];
    return slots;
}

char **plugin_thread_slots(void) {
    static _Thread_local char *slots[SLOTS];
    return slots;
}
