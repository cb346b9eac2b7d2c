/* Types made at run time. */
#ifndef WINDROW_API_TYPES_H
#define WINDROW_API_TYPES_H

#include "os/compiler.h"
#include "windrow/base.h"

/* Gives back the ids of a heap's types, as it is freed. */
INTERNAL void types_release(const wr_heap *heap);

#endif
