/* Each member of the gang starts from its own thread's roots, whose objects are in its own cache.
 * Then it takes batches of remembered places, and at last whatever the others can spare. Meanwhile
 * the leader reads the roots that belong to no thread. */
#include "collect/minor_mark.h"

#include "collect/heap.h"
#include "heap/remembered.h"
#include "os/machine.h"
#include "trace/root_log.h"

uint64_t minor_deadline(const struct minor_marking *marking, uint64_t start) {
    const struct pause *const pause = marking->pause;
    const uint64_t allowed = policy_least_trace_ns(&pause->heap->pacing.policy, marking->roots_ns);
    return marking->routine ? greatest(pause->deadline, start + allowed) : NEVER;
}

static uint64_t minor_marking_deadline(const struct minor_marking *marking) {
    return root_pages_ran_over(&marking->marker->heap->space.root_pages)
               ? 0
               : minor_deadline(marking, marking->roots_end);
}

static void minor_raise(_Atomic uint64_t *word, uint64_t value) {
    for (uint64_t old = *word; old < value && !atomic_compare_exchange_weak(word, &old, value);) {
    }
}

static void minor_end_roots(struct minor_marking *marking, uint64_t start) {
    const uint64_t now = os_now();
    minor_raise(&marking->roots_ns, now - start);
    minor_raise(&marking->roots_end, now);
}

/* Shows a visitor some of the remembered set, little enough to be still in the cache when it
 * drains. False if it has had the last. A batch that is slow held a large callback object, which is
 * a fixed cost like the roots. */
static bool minor_take_remembered(struct minor_marking *marking, wr_visitor *visitor) {
    struct world *const world = &marking->marker->heap->world;
    enum { BATCH = 128, PLACES_PER_DRAIN = 8 * BATCH, PART_WORDS_PER_PLACE = 8 };
    size_t places[BATCH];
    for (size_t taken = 0; taken < PLACES_PER_DRAIN;) {
        struct part part;
        lock_acquire(&world->remembered_lock);
        const size_t count = remembered_take(world->space, places, BATCH);
        const bool has_part = count == 0 && remembered_take_part(world->space, &part);
        lock_release(&world->remembered_lock);
        if (count == 0 && !has_part) {
            return false;
        }
        const uint64_t start = world->space->has_callbacks ? os_now() : NEVER;
        for (size_t i = 0; i < count; i++) {
            visit_remembered(visitor, places[i]);
        }
        if (start != NEVER && os_now() - start > BATCH * MICROSECOND) {
            minor_end_roots(marking, start - marking->roots_ns); /* adds this batch's time */
        }
        if (has_part) {
            visit_part(visitor, part);
        }
        taken += has_part
                     ? 1 + least((part.to - part.from) / PART_WORDS_PER_PLACE, PLACES_PER_DRAIN)
                     : count;
    }
    return true;
}

static void minor_read_shares(struct world *world, struct mutator *member, struct tracer *tracer) {
    struct root_log log;
    root_log_open(&log, tracer->trace);
    log.visitor.pages = &world->space->root_pages;
    for (const struct mutator *m = NULL; (m = gang_take_share(world, member)) != NULL;) {
        roots_visit_thread(m, &log.visitor);
    }
    root_log_close_into(&log, &tracer->visitor);
}

static void minor_await_opening(struct trace *trace) {
    for (unsigned spins = 1; trace_is_closed(trace); spins++) {
        root_log_assist(trace);
        gang_idle(spins);
    }
}

static void minor_feed(struct minor_marking *marking, struct tracer *tracer) {
    do {
        if (!minor_take_remembered(marking, &tracer->visitor)) {
            marking->remembered_all = true;
        }
        tracer_drain(tracer, (struct quantum){.deadline = minor_marking_deadline(marking)});
    } while (!marking->remembered_all && os_now() < minor_marking_deadline(marking));
}

static bool minor_has_root_callbacks(const struct world *world) {
    const struct mutator *m = world->mutators;
    while (m && !m->own_roots) {
        m = m->next;
    }
    return m || world->embedded || registry_has_callbacks(&world->registry);
}

/* The other members begin when the trace opens. The program's root callbacks come before that, so
 * that they never run beside its trace callbacks. */
static void minor_read_common_roots(const struct minor_marking *marking) {
    struct marker *const marker = marking->marker;
    const bool early =
        marking->common == ROOTS_YOUNG_COMMON && !minor_has_root_callbacks(&marker->heap->world);
    if (early) {
        trace_open(marker->trace, true);
    }
    marker_visit_roots(marker, marking->common);
    if (!early) {
        trace_open(marker->trace, true);
    }
}

static void minor_mark_task(void *data, struct mutator *member, bool leader) {
    struct minor_marking *const marking = data;
    wr_heap *const heap = marking->marker->heap;
    struct tracer *const tracer =
        leader ? heap->tracer : marker_tracer_for(marking->marker, member);
    if (!tracer) {
        return;
    }
    if (!leader) {
        marking->feeding++;
        minor_await_opening(tracer->trace);
    }
    const uint64_t start = os_now();
    if (leader) {
        minor_read_common_roots(marking);
    }
    minor_read_shares(&heap->world, member, tracer);
    minor_end_roots(marking, start);
    if (leader) {
        pause_step(marking->pause, &marking->pause->cycle, WR_STEP_MARK);
        marking->parked_all =
            roots_visit_parked(&heap->world, &tracer->visitor, minor_marking_deadline(marking));
    }
    minor_feed(marking, tracer);
    marking->feeding--;
    for (unsigned spins = 1;; spins++) {
        const bool fed = marking->feeding == 0;
        const uint64_t deadline = minor_marking_deadline(marking);
        if (fed && (trace_is_quiet(tracer->trace) || os_now() >= deadline)) {
            break;
        }
        if (os_now() < deadline) {
            tracer_drain(tracer, (struct quantum){.deadline = deadline, .patience = NEVER});
        }
        gang_idle(spins);
    }
}

/* Only one thread copies. */
static bool minor_copy(struct minor_marking *marking) {
    struct marker *const marker = marking->marker;
    marker_visit_roots(marker, ROOTS_YOUNG);
    minor_end_roots(marking, marking->start);
    pause_step(marking->pause, &marking->pause->cycle, WR_STEP_MARK);
    weak_visit_young(marker);
    while (minor_take_remembered(marking, marker->visitor)) {
    }
    return marker_drain(marker, NEVER);
}

bool minor_mark(struct minor_marking *marking) {
    struct marker *const marker = marking->marker;
    struct world *const world = &marker->heap->world;
    marking->start = pause_step(marking->pause, &marking->pause->cycle, WR_STEP_ROOTS);
    if (marker->copying) {
        return minor_copy(marking);
    }
    weak_visit_young(marker); /* not timed with the roots, since it grows with the nursery */
    marking->feeding = 1;
    if (gang_size(&world->gang) > 1) {
        marking->common = ROOTS_YOUNG_COMMON;
        marker_prepare_roots(marker, ROOTS_YOUNG_COMMON);
        trace_expect_company(marker->trace);
        gang_run_shares(world, minor_mark_task, marking);
    } else {
        marking->common = ROOTS_YOUNG;
        gang_run(world, minor_mark_task, marking);
    }
    trace_close(marker->trace);
    return !root_pages_ran_over(&world->space->root_pages) && marking->parked_all &&
           marking->remembered_all && trace_is_quiet(marker->trace);
}
