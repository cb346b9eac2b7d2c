/* Keeps a thread's wr_current in step with what the thread may do. */
#ifndef WINDROW_MUTATOR_CURRENT_H
#define WINDROW_MUTATOR_CURRENT_H

#include "os/stack.h"
#include "windrow/current.h"

struct mutator;

/* Only the thread itself uses this. It calls current_publish after each change. */
struct current {
    struct mutator *chosen; /* its attachment to its current heap, or NULL until it needs one */
    struct os_range dying;  /* the object whose destructor it is running, or empty */
    struct mutator *usual;  /* its attachment to the default heap, which lasts until it exits */
    const void *saved;      /* inside wr_blocking_begin, the copy of its frame; else NULL */
    uint64_t weighed_at, counted_at; /* see wr_current_weigh */
    unsigned owners, owners_stride;
    unsigned checking; /* see wr_member_checking */
    bool open;         /* it has no share of its own in wr_current.watch */
};

INTERNAL THREAD_LOCAL struct current this_current;

static inline bool current_is_destroying(void) {
    return this_current.dying.high != 0;
}

INTERNAL void current_publish(void);

/* How an attachment's heap reaches the thread's wr_current. */
struct current_link {
    wr_current_state *state; /* NULL until C++ uses the attachment */
    bool watches;            /* it has a share in `watch` */
};

/* For the thread itself, before C++ uses an attachment. */
INTERNAL void current_adopt(struct mutator *m);

/* As each pause ends.
 *
 * Marking relies on the barrier to log each pointer that is overwritten. In a WR_OVERLAID object
 * one can be overwritten without that, as when a std::variant is given a number. The program can
 * only go on using such a pointer if it read it first, so while such a heap is marked reads are
 * logged too.
 */
INTERNAL void current_configure(struct mutator *m);

/* For a thread that detaches, or leaves its handle. */
INTERNAL void current_forget(struct mutator *m);

#endif
