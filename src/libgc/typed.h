/* Typed allocation. */
#ifndef WINDROW_LIBGC_TYPED_H
#define WINDROW_LIBGC_TYPED_H

#include "libgc/kinds.h"

/* The kind that an object was asked for with, which is never gc_mixed_kind. */
INTERNAL const struct gc_kind *gc_own_kind(const struct slot *slot);

#endif
