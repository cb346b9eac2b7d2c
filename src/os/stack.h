/* Stacks and registers. Stacks grow down. */
#ifndef WINDROW_OS_STACK_H
#define WINDROW_OS_STACK_H

#include "os/compiler.h"

/* The addresses from `low` up to, but not including, `high`. */
struct os_range {
    uintptr_t low, high;
};

static inline bool os_range_holds(struct os_range range, uintptr_t address) {
    return address - range.low < range.high - range.low;
}

/* The calling thread's own stack. May call malloc. */
INTERNAL bool os_stack_bounds(struct os_range *bounds);

/* Calls `function` with an address on the stack, above which lie all of the caller's frames and a
 * copy of every register that it may keep a value in. */
INTERNAL void os_with_registers(void (*function)(void *argument, uintptr_t low), void *argument);

/* Room for a frame that holds every callee-saved register. */
enum { OS_SAVED_WORDS = 40 };

struct os_registers {
    size_t count;
    uintptr_t words[OS_SAVED_WORDS];
};

/* Copies the caller's frame, which ends at `high`. */
INTERNAL void os_copy_frame(struct os_registers *saved, uintptr_t high);

/* Saves the registers that the enclosing function was called with, and gives its caller's stack
 * pointer. That function must have a small frame, and must not be inlined. */
#define OS_SAVE_CALLER(saved)                                                           \
    (__builtin_unwind_init(), os_copy_frame((saved), (uintptr_t)__builtin_dwarf_cfa()), \
     (uintptr_t)__builtin_dwarf_cfa())

/* Zeroes some dead stack below the caller, where stale pointers would keep garbage alive. */
INTERNAL void os_scrub_stack(void);

/* AddressSanitizer keeps locals in frames off the stack. The first call gives the calling thread's
 * set of them, or NULL; the second finds the one that `address` points into. */
INTERNAL void *os_fake_stack(void);
INTERNAL bool os_fake_frame(void *fake_stack, uintptr_t address, struct os_range *frame);

#endif
