/* When to survey the roots and to read them ahead, so that no pause has to scan them all. */
#include "policy/policy.h"

/* Roots that take less time than this, or come to fewer bytes, are not worth watching. */
#define SURVEY_NS_MIN (150 * MICROSECOND)
#define SURVEY_BYTES_MIN MIB

/* A minor collection reads this much of them whatever came before. */
#define ROOT_ALLOWANCE_MIN (4 * MIB)

enum { SURVEY_INTERVAL_MAX = 64 };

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
                                survey_bytes_min(policy), due};
}

void policy_note_unfinished_survey(struct policy *policy) {
    policy->surveys.usual_bytes = 0;
}

bool policy_may_read_ahead(const struct policy *policy, const struct request *request) {
    return policy->options->tracking != TRACKING_OFF &&
           (request->deferrable || request->cause == WR_CAUSE_IDLE);
}

/* A page is listed once and read once, and a few again. If it comes to more than that, they are
 * being written as fast as they are read. */
struct survey_plan policy_plan_reading(const struct policy *policy, struct reading_survey survey) {
    const bool surveys = survey.unlisted > policy_root_allowance(policy);
    if (survey.done >= 3 * (survey.listed + survey.unlisted) ||
        (!surveys && survey.unread < survey_bytes_min(policy))) {
        return (struct survey_plan){0};
    }
    return (struct survey_plan){greatest(policy->options->pause_ns / 4, survey.roots_ns / 2),
                                survey_bytes_min(policy), surveys};
}

/* Listed pages are written as the program goes along, or they would not stay listed. */
uint64_t policy_fixed_root_ns(uint64_t roots_ns, uint64_t written_pages) {
    enum { WRITTEN_PAGE_NS = 700 };
    return excess(roots_ns, written_pages * WRITTEN_PAGE_NS);
}
