/* Keeping Valgrind quiet about conservative objects, at no cost to the tracer's loops. */
#include "heap/poison.h"

#include "heap/segment.h"

static void poison_excuse_segment(const struct space *space, size_t segment) {
    const struct slot slot = {segment_bin(space, segment), segment, 0};
    const size_t size = slot_size(space, &slot);
    const struct word_range words = segment_words(space, segment);
    struct os_range row = {0, 0};
    for (size_t word = words.from; word < words.to; word++) {
        for (uint64_t bits = space->occupied[word]; bits; bits &= bits - 1) {
            const uintptr_t object = (uintptr_t)space->base + lowest_offset(word, bits);
            if (object != row.high) {
                os_checker_define(row);
                row.low = object;
            }
            row.high = object + size;
        }
    }
    os_checker_define(row);
}

void poison_excuse_objects(const struct space *space) {
    const unsigned conservative = WR_CONSERVATIVE | TYPE_AMBIGUOUS;
    if (!space->poisoning || !(space->type_flags & conservative) || !os_under_valgrind()) {
        return;
    }
    size_t cursor = 1;
    for (size_t segment = 0; (segment = segment_next(space, &cursor, space->extent / UNIT)) != 0;) {
        if (segment_bin(space, segment)->flags & conservative) {
            poison_excuse_segment(space, segment);
        }
    }
}
