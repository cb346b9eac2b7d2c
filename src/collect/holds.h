/* The program's holds on collection. Short ones may cover nearly all of its allocation, so what
 * they put off is taken up at the first safepoint after a thread's own have ended. */
#ifndef WINDROW_COLLECT_HOLDS_H
#define WINDROW_COLLECT_HOLDS_H

#include "mutator/world.h"

/* Changed under the space's lock. */
struct holds {
    unsigned count;
    bool in_the_way; /* of a collection, when the policy was last asked */
};

/* For any thread, with no lock. The second is false if there is no hold to release. */
INTERNAL void holds_add(wr_heap *heap);
INTERNAL bool holds_release(wr_heap *heap);

#endif
