/* What the program's threads do for a major cycle when they read a weak word. The write barrier
 * itself is in the public API. */
#ifndef WINDROW_MUTATOR_BARRIER_H
#define WINDROW_MUTATOR_BARRIER_H

#include "mutator/world.h"

/* Remembered places lengthen the next pause, and shading slows the program for as long as marking
 * lasts. So the pacer hears of every so many. */
enum { REMEMBERED_PER_REPORT = 4096, SHADED_PER_REPORT = 4096 };

/* Empties a thread's logs. For that thread, or for another while it is stopped or gone. */
INTERNAL void barrier_flush(struct mutator *m);

/* Tells the inline barrier what it may let pass. Objects grow old and marking begins only in
 * pauses, so it is enough to call this as a thread attaches and as each pause ends. */
INTERNAL void barrier_brief(struct mutator *m);

/* For a root that is about to be dropped before the concurrent walk may have seen it. */
static inline void barrier_drop(const struct world *world, wr_word word) {
    if (world_is_marking(world)) {
        trace_shade(world->major, space_decode(world->space, word, false));
    }
}

/* During marking the reader may keep the object, so it is shaded. Once marking is over a white
 * object is dead, whether or not the word has been cleared yet. */
static ALWAYS_INLINE void *barrier_read_weak(const struct world *world, wr_word word) {
    if (WR_UNLIKELY(PEEK(&world->phase) != WR_PHASE_IDLE)) {
        barrier_drop(world, word);
        if (PEEK(&world->phase) == WR_PHASE_CLEARING) {
            word = trace_survivor(world->major, word, false);
        }
    }
    return (void *)word;
}

#endif
