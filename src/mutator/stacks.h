/* Stacks, each with its precise frames and local handles: a thread's own, and coroutines'.
 *
 * A stack is on one of three lists, which the space's lock guards:
 *
 *     active      running, or has run since the last minor collection, which scans only these
 *     quiet       refers only to old objects
 *     unscanned   quiet, and the major cycle has yet to scan it: it must, before the stack runs
 *
 * Any number may have run, so no pause does work for each that it cannot give up. The active list
 * goes quiet all at once, as a new epoch begins. */
#ifndef WINDROW_MUTATOR_STACKS_H
#define WINDROW_MUTATOR_STACKS_H

#include "heap/visit.h"
#include "windrow/handles.h"
#include "windrow/roots.h"

struct mutator;
struct world;

struct stack_link {
    struct stack_link *next, *previous;
};

struct local_handle {
    wr_word object;
    uint64_t stamp;
};

enum { HANDLES_STEP = 2048 };

struct local_handles {
    wr_scope *scope; /* the innermost */
    struct local_handle *items;
    size_t count, capacity;
    size_t old; /* this many have not changed since the last minor collection */

    /* This many are still to be shaded for the major cycle, and none may be dropped before that. It
     * is lowered under the space's lock, and only a thread's own stack has any. */
    _Atomic size_t unshaded;
    uint64_t last_stamp;
};

struct wr_stack {
    struct stack_link link;
    struct os_range bounds;
    _Atomic uint64_t active_in; /* the latest epoch in which it was active */
    bool running;
    uint64_t announced_in; /* the latest epoch in which wr_stack_will_write named it */
    uint64_t scanned_in;   /* the latest marking that has no more need of it */
    struct local_handles handles;

    /* While it is parked. */
    wr_frame *frames;
    uintptr_t stack_pointer;
    void *fake_stack;
    uintptr_t fiber_slots; /* see os_fiber_slots */
    struct os_registers registers;
};

struct stack_lists {
    struct stack_link active, quiet, unscanned;
    uint64_t made;
    size_t count;
    uint64_t epoch;     /* from 1; changes only in pauses */
    size_t activations; /* in this epoch */
};

INTERNAL void stacks_init(struct stack_lists *lists);

/* For a thread that attaches, one that detaches, and one whose frames have been unwound. The first
 * two need the space's lock, as does everything below. */
INTERNAL void stack_adopt_own(struct mutator *m);
INTERNAL void stack_drop_own(struct mutator *m);
INTERNAL void stack_forget_frames(struct mutator *m);

/* For a thread that was killed: gives it an empty stack in place of those that went with it. */
INTERNAL void stack_replace_lost(struct mutator *m);

/* For a thread that a signal has interrupted at `stack_pointer`: whether its roots can be found. */
INTERNAL bool stack_can_be_scanned(const struct mutator *m, uintptr_t stack_pointer);

/* The words on a stopped thread's stack and in its registers. Needs no lock. */
INTERNAL void stack_visit_words(const struct mutator *m, wr_visitor *visitor);

/* In a pause: the stack that a thread is running, with its frames and handles. */
INTERNAL void stack_visit_running(const struct mutator *m, wr_visitor *visitor, bool young_only);

/* In a pause: the parked stacks that are active, unless the deadline comes first, which gives
 * false; and the rest. */
INTERNAL bool stacks_visit_active(const struct world *world, wr_visitor *visitor, bool young_only,
                                  uint64_t deadline);
INTERNAL void stacks_visit_quiet(const struct world *world, wr_visitor *visitor);

/* In a pause that leaves no young objects. */
INTERNAL void stacks_age(struct world *world);

/* In the pause that begins a concurrent marking, after stacks_age. The handles that it leaves for
 * later count as old. */
INTERNAL void stacks_begin_marking(struct world *world);

/* Shades a few unscanned stacks. False if there are none. */
INTERNAL bool stacks_shade_next(struct world *world);

/* Shades a few unshaded handles: the last of these, or of any thread, whose frozen frame counts as
 * handles. False if there are none. */
INTERNAL bool handles_shade_some(const struct world *world, struct local_handles *handles);
INTERNAL bool stacks_shade_handles(const struct world *world);

/* In a pause: how many handles of running stacks a minor collection would have to read. */
INTERNAL size_t stacks_young_handles(const struct world *world);

#endif
