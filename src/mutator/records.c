/* Walking records. */
#include "mutator/records.h"

#include "heap/segment.h"

/* One step of a walk costs about this much, counting 1 for a record and 4 for a segment. */
enum { RECORDS_STEP = 2048, RECORDS_SEGMENT_COST = 4 };

static size_t records_walk_segment(const struct space *space, const struct record_walk *walk,
                                   size_t segment, bool young_too) {
    const unsigned flags = segment_bin(space, segment)->flags;
    if (!(flags & walk->flags)) {
        return 0;
    }
    size_t count = 0;
    const struct word_range words = segment_words(space, segment);
    for (size_t word = words.from; word < words.to; word++) {
        for (uint64_t bits = young_too ? space->occupied[word] : segment_old_objects(space, word);
             bits; bits &= bits - 1, count++) {
            walk->function(space->base + lowest_offset(word, bits), flags, walk->argument);
        }
    }
    return count;
}

void records_walk_young(const struct space *space, const struct record_walk *walk) {
    for (size_t segment = space->type_flags & walk->flags ? space->young_segments : 0; segment != 0;
         segment = space->segments[segment].next) {
        records_walk_segment(space, walk, segment, true);
    }
}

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
