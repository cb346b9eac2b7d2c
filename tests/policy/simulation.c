/* Time advances by a step of allocation, a slice or a pause. All threads act at once, and every
 * cost is jittered. In a large heap one step stands for many refills. */
#include "policy/simulation.h"

#include "support/test.h"

#define PROGRAM_NS_PER_BYTE 0.5
#define MINOR_NS_PER_BYTE 0.3
#define SWEEP_NS_PER_BYTE 0.01

static double jitter(struct simulation *s) {
    return 0.8 + (double)rng_below(&s->random, 400) / 1000;
}

static double running(const struct simulation *s) {
    return (double)least(s->load.threads, s->load.cpus);
}

static double marking_helpers(const struct simulation *s) {
    return (double)least(excess(s->load.cpus, s->load.threads),
                         policy_helpers(&s->policy, &s->ledger));
}

static uint64_t objects_alive(const struct simulation *s) {
    const double share = s->dropped                   ? 0
                         : s->load.shape == GROWING   ? 0.01 + 0.99 * s->done
                         : s->load.shape == SHRINKING ? (s->done < 0.4 ? 1 : 0.05)
                                                      : 1;
    return least(share_of(s->load.size, share / (1 + s->load.outside)),
                 s->ledger.old - s->ledger.finalizable - s->finalized);
}

/* A bursty program keeps everything for one stretch in four. */
static double survival_now(const struct simulation *s) {
    return s->load.shape == BURSTY && (unsigned)(s->done * 64) % 4 == 0 ? 1 : s->load.survival;
}

uint64_t simulation_resident(const struct simulation *s) {
    return s->ledger.heap + s->ledger.spare + s->ledger.external;
}

static void free_units(struct simulation *s, uint64_t bytes) {
    s->ledger.heap -= bytes;
    s->ledger.spare += bytes;
}

static void free_objects(struct simulation *s, uint64_t bytes) {
    if (s->load.destructor_ns > 0) {
        s->ledger.doomed += bytes;
    } else {
        free_units(s, bytes);
    }
}

/* Returns how much of the garbage that a trace has just found is kept for its finalizers. */
static uint64_t revive(struct simulation *s, uint64_t garbage) {
    const uint64_t revived = s->load.finalizer_ns > 0 ? garbage : 0;
    s->ledger.finalizable += revived;
    return revived;
}

static void mark(struct simulation *s, double ns) {
    struct ledger *const ledger = &s->ledger;
    if (ledger->phase == WR_PHASE_MARKING) {
        ledger->work = least(ledger->work + (uint64_t)(ns / s->load.mark_ns), s->cycle.live);
        ledger->marked = ledger->work;
        ledger->needs_pause = ledger->work == s->cycle.live;
    }
}

/* The helpers' part in `ns` of time. */
static void elapse(struct simulation *s, double ns) {
    struct ledger *const ledger = &s->ledger;
    ledger->now += (uint64_t)ns;
    const uint64_t before = ledger->work;
    mark(s, ns * marking_helpers(s) * jitter(s));
    s->cycle.worker_work += ledger->work - before;
    if (ledger->doomed > 0) {
        const uint64_t destroyed = least((uint64_t)(ns / s->load.destructor_ns), ledger->doomed);
        const uint64_t outside = least(share_of(destroyed, s->load.outside), ledger->external);
        ledger->doomed -= destroyed;
        ledger->external -= outside;
        ledger->external_removed += outside;
        free_units(s, destroyed);
    }
    if (ledger->finalizable > 0) {
        const uint64_t run = least((uint64_t)(ns / s->load.finalizer_ns), ledger->finalizable);
        ledger->finalizable -= run;
        s->finalized += run;
    }
    ledger->has_worker = policy_helpers(&s->policy, ledger) > 0;
    ledger->worker_marks = marking_helpers(s) > 0;
    policy_observe(&s->policy, ledger);
}

/* Returns the length of the pause, which the running threads share. */
static double collect_minor(struct simulation *s, bool routine) {
    struct ledger *const ledger = &s->ledger;
    struct minor_report report = {.young = ledger->young,
                                  .program_ns = ledger->now - ledger->pause_end,
                                  .skipped = routine && policy_skips_nursery(&s->policy)};
    double ns = (double)report.young * SWEEP_NS_PER_BYTE / running(s);
    if (!report.skipped) {
        const double survivors = (double)report.young * survival_now(s);
        const double needed = survivors * MINOR_NS_PER_BYTE * jitter(s) / running(s);
        const double allowed = (double)greatest(s->options.pause_ns * 2 / 3, 2 * s->load.fixed_ns);
        report.abandoned = routine && needed > allowed;
        report.marked = (uint64_t)(report.abandoned ? survivors * allowed / needed : survivors);
        report.fixed_ns = s->load.fixed_ns;
        ledger->roots = 8 * s->load.fixed_ns;
        ns += report.abandoned ? allowed : needed;
        s->outcome.traced += (double)report.young;
    }
    report.trace_ns = (uint64_t)ns;
    const uint64_t promoted = report.skipped || report.abandoned
                                  ? report.young
                                  : report.marked + revive(s, report.young - report.marked);
    free_objects(s, report.young - promoted);
    ledger->old += promoted;
    ledger->young = 0;
    policy_after_minor(&s->policy, ledger, routine ? &report : NULL, promoted);
    return ns + (double)report.fixed_ns;
}

