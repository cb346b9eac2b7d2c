/* What the program's threads do for a major cycle when they read a weak word. The write barrier
 * itself is in the public API. */
#ifndef WINDROW_MUTATOR_BARRIER_H
#define WINDROW_MUTATOR_BARRIER_H

#include "mutator/world.h"
#include "trace/rescue.h"

/* Remembered places lengthen the next pause, and shading slows the program for as long as marking
 * lasts. So the policy hears of every so many. */
enum { REMEMBERED_PER_REPORT = 4096, SHADED_PER_REPORT = 4096 };

/* A thread that has shaded this many is in a long loop with no safepoint. */
enum { SHADED_UNPACED = 16 * SHADED_PER_REPORT };

/* Empties a thread's logs. For that thread, or for another while it is stopped or gone. */
INTERNAL void barrier_flush(struct mutator *m);

/* The same for the thread itself, which then asks to be paced if it has logged much. */
INTERNAL void barrier_make_room(struct mutator *m);

struct barrier_costs {
    size_t remembered;
    bool shading; /* enough for a report */
};

/* What a thread's barrier has cost since the last call. For that thread, or in a pause. */
INTERNAL struct barrier_costs barrier_take_costs(struct mutator *m);

/* Tells the inline barrier what it may let pass. Objects grow old and marking begins only in
 * pauses, so it is enough to call this as a thread attaches and as each pause ends. */
INTERNAL void barrier_configure(struct mutator *m);

/* During marking, for a store whose test came before marking began: shades the word at `offset`. */
INTERNAL void barrier_shade_place(struct mutator *m, size_t offset);

/* During marking: shades what part of an object holds. */
INTERNAL void barrier_shade_part(const struct mutator *m, struct part part);

/* Remembers an old callback object as a whole. With `shade`, a marking first gets what it holds. */
INTERNAL void barrier_announce(struct mutator *m, const struct slot *slot, bool shade);

/* Prepares an old object for plain stores to any of its words, until the next pause. What it holds
 * now is shaded if `shade`, and always if it has a callback. */
INTERNAL void barrier_before_any_store(struct mutator *m, const struct slot *slot, bool shade);

/* For a value that the thread has read, from a word that may be overwritten unseen. */
INTERNAL void barrier_keep(struct mutator *m, wr_word value);

/* For a root that is about to be dropped before the concurrent walk may have seen it. */
static inline void barrier_drop(const struct world *world, wr_word word) {
    if (world_is_marking(world)) {
        trace_shade(world->major, space_decode(world->space, word, false));
    }
}

/* For a root that has just been set, where that walk may have passed. With no barrier there is no
 * snapshot to have marked its object. */
static inline void barrier_add(const struct world *world, wr_word word) {
    if (world->no_barrier) {
        critical_enter();
        barrier_drop(world, word);
        critical_leave();
    }
}

/* During marking the reader may keep the object, so it is rescued; with no barrier, it is found
 * wherever it is kept. Once marking is over a white object is dead, whether or not the word has
 * been cleared yet. No pause may come between the load and those tests. */
static ALWAYS_INLINE wr_word barrier_load_weak(const struct world *world, const any_word *weak,
                                               bool tagged) {
    critical_enter();
    /* Acquire: pairs with the release in persistent_store. */
    wr_word word = __atomic_load_n(weak, __ATOMIC_ACQUIRE);
    if (WR_UNLIKELY(PEEK(&world->phase) != WR_PHASE_IDLE)) {
        if (world_is_marking(world) && !world->no_barrier) {
            rescue_object(world->major, space_decode(world->space, word, tagged));
        } else if (PEEK(&world->phase) == WR_PHASE_CLEARING) {
            word = trace_survivor(world->major, word, tagged);
        }
    }
    critical_leave();
    return word;
}

static ALWAYS_INLINE void *barrier_read_weak(const struct world *world, const wr_word *weak) {
    return (void *)barrier_load_weak(world, weak, false);
}

#endif
