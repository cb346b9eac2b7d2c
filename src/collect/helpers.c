/* Starting and ending helpers, and their main loop. */
#include "collect/helpers.h"

#include <limits.h>

#include "collect/heap.h"
#include "os/lifetime.h"
#include "os/machine.h"
#include "os/memory.h"
#include "trace/root_log.h"

/* How long one waits for another tracer to share, before it goes back to sleep. */
#define HELPER_PATIENCE (100 * MICROSECOND)

/* Beside the program it marks in turns of this length, and in between offers its CPU to whoever is
 * waiting for it. Otherwise a thread that the kernel had put on the same one would lose a whole
 * time slice, and the helper would lose its own in the middle of work that a pause has to wait for.
 */
#define HELPER_TURN (400 * MICROSECOND)

/* A minor collection that has taken this long has outgrown the cache. */
#define NURSERY_COLD_AFTER MILLISECOND

#define REST_DURING_PAUSE (2 * MILLISECOND)

struct helper {
    wr_heap *heap;
    unsigned number; /* from 1 */
    struct os_thread thread;
    struct helper *next;
    struct tracer tracer;
};

void helpers_init(struct helpers *helpers, uint64_t workers, unsigned cpus) {
    const bool chosen = workers != OPTION_UNSET;
    helpers->limit = (unsigned)(chosen ? workers : clamped(cpus - 1, 1, WORKERS_MAX));
    helpers->cpus = chosen ? UINT_MAX : cpus;
    helpers_note_demand(helpers, 1, 1);
    lock_init(&helpers->lock, LOCK_HELPERS);
}

void helpers_note_demand(struct helpers *helpers, unsigned busy, unsigned running) {
    helpers->busy = busy;
    helpers->spare = (unsigned)excess(helpers->cpus, greatest(running, 1));
}

void helpers_wake(struct helpers *helpers) {
    helpers->bell++;
    if (helpers->sleepers > 0) {
        os_wake_all(&helpers->bell);
    }
}

void helpers_before_allocating(wr_heap *heap, uint64_t coming, bool safepoint) {
    struct helpers *const helpers = &heap->helpers;
    const size_t frontier = round_up(PEEK(&heap->space.pages.frontier), OS_HUGE_PAGE);
    const bool grown = frontier != helpers->frontier_seen;
    const bool neglected = destructors_need_worker(heap) && heap->pacing.worker_alarm != 0;
    if (safepoint && (grown || neglected || coming >= MIB)) {
        helpers_provide(heap, coming);
    }
    if (grown) {
        helpers->frontier_seen = frontier;
    }
    if (grown && helpers_are_marking(helpers)) {
        helpers->interrupt = true;
        helpers_wake(helpers);
    }
}

/* False if the heap is far enough behind. */
static bool helper_prepare_pages(wr_heap *heap) {
    lock_acquire(&heap->space.lock);
    const size_t peak =
        heap_is_held(heap) ? heap->space.limit / 4 * 3 : policy_expected_peak(&heap->pacing.policy);
    const bool prepared = pages_prepare_some(&heap->space, peak);
    lock_release(&heap->space.lock);
    return prepared;
}

void helpers_recruit(struct trace *trace, uint64_t elapsed) {
    struct helpers *const helpers = &CONTAINER_OF(trace->space, wr_heap, space)->helpers;
    /* A lone thread's nursery is in its own cache, and helpers would only slow it down. */
    if (trace->generation == MINOR && helpers->busy <= 1 && elapsed < NURSERY_COLD_AFTER) {
        return;
    }
    const unsigned gang = gang_size(&CONTAINER_OF(helpers, wr_heap, helpers)->world.gang);
    if (PEEK(&trace->stopped) ? helpers->cpus > gang : helpers->spare > 0) {
        helpers_wake(helpers);
    }
}

/* With `anyway`, marks beside the program even though its threads may want every CPU. */
static bool helper_mark(struct helper *helper, bool anyway) {
    wr_heap *const heap = helper->heap;
    struct helpers *const helpers = &heap->helpers;
    const struct quantum quantum = {heap->world.stopping ? NEVER : os_now() + HELPER_TURN,
                                    HELPER_PATIENCE,
                                    helper->number == 1 ? &helpers->interrupt : &helpers->quit};
    root_log_assist(&heap->traces[MINOR]);
    root_log_assist(&heap->traces[MAJOR]);
    if (!trace_is_closed(&heap->traces[MINOR])) {
        tracer_bind(&helper->tracer, &heap->traces[MINOR], helper->number);
        tracer_drain(&helper->tracer, quantum);
    }
    return !trace_is_closed(&heap->traces[MAJOR]) && !major_is_waiting(heap) &&
           (anyway || helper->number <= helpers->spare || PEEK(&heap->traces[MAJOR].stopped)) &&
           major_work(heap, &helper->tracer, helper->number, quantum);
}

