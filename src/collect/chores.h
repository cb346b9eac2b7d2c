/* Chores: what allocation would get round to, done by a helper for a program that has gone quiet.
 * They are finishing a cycle, one more cycle after growth, and returning memory. Where there is no
 * helper, allocating threads stand in. */
#ifndef WINDROW_COLLECT_CHORES_H
#define WINDROW_COLLECT_CHORES_H

#include "os/compiler.h"
#include "windrow/base.h"

/* Guarded by the space's lock. */
struct chores {
    bool dormant; /* the helper is asleep, and no longer ticks */
    _Atomic bool quiet;
    bool settled;

    uint64_t next_tick;
    uint64_t growth_at_tick;
    uint64_t allocated_at_tick[2];      /* the latest, and the one before */
    uint64_t growing_time, active_time; /* of the last tick that saw growth, or any allocation */
    uint64_t huge_object_bytes;         /* ever; readable with PEEK */

    uint64_t markings_seen;
    uint64_t marking_time, allocated_at_marking; /* when the latest was noticed */
    uint64_t growth_at_idle_cycle;

    uint64_t stand_in_time;          /* when an allocating thread last looked */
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

/* Before an object is allocated. One that is growth enough by itself may be the program's last, so
 * it gets the helper that a pause would have. Safepoint. */
INTERNAL void chores_expect(wr_heap *heap, uint64_t size);

/* Under the space's lock: whether an idle cycle should begin now. */
INTERNAL bool chores_want_cycle(const wr_heap *heap);

/* For standing in. The first, under the space's lock, says how long the calling thread should give
 * to chores now, if at all. The second, without it, sweeps and returns memory for that long. */
INTERNAL uint64_t chores_allowance(wr_heap *heap);
INTERNAL void chores_tidy(wr_heap *heap, uint64_t allowance);

/* Under the space's lock: returns a little of the free memory that the heap has not needed for a
 * while. True if there is more. */
INTERNAL bool chores_release_some(wr_heap *heap, uint64_t now);

/* Returns all but `keep` bytes of the free memory, taking and releasing the lock as it goes. */
INTERNAL void chores_release_all(wr_heap *heap, uint64_t keep);

#endif
