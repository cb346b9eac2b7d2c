/* Address space and pages. */
#ifndef WINDROW_OS_MEMORY_H
#define WINDROW_OS_MEMORY_H

#include "os/compiler.h"

#define OS_HUGE_PAGE (2 * MIB)

INTERNAL size_t os_page_size(void);

/* Zeroed, writable pages that take no memory until they are touched, or NULL. */
INTERNAL void *os_map(size_t size);
INTERNAL void os_unmap(void *start, size_t size);

/* Lets code in mapped pages run. False, with errno set, if the system refuses. */
INTERNAL bool os_allow_execution(void *start, size_t size);

/* Gives back the whole pages inside the range, which then read as zero. False if it could not. */
INTERNAL bool os_discard(void *start, size_t size);

/* Advice, which the kernel is free to ignore. */
INTERNAL void os_advise_huge_pages(void *start, size_t size, bool wanted);
INTERNAL void os_populate(void *start, size_t size);

/* How many bytes of a range that starts on a page are in memory. */
INTERNAL size_t os_resident(const void *start, size_t size);

#endif