static void begin_cycle(struct simulation *s, wr_cause cause, bool concurrent) {
    const uint64_t needed = objects_alive(s) + s->ledger.finalizable;
    const uint64_t reached = s->load.wrapped ? s->ledger.old - s->unwrapped : needed;
    s->unwrapped = excess(reached, needed);
    s->old_at_start = s->ledger.old;
    s->finalized_at_start = s->finalized;
    s->cycle = (struct major_report){.cause = cause,
                                     .live = reached,
                                     .fixed_ns = s->load.fixed_ns,
                                     .mark_ns = share_of(reached, s->load.mark_ns),
                                     .concurrent = concurrent};
    s->ledger.phase = WR_PHASE_MARKING;
    s->ledger.work = s->ledger.marked = 0;
    policy_after_start(&s->policy, &s->ledger);
}

/* Returns the time that the rest of the marking takes. */
static double end_cycle(struct simulation *s) {
    struct ledger *const ledger = &s->ledger;
    const double ns = (double)(s->cycle.live - ledger->work) * s->load.mark_ns / s->load.cpus;
    ledger->now += (uint64_t)ns;
    ledger->work = s->cycle.live;
    ledger->phase = WR_PHASE_IDLE;
    ledger->needs_pause = false;
    const uint64_t garbage = s->old_at_start - s->cycle.live;
    const uint64_t freed = garbage - revive(s, garbage - s->finalized_at_start);
    s->finalized -= s->finalized_at_start;
    ledger->old -= freed;
    if (s->options.collector == COLLECTOR_COPYING) {
        s->outcome.peak = greatest(s->outcome.peak, ledger->heap + ledger->old + ledger->external);
    }
    policy_after_major(&s->policy, ledger, &s->cycle);
    const uint64_t holes = least(share_of(s->cycle.live, s->load.holes), s->holes + freed);
    free_objects(s, freed + s->holes - holes);
    s->holes = holes;
    ledger->releases += s->unwrapped > 0;
    s->outcome.cycles++;
    s->outcome.marked += s->cycle.cause == WR_CAUSE_IDLE ? 0 : (double)s->cycle.live;
    return ns;
}

static void run_pause(struct simulation *s, struct request request) {
    struct ledger *const ledger = &s->ledger;
    const bool full = request.what == WR_REQUEST_FULL || !policy_is_generational(&s->policy);
    const uint64_t start = ledger->now;
    ledger->now += (uint64_t)collect_minor(s, !full && request.cause != WR_CAUSE_EXHAUSTION);
    const bool marking = ledger->phase == WR_PHASE_MARKING;
    if (marking && (ledger->needs_pause || request.outrun || full)) {
        s->outcome.outruns += end_cycle(s) > 0;
    }
    if (full) {
        begin_cycle(s, request.cause, false);
        end_cycle(s);
    } else if (!marking &&
               (request.what == WR_REQUEST_MAJOR || policy_cycle_is_due(&s->policy, ledger))) {
        begin_cycle(s, request.cause, true);
    }
    ledger->pause_start = start;
    ledger->pause_end = ledger->now;
    s->outcome.pauses++;
    s->outcome.pause_ns += (double)(ledger->now - start);
    s->outcome.long_pauses += ledger->now - start > s->options.pause_ns + 3 * s->load.fixed_ns;
    elapse(s, 0);
}

/* `threads` each give `ns` to the task. */
static void follow(struct simulation *s, struct advice advice, double threads, double ns) {
    if (advice.task == TASK_PAUSE) {
        run_pause(s, advice.request);
        return;
    }
    if (advice.task == TASK_MARK) {
        mark(s, ns * threads * jitter(s));
        s->outcome.assist_ns += ns;
    } else if (advice.task == TASK_AWAIT_DESTRUCTORS && advice.again) {
        ns += (double)s->ledger.doomed * s->load.destructor_ns / 16; /* for many slices */
    } else if (advice.task == TASK_AWAIT_FINALIZERS && advice.again) {
        ns += (double)s->ledger.finalizable * s->load.finalizer_ns / 16;
    } else if (advice.task == TASK_SCAVENGE) {
        s->ledger.spare = least(s->ledger.spare, advice.keep);
    }
    elapse(s, ns);
}

