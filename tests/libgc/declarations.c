/* Compiles only if the library's declarations agree with Boehm's. */
#include "libgc/boehm.h"

#define WINDROW_LIBGC_ABI_TYPES_H
#include "libgc/abi.h"
