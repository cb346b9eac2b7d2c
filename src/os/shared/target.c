/* What the systems that suspend threads have in common. */
#include "os/target.h"

#include <string.h>

#include "os/memory.h"
#include "os/thread.h"

void os_target_init(struct os_target *target) {
    target->id = os_thread_id();
    target->handle = os_target_handle();
    target->critical_depth = &critical_depth;
}

void os_target_release(struct os_target *target) {
    if (target->registers) {
        os_unmap(target->registers, OS_REGISTERS_SIZE);
        target->registers = NULL;
    }
}

/* A thread that is found in a critical section is not told so, but tried again. */
void critical_take_interrupt(void) {
}

/* The page before an instruction's may not be mapped. */
bool os_is_at_system_call(uintptr_t next) {
    enum { PAGE_MIN = 4096 };
#if defined(__x86_64__)
    const uint32_t call = 0x050F, mask = 0xFFFF; /* syscall */
    const size_t size = 2;
#else
    const uint32_t call = 0xD4000001, mask = 0xFFE0001F; /* svc, with any number */
    const size_t size = 4;
#endif
    uint32_t before = 0;
    uint32_t at = 0;
    if (next % PAGE_MIN >= size) {
        memcpy(&before, (const void *)(next - size), size);
    }
    if (next % PAGE_MIN <= PAGE_MIN - size) {
        memcpy(&at, (const void *)next, size);
    }
    return (before & mask) == call || (at & mask) == call;
}

bool os_thread_exists(UNUSED int id) {
    return false;
}

bool os_thread_is_runnable(UNUSED int id) {
    return false;
}

bool os_thread_awaits_no_lock(UNUSED int id) {
    return false;
}
