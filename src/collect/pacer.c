/* Three decisions: how large the nursery is, whether tracing it is worthwhile, and when a major
 * cycle starts and how hard it is pushed. */
#include "collect/pacer.h"

#define NURSERY_MIN (128 * KIB)
#define NURSERY_FIRST (512 * KIB)
#define NURSERY_CACHED MIB      /* fits a core's cache, so a smaller one gains nothing */
#define NURSERY_USUAL (4 * MIB) /* for each thread */
#define NURSERY_MAX (32 * MIB)
#define HEADROOM_USUAL (2 * MIB) /* the least, once a program has run for a while */

/* Above this, tracing the survivors costs more than a major cycle's share of the garbage. */
#define SURVIVAL_HIGH 0.4
#define SURVIVAL_TOTAL 0.9 /* a larger nursery would only make the probes longer */
#define SKIP_MAX (32 * MIB)
#define SKIP_STEP_MAX (8 * MIB)

/* The heap grows by just `growth` where that leaves marking this share of the program's time. */
#define MARKING_SHARE_USUAL 0.2
#define APPETITE_MIN 0.35
#define APPETITE_MAX 1.5

#define RUNWAY_MIN 0.05
#define RUNWAY_ALONE 0.2 /* with no helpers: enough to keep slices apart */
#define RUNWAY_MAX 0.4

/* Scanning roots for a nanosecond is paid for by allocating this many bytes. */
enum { BYTES_PER_ROOT_NS = 6 };

static uint64_t pacer_share(uint64_t bytes, double share) {
    return (uint64_t)((double)bytes * share);
}

static double pacer_between(double value, double low, double high) {
    return value < low ? low : value > high ? high : value;
}

/* Memory costs page faults, which a short program never earns back. So what a small heap is granted
 * regardless of its live data starts low, and rises to `usual` with what it allocates. */
static uint64_t pacer_grant(const struct pacer *pacer, uint64_t usual) {
    return least(NURSERY_FIRST + pacer->allocated / 64, usual);
}

static uint64_t pacer_bound_nursery(const struct pacer *pacer, uint64_t nursery, uint64_t root_ns) {
    const uint64_t usual = clamped(pacer->threads * NURSERY_USUAL, NURSERY_USUAL, NURSERY_MAX);
    const uint64_t for_roots = root_ns * BYTES_PER_ROOT_NS;
    nursery =
        least(nursery, greatest(clamped(pacer->live / 4, pacer_grant(pacer, usual), NURSERY_MAX),
                                least(for_roots, 8 * NURSERY_MAX)));
    if (pacer->settings.verifying) {
        nursery = greatest(nursery, pacer->goal);
    }
    return clamped(nursery, NURSERY_MIN, excess(pacer->settings.limit, pacer->live) / 4);
}

uint64_t pacer_young_budget(const struct pacer *pacer) {
    return pacer->slack + greatest(pacer->nursery, least(least(pacer->skip, pacer->skip_step),
                                                         pacer->goal - pacer->live));
}

/* What `growth` is a share of. */
static double pacer_basis(const struct pacer *pacer) {
    return (double)(pacer->live + pacer_grant(pacer, HEADROOM_USUAL));
}

static void pacer_set_goal(struct pacer *pacer) {
    const struct pacer_settings *const settings = &pacer->settings;
    const double growth = (double)settings->growth / 100 * pacer->appetite;
    uint64_t headroom =
        greatest((uint64_t)(pacer_basis(pacer) * growth), pacer_grant(pacer, HEADROOM_USUAL));
    if (!settings->generational) {
        headroom += pacer_grant(pacer, HEADROOM_USUAL); /* in place of a nursery */
        headroom = greatest(headroom, least(pacer->root_ns * BYTES_PER_ROOT_NS, NURSERY_MAX));
    }

    /* Near the limit cycles come sooner, but never back to back: exhaustion takes over there. */
    const uint64_t room = excess(settings->limit, pacer->live);
    headroom = least(headroom, greatest(room - room / 4, settings->limit / 32 + NURSERY_MIN));

    pacer->goal = pacer->live + headroom;
    pacer->trigger = pacer->goal;
    if (settings->generational && settings->incremental) {
        pacer->trigger -= pacer_share(headroom, pacer->runway);
    }
}

void pacer_configure(struct pacer *pacer, struct pacer_settings settings) {
    pacer->settings = settings;
    if (pacer->nursery == 0) {
        pacer->nursery = NURSERY_FIRST;
        pacer->runway = RUNWAY_ALONE;
        pacer->appetite = 1;
        pacer->skip_step = SKIP_STEP_MAX;
    }
    pacer_set_goal(pacer);
    pacer->nursery = pacer_bound_nursery(pacer, pacer->nursery, pacer->root_ns);
}

/* While most of the nursery survives, traces are only probes, and ever further apart. */
static void pacer_plan_skips(struct pacer *pacer, const struct minor_report *report) {
    const double survival = (double)report->marked_bytes / (double)report->young_bytes;
    const bool high =
        survival > SURVIVAL_HIGH ||
        (report->abandoned && (survival > SURVIVAL_HIGH / 2 || pacer->nursery <= NURSERY_CACHED));
    pacer->survival = report->abandoned ? 1 : survival;
    pacer->peak_survival = pacer_between(pacer->peak_survival * 0.97, pacer->survival, 1);
    pacer->last_skip = high ? clamped(2 * pacer->last_skip, pacer->nursery, SKIP_MAX) : 0;
    pacer->skip = pacer->last_skip;
}

