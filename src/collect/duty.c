/* Turns the pacer's budgets into pauses and assists. */
#include "collect/duty.h"

#include "collect/heap.h"
#include "mutator/barrier.h"
#include "os/machine.h"

/* A remembered place costs a minor collection about what this many bytes of nursery do. */
enum { REMEMBERED_COST = 32 };

#define POLICY_INTERVAL (64 * KIB)

/* How long an assist waits for a helper to share its work. */
#define ASSIST_PATIENCE (30 * MICROSECOND)

/* After this many collections in a row that each freed under this share of the heap, give up. */
enum { MEAGRE_MAX = 8, MEAGRE_SHARE = 64 };

struct duty {
    struct request request;
    enum marking_pace pace;
    uint64_t slice_ns;
    uint64_t chores_ns; /* to spend in a helper's place */
};

void duty_configure(wr_heap *heap) {
    const struct options *const options = &heap->options;
    heap->space.limit = least(options->limit, heap->space.span);
    pacer_configure(&heap->pacer, (struct pacer_settings){
                                      .pause_ns = options->pause_ns,
                                      .growth = options->growth,
                                      .limit = heap->space.limit,
                                      .generational = heap->space.generational,
                                      .incremental = options->incremental,
                                      .verifying = options->verify,
                                  });
}

void duty_impose_headroom(wr_heap *heap, uint64_t bytes) {
    lock_acquire(&heap->space.lock);
    heap->pacer.goal = heap->pacer.live + bytes;
    lock_release(&heap->space.lock);
}

/* What the built-in trigger wants. */
static wr_request duty_suggest(const wr_heap *heap, uint64_t coming) {
    const uint64_t young = heap->space.gauges.young_bytes;
    if (!heap->space.generational) {
        return young > 0 && major_is_due(heap, young + coming) ? WR_REQUEST_FULL : WR_REQUEST_NONE;
    }
    const uint64_t spent = young + heap->nursery_extra;
    const uint64_t surviving = heap->pacer.skip > 0 ? young : 0;
    const bool major = heap->world.phase == WR_PHASE_IDLE && major_is_due(heap, surviving);
    /* A nursery that will not be traced may be large, and is cut short to start a cycle on time. */
    if (spent == 0 ||
        spent + coming < (major ? heap->pacer.nursery : pacer_young_budget(&heap->pacer))) {
        return WR_REQUEST_NONE;
    }
    return major ? WR_REQUEST_MAJOR : WR_REQUEST_MINOR;
}

static wr_request duty_ask_policy(wr_heap *heap, wr_request suggestion, uint64_t coming) {
    const struct gauges *const gauges = &heap->space.gauges;
    if (heap_bytes_allocated(heap) + coming < heap->policy_due) {
        return WR_REQUEST_NONE;
    }
    const wr_request answer =
        heap->policy(&(wr_pressure){gauges->young_bytes, gauges->old_bytes, gauges->live_bytes,
                                    heap->external_bytes, suggestion},
                     heap->policy_data);
    heap->policy_due = heap_bytes_allocated(heap) + POLICY_INTERVAL;
    return answer;
}

static enum marking_pace duty_judge_marking(const struct mutator *m) {
    const wr_heap *const heap = heap_of(m);
    const uint64_t young = heap->space.gauges.young_bytes;
    struct marking_progress progress = heap->major.progress;
    progress.spent += pacer_spend(young, (uint64_t)((double)young * heap->pacer.survival));
    progress.work = heap->traces[MAJOR].work;
    const enum marking_pace pace = pacer_judge(&heap->pacer, &progress);
    /* With no helper at work, two things earn a slice regardless: the later phases, which have no
     * measure of progress, and a barrier that has cost about as much. */
    const bool urgent = heap->world.phase != WR_PHASE_MARKING || m->shaded >= SHADED_PER_REPORT;
    return pace == MARKING_ON_TIME && urgent && !helpers_are_marking(&heap->helpers)
               ? MARKING_BEHIND
               : pace;
}

/* Pauses for the major cycle alone leave the program at least half of the time. */
static bool duty_may_pause_again(const wr_heap *heap) {
    return os_now() - heap->last_pause_end >= heap->last_pause_end - heap->last_pause_start;
}

