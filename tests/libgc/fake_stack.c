/* A client built with AddressSanitizer, whose only pointers lie in a frame of its fake stack. */
#include <sanitizer/asan_interface.h>

#include "libgc/boehm.h"

enum { COUNT = 500 };

static GC_hidden_pointer links[COUNT];

static __attribute__((noinline)) void fill(void **objects) {
    for (size_t i = 0; i < COUNT; i++) {
        objects[i] = GC_malloc(64);
        links[i] = GC_HIDE_POINTER(objects[i]);
        GC_general_register_disappearing_link((void **)&links[i], objects[i]);
    }
}

int main(void) {
    void *objects[COUNT];
    fill(objects);
    GC_gcollect();
    int faults =
        !__asan_addr_is_in_fake_stack(__asan_get_current_fake_stack(), objects, NULL, NULL);
    for (size_t i = 0; i < COUNT; i++) {
        faults += GC_REVEAL_POINTER(links[i]) != objects[i];
    }
    return faults != 0;
}
