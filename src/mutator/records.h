/* Records: the library's own objects for weak references, ephemerons and finalizers.
 *
 * Each kind has its own bin, so a collection finds them by walking segments and needs no list. A
 * record's referents are set once, when it is made, so an old record never refers to a young object
 * and a minor collection need look only at the young segments. */
#ifndef WINDROW_MUTATOR_RECORDS_H
#define WINDROW_MUTATOR_RECORDS_H

#include "heap/visit.h"
#include "windrow/weak.h"

struct wr_weak {
    wr_word target;
};

enum finalizer_state {
    FINALIZER_DONE,    /* run or cancelled, or not filled in yet */
    FINALIZER_WAITING, /* a root, with its data; its object is weak */
    FINALIZER_DYING,   /* its object has been found dead, and is about to be revived */
    FINALIZER_QUEUED   /* a root, with its data and object */
};

/* Changed under the space's lock. */
struct wr_finalizer {
    wr_word object, data;
    wr_finalizer_fn *function; /* NULL once cancelled */
    struct wr_finalizer *next; /* while dying or queued */
    enum finalizer_state state;
};

/* A walk over the records whose type has one of `flags`. Both kinds need the space's lock. */
struct record_walk {
    unsigned flags;
    void (*function)(void *record, unsigned flags, void *argument);
    void *argument;
};

/* In a pause: every record in a young segment, be it young or old. */
INTERNAL void records_walk_young(const struct space *space, const struct record_walk *walk);

/* The old records in the next few segments from unit `*cursor`. False if there are none left. */
INTERNAL bool records_walk_some(const struct space *space, const struct record_walk *walk,
                                size_t *cursor);

#endif
