/* What a program needs from a library. on_windrow.c and on_libgc.c each provide it. */
#ifndef PROMISES_LIBRARY_H
#define PROMISES_LIBRARY_H

#include <windrow.h>

#include "promises/plan.h"

/* Every object of an item starts like this, whatever its layout. */
struct object {
    struct object *next;
    void *link;
    uint64_t stamp;
    union {
        struct outside *outside;
        wr_persistent handle; /* to the object that it wraps */
    };
    void *tail[];
};

/* One thread of a program. Objects may move, so across a safepoint it keeps them only in `roots`.
 */
struct worker {
    struct {
        struct object *item; /* being made, or on its way to or from a slot */
        void *link;
        void *table, *keys; /* the holder */
        struct object **leftovers;
        void **ballast;
    } roots;
    wr_thread *t; /* NULL under libgc.so.1 */
    const struct plan *plan;
    const struct phase *phase;
    size_t slots;
};

/* Stops the program, as a failure. */
_Noreturn void program_fail(const char *reason);

/* The same, unless a call of libwindrow has succeeded. */
void library_check(bool succeeded);

/* Takes out of a plan what the library does not have. */
void library_adapt(struct plan *plan);

/* Calls `function` on each of the plan's threads. */
void library_run(const struct plan *plan, void (*function)(struct worker *worker, size_t index));

/* Each of these is a safepoint, and stops the program if memory runs out. */

/* An object of the phase's kind. Only the `head` of an item has its ending. */
struct object *library_object(struct worker *worker, size_t size, bool head);
void *library_bytes(struct worker *worker, size_t size);
void *library_pointers(struct worker *worker, size_t count);

/* Gives the item its finalizer or outside memory. Returns the bytes that this keeps alive. */
size_t library_add_ending(struct worker *worker, size_t outside);

/* Makes a root for the worker's link, which the item's ending will release. */
void library_wrap(struct worker *worker);

/* Makes a link for the item, in the worker's roots. */
void library_make_link(struct worker *worker);

/* Makes some of the calls whose time grows with their argument, a different few at each turn. */
void library_use_bulk(struct worker *worker, size_t turn);

/* What the manual asks a program to do now and then. */
void library_poll(struct worker *worker);

/* These are not safepoints. */

/* For a request that a container is making on the program's behalf. */
void library_note_request(const struct worker *worker, size_t size);

/* The bytes that a link keeps alive. */
size_t library_link_bytes(const struct phase *phase);
size_t library_size_of(struct worker *worker, const void *object);
void library_store(struct worker *worker, void *place, void *value);

/* The phase's holder, whose slots are first set in order. Each call is a safepoint. */
void holder_open(struct worker *worker);
void holder_close(struct worker *worker);

/* Both move the worker's item, which may be NULL. */
void holder_get(struct worker *worker, size_t slot);
void holder_set(struct worker *worker, size_t slot);

/* The most that the holder itself keeps alive for each slot. */
size_t holder_slot_bytes(const struct worker *worker);

#endif
