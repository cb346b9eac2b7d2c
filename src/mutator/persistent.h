/* Persistent handles. Their table has a barrier of its own, so pauses read only the entries that
 * have been given a young object, and a major cycle walks the rest while the program runs. All
 * changes are made under the space's lock; reading a handle takes none. */
#ifndef WINDROW_MUTATOR_PERSISTENT_H
#define WINDROW_MUTATOR_PERSISTENT_H

#include "heap/visit.h"
#include "windrow/handles.h"

struct world;

enum { PERSISTENT_CHUNKS = 22 };

/* Entries lie in blocks, which have storage only while they have handles. Blocks never move: each
 * chunk of them is twice as long as the one before. */
struct persistent_table {
    struct persistent_block *chunks[PERSISTENT_CHUNKS];
    struct persistent_block *open, *young_blocks; /* lists: with a free entry, with a young one */
    struct persistent_storage *spare;             /* a list */
    _Atomic uint32_t blocks;
    uint32_t spares, last_stamp;
    uint32_t young;  /* how many entries have been given a young object */
    uint32_t cursor; /* the next block of the concurrent walk */
    size_t weak_count;
};

/* For any thread, while something else keeps `object` alive and in place. `owner` is the serial
 * number of the thread to bind it to, or 0. Fails like wr_persistent_new. */
INTERNAL wr_persistent persistent_new(struct world *world, const void *object, bool weak,
                                      uint64_t owner);
INTERNAL void persistent_release(struct world *world, wr_persistent handle);

/* Whether a handle has been made, and not released. */
INTERNAL bool persistent_is_valid(const struct world *world, wr_persistent handle);

/* Starts to bring the entry of a handle, which may be stale, into the cache. */
INTERNAL void persistent_prefetch(const struct persistent_table *table, wr_persistent handle);

/* The rest need the space's lock. */

/* Shows `visitor` every strong entry. */
INTERNAL void persistents_visit_all(const struct persistent_table *table, wr_visitor *visitor);

/* Shows it the strong or the weak entries that may be young. */
INTERNAL void persistents_visit_young(const struct persistent_table *table, wr_visitor *visitor,
                                      bool weak);

/* Shows it the next few of any age, from the cursor on. False if there are none left. */
INTERNAL bool persistents_visit_some(struct persistent_table *table, wr_visitor *visitor,
                                     bool weak);

/* In a pause that leaves no young objects. */
INTERNAL void persistents_age(struct persistent_table *table);

#endif
