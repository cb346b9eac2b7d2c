/* Chores: what allocation would get round to, done by a helper for a program that has gone quiet.
 * They are finishing a cycle, one more cycle after growth, and returning memory. */
#ifndef WINDROW_COLLECT_CHORES_H
#define WINDROW_COLLECT_CHORES_H

#include "os/compiler.h"
#include "windrow/base.h"

/* Guarded by the space's lock. */
struct chores {
    bool dormant; /* the helper is asleep with no timeout */
    _Atomic bool quiet;

    uint64_t next_tick;
    uint64_t growth_at_tick;
    unsigned quiet_ticks;
    uint64_t growth_at_idle_cycle;

    uint64_t pause_due, pause_delay; /* when the helper next tries a pause of its own */
    uint64_t pauses_seen;

    uint64_t peak_goal, peak_time;
};

static inline bool chores_program_is_quiet(const struct chores *chores) {
    return chores->quiet;
}

/* Does a little. Returns how long the helper may then sleep: 0 if there is more, or NEVER. */
INTERNAL uint64_t chores_do(wr_heap *heap);

/* Whether the helper is dormant, and should no longer be. */
INTERNAL bool chores_need_waking(wr_heap *heap);

/* Under the space's lock: returns a little of the free memory that the heap has not needed for a
 * while. True if there is more. */
INTERNAL bool chores_release_some(wr_heap *heap, uint64_t now);

/* Returns all but `keep` bytes of the free memory, taking and releasing the lock as it goes. */
INTERNAL void chores_release_all(wr_heap *heap, uint64_t keep);

#endif
