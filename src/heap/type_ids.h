/* Process-wide ids, one for each pair of a type and a size class that has been used. A thread's
 * runs and a heap's bins are tables indexed by id. Any thread may call these. */
#ifndef WINDROW_HEAP_TYPE_IDS_H
#define WINDROW_HEAP_TYPE_IDS_H

#include "os/compiler.h"
#include "windrow/type.h"

enum {
    TYPE_IDS_MAX = 1 << 20,
    CLASS_LARGE = WR_TYPE_IDS - 1 /* the class of objects that have a segment to themselves */
};

/* Assigns the id if need be. Returns 0, having called wr_fail, if none can be had. */
INTERNAL uint32_t type_id(const wr_type *type, size_t size_class);

/* For a type that will never be used again. */
INTERNAL void type_ids_release(const wr_type *type);

#endif
