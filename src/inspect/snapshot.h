/* The reachable objects as a .heapsnapshot file, which Chrome's DevTools opens. */
#ifndef WINDROW_INSPECT_SNAPSHOT_H
#define WINDROW_INSPECT_SNAPSHOT_H

#include "mutator/world.h"
#include "report/output.h"

/* In a pause. A failure is left in the output. */
INTERNAL void snapshot_write(struct world *world, struct output *output);

#endif