/* What the threads owe for `bytes`. In a large heap one slice stands for many. */
static void pay(struct simulation *s, uint64_t bytes) {
    const uint64_t batch = 1 + s->load.size / (64 * GIB);
    uint64_t tasks = policy_most_tasks(bytes / (uint64_t)running(s) / batch, false);
    for (s->ledger.paused_since = 0;; tasks -= tasks > 0) {
        s->ledger.coming = s->load.request ? bytes : 0;
        if (policy_wants_resident(&s->policy, &s->ledger)) {
            policy_note_resident(&s->policy, &s->ledger,
                                 simulation_resident(s) + s->load.other_memory);
        }
        const wr_request due = policy_trigger(&s->policy, &s->ledger);
        const struct advice advice = policy_advise(&s->policy, &s->ledger, due);
        if (advice.task == TASK_NONE || (tasks == 0 && !advice.again)) {
            return;
        }
        if (advice.task == TASK_PAUSE && s->ledger.paused_since == 0) {
            s->ledger.paused_since = s->ledger.now;
        }
        follow(s, advice, running(s), (double)(advice.ns * batch));
    }
}

static bool make_room(struct simulation *s, uint64_t bytes) {
    for (unsigned attempt = 0; s->ledger.heap + bytes > s->policy.limit; attempt++) {
        const struct advice advice =
            policy_advise_exhausted(&s->policy, &s->ledger, attempt, s->load.threads > 1, false);
        follow(s, advice, 1, 0);
        elapse(s, (double)s->ledger.doomed * s->load.destructor_ns);
        if (advice.task == TASK_NONE || (attempt == 1 && policy_is_thrashing(&s->policy))) {
            return false;
        }
    }
    return true;
}

static void allocate(struct simulation *s, uint64_t bytes) {
    struct ledger *const ledger = &s->ledger;
    const uint64_t outside = share_of(bytes, s->load.outside);
    const double ns = (double)(bytes + outside) * PROGRAM_NS_PER_BYTE * jitter(s) / running(s);
    ledger->coming = 0;
    ledger->young += bytes;
    ledger->allocated += bytes;
    ledger->heap += bytes;
    ledger->spare = excess(ledger->spare, bytes);
    ledger->external += outside;
    s->outcome.allocated += (double)bytes;
    s->outcome.program_ns += ns;
    s->outcome.peak = greatest(s->outcome.peak, simulation_resident(s));
    s->outcome.last_peak =
        s->done < 0.9 ? 0 : greatest(s->outcome.last_peak, simulation_resident(s));
    elapse(s, ns);
}

void simulation_start(struct simulation *s, struct load load, uint64_t stream) {
    *s = (struct simulation){.load = load,
                             .random = rng_new(stream),
                             .ledger = {.now = SECOND,
                                        .threads = load.threads,
                                        .cpus = load.cpus,
                                        .marks_garbage = load.finalizer_ns > 0 || load.wrapped}};
    assert_int_equal(options_read(&s->options, load.options), WR_OK);
    s->policy = (struct policy){.options = &s->options,
                                .reservation = 8 * KIB * GIB,
                                .memory_high = UINT64_MAX,
                                .memory_max = load.cgroup ? load.cgroup : UINT64_MAX};
    policy_plan(&s->policy);
}

void simulation_run(struct simulation *s) {
    const double total =
        (4 * (double)s->load.size / s->load.survival + 4.0 * GIB) / (1 + s->load.outside);
    struct outcome half = {0};
    uint64_t half_time = 0;
    while (s->done < 1 && !s->outcome.exhausted) {
        const uint64_t step = share_of(nursery_size(&s->policy), 0.125 / (1 + s->load.outside));
        const uint64_t bytes = s->load.request ? s->load.request : greatest(step, KIB);
        pay(s, bytes + share_of(bytes, s->load.outside));
        s->outcome.exhausted = !make_room(s, bytes);
        allocate(s, s->outcome.exhausted ? 0 : bytes);
        const struct advice advice = policy_advise_worker(&s->policy, &s->ledger);
        if (advice.task == TASK_SCAVENGE && s->ledger.has_worker) {
            follow(s, advice, 1, 0);
        }
        s->done = s->outcome.allocated / total;
        half = s->done < 0.5 ? s->outcome : half;
        half_time = s->done < 0.5 ? s->ledger.now : half_time;
    }
    s->outcome.pause_share =
        (s->outcome.pause_ns - half.pause_ns) / (double)(s->ledger.now - half_time + 1);
}

unsigned simulation_sleep(struct simulation *s, uint64_t time, bool drop) {
    const uint64_t end = s->ledger.now + time;
    unsigned wakes = 0;
    s->dropped |= drop;
    while (s->ledger.now < end) {
        const struct advice advice = policy_advise_worker(&s->policy, &s->ledger);
        const bool starting = advice.task == TASK_PAUSE && advice.request.what == WR_REQUEST_MAJOR;
        const uint64_t activity = s->ledger.allocated + s->dropped;
        if (advice.task == TASK_NONE) {
            wakes += advice.ns <= end - s->ledger.now;
            elapse(s, (double)least(advice.ns, end - s->ledger.now));
        } else if (!starting || policy_confirm_idle_cycle(&s->policy, &s->ledger, activity)) {
            follow(s, advice, 1, MILLISECOND);
        }
    }
    return wakes;
}
