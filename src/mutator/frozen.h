/* A frozen frame: a long one whose values do not change, such as a caller's array that a container
 * is copying. No routine pause has to read it. Once it has been through a minor collection it
 * refers to nothing young, and a major cycle shades it while the program runs.
 *
 * A thread has at most one, and only while it is inside the library. */
#ifndef WINDROW_MUTATOR_FROZEN_H
#define WINDROW_MUTATOR_FROZEN_H

#include "heap/visit.h"
#include "windrow/roots.h"

struct mutator;

/* A step of shading. No shorter frame is worth freezing. */
#define FROZEN_STEP (16 * KIB)

struct frozen {
    const wr_frame *frame; /* or NULL */
    bool old;              /* it has been through a minor collection */

    /* This many bytes are still to be shaded, and the frame stays until they are. Lowered under the
     * space's lock. */
    _Atomic size_t unshaded;
};

/* wr_frame_push and wr_frame_pop for such values, whose type has no callback. Popping may take
 * long, so it should be a safepoint where the call is one. */
INTERNAL void frozen_push(wr_thread *t, wr_frame *frame, const void *values, size_t count,
                          const wr_type *type);
INTERNAL void frozen_pop(wr_thread *t, wr_frame *frame, bool safepoint);

/* Makes the thread's frozen frame an ordinary one, before a call that may never return. */
INTERNAL void frozen_thaw(struct mutator *m);

/* In a pause: how many words of it a minor collection would have to read. */
INTERNAL size_t frozen_young_words(const struct frozen *frozen);

/* In the pause that begins a concurrent marking. */
INTERNAL void frozen_begin_marking(struct frozen *frozen);

/* Under the space's lock: shades a few values. False if there are none. */
INTERNAL bool frozen_shade_some(struct mutator *m);

#endif
