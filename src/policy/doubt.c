/* A destructor or finalizer may drop the last reference to other objects: by releasing a handle, or
 * by taking an entry out of a table. The cycle that found its object dead has marked those too.
 * Were these taken to be alive, the garbage of each cycle would earn the next one more headroom.
 *
 * They cannot be told from the rest, but all were either alive in the cycle before or promoted
 * since. So while there are signs of this, growth is believed only when the next cycle finds it
 * again. */
#include "policy/policy.h"

/* What a finalizer may have let go of, if it has released no root. */
#define DOUBT_PER_FINALIZER MIB

/* The ceiling has room for being wrong by this much. */
#define DOUBT_MIN (4 * MIB)

/* Growth is suspect before there has been any sign, since none comes until a destructor has run. */
bool doubt_is_possible(const struct policy *policy, const struct ledger *ledger) {
    const struct doubt *const doubt = &policy->doubt;
    return ledger->releases > 0 ||
           doubt->marked > doubt->believed + doubt->believed / 8 + DOUBT_MIN;
}

void doubt_after_start(struct policy *policy) {
    policy->doubt = (struct doubt){.believed = policy->live,
                                   .promoted = policy->promoted - policy->promoted_at_start,
                                   .finalizers = policy->start.finalizers,
                                   .releases = policy->start.releases};
}

uint64_t doubt_discount(const struct policy *policy, const struct ledger *ledger, uint64_t marked) {
    const struct doubt *const doubt = &policy->doubt;
    /* The spare room of weak tables is known. But a table may keep it for good, and the heap must
     * still have some of its own. */
    marked = excess(marked, least(ledger->dead_room, (marked + policy->external_live) / 3));
    const uint64_t signs = (ledger->finalizers - doubt->finalizers) * DOUBT_PER_FINALIZER;
    const uint64_t suspect =
        ledger->releases != doubt->releases ? doubt->promoted : least(doubt->promoted, signs);
    return greatest(excess(marked, excess(suspect, DOUBT_MIN)), least(marked, doubt->believed));
}
