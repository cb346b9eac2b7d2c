/* Chains: a run's slots handed out in bulk, each linked to the next through its first word. For a
 * heap without generations. */
#ifndef WINDROW_HEAP_CHAIN_H
#define WINDROW_HEAP_CHAIN_H

#include "heap/run.h"

/* Takes about `bytes` of the slots that the run can give without a refill, and returns the first,
 * or NULL. Apart from the link they are as allocation would leave them. Needs no lock. A thread
 * that is sampled gets only those that its sampler has been past. */
INTERNAL void *chain_cut(struct space *space, const struct allocator *allocator, struct run *run,
                         size_t bytes);

#endif
