/* Handles: roots that the library stores, and checks on every use. */
#ifndef WINDROW_HANDLES_H
#define WINDROW_HANDLES_H

#include "base.h"

WR_BEGIN_DECLS

/* A local handle. It belongs to a scope, on one stack of one thread. `stamp` is 0 in the handle
 * that a failed call returns. Using one whose scope has closed stops the program. */
typedef struct wr_handle {
    size_t index;
    uint64_t stamp;
} wr_handle;

/* The caller gives a scope its storage, usually a local variable. The fields are private. */
typedef struct wr_scope {
    struct wr_scope *parent;
    size_t first;
    bool sealed;
} wr_scope;

/* Scopes nest. Closing one, which must be the innermost, drops its handles. */
WR_API void wr_scope_open(wr_thread *t, wr_scope *scope);
WR_API void wr_scope_close(wr_thread *t, wr_scope *scope);

/* After a longjmp or an exception: closes `scope`, which is open, and those left open inside it. */
WR_API void wr_scope_unwind(wr_thread *t, wr_scope *scope);

/* Closes `scope`, and returns a handle in its parent to the object of `handle`. Fails like
 * wr_handle_new, with the scope closed. */
WR_API wr_handle wr_scope_escape(wr_thread *t, wr_scope *scope, wr_handle handle);

/* Makes the innermost scope refuse new handles. Scopes opened inside it accept them. */
WR_API void wr_scope_seal(wr_thread *t);

/* A handle in the innermost scope. Fails with WR_SEALED or WR_NO_MEMORY. */
WR_API wr_handle wr_handle_new(wr_thread *t, void *object);
WR_API void *wr_handle_get(wr_thread *t, wr_handle handle);
WR_API void wr_handle_set(wr_thread *t, wr_handle handle, void *object);

/* A persistent handle lasts until it is released, and may be passed between threads. `id` is 0 in
 * the handle that a failed call returns. Using one after its release stops the program. However
 * many there are, they add nothing to pauses. */
typedef struct wr_persistent {
    uint64_t id;
} wr_persistent;

/* These share no bit with the type flags, so that a mix-up is refused. */
enum {
    WR_WEAK = 1 << 16,        /* reads as null once the object is unreachable */
    WR_THREAD_BOUND = 1 << 17 /* only the thread that made it may get or set it */
};

/* Fails with WR_NO_MEMORY, WR_TOO_LARGE, or WR_BAD_ARGUMENT for any other flag. */
WR_API wr_persistent wr_persistent_new(wr_thread *t, void *object, unsigned flags);

/* Both fail with WR_WRONG_THREAD. */
WR_API void *wr_persistent_get(wr_thread *t, wr_persistent handle);
WR_API wr_status wr_persistent_set(wr_thread *t, wr_persistent handle, void *object);

/* Any thread may release any handle, a destructor too. Accepts the handle whose id is 0. */
WR_API void wr_persistent_release(wr_heap *heap, wr_persistent handle);

WR_END_DECLS

#endif
