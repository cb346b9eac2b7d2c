/* When to track written pages, for a program that has no barrier.
 *
 * Without tracking every collection is full and stopped, which is the fastest way to collect:
 * marking by written pages takes two or three times the CPU. So a heap is tracked only while that
 * at least halves its pauses, and it rests for a while if its cycles end in long ones regardless.
 */
#include "policy/policy.h"

/* A heap that has grown by this much unseen is taken to need a long pause. */
#define UNSEEN_MAX (32 * MIB)

/* The time of a smaller marking says little about a large one's, which is then taken to be this. */
#define TIMED_WORK_MIN MIB
#define NS_PER_WORK_USUAL 0.2

/* In quarters of the pause goal: how long a stopped marking starts tracking, and keeps it going. */
enum { START_QUARTERS = 9, KEEP_QUARTERS = 7 };

/* To scan a written page again, and to take the fault that reported it. */
enum { RESCAN_NS = 600, FAULT_NS = 800 };

enum { REST_MAX = 16 };

/* The usual period of a cgroup's CPU quota. What a marking takes beyond this is its own. */
#define DESCHEDULED_MAX (100 * MILLISECOND)

/* A pause that was descheduled says little, so the best of the last few counts. */
static uint64_t tracking_stopped_ns(const struct tracking_plan *plan, uint64_t work) {
    double best = 0;
    for (size_t i = 0; i < COUNT_OF(plan->ns_per_work); i++) {
        const double rate = plan->ns_per_work[i] > 0 ? plan->ns_per_work[i] : NS_PER_WORK_USUAL;
        best = i == 0 || rate < best ? rate : best;
    }
    return share_of(work, best);
}

/* While a heap is being built, marking gets slower for each byte too. So only the last one counts.
 */
static uint64_t tracking_next_stopped_ns(const struct policy *policy) {
    const struct tracking_plan *const plan = &policy->tracking;
    const double growth =
        share_between((double)policy->live / (double)(policy->peak_alive + 1), plan->growth, 2);
    const uint64_t work = share_of(policy->work, growth);
    const bool building = plan->timings > 0 && policy->live > policy->peak_alive / 4 * 5;
    const uint64_t last =
        share_of(work, plan->ns_per_work[(plan->timings - 1) % COUNT_OF(plan->ns_per_work)]);
    const uint64_t best = tracking_stopped_ns(plan, work);
    return building ? last : greatest(best, excess(last, DESCHEDULED_MAX));
}

static bool tracking_expects_long_pause(const struct policy *policy, const struct ledger *ledger,
                                        uint64_t traced) {
    const uint64_t quarters = policy->tracking.active ? KEEP_QUARTERS : START_QUARTERS;
    return tracking_next_stopped_ns(policy) + policy->tuning.tables_ns >
               policy->options->pause_ns / 4 * quarters ||
           (traced > UNSEEN_MAX && ledger->old + ledger->young >
                                       4 * greatest(policy->live, policy->peak_alive) + UNSEEN_MAX);
}

bool policy_wants_tracking(const struct policy *policy, const struct ledger *ledger,
                           uint64_t traced) {
    const struct options *const options = policy->options;
    const struct tracking_plan *const plan = &policy->tracking;
    if (options->collector != COLLECTOR_GENERATIONAL || options->tracking == TRACKING_OFF) {
        return false;
    }
    if (options->tracking == TRACKING_ON || policy->tuning.tracks ||
        options->stress.kind != STRESS_OFF) {
        return true;
    }
    /* What is written during a cycle keeps garbage, for which a cgroup may leave no room. */
    const bool squeezed =
        policy->soft_limit < policy->limit && policy->live > policy->soft_limit / 3 * 2;
    return plan->rest == 0 && !squeezed && tracking_expects_long_pause(policy, ledger, traced);
}

void policy_note_tracking(struct policy *policy, bool active) {
    policy->tracking.refused = !active && !policy->tracking.active;
    policy->tracking.active = active;
    policy_plan(policy);
}

/* A cycle was in vain if its last pause took most of the time that a stopped marking would have.
 * The time for roots counts against a stopped marking too: tracking the heap saves none of it, and
 * spends it in several pauses of each cycle. */
void tracking_after_major(struct policy *policy, uint64_t work, const struct major_report *report) {
    struct tracking_plan *const plan = &policy->tracking;
    const bool vain = excess(report->last_pause_ns, report->fixed_ns) >
                      greatest((tracking_stopped_ns(plan, work) + policy->tuning.tables_ns) / 4 * 3,
                               2 * policy->options->pause_ns);
    plan->outpaced = false;
    plan->growth = share_between((double)work / (double)(policy->work + 1), 1, 2);
    if (!report->concurrent && work >= TIMED_WORK_MIN) {
        plan->ns_per_work[plan->timings++ % COUNT_OF(plan->ns_per_work)] =
            (double)greatest(excess(report->mark_ns, policy->fixed_ns), 1) / (double)work;
    }
    if (!plan->active) {
        plan->rest = (unsigned)excess(plan->rest, 1);
    } else if (report->concurrent && report->cause == WR_CAUSE_ALLOCATION) {
        plan->rest = plan->last_rest =
            vain ? (unsigned)clamped(2 * plan->last_rest, 1, REST_MAX) : 0;
    }
}

/* Each failure allows more, so that marking ends however fast the program writes. */
uint64_t policy_remark_ns(const struct policy *policy, unsigned attempts) {
    enum { PATIENCE = 2, DOUBLING = 4 };
    const uint64_t late = excess(attempts, PATIENCE);
    const uint64_t ns = policy->options->pause_ns << least(late / DOUBLING, 20);
    return ns + ns / DOUBLING * (late % DOUBLING);
}

bool policy_remark_fits(struct policy *policy, unsigned attempts, uint64_t units) {
    const uint64_t allowed = policy_remark_ns(policy, attempts);
    policy->tracking.outpaced =
        units * RESCAN_NS > (attempts == 0 ? 3 : 1) * allowed || attempts > 1;
    return units * RESCAN_NS <= allowed;
}

uint64_t tracking_cost_ns(const struct minor_report *report) {
    return report->tracking_ns + report->faults * FAULT_NS;
}
