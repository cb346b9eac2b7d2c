/* While anything is outstanding the helper looks at the heap a few times a second. After that it
 * sleeps until a pause wakes it, so an idle heap costs no CPU.
 *
 * A program is quiet when its old generation has all but stopped growing, and settled when it has
 * been quiet for a while. A settled program gets an idle cycle if it has grown since the last one.
 * If it goes on allocating it also gets one now and then regardless, because it may have dropped
 * what it built. It keeps only the free memory that its allocation is about to use. */
#include "collect/chores.h"

#include "collect/heap.h"
#include "os/machine.h"

#define CHORES_TICK (250 * MILLISECOND)
#define SETTLING_TIME (5 * CHORES_TICK)
enum { CHORES_SWEEP_STEP = 256 };

/* Less growth than this earns no idle cycle, and less free memory is not worth returning. */
#define IDLE_GROWTH_MIN (16 * MIB)
#define RELEASE_SLACK (8 * MIB)

/* Cycles that no growth has earned are spaced to take about a hundredth of a CPU. */
#define REVIEW_INTERVAL_MIN (2 * SECOND)
enum { REVIEW_NS_PER_SCANNED_BYTE = 32, REVIEW_NS_PER_LIVE_BYTE = 4 };

/* Memory that the heap needed this recently is kept. */
#define RELEASE_DELAY SECOND

/* Allocating threads get this long to run a pause that is due, before the helper tries. */
#define PAUSE_DELAY_MIN (5 * MILLISECOND)

/* Without a helper, allocating threads give chores this share of their time, in these pieces. */
enum { STAND_IN_SHARE = 8 };
#define STAND_IN_MIN (250 * MICROSECOND)
#define STAND_IN_MAX (5 * MILLISECOND)

/* Bytes that have ever become old, or may. */
static uint64_t chores_growth(const wr_heap *heap) {
    return heap->promoted_bytes + heap->helpers.chores.huge_object_bytes +
           (heap->space.generational ? 0 : heap->space.gauges.young_bytes);
}

static bool chores_may_collect(const wr_heap *heap) {
    return !heap->face.collects_itself && !heap_is_held(heap);
}

static bool chores_may_pause(const wr_heap *heap) {
    return chores_may_collect(heap) && !heap->world.explicit_safepoints;
}

/* When a program that has gone on allocating gets its next cycle, or NEVER. */
static uint64_t chores_review_time(const wr_heap *heap) {
    const struct pacer *const pacer = &heap->pacer;
    if (!heap->space.generational || !heap->options.incremental || pacer->live < IDLE_GROWTH_MIN) {
        return NEVER;
    }
    return heap->helpers.chores.marking_time +
           greatest(REVIEW_INTERVAL_MIN, pacer->work * REVIEW_NS_PER_SCANNED_BYTE +
                                             pacer->live * REVIEW_NS_PER_LIVE_BYTE);
}

static bool chores_owe_idle_cycle(const wr_heap *heap) {
    const struct chores *const chores = &heap->helpers.chores;
    const bool grown = excess(chores_growth(heap), chores->growth_at_idle_cycle) >=
                       greatest(IDLE_GROWTH_MIN, heap->pacer.live / 2);
    const bool active = heap_bytes_allocated(heap) > chores->allocated_at_marking;
    return chores_may_collect(heap) && !heap->policy &&
           (grown || (active && os_now() >= chores_review_time(heap)));
}

static bool chores_outstanding(const wr_heap *heap) {
    return heap->world.phase != WR_PHASE_IDLE || sweep_is_pending(&heap->space) ||
           heap->space.dirty_units * UNIT > RELEASE_SLACK || chores_owe_idle_cycle(heap);
}

/* The free memory that the heap will use before its next major cycle ends, or within a second. */
static uint64_t chores_room_wanted(const wr_heap *heap) {
    const struct chores *const chores = &heap->helpers.chores;
    const uint64_t goal = chores->peak_goal + chores->peak_goal / 8 + heap->pacer.nursery;
    uint64_t wanted = greatest(excess(goal, heap->space.gauges.heap_bytes), heap->pacer.nursery);
    if (chores->settled) {
        const uint64_t lately = excess(heap_bytes_allocated(heap), chores->allocated_at_tick[1]);
        wanted = least(wanted, lately * (SECOND / CHORES_TICK));
    }
    return wanted + RELEASE_SLACK;
}

