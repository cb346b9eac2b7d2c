/* The pacer against a simulated program and machine, with no heap.
 *
 * Time advances a nursery at a time. Helpers mark while the program runs, the program assists when
 * the pacer says that marking is behind, and every cost is jittered. */
#include "collect/pacer.h"
#include "support/test.h"

#define PAUSE_GOAL MILLISECOND
#define PROGRAM_NS_PER_BYTE 0.4
#define MARK_NS_PER_BYTE 0.3
#define PROMOTE_NS_PER_BYTE(heap) ((heap) > GIB ? 0.15 : 0.02)
#define ROOT_NS (20 * MICROSECOND)

enum shape { STEADY, BURSTY, GROWING, SHRINKING };

struct load {
    enum shape shape;
    uint64_t size; /* the most that is ever live */
    double survival;
    unsigned cpus;
    uint64_t limit;
};

struct outcome {
    uint64_t pauses, long_pauses, majors, outruns;
    uint64_t peak, last_peak; /* of the heap: in all, and in the last tenth of the run */
    double allocated, traced; /* bytes, and those that were in a nursery that was traced */
    double program_ns, assist_ns;
};

struct simulation {
    struct load load;
    struct pacer pacer;
    struct outcome outcome;
    rng random;
    double done; /* from 0 to 1 */
    double now;
    uint64_t old, promoted;

    bool marking;
    struct marking_progress progress;
    uint64_t snapshot, helper_work;
    double last_end;
    uint64_t promoted_at_last_end;
};

static double jitter(struct simulation *s) {
    return 0.8 + (double)rng_below(&s->random, 400) / 1000;
}

static uint64_t live_now(const struct simulation *s) {
    const double share = s->load.shape == GROWING     ? 0.01 + 0.99 * s->done
                         : s->load.shape == SHRINKING ? (s->done < 0.4 ? 1 : 0.05)
                                                      : 1;
    return least((uint64_t)((double)s->load.size * share), s->old);
}

/* A bursty program keeps everything for one stretch in four. */
static double survival_now(const struct simulation *s) {
    return s->load.shape == BURSTY && (unsigned)(s->done * 64) % 4 == 0 ? 1 : s->load.survival;
}

/* Returns the bytes promoted. */
static uint64_t simulate_minor(struct simulation *s, uint64_t young, double program_ns) {
    const double survivors = (double)young * survival_now(s);
    const double deadline = (double)PAUSE_GOAL * 2 / 3;
    struct minor_report report = {
        .young_bytes = young, .program_ns = (uint64_t)program_ns, .skipped = s->pacer.skip > 0};
    double pause = (double)young * PROMOTE_NS_PER_BYTE(s->old);
    if (!report.skipped) {
        const double needed = survivors * MARK_NS_PER_BYTE * jitter(s);
        report.abandoned = needed > deadline;
        report.marked_bytes =
            (uint64_t)(report.abandoned ? survivors * deadline / needed : survivors);
        pause += report.abandoned ? deadline : needed;
        report.fixed_ns = ROOT_NS;
        s->outcome.traced += (double)young;
    }
    report.trace_ns = (uint64_t)pause;
    pacer_after_minor(&s->pacer, &report);
    s->outcome.pauses++;
    s->outcome.long_pauses += pause + (double)report.fixed_ns > (double)PAUSE_GOAL;
    s->now += pause;
    return report.skipped || report.abandoned ? young : (uint64_t)survivors;
}

static void simulate_end_of_marking(struct simulation *s) {
    pacer_after_major(&s->pacer, &(struct major_report){
                                     .live = s->snapshot,
                                     .work = s->snapshot,
                                     .grown = s->promoted - s->promoted_at_last_end,
                                     .interval_ns = (uint64_t)(s->now - s->last_end),
                                     .mark_ns = (uint64_t)((double)s->snapshot * MARK_NS_PER_BYTE),
                                     .overlapped = true,
                                     .spent = s->progress.spent,
                                     .helper_work = least(s->helper_work, s->snapshot),
                                 });
    s->old -= s->progress.old_at_start - s->snapshot;
    s->marking = false;
    s->last_end = s->now;
    s->promoted_at_last_end = s->promoted;
    s->outcome.majors++;
}