/* Under the space's lock. */
static struct duty duty_assess(const struct mutator *m, uint64_t coming) {
    wr_heap *const heap = heap_of(m);
    struct duty duty = {.request = {.what = duty_suggest(heap, coming),
                                    .cause = WR_CAUSE_ALLOCATION,
                                    .unless_after = heap->pauses + 1},
                        .slice_ns = heap->options.slice_ns};
    if (heap_is_held(heap)) {
        return (struct duty){0};
    }
    if (heap->policy) {
        duty.request.what = duty_ask_policy(heap, duty.request.what, coming);
        duty.request.cause = WR_CAUSE_POLICY;
    }
    if (heap->helpers.count == 0) {
        duty.chores_ns = chores_allowance(heap);
    }
    if (heap->world.phase != WR_PHASE_IDLE) {
        duty.pace = duty_judge_marking(m);
        duty.request.outrun = duty.pace == MARKING_OUTRUN;
        if (duty.request.what == WR_REQUEST_NONE &&
            (duty.request.outrun || (major_is_waiting(heap) && duty_may_pause_again(heap)))) {
            duty.request.what = WR_REQUEST_MINOR;
        }
    } else if (duty.request.what == WR_REQUEST_NONE && chores_want_cycle(heap)) {
        duty.request.what = WR_REQUEST_MAJOR;
        duty.request.cause = WR_CAUSE_IDLE;
    } else if (heap->helpers.count == 0 && heap->space.dirty_units > heap->pacer.goal / UNIT) {
        chores_release_some(heap, os_now());
    }
    return duty;
}

/* Returns true if it found work. With `wait`, it takes the whole slice regardless. */
static bool duty_assist(struct mutator *m, uint64_t slice_ns, bool wait) {
    wr_heap *const heap = heap_of(m);
    if (!m->tracer) {
        m->tracer = arena_alloc(&m->space->arena, sizeof *m->tracer);
    }
    if (!m->tracer || PEEK(&m->world->phase) == WR_PHASE_IDLE || major_is_waiting(heap)) {
        return false;
    }
    critical_enter();
    const uint64_t start = os_now();
    const bool worked = major_work(
        heap, m->tracer, (unsigned)m->serial,
        (struct quantum){start + slice_ns, wait ? NEVER : ASSIST_PATIENCE, &m->world->stopping});
    recorder_count_slice(&heap->recorder, &heap->major.record, os_now() - start);
    critical_leave();
    return worked;
}

/* What is owed short of a pause. An assist that finds nothing to share is not tried again for a
 * while. */
static void duty_work(struct mutator *m, const struct duty *duty) {
    enum { REST = 16 };
    const bool overdue = duty->pace > MARKING_BEHIND;
    if (overdue || (duty->pace == MARKING_BEHIND && m->assist_rest-- == 0)) {
        m->assist_rest = duty_assist(m, duty->slice_ns, overdue) ? 0 : REST;
    } else if (duty->chores_ns > 0 && !duty_assist(m, duty->chores_ns, false)) {
        chores_tidy(heap_of(m), duty->chores_ns);
    }
}

static void duty_defer(struct mutator *m) {
    m->wants_pacing = true;
    mutator_call_attention(m);
}

/* Garbage with destructors is not free until they have run, so the program may not get a whole
 * collection ahead of them. */
static void duty_collect(struct mutator *m, struct request request) {
    destructors_await(heap_of(m));
    if (!m->world->stopping || request.unless_after == 0) {
        pause_collect(heap_of(m), request);
    }
    mutator_poll(m);
}

void duty_pay(struct mutator *m, uint64_t coming, bool safepoint) {
    wr_heap *const heap = heap_of(m);
    helpers_note_growth(heap, safepoint && !heap->face.collects_itself);
    if (heap->face.collects_itself) {
        return;
    }
    lock_acquire(&heap->space.lock);
    heap->nursery_extra += m->remembered * REMEMBERED_COST;
    m->remembered = 0;
    const struct duty duty = duty_assess(m, coming);
    m->shaded %= SHADED_PER_REPORT;
    if (duty.request.what != WR_REQUEST_NONE && !safepoint) {
        heap->policy_due = 0;
    }
    lock_release(&heap->space.lock);

    if (duty.request.what == WR_REQUEST_NONE) {
        duty_work(m, &duty);
    } else if (safepoint) {
        duty_collect(m, duty.request);
    } else {
        duty_defer(m);
    }
    if (safepoint) {
        chores_expect(heap, coming);
    }
}

/* With no interval given, collections start at every allocation, and thin out as they add up and
 * as the heap grows, so that a large program still ends. */
static uint64_t duty_stress_interval(wr_heap *heap, uint64_t *pauses) {
    lock_acquire(&heap->space.lock);
    *pauses = heap->pauses;
    const uint64_t grown = 1 + heap->pauses / 256 + heap->space.old_objects / 64 +
                           heap->space.gauges.old_bytes / (64 * KIB);
    lock_release(&heap->space.lock);
    return heap->options.stress.interval ? heap->options.stress.interval : grown;
}

