/* Looking at objects, and at what keeps them alive. */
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

/* Calls `function` for each strong reference from `object` to an object in the heap. The function
 * may not reach a safepoint. Fails with WR_BAD_ARGUMENT if `object` is not an object. */
typedef void wr_reference_fn(const wr_reference *reference, void *data);
WR_API wr_status wr_walk_references(wr_thread *t, const void *object, wr_reference_fn *function,
                                    void *data);

typedef struct wr_census_row {
    const wr_type *type;
    uint64_t objects, bytes;
} wr_census_row;

/* Counts the reachable objects by type, with the world stopped. Stores at most `most` rows, those
 * with the most bytes first, and returns how many there are; 0 if memory is short. Safepoint. */
WR_API size_t wr_census(wr_thread *t, wr_census_row *rows, size_t most);

/* Prints the first of those rows on stderr. Safepoint. */
WR_API void wr_print_census(wr_thread *t);

typedef struct wr_path_step {
    uintptr_t address; /* where the object was; not a reference to it */
    const wr_type *type;
    char held_by[112]; /* a root, such as "static variable cache"; after that ".next" or "[3]" */
} wr_path_step;

/* Finds the shortest path of references from a root to the object that holds the address `object`,
 * with the world stopped. The caller's own stack counts only if no other root leads there. Stores
 * the first `most` steps, and returns the path's length. Returns 0 with WR_NOT_FOUND if the object
 * is unreachable, WR_BAD_ARGUMENT if there is no object, or WR_NO_MEMORY. Safepoint. */
WR_API size_t wr_why_alive(wr_thread *t, const void *object, wr_path_step *steps, size_t most);

/* Prints that path, or why there is none, on stderr. Safepoint. */
WR_API void wr_print_why_alive(wr_thread *t, const void *object);

/* Writes the reachable objects as a .heapsnapshot file for Chrome's DevTools, with the world
 * stopped. Fails with WR_IO_ERROR. Safepoint. */
WR_API wr_status wr_write_snapshot(wr_thread *t, const char *path);

/* Writes the allocation profile so far, for pprof. Objects count as in use if the latest major
 * collection kept them. Fails with WR_BAD_ARGUMENT if the heap lacks the `profile` option, or with
 * WR_IO_ERROR. Safepoint. */
WR_API wr_status wr_write_profile(wr_thread *t, const char *path);

WR_END_DECLS

#endif