/* `young` bytes have been allocated, in `program_ns`. A thread may assist once for each segment. */
static void simulate_marking(struct simulation *s, uint64_t young, double program_ns) {
    const double slice_ns = 200.0 * MICROSECOND;
    const double helpers = (double)least(s->load.cpus - 1, 15);
    const uint64_t helped = (uint64_t)(helpers * program_ns / MARK_NS_PER_BYTE * jitter(s));
    s->helper_work += helped;
    s->progress.work += helped;
    for (uint64_t at = 0; at < young && s->progress.work < s->snapshot; at += 32 * KIB) {
        const enum marking_pace pace = pacer_judge(&s->pacer, &s->progress);
        if (pace == MARKING_ON_TIME) {
            break;
        }
        s->outcome.outruns += pace == MARKING_OUTRUN;
        s->outcome.assist_ns += slice_ns;
        s->now += slice_ns;
        s->progress.work += (uint64_t)(slice_ns / MARK_NS_PER_BYTE * (1 + helpers));
    }
    if (s->progress.work >= s->snapshot) {
        simulate_end_of_marking(s);
    }
}

static void simulate_step(struct simulation *s) {
    struct outcome *const outcome = &s->outcome;
    uint64_t young = pacer_young_budget(&s->pacer);
    if (s->pacer.skip > 0 && !s->marking) {
        young = clamped(excess(s->pacer.trigger, s->old), s->pacer.nursery, young);
    }
    const double program_ns = (double)young * PROGRAM_NS_PER_BYTE * jitter(s);
    s->now += program_ns;
    outcome->program_ns += program_ns;
    outcome->allocated += (double)young;
    outcome->peak = greatest(outcome->peak, s->old + young);
    outcome->last_peak = s->done < 0.9 ? 0 : greatest(outcome->last_peak, s->old + young);

    const uint64_t promoted = simulate_minor(s, young, program_ns);
    s->old += promoted;
    s->promoted += promoted;
    if (s->marking) {
        s->progress.spent += pacer_spend(young, promoted);
        simulate_marking(s, young, program_ns);
    } else if (s->old >= s->pacer.trigger) {
        s->marking = true;
        s->snapshot = live_now(s);
        s->helper_work = 0;
        s->progress = (struct marking_progress){.old_at_start = s->old};
    }
}

/* Runs until the old generation has turned over several times. */
static struct outcome simulate(struct load load) {
    struct simulation s = {.load = load, .random = rng_new(load.size + load.cpus)};
    pacer_configure(&s.pacer, (struct pacer_settings){.pause_ns = PAUSE_GOAL,
                                                      .growth = 80,
                                                      .limit = load.limit ? load.limit : UINT64_MAX,
                                                      .generational = true,
                                                      .incremental = true});
    const double total = 8 * (double)greatest(load.size, 256 * MIB);
    while (s.done < 1) {
        simulate_step(&s);
        s.done = (double)s.promoted / total;
    }
    return s.outcome;
}

static void check_goals(struct load load) {
    const struct outcome outcome = simulate(load);
    assert_int_equal(outcome.outruns, 0);
    assert_in_range(outcome.long_pauses, 0, outcome.pauses / 100);
    assert_in_range(outcome.peak, load.size, load.size * 11 / 4 + 16 * MIB);
    assert_true(outcome.majors > 2);
    if (load.shape == SHRINKING) {
        assert_in_range(outcome.last_peak, 0, load.size / 5 + 16 * MIB);
    }
    /* Given the CPUs, the helpers do nearly all of the marking. */
    if (load.cpus >= 16 && load.size >= GIB) {
        assert_true(outcome.assist_ns < outcome.program_ns / 10);
    }
}

static void both_goals_are_met_under_every_load(void **state) {
    (void)state;
    static const unsigned cpus[] = {1, 2, 16, 128};
    static const double survivals[] = {0.05, 0.3, 1};
    for (enum shape shape = STEADY; shape <= SHRINKING; shape++) {
        for (uint64_t size = 4 * MIB; size <= 16 * GIB; size *= 16) {
            for (size_t i = 0; i < COUNT_OF(cpus) * COUNT_OF(survivals); i++) {
                check_goals((struct load){shape, size, survivals[i / COUNT_OF(cpus)],
                                          cpus[i % COUNT_OF(cpus)], 0});
            }
        }
    }
}

