/* Getting rid of stray pointers, for tests under conservative roots. Make the garbage in a NOINLINE
 * function, call scrub_stack, then collect. Does not need cmocka. */
#ifndef SUPPORT_STACK_H
#define SUPPORT_STACK_H

#include <stdint.h>

#define NOINLINE __attribute__((noinline))

/* Zeroes 32 KiB of dead stack below the caller. */
void scrub_stack(void);

/* A pointer in a form that no collector recognises, and back. */
uintptr_t hide_pointer(const void *pointer);
void *reveal_pointer(uintptr_t hidden);

#endif
