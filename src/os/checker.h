/* AddressSanitizer, LeakSanitizer and Valgrind. They are found at run time, so that a plain build
 * of the library serves a checked program. Without them these calls do nothing. */
#ifndef WINDROW_OS_CHECKER_H
#define WINDROW_OS_CHECKER_H

#include "os/stack.h"

INTERNAL bool os_under_address_sanitizer(void);
INTERNAL bool os_under_valgrind(void);

/* Makes any access to the range an error, or none. */
INTERNAL void os_checker_forbid(const void *start, size_t size);
INTERNAL void os_checker_permit(const void *start, size_t size);

/* Has Valgrind take the range as initialised. */
INTERNAL void os_checker_define(struct os_range range);

/* Changes how many bytes from `start` LeakSanitizer searches for pointers to malloc's blocks. */
INTERNAL void os_checker_resize_root(const void *start, size_t former, size_t size);

#endif
