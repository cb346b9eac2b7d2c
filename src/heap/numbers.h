/* Numbers that stay with objects: for identity hashes, and as ids in snapshots. No two objects
 * get the same one before 2^32 have been given out.
 *
 * A movable object's number is in `hashes`, and moves with it. Any other has one only once a
 * snapshot has seen it. Those go out in address order, so they are kept as runs beside a bitmap. */
#ifndef WINDROW_HEAP_NUMBERS_H
#define WINDROW_HEAP_NUMBERS_H

#include "os/compiler.h"

struct slot;
struct space;

/* So many objects in a row, whose numbers count up from the first. */
struct number_run {
    uint32_t first, count;
};

/* The objects that one snapshot saw. */
struct numbering {
    uint64_t *seen, *alive; /* bitmaps of the same length; sweeping clears bits of the second */
    size_t words;
    struct number_run *runs;
    size_t run_count, run_capacity;
};

struct numbers {
    _Atomic uint32_t given;
    struct numbering latest; /* guarded by the space's lock */
};

/* Of a movable object. Any thread may ask. */
INTERNAL uint32_t number_of_movable(struct space *space, const struct slot *slot);

/* About the memory that those take. Needs the space's lock. */
INTERNAL size_t numbers_bytes(const struct space *space);

/* For the sweep, once there has been a snapshot: `dead` is one word of a bitmap. */
INTERNAL void numbers_forget(struct space *space, const struct slot *slot, size_t word,
                             uint64_t dead);

/* A pass in a pause, which numbers objects in address order. */
struct number_pass {
    struct space *space;
    struct numbering next;
    size_t position, run, used; /* in the latest numbering: a granule, and that far into a run */
    bool failed;                /* memory was short */
};

/* `words` is the length of a bitmap of the heap. */
INTERNAL void numbers_begin(struct number_pass *pass, struct space *space, size_t words);
INTERNAL uint32_t numbers_next(struct number_pass *pass, const struct slot *slot);

/* Makes the pass the latest numbering, if it was `complete` and had the memory. */
INTERNAL bool numbers_end(struct number_pass *pass, bool complete);

#endif
