/* A set of registrations, each with a count of how often it has been added.
 *
 * Every pause reads the whole of a set, so its entries are dense and their addresses lie apart from
 * the rest. Sets change under a lock that pauses need, so no change takes time in proportion to the
 * set: it is a linear hash table, in chunks that never move. An entry's index only ever falls, so a
 * walk downwards that is made in steps misses none. */
#ifndef WINDROW_MUTATOR_COUNTED_SET_H
#define WINDROW_MUTATOR_COUNTED_SET_H

#include "heap/arena.h"
#include "windrow/type.h"

/* A range is its start, count and element; a callback its data and function; a pin its object. */
struct registration {
    void *address;
    size_t count;
    const wr_type *element;
    wr_trace_fn *function;
};

/* A chunk is then a mapping of its own, so a set that shrinks gives its memory back. */
enum { COUNTED_CHUNK = 512 };

/* A link is an entry's index plus one, or 0 at the end of a chain. */
struct counted_entry {
    size_t count;
    const wr_type *element;
    wr_trace_fn *function;
    size_t uses;
    size_t next;
};

struct counted_chunk {
    void *addresses[COUNTED_CHUNK];
    struct counted_entry entries[COUNTED_CHUNK];
    size_t buckets[COUNTED_CHUNK]; /* the heads of the chains, of which there is one per entry */
};

struct counted_set {
    struct counted_chunk **chunks;
    size_t count, chunk_capacity;
    size_t old; /* the entries below this index stay below it; whoever owns the set may raise it */
};

/* False if memory is short, and if there is no such registration. */
INTERNAL bool counted_add(struct counted_set *set, struct arena *arena, struct registration key);
INTERNAL bool counted_remove(struct counted_set *set, struct arena *arena, struct registration key);

/* For an index below the set's count. */
static ALWAYS_INLINE struct registration counted_at(const struct counted_set *set, size_t index) {
    const struct counted_chunk *const chunk = set->chunks[index / COUNTED_CHUNK];
    const struct counted_entry *const entry = &chunk->entries[index % COUNTED_CHUNK];
    return (struct registration){chunk->addresses[index % COUNTED_CHUNK], entry->count,
                                 entry->element, entry->function};
}

#endif
