/* Walking records. */
#include "mutator/records.h"

#include "heap/segment.h"

/* One step of a walk costs about this much, counting 1 for a record and 4 for a segment. */
enum { RECORDS_STEP = 2048, RECORDS_SEGMENT_COST = 4 };

bool records_walk_some(const struct space *space, const struct record_walk *walk, size_t *cursor) {
    if (!(space->type_flags & walk->flags)) {
        return false;
    }
    for (size_t cost = 0; cost < RECORDS_STEP; cost += RECORDS_SEGMENT_COST) {
        const size_t segment = segment_next(space, cursor, space->extent / UNIT);
        if (segment == 0) {
            return cost > 0;
        }
        cost += records_walk_segment(space, walk, segment, false);
    }
    return true;
}
