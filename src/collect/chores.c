/* While anything is outstanding the helper looks at the heap a few times a second. After that it
 * sleeps until a pause wakes it, so an idle heap costs no CPU. */
#include "collect/chores.h"

#include "collect/heap.h"
#include "os/machine.h"

#define CHORES_TICK (250 * MILLISECOND)
enum { QUIET_TICKS_FOR_CYCLE = 5, CHORES_SWEEP_STEP = 256 };

/* Less growth than this earns no idle cycle, and less free memory is not worth returning. */
#define IDLE_GROWTH_MIN (16 * MIB)
#define RELEASE_SLACK (8 * MIB)

/* Memory that the heap needed this recently is kept. */
#define RELEASE_DELAY SECOND

/* Allocating threads get this long to run a pause that is due, before the helper tries. */
#define PAUSE_DELAY_MIN (5 * MILLISECOND)

/* Bytes that have ever become old, or will. */
static uint64_t chores_growth(const wr_heap *heap) {
    return heap->promoted_bytes + (heap->space.generational ? 0 : heap->space.gauges.young_bytes);
}

static bool chores_may_pause(const wr_heap *heap) {
    return !heap->world.explicit_safepoints && !heap->face.collects_itself &&
           heap->options.collector != COLLECTOR_NONE;
}

static bool chores_owe_idle_cycle(const wr_heap *heap) {
    return chores_may_pause(heap) && !heap->policy &&
           chores_growth(heap) - heap->helpers.chores.growth_at_idle_cycle >=
               greatest(IDLE_GROWTH_MIN, heap->pacer.live / 2);
}

/* The free memory that the heap will use before its next major cycle ends. */
static uint64_t chores_room_wanted(const wr_heap *heap, uint64_t goal) {
    const uint64_t wanted =
        excess(goal + goal / 8 + heap->pacer.nursery, heap->space.gauges.heap_bytes);
    return greatest(wanted, heap->pacer.nursery) + RELEASE_SLACK;
}

static bool chores_outstanding(const wr_heap *heap) {
    return heap->world.phase != WR_PHASE_IDLE || sweep_is_pending(&heap->space) ||
           chores_owe_idle_cycle(heap) ||
           heap->space.dirty_units * UNIT > chores_room_wanted(heap, heap->pacer.goal);
}

bool chores_release_some(wr_heap *heap, uint64_t now) {
    struct chores *const chores = &heap->helpers.chores;
    if (heap->pacer.goal >= chores->peak_goal || now - chores->peak_time > RELEASE_DELAY) {
        chores->peak_goal = heap->pacer.goal;
        chores->peak_time = now;
    }
    return space_release_some(&heap->space, chores_room_wanted(heap, chores->peak_goal));
}

void chores_release_all(wr_heap *heap, uint64_t keep) {
    lock_acquire(&heap->space.lock);
    heap->space.release_cursor = 0;
    while (space_release_some(&heap->space, keep)) {
        lock_release_fairly(&heap->space.lock);
        lock_acquire(&heap->space.lock);
    }
    lock_release(&heap->space.lock);
}

static void chores_tick(wr_heap *heap, uint64_t now) {
    struct chores *const chores = &heap->helpers.chores;
    const uint64_t growth = chores_growth(heap);
    const bool quiet = growth - chores->growth_at_tick <= heap->space.gauges.old_bytes / 256;
    chores->quiet_ticks = quiet ? chores->quiet_ticks + 1 : 0;
    chores->quiet = quiet;
    chores->growth_at_tick = growth;
    chores->next_tick = now + CHORES_TICK;
}

/* The pause that the helper should run, if the program's threads will not. */
static wr_request chores_wanted_pause(const wr_heap *heap) {
    if (major_is_waiting(heap)) {
        return chores_may_pause(heap) ? WR_REQUEST_MINOR : WR_REQUEST_NONE;
    }
    return heap->world.phase == WR_PHASE_IDLE && !sweep_is_pending(&heap->space) &&
                   heap->helpers.chores.quiet_ticks >= QUIET_TICKS_FOR_CYCLE &&
                   chores_owe_idle_cycle(heap)
               ? WR_REQUEST_MAJOR
               : WR_REQUEST_NONE;
}

/* Returns how long until the next try. Threads that never reach a safepoint are tried ever less
 * often. Releases the lock meanwhile. */
static uint64_t chores_try_pause(wr_heap *heap, wr_request what, uint64_t now) {
    struct chores *const chores = &heap->helpers.chores;
    if (chores->pauses_seen != heap->pauses + 1) {
        chores->pauses_seen = heap->pauses + 1;
        chores->pause_delay = PAUSE_DELAY_MIN;
        chores->pause_due = what == WR_REQUEST_MAJOR ? now : now + PAUSE_DELAY_MIN;
    }
    if (now < chores->pause_due) {
        return chores->pause_due - now;
    }
    chores->pause_delay = least(2 * chores->pause_delay, SECOND);
    chores->pause_due = now + chores->pause_delay;
    lock_release(&heap->space.lock);
    const bool done =
        pause_collect(heap, (struct request){.what = what, .cause = WR_CAUSE_IDLE, .polite = true});
    lock_acquire(&heap->space.lock);
    if (done && what == WR_REQUEST_MAJOR) {
        chores->growth_at_idle_cycle = chores_growth(heap);
    }
    return 0;
}

static uint64_t chores_next(wr_heap *heap, uint64_t now) {
    struct chores *const chores = &heap->helpers.chores;
    if (now >= chores->next_tick) {
        chores_tick(heap, now);
    }
    const wr_request pause = chores_wanted_pause(heap);
    if (pause != WR_REQUEST_NONE) {
        return chores_try_pause(heap, pause, now);
    }
    if (chores->quiet && sweep_some(&heap->space, CHORES_SWEEP_STEP)) {
        return 0;
    }
    if (!sweep_is_pending(&heap->space) && chores_release_some(heap, now)) {
        return 0;
    }
    /* Some free memory cannot be returned, and a cycle may be waiting for an explicit safepoint. */
    const bool stuck = chores->quiet_ticks > 4 * QUIET_TICKS_FOR_CYCLE;
    if (!chores_outstanding(heap) || stuck) {
        chores->dormant = true;
        return NEVER;
    }
    return heap->world.phase == WR_PHASE_IDLE ? chores->next_tick - now : 4 * PAUSE_DELAY_MIN;
}

uint64_t chores_do(wr_heap *heap) {
    lock_acquire(&heap->space.lock);
    const uint64_t rest = chores_next(heap, os_now());
    lock_release_fairly(&heap->space.lock);
    return rest;
}

bool chores_need_waking(wr_heap *heap) {
    struct chores *const chores = &heap->helpers.chores;
    lock_acquire(&heap->space.lock);
    const bool needed = chores->dormant && chores_outstanding(heap);
    if (needed) {
        chores->dormant = false;
        chores->quiet_ticks = 0;
    }
    lock_release(&heap->space.lock);
    return needed;
}