void duty_pay_stress(struct mutator *m, bool safepoint) {
    enum { FULL_EVERY = 16, STRESS_SLICE_NS = 2000 };
    wr_heap *const heap = heap_of(m);
    if (heap->face.collects_itself) {
        return;
    }
    if (m->stress_left > 1) {
        m->stress_left--;
        return;
    }
    if (!safepoint) {
        duty_defer(m);
        return;
    }
    uint64_t pauses = 0;
    m->stress_left = duty_stress_interval(heap, &pauses);
    const enum stress_kind kind = heap->options.stress.kind;
    struct request request = {
        .what = WR_REQUEST_MAJOR, .cause = WR_CAUSE_STRESS, .one_phase = true};
    if (kind == STRESS_MINOR) {
        request.what = WR_REQUEST_MINOR;
    } else if (kind == STRESS_FULL ||
               (kind == STRESS_MIXED && (space_can_move(m->space) || pauses % FULL_EVERY == 0))) {
        request.what = WR_REQUEST_FULL;
    }
    if (PEEK(&m->world->phase) != WR_PHASE_IDLE) {
        duty_assist(m, STRESS_SLICE_NS, false);
    }
    duty_collect(m, request);
}

bool duty_sweep(struct space *space, uint64_t deadline) {
    enum { STEP = 64 };
    bool swept = false;
    while (sweep_is_pending(space) && (!swept || os_now() < deadline)) {
        lock_acquire(&space->lock);
        swept |= sweep_some(space, STEP);
        lock_release_fairly(&space->lock);
    }
    return swept;
}

bool duty_volunteer(struct mutator *m, bool start) {
    wr_heap *const heap = heap_of(m);
    lock_acquire(&heap->space.lock);
    const uint64_t slice_ns = heap->options.slice_ns;
    const bool held = heap->holds > 0;
    lock_release(&heap->space.lock);

    bool worked = false;
    struct request request = {
        .what = WR_REQUEST_MINOR, .cause = WR_CAUSE_REQUEST, .one_phase = start};
    if (held) {
        return false;
    }
    if (major_is_waiting(heap)) {
        request.cause = start ? WR_CAUSE_REQUEST : WR_CAUSE_IDLE;
        worked = pause_collect(heap, request);
    } else if (PEEK(&m->world->phase) != WR_PHASE_IDLE) {
        worked = duty_assist(m, slice_ns, start);
        /* With no memory for a tracer, the only way to end the cycle is in a pause. */
        request.outrun = true;
        worked |= start && !m->tracer && pause_collect(heap, request);
    } else if (!duty_sweep(m->space, os_now() + slice_ns)) {
        request.what = WR_REQUEST_MAJOR;
        worked = start ? pause_collect(heap, request) : destructors_run(heap, os_now() + slice_ns);
    } else {
        worked = true;
    }
    mutator_poll(m);
    const bool unfinished = PEEK(&m->world->phase) != WR_PHASE_IDLE || sweep_is_pending(m->space);
    return start ? unfinished : worked && (unfinished || destructors_are_pending(heap));
}

/* False if the heap is so nearly full of live objects that going on would be thrashing. */
static bool duty_worth_going_on(wr_heap *heap) {
    lock_acquire(&heap->space.lock);
    const uint64_t limit = heap->space.limit;
    const bool meagre = excess(limit, heap->space.gauges.old_bytes) < limit / MEAGRE_SHARE;
    heap->meagre_collections = meagre ? (heap->meagre_collections + 1) % (MEAGRE_MAX + 1) : 0;
    const bool worthwhile = heap->meagre_collections < MEAGRE_MAX;
    lock_release(&heap->space.lock);
    return worthwhile;
}

bool duty_make_room(struct mutator *m, uint64_t size, unsigned attempt) {
    wr_heap *const heap = heap_of(m);
    if (heap->face.collects_itself) {
        return false;
    }
    if (m->world->explicit_safepoints) {
        m->exhausted = true;
        duty_defer(m);
        return false;
    }
    lock_acquire(&heap->space.lock);
    const bool hopeless = size > heap->space.limit;
    /* A minor collection is enough if the young generation is much of the heap. */
    const bool try_minor =
        heap->space.generational && heap->space.gauges.young_bytes > heap->space.limit / 8;
    lock_release(&heap->space.lock);

    struct request request = {.what = WR_REQUEST_FULL, .cause = WR_CAUSE_EXHAUSTION};
    if (attempt == 0) {
        if (destructors_are_pending(heap) || !try_minor) {
            destructors_await(heap);
            return !hopeless;
        }
        request.what = WR_REQUEST_MINOR;
    }
    request.compact = attempt >= 2;
    /* Other threads may take the room that a collection made, so they earn some more attempts. */
    const unsigned attempts = m->world->mutator_count > 1 ? 5 : space_can_move(m->space) ? 3 : 2;
    if (hopeless || attempt >= attempts || !pause_collect(heap, request)) {
        return false;
    }
    if (PEEK(&m->space->has_destructors)) {
        duty_sweep(m->space, NEVER);
        destructors_await(heap);
    }
    mutator_poll(m);
    return attempt != 1 || duty_worth_going_on(heap);
}
