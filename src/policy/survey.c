/* When to survey the roots and to read them ahead, so that no pause has to scan them all. */
#include "policy/policy.h"

/* Roots that take less time than this, or come to fewer bytes, are not worth watching. */
#define SURVEY_NS_MIN (150 * MICROSECOND)
#define SURVEY_BYTES_MIN MIB

/* A minor collection reads this much of them whatever came before. */
#define ROOT_ALLOWANCE_MIN (4 * MIB)

enum { SURVEY_INTERVAL_MAX = 64, WRITTEN_PAGE_NS = 700 };

static uint64_t survey_bytes_min(const struct policy *policy) {
    return policy->options->tracking == TRACKING_ON ? 1 : SURVEY_BYTES_MIN;
}

/* Roots that have suddenly grown may be watched instead of read, which is worth one nursery's
 * garbage to find out. Those that stay large must be read all the same. */
uint64_t policy_root_allowance(const struct policy *policy) {
    return greatest(ROOT_ALLOWANCE_MIN, 2 * policy->surveys.usual_bytes);
}

/* Surveys come ever more seldom while they list nothing, or pages that do not stay listed. One may
 * double a pause that the roots have made long already. */
struct survey_plan policy_plan_survey(struct policy *policy, struct root_report report) {
    struct surveys *const surveys = &policy->surveys;
    const enum tracking_choice mode = policy->options->tracking;
    surveys->usual_bytes = report.bytes;
    if (report.bytes >= ROOT_ALLOWANCE_MIN && !report.gave_up && !report.watched) {
        surveys->ns_per_mib = report.ns / (report.bytes / MIB);
    }
    if (mode == TRACKING_OFF ||
        (report.ns < SURVEY_NS_MIN && !report.gave_up && mode != TRACKING_ON)) {
        return (struct survey_plan){0};
    }
    const bool vain = 2 * report.lost >= report.gained;
    const bool due = surveys->since++ >= (vain ? surveys->interval + 1 : 0) || report.gave_up;
    if (due) {
        surveys->since = 0;
        surveys->interval =
            vain ? (unsigned)clamped(2 * surveys->interval, 1, SURVEY_INTERVAL_MAX) : 0;
    }
    return (struct survey_plan){greatest(report.ns, policy->options->pause_ns / 4),
                                survey_bytes_min(policy), due, false};
}

/* Each write to a watched page is a fault, and a smaller nursery only makes for more of them. So
 * the watch is given up once it has cost far more than to read all the roots in every pause, if
 * that would keep to the pause goal; or to a few goals, if it has cost far more again. */
bool policy_drops_watch(struct policy *policy, struct watch_report report) {
    enum { FAULT_NS = 1000, PLAIN_NS_PER_MIB = 35000, POINTERS_NS_PER_MIB = 250000 };
    struct surveys *const surveys = &policy->surveys;
    const uint64_t goal = policy->options->pause_ns;
    const uint64_t reading_ns =
        greatest(report.listed / MIB * greatest(surveys->ns_per_mib, PLAIN_NS_PER_MIB),
                 report.pointing / MIB * POINTERS_NS_PER_MIB);
    const uint64_t instead_ns =
        share_of(reading_ns, (double)report.young / (double)nursery_for_fixed_cost(reading_ns));
    surveys->loss_ns = excess(surveys->loss_ns + report.written * (FAULT_NS + WRITTEN_PAGE_NS),
                              instead_ns * (reading_ns < goal - goal / 4 ? 2 : 8));
    /* More than it costs to write every page once. */
    if (policy->options->tracking == TRACKING_ON || reading_ns > 4 * goal ||
        surveys->loss_ns <= report.listed / 2) {
        surveys->loss_ns = least(surveys->loss_ns, report.listed / 2);
        return false;
    }
    *surveys = (struct surveys){.interval = SURVEY_INTERVAL_MAX,
                                .usual_bytes = report.listed,
                                .ns_per_mib = surveys->ns_per_mib};
    return true;
}

void policy_note_unfinished_survey(struct policy *policy) {
    policy->surveys.usual_bytes = 0;
}

/* The log keeps what its pages held when they were read. A program that asks for a cycle expects
 * it to find all that is dead by now. An idle one may go slowly, and a review follows it. */
bool policy_log_is_stale(const struct request *request, uint64_t age_ns) {
    return request->cause == WR_CAUSE_ALLOCATION ? age_ns > 10 * SECOND
                                                 : request->cause != WR_CAUSE_IDLE;
}

bool policy_may_read_ahead(const struct policy *policy, const struct request *request) {
    return policy->options->tracking != TRACKING_OFF &&
           (request->deferrable || request->cause == WR_CAUSE_IDLE);
}

/* A page is listed, read and logged once each, and a few again. If it comes to more than that, they
 * are being written as fast as they are read. The log then holds much that is out of date, and its
 * memory is better used again. */
struct survey_plan policy_plan_reading(const struct policy *policy, struct reading_survey survey) {
    const bool surveys = survey.unlisted > policy_root_allowance(policy);
    if (survey.done >= 4 * (survey.listed + survey.unlisted) ||
        survey.logged > 2 * survey.pointing ||
        (!surveys && survey.unread < survey_bytes_min(policy))) {
        return (struct survey_plan){.afresh = survey.unread > survey.pointing / 2};
    }
    return (struct survey_plan){greatest(policy->options->pause_ns / 4, survey.roots_ns / 2),
                                survey_bytes_min(policy), surveys, false};
}

/* Listed pages are written as the program goes along, or they would not stay listed. */
uint64_t policy_fixed_root_ns(uint64_t roots_ns, uint64_t written_pages) {
    return excess(roots_ns, written_pages * WRITTEN_PAGE_NS);
}