bool chores_release_some(wr_heap *heap, uint64_t now) {
    struct chores *const chores = &heap->helpers.chores;
    if (heap->pacer.goal >= chores->peak_goal || now - chores->peak_time > RELEASE_DELAY) {
        chores->peak_goal = heap->pacer.goal;
        chores->peak_time = now;
    }
    return space_release_some(&heap->space, chores_room_wanted(heap));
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
    const uint64_t allocated = heap_bytes_allocated(heap);
    chores->quiet = excess(growth, chores->growth_at_tick) <= heap->space.gauges.old_bytes / 256;
    chores->growing_time = chores->quiet ? chores->growing_time : now;
    chores->active_time = allocated == chores->allocated_at_tick[0] ? chores->active_time : now;
    chores->settled = now - chores->growing_time >= SETTLING_TIME;
    chores->growth_at_tick = growth;
    chores->allocated_at_tick[1] = chores->allocated_at_tick[0];
    chores->allocated_at_tick[0] = allocated;
    chores->next_tick = now + CHORES_TICK;
}

/* Catches up with the program. A cycle that begins once it has settled is an idle one, whoever
 * began it. */
static void chores_observe(wr_heap *heap, uint64_t now) {
    struct chores *const chores = &heap->helpers.chores;
    if (chores->markings_seen != heap->world.markings) {
        chores->markings_seen = heap->world.markings;
        chores->marking_time = now;
        chores->allocated_at_marking = heap_bytes_allocated(heap);
        if (chores->settled) {
            chores->growth_at_idle_cycle = chores->growth_at_tick;
        }
    }
    if (now >= chores->next_tick) {
        chores_tick(heap, now);
    }
}

bool chores_want_cycle(const wr_heap *heap) {
    const struct chores *const chores = &heap->helpers.chores;
    return chores->settled && chores->markings_seen == heap->world.markings &&
           heap->world.phase == WR_PHASE_IDLE && !sweep_is_pending(&heap->space) &&
           chores_owe_idle_cycle(heap);
}

/* One step of sweeping or of returning memory. False if there is none to take. */
static bool chores_tidy_some(wr_heap *heap, uint64_t now) {
    const struct chores *const chores = &heap->helpers.chores;
    if (sweep_is_pending(&heap->space)) {
        return chores->quiet && sweep_some(&heap->space, CHORES_SWEEP_STEP);
    }
    return chores_release_some(heap, now);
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
    pause_collect(heap, (struct request){.what = what, .cause = WR_CAUSE_IDLE, .polite = true});
    lock_acquire(&heap->space.lock);
    return 0;
}

static uint64_t chores_next(wr_heap *heap, uint64_t now) {
    struct chores *const chores = &heap->helpers.chores;
    chores->dormant = false;
    chores_observe(heap, now);
    const bool may_pause = chores_may_pause(heap);
    if (may_pause && major_is_waiting(heap)) {
        return chores_try_pause(heap, WR_REQUEST_MINOR, now);
    }
    if (may_pause && chores_want_cycle(heap)) {
        return chores_try_pause(heap, WR_REQUEST_MAJOR, now);
    }
    if (chores_tidy_some(heap, now)) {
        return 0;
    }
    if (may_pause && heap->world.phase != WR_PHASE_IDLE) {
        return 4 * PAUSE_DELAY_MIN;
    }
    /* Some free memory cannot be returned, and a cycle may be waiting for an explicit safepoint. */
    const bool stuck = now - chores->active_time > 4 * SETTLING_TIME;
    if (!stuck && (!chores->settled || chores_outstanding(heap))) {
        return chores->next_tick - now;
    }
    chores->dormant = true;
    const uint64_t review = chores_review_time(heap);
    return review > now && review != NEVER ? review - now : NEVER;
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
        chores->dormant = chores->settled = false;
        chores->active_time = os_now();
    }
    lock_release(&heap->space.lock);
    return needed;
}

static void chores_summon(void *heap) {
    helpers_after_pause(heap);
}

void chores_expect(wr_heap *heap, uint64_t size) {
    if (size >= IDLE_GROWTH_MIN) {
        lock_acquire(&heap->space.lock);
        POKE(&heap->helpers.chores.huge_object_bytes,
             heap->helpers.chores.huge_object_bytes + size);
        lock_release(&heap->space.lock);
        host_call_blocked(chores_summon, heap);
    }
}

uint64_t chores_allowance(wr_heap *heap) {
    struct chores *const chores = &heap->helpers.chores;
    const struct space *const space = &heap->space;
    if (space->gauges.heap_bytes + space->dirty_units * UNIT < IDLE_GROWTH_MIN) {
        return 0;
    }
    const uint64_t now = os_now();
    const uint64_t allowance = (now - chores->stand_in_time) / STAND_IN_SHARE;
    if (allowance < STAND_IN_MIN) {
        return 0;
    }
    chores->stand_in_time = now;
    chores_observe(heap, now);
    return chores->settled ? least(allowance, STAND_IN_MAX) : 0;
}

void chores_tidy(wr_heap *heap, uint64_t allowance) {
    const uint64_t deadline = os_now() + allowance;
    bool more = true;
    for (uint64_t now = 0; more && (now = os_now()) < deadline;) {
        lock_acquire(&heap->space.lock);
        more = chores_tidy_some(heap, now);
        lock_release_fairly(&heap->space.lock);
    }
}
