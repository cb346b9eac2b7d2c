/* The process's memory map. */
#ifndef WINDROW_OS_MAPPINGS_H
#define WINDROW_OS_MAPPINGS_H

#include "os/stack.h"

/* The mapping that holds `address`; empty if there is none, or the kernel does not say. It is slow,
 * but allocates nothing and takes no lock, so it works in a pause. */
INTERNAL struct os_range os_mapping_around(uintptr_t address);

#endif
