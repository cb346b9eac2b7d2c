/* Stacks and registers, through what GCC and Clang offer on every processor. */
#include "os/stack.h"

#include <assert.h>
#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

#include "os/thread.h"

/* Weak, so that a plain build of the library serves a sanitized program. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
extern void *__asan_get_current_fake_stack(void) __attribute__((weak));
extern void *__asan_addr_is_in_fake_stack(void *fake_stack, void *address, void **low, void **high)
    __attribute__((weak));
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

#define ON_REAL_STACK __attribute__((no_sanitize("address", "thread"), noinline))

/* With no limit, glibc says that the first stack reaches down to the end of malloc's memory, which
 * then grows into it. */
#define STACK_MAX (64 * GIB)

static bool stack_ask_libc(struct os_range *bounds) {
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) {
        return false;
    }
    void *low = NULL;
    size_t size = 0;
    pthread_attr_getstack(&attributes, &low, &size);
    pthread_attr_destroy(&attributes);
    const uintptr_t high = (uintptr_t)low + size;
    *bounds = (struct os_range){high - least(size, STACK_MAX), high};
    return true;
}

/* The kernel puts some random bytes on the first stack, above every frame. */
static bool stack_ask_kernel(struct os_range *bounds) {
    struct rlimit limit = {0, 0};
    getrlimit(RLIMIT_STACK, &limit);
    const uintptr_t high = round_down(getauxval(AT_RANDOM), sizeof(uintptr_t));
    const struct os_range first = {excess(high, least(limit.rlim_cur, STACK_MAX)), high};
    if (os_thread_id() != getpid() ||
        !os_range_holds(first, (uintptr_t)__builtin_frame_address(0))) {
        return false;
    }
    *bounds = first;
    return true;
}

/* For the first thread glibc needs /proc, and musl gives only the part that has been used. */
bool os_stack_bounds(struct os_range *bounds) {
#ifdef __GLIBC__
    return stack_ask_libc(bounds) || stack_ask_kernel(bounds);
#else
    return stack_ask_kernel(bounds) || stack_ask_libc(bounds);
#endif
}

/* An address just below the caller's frame. */
static ON_REAL_STACK uintptr_t stack_below_caller(void) {
    uintptr_t low = (uintptr_t)__builtin_dwarf_cfa();
    __asm__ volatile("" : "+r"(low));
    return low;
}

ON_REAL_STACK void os_with_registers(void (*function)(void *, uintptr_t), void *argument) {
    __builtin_unwind_init();
    function(argument, stack_below_caller());
    __asm__ volatile("" : : : "memory"); /* a tail call would pop the registers first */
}

ON_REAL_STACK void os_copy_frame(struct os_registers *saved, uintptr_t high) {
    const any_word *const low = __builtin_dwarf_cfa();
    const size_t count = (size_t)((const any_word *)high - low);
    assert(count <= OS_SAVED_WORDS);
    for (size_t i = 0; i < count; i++) {
        saved->words[i] = *(const volatile any_word *)&low[i];
    }
    saved->count = count;
}

ON_REAL_STACK void os_scrub_stack(void) {
    char dead[2048];
    explicit_bzero(dead, sizeof dead);
}

void *os_fake_stack(void) {
    return __asan_get_current_fake_stack ? __asan_get_current_fake_stack() : NULL;
}

bool os_fake_frame(void *fake_stack, uintptr_t address, struct os_range *frame) {
    void *low = NULL;
    void *high = NULL;
    if (!__asan_addr_is_in_fake_stack(fake_stack, (void *)address, &low, &high)) {
        return false;
    }
    *frame = (struct os_range){(uintptr_t)low, (uintptr_t)high};
    return true;
}
