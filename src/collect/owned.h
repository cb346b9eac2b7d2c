/* An estimate of the memory that C++ objects with destructors own outside the heap, as through a
 * std::string. It is counted as if the program had called wr_external_add.
 *
 * What the rest of the process grows by, while such objects are made, is shared out among them.
 * That gives a cost for each, which goes on being charged when malloc reuses what the dead have
 * freed and nothing grows. A destructor refunds it. The estimate never exceeds the growth, so a
 * cost that is too high corrects itself, and one that is too low leads to more growth. */
#ifndef WINDROW_COLLECT_OWNED_H
#define WINDROW_COLLECT_OWNED_H

#include "mutator/world.h"

/* Guarded by the space's lock. It starts as zeros. */
struct owned {
    bool sampled;
    uint64_t other;   /* the process's memory that nothing else accounts for, at the last sample */
    uint64_t grown;   /* the part of it that came while such objects were made */
    uint64_t charged; /* the estimate */
    uint64_t count;   /* of objects that have not been destroyed */
    uint64_t cost;    /* of one object */
};

/* With no lock. Samples the process's memory, and charges for the objects that the thread has
 * `made` since it last did so. Returns how much. */
INTERNAL uint64_t owned_charge(wr_heap *heap, uint64_t made);

/* Under the space's lock, once so many destructors have run. */
INTERNAL void owned_refund(wr_heap *heap, uint64_t destroyed);

#endif