/* One round of the background worker. Returns how long it may then sleep. */
static uint64_t helper_work_in_background(struct helper *helper) {
    wr_heap *const heap = helper->heap;
    const bool interrupted = atomic_exchange(&heap->helpers.interrupt, false);
    /* The rest needs the space's lock, and to wait for that is to miss a pause's marking. */
    if (heap->world.stopping) {
        return helper_mark(helper, false) ? 0 : REST_DURING_PAUSE;
    }
    if (interrupted && helper_prepare_pages(heap)) {
        heap->helpers.interrupt = true; /* for the next, after a yield */
        return 0;
    }
    const bool destroyed =
        destructors_need_worker(heap) && destructors_run(heap, os_now() + MILLISECOND);
    if (helper_mark(helper, false) || destroyed) {
        return 0;
    }
    const struct advice advice = pacing_work_in_background(heap);
    const bool worked =
        advice.task == TASK_MARK ? helper_mark(helper, true) : advice.task != TASK_NONE;
    return worked ? 0 : advice.ns;
}

static void helper_main(void *data) {
    struct helper *const helper = data;
    struct helpers *const helpers = &helper->heap->helpers;
    os_name_thread("windrow");
    for (uint32_t bell = helpers->bell; !helpers->quit; bell = helpers->bell) {
        const uint64_t rest =
            helper->number == 1 ? helper_work_in_background(helper)
            : destructors_share(helper->heap, os_now() + MILLISECOND) || helper_mark(helper, false)
                ? 0
                : NEVER;
        if (rest > 0) {
            helpers->sleepers++;
            os_wait(&helpers->bell, bell, rest);
            helpers->sleepers--;
        } else if (!destructors_need_worker(helper->heap)) {
            os_yield();
        }
    }
}

/* If a thread cannot be had, the program's threads do the work. */
static bool helper_start(wr_heap *heap) {
    struct helpers *const helpers = &heap->helpers;
    struct helper *const helper = arena_alloc(&heap->space.arena, sizeof *helper);
    if (!helper) {
        return false;
    }
    helper->heap = heap;
    helper->number = helpers->count + 1;
    helper->next = helpers->list;
    helper->tracer.is_helper = true;
    if (!os_spawn(&helper->thread, helper_main, helper)) {
        arena_free(&heap->space.arena, helper, sizeof *helper);
        return false;
    }
    helpers->list = helper;
    helpers->count++;
    return true;
}

struct provision {
    wr_heap *heap;
    uint64_t wanted;
};

static bool helpers_are_lacking(const struct provision *provision) {
    const struct helpers *const helpers = &provision->heap->helpers;
    return helpers->count < provision->wanted && helpers->bans == 0 && !helpers->quit;
}

static void helpers_start_blocked(void *data) {
    const struct provision *const provision = data;
    lock_acquire(&provision->heap->helpers.lock);
    while (helpers_are_lacking(provision) && helper_start(provision->heap)) {
    }
    lock_release(&provision->heap->helpers.lock);
}

void helpers_provide(wr_heap *heap, uint64_t coming) {
    struct helpers *const helpers = &heap->helpers;
    bool overslept = false;
    struct provision provision = {heap,
                                  least(pacing_helpers(heap, coming, &overslept), helpers->limit)};
    if (helpers_are_lacking(&provision)) {
        host_call_blocked(helpers_start_blocked, &provision);
    }
    if (destructors_need_worker(heap)) {
        helpers->interrupt = true;
    }
    if (overslept || (helpers->spare > 0 && major_has_work(heap))) {
        helpers_wake(helpers);
    }
}

static void helpers_free(wr_heap *heap, struct helper *list, bool join) {
    for (struct helper *next = NULL; list; list = next) {
        next = list->next;
        if (join) {
            os_join(&list->thread);
        }
        arena_free(&heap->space.arena, list, sizeof *list);
    }
}

void helpers_forget(wr_heap *heap) {
    struct helpers *const helpers = &heap->helpers;
    helpers_free(heap, helpers->list, false);
    pages_end_preparing(&heap->space);
    destructors_forget_others(heap);
    helpers->list = NULL;
    helpers->count = 0;
    helpers->sleepers = 0;
    helpers->quit = false;
}

struct helper *helpers_dismiss(struct helpers *helpers) {
    lock_acquire(&helpers->lock);
    struct helper *const list = helpers->list;
    helpers->list = NULL;
    helpers->quit |= list != NULL;
    lock_release(&helpers->lock);
    return list;
}

/* No lock is held while they end, since a helper that is ending a pause may want it. */
void helpers_join(wr_heap *heap, struct helper *dismissed) {
    struct helpers *const helpers = &heap->helpers;
    if (dismissed) {
        helpers->interrupt = true;
        helpers_wake(helpers);
        helpers_free(heap, dismissed, true);
        helpers->count = 0;
        helpers->quit = false;
        os_wake_all(&helpers->quit);
    }
}

static void helpers_stop_blocked(void *data) {
    wr_heap *const heap = data;
    struct helpers *const helpers = &heap->helpers;
    lock_acquire(&helpers->lock);
    helpers->bans++;
    lock_release(&helpers->lock);
    helpers_join(heap, helpers_dismiss(helpers));
    while (helpers->quit) {
        os_wait(&helpers->quit, true, NEVER);
    }
}

void wr_helpers_stop(wr_heap *heap) {
    host_call_blocked(helpers_stop_blocked, heap);
}

void wr_helpers_allow(wr_heap *heap) {
    lock_acquire(&heap->helpers.lock);
    if (heap->helpers.bans == 0) {
        wr_panic("wr_helpers_allow: there is no wr_helpers_stop to match it");
    }
    heap->helpers.bans--;
    lock_release(&heap->helpers.lock);
}