static void both_goals_are_met_at_a_tebibyte(void **state) {
    (void)state;
    for (enum shape shape = STEADY; shape <= SHRINKING; shape++) {
        check_goals((struct load){shape, KIB * GIB, 0.9, shape == STEADY ? 1 : 128, 0});
    }
}

static void a_nursery_that_survives_is_seldom_traced(void **state) {
    (void)state;
    const struct outcome outcome = simulate((struct load){STEADY, GIB, 0.9, 2, 0});
    assert_true(outcome.traced < outcome.allocated / 10);
}

static void a_nursery_that_dies_is_always_traced(void **state) {
    (void)state;
    const struct outcome outcome = simulate((struct load){STEADY, GIB, 0.02, 2, 0});
    assert_true(outcome.traced == outcome.allocated);
}

static void tracing_resumes_after_a_burst(void **state) {
    (void)state;
    const struct outcome outcome = simulate((struct load){BURSTY, GIB, 0.02, 2, 0});
    assert_true(outcome.traced > outcome.allocated * 0.9);
}

static void cheap_marking_earns_less_memory(void **state) {
    (void)state;
    const struct outcome cheap = simulate((struct load){STEADY, GIB, 0.02, 2, 0});
    const struct outcome costly = simulate((struct load){STEADY, GIB, 1, 2, 0});
    assert_in_range(cheap.peak, GIB, GIB * 8 / 5);
    assert_in_range(costly.peak, GIB * 9 / 5, GIB * 11 / 4);
}

static void cycles_end_below_a_limit(void **state) {
    (void)state;
    for (unsigned cpus = 1; cpus <= 4; cpus *= 2) {
        const uint64_t limit = GIB + GIB / 4;
        const struct outcome outcome = simulate((struct load){STEADY, GIB, 0.5, cpus, limit});
        assert_int_equal(outcome.outruns, 0);
        assert_in_range(outcome.peak, GIB, limit);
    }
}

static void what_lies_unused_in_runs_does_not_shrink_the_nursery(void **state) {
    (void)state;
    struct pacer pacer = {0};
    pacer_configure(&pacer, (struct pacer_settings){.pause_ns = MILLISECOND,
                                                    .growth = 100,
                                                    .limit = UINT64_MAX,
                                                    .generational = true});
    pacer_after_minor(&pacer,
                      &(struct minor_report){.young_bytes = 100 * KIB, .unused_bytes = 400 * KIB});
    assert_int_equal(pacer_young_budget(&pacer), pacer.nursery + 400 * KIB);
    pacer_after_minor(&pacer,
                      &(struct minor_report){.young_bytes = 100 * KIB, .unused_bytes = GIB});
    assert_in_range(pacer_young_budget(&pacer), pacer.nursery, 8 * pacer.nursery);
}

static void a_nursery_that_wholly_survives_is_not_enlarged_for_its_probes(void **state) {
    (void)state;
    struct pacer pacer = {.live = GIB};
    pacer_configure(&pacer, (struct pacer_settings){.pause_ns = MILLISECOND,
                                                    .growth = 100,
                                                    .limit = UINT64_MAX,
                                                    .generational = true});
    for (int probe = 0; probe < 100; probe++) {
        pacer_after_minor(&pacer, &(struct minor_report){.young_bytes = pacer.nursery,
                                                         .marked_bytes = pacer.nursery,
                                                         .trace_ns = 100 * MICROSECOND});
    }
    assert_int_equal(pacer.nursery, 4 * MIB);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_goals_are_met_under_every_load),
        cmocka_unit_test(both_goals_are_met_at_a_tebibyte),
        cmocka_unit_test(a_nursery_that_survives_is_seldom_traced),
        cmocka_unit_test(a_nursery_that_dies_is_always_traced),
        cmocka_unit_test(tracing_resumes_after_a_burst),
        cmocka_unit_test(what_lies_unused_in_runs_does_not_shrink_the_nursery),
        cmocka_unit_test(a_nursery_that_wholly_survives_is_not_enlarged_for_its_probes),
        cmocka_unit_test(cheap_marking_earns_less_memory),
        cmocka_unit_test(cycles_end_below_a_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
