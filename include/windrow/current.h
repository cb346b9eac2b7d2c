/* The logic behind <windrow.hpp>, whose code passes no thread handle around. Each thread has a
 * current heap instead: the default one, unless it has chosen another. C programs need none of
 * this.
 */
#ifndef WINDROW_CURRENT_H
#define WINDROW_CURRENT_H

#include "handles.h"
#include "thread.h"
#include "type.h"

WR_BEGIN_DECLS

/* A type flag: plain stores may overwrite the members in its objects; see wr_member_read. */
enum { WR_OVERLAID = 128 };

/* What inline code reads. While the thread cannot use its current heap at once, as before it has
 * attached, `thread` has no runs, `words` is 0 and `watch` is not: every fast path is closed. */
typedef struct wr_current_state {
    wr_thread *thread;
    uintptr_t base; /* the heap's addresses */
    size_t words;
    uintptr_t fresh;    /* the object that wr::make allocated last */
    size_t fresh_words; /* or 0 if a pause has come since */
    unsigned watch;     /* if not 0, wr_member_read must hear of every read */
    unsigned unweighed; /* objects with destructors that may be made before wr_current_weigh */
} wr_current_state;

/* The calling thread's. A DLL cannot export a thread-local variable, so there it takes the call. */
WR_API wr_current_state *wr_current_address(void) WR_ATTRIBUTES_(const);
#if defined(_WIN32) && !defined(WINDROW_INSIDE)
#define wr_current (*wr_current_address())
#else
WR_API extern __thread WR_ATTRIBUTES_(tls_model("initial-exec")) wr_current_state wr_current;
#endif

/* The default heap, which lasts as long as the process. The first call makes it, with `options` as
 * for wr_heap_new. Returns NULL if that fails, or with WR_BAD_ARGUMENT if the heap is already there
 * and `options` is not NULL. Any thread may call it. Safepoint. */
WR_API wr_heap *wr_default_heap(const char *options);

/* The thread's handle for the heap that holds `address`, or else for its current heap. It attaches
 * to the default heap if need be, until it exits. NULL if that fails. Stops the program in a
 * destructor, or if the address is in another heap to which it is not attached. Safepoint. */
WR_API wr_thread *wr_current_attach(const void *address);

/* Makes the heap of `t` the current one, or with NULL the default heap again. `former` receives
 * what to pass to undo that. Fails with WR_BAD_ARGUMENT if the heap has precise roots. */
WR_API wr_status wr_current_choose(wr_thread *t, wr_thread **former);

/* Between these the thread counts as in a blocking call, unless it uses any other call here, which
 * ends that early. `frame_end` is the top of the caller's frame. The first returns false if it has
 * done nothing, as on a thread with several heaps, whose waits are then only interrupted. Both are
 * safepoints. */
WR_API bool wr_blocking_begin(const void *frame_end);
WR_API void wr_blocking_end(void);

/* Whether the heap has the option barrier=none. */
WR_API bool wr_allows_plain_stores(const wr_heap *heap);

/* From a type's destructor: calls `destroy(object)`, in which members of the `size` bytes at
 * `object` may be read and written, and no other use of a heap is allowed. Once the process has
 * begun to exit, other threads skip the call, since static objects are being destroyed. */
WR_API void wr_current_destroy(void *object, size_t size, wr_destructor_fn *destroy);

/* Objects with destructors are charged for memory that they seem to own outside the heap. The first
 * comes before one is made, if `unweighed` is 0, and is a safepoint. The second follows a
 * destructor that has run as a finalizer. */
WR_API void wr_current_weigh(wr_thread *t);
WR_API void wr_current_finalized(wr_thread *t);

/* A member is a pointer that is used only through the next calls and their inline halves. Each may
 * attach the thread, and is then a safepoint. None fails, but misuse stops the program. */

/* Before `value` is stored in the member at `location`: returns the thread for the barrier, or NULL
 * if a plain store will do. It is misuse if the collector would not find the value there. */
WR_API wr_thread *wr_member_reach(const void *location, const void *value);

/* After a null member has been constructed. */
WR_API void wr_member_made(const void *location);

/* Returns `value`, which was just read from a member, and makes it safe to keep. `follow` says that
 * its object is about to be used, which is misuse in a destructor. */
WR_API void *wr_member_read(const void *value, bool follow);

/* While these calls, which nest, leave it on, it is misuse to make or set a member in a word that
 * its object's type does not trace. Under `verify` it always is. */
WR_API void wr_member_checking(bool on);

/* Whether `location` lies in a heap, or among the roots of the thread's current one. Safepoint. */
WR_API bool wr_is_scanned(const void *location);

/* Makes sure that the collector scans `location`, or stops the program naming `what` lies there. */
WR_API void wr_expect_scanned(wr_thread *t, const void *location, const char *what);

/* An anchor holds an object from anywhere, with a persistent handle unless it lies on the stack of
 * the thread that sets it. It starts as zeros. The fields are private. */
typedef struct wr_anchor {
    wr_heap *heap;
    wr_persistent handle;
} wr_anchor;

/* Lets go of what the anchor held, and holds `object`, which may be NULL or lie outside any heap.
 * The caller keeps the address itself. `flags` is 0 or WR_WEAK. Any thread may call it, a
 * destructor too. Fails like wr_persistent_new, and then changes nothing. Safepoint. */
WR_API wr_status wr_anchor_set(wr_anchor *anchor, const void *object, unsigned flags);

/* Returns `object`, which a strong anchor holds, having attached the thread if it is in the default
 * heap. Safepoint. */
WR_API void *wr_anchor_read(const void *object);

/* The object of a weak anchor that has a handle, or NULL once that is unreachable. It attaches like
 * wr_current_attach. Safepoint. */
WR_API void *wr_anchor_read_weak(const wr_anchor *anchor);

WR_END_DECLS

#endif
