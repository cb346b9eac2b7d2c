/* Looking at objects. */
#ifndef WINDROW_INSPECT_H
#define WINDROW_INSPECT_H

#include "base.h"

WR_BEGIN_DECLS

typedef struct wr_object_info {
    void *start;
    const wr_type *type;
    size_t size; /* of the slot: at least what was asked for, and all of it usable */
    size_t slot; /* the object's position in its segment, from 0 */
    bool young;
} wr_object_info;

/* Whether `address` lies in an object that has not been found dead. If so fills in `info`, unless
 * that is NULL. A slot that another thread is about to hand out counts as an object. */
WR_API bool wr_inspect(wr_thread *t, const void *address, wr_object_info *info);

/* Calls `function` for every object in address order, until it returns false. The world is
 * stopped, and the function may call only wr_inspect and wr_walk_references. Unreachable objects
 * are included unless wr_collect has just run. Safepoint. */
typedef bool wr_object_fn(const wr_object_info *object, void *data);
WR_API void wr_walk_heap(wr_thread *t, wr_object_fn *function, void *data);

typedef struct wr_reference {
    void *target;      /* the start of the object referred to */
    const void *slot;  /* where the reference is stored */
    const char *field; /* the field's name, or NULL in a tail, or a conservative or callback type */
} wr_reference;

/* Calls `function` for each strong reference from `object` to an object in the heap. Fails with
 * WR_BAD_ARGUMENT if `object` is not one. */
typedef void wr_reference_fn(const wr_reference *reference, void *data);
WR_API wr_status wr_walk_references(wr_thread *t, const void *object, wr_reference_fn *function,
                                    void *data);

WR_END_DECLS

#endif