void pacer_after_minor(struct pacer *pacer, const struct minor_report *report) {
    pacer->allocated += report->young_bytes;
    pacer->threads = report->threads;
    /* With many types or threads, runs alone would spend the budget. */
    pacer->slack = least(least(report->unused_bytes, 4 * pacer->nursery),
                         excess(pacer->settings.limit, pacer->goal) / 4);
    if (report->skipped) {
        pacer->skip = excess(pacer->skip, greatest(report->young_bytes, NURSERY_MIN));
        pacer->survival = 1;
        /* Even this takes time, and more in a large heap, whose bitmaps miss the cache. */
        const bool slow = report->trace_ns > pacer->settings.pause_ns / 4;
        const uint64_t step = pacer->skip_step / 8 * (slow ? 7 : 9);
        pacer->skip_step = clamped(step, NURSERY_MIN, SKIP_STEP_MAX);
        return;
    }
    /* One that something else brought on early says little about a full nursery. */
    if (report->young_bytes < least(pacer->nursery, NURSERY_MIN) / 2) {
        return;
    }
    pacer_plan_skips(pacer, report);

    const uint64_t allowed = greatest(pacer->settings.pause_ns / 2, report->fixed_ns);
    const uint64_t pause = report->fixed_ns + report->trace_ns;
    uint64_t nursery = pacer->nursery;
    if (report->abandoned || report->trace_ns > allowed) {
        nursery -= nursery / (pacer->skip > 0 ? 8 : 4);
    } else if (pacer->survival > SURVIVAL_TOTAL && nursery >= NURSERY_USUAL) {
        nursery = greatest(nursery - nursery / 4, NURSERY_USUAL);
    } else if (pause * 25 > report->program_ns && report->trace_ns * 3 < allowed * 2) {
        nursery += nursery / 2;
    } else if (pause * 100 < report->program_ns && nursery > NURSERY_CACHED) {
        nursery -= nursery / 16;
    }
    /* The lesser of two, so that one descheduled pause does not enlarge the nursery. */
    pacer->nursery = pacer_bound_nursery(pacer, nursery, least(report->fixed_ns, pacer->root_ns));
    pacer->root_ns = report->fixed_ns;
}

/* Time falls as one over the headroom while memory rises with it, so the best headroom goes as the
 * square root of what marking costs. Each cycle takes one step of Heron's method towards that. */
static void pacer_adjust_appetite(struct pacer *pacer, const struct major_report *report) {
    const double share = (double)report->mark_ns / (double)report->interval_ns;
    const double square = share * (double)report->grown / pacer_basis(pacer) / MARKING_SHARE_USUAL;
    pacer->appetite =
        pacer_between((pacer->appetite + square / pacer->appetite) / 2, APPETITE_MIN, APPETITE_MAX);
}

void pacer_after_major(struct pacer *pacer, const struct major_report *report) {
    if (report->overlapped) {
        double needed = RUNWAY_ALONE;
        if (report->helper_work > 0) {
            /* What the helpers would have needed on their own, and a little more. */
            needed = 1.2 * (double)report->spent * (double)report->work /
                     (double)report->helper_work / (double)(pacer->goal - pacer->live);
        }
        pacer->runway = (pacer->runway + pacer_between(needed, RUNWAY_MIN, RUNWAY_MAX)) / 2;
    }
    pacer->live = report->live;
    pacer->work = report->work;
    if (report->interval_ns > 0) {
        pacer_adjust_appetite(pacer, report);
    }
    if (!pacer->settings.generational) {
        pacer->root_ns = report->root_ns;
        pacer->allocated += report->grown;
    }
    pacer_set_goal(pacer);
}

/* Marking should be as far through its work as the program is through its allowance. The work is
 * taken to be last time's. Once it proves to be more, the heap is growing: then the worst case is
 * assumed, and the allowance stretched to match. */
enum marking_pace pacer_judge(const struct pacer *pacer, const struct marking_progress *progress) {
    const uint64_t headroom = pacer->goal - pacer->live;
    uint64_t allowance = greatest(excess(pacer->goal, progress->old_at_start),
                                  pacer_share(headroom, pacer->runway)) +
                         1;
    uint64_t expected = pacer->work;
    if (progress->work >= expected) {
        expected = greatest(progress->old_at_start, progress->work) + 1;
        allowance += headroom / 2;
    }
    allowance = least(allowance, excess(pacer->settings.limit, progress->old_at_start) / 3 * 2 + 1);
    if (progress->spent > allowance + greatest(pacer->goal, 2 * NURSERY_MAX)) {
        return MARKING_OUTRUN;
    }
    if (progress->spent > allowance + allowance / 2) {
        return MARKING_OVERDUE;
    }
    /* Helpers get a head start, in which to wake up. */
    const uint64_t due = excess(progress->spent, allowance / 8);
    return (double)progress->work / (double)expected < (double)due / (double)allowance * 8 / 7
               ? MARKING_BEHIND
               : MARKING_ON_TIME;
}
