/* The `verify` option: checks of every collection, which stop the program if they fail. Both run in
 * a pause, after runs have been retired. */
#ifndef WINDROW_INSPECT_VERIFY_H
#define WINDROW_INSPECT_VERIFY_H

#include "mutator/world.h"

/* Before a minor collection: every reference from an old object to a young one is remembered. */
INTERNAL void verify_barrier(const struct world *world);

/* After a trace: nothing reachable is still condemned. If the program has not run since the trace
 * began, `strict` holds conservative objects to that too. */
INTERNAL void verify_trace(struct world *world, const struct trace *trace, bool strict);

/* In place of the first, where written pages are tracked: checks the invariant of written.h. */
INTERNAL void verify_tracking(const struct space *space);

/* True the first time that it is asked about a bin's type. */
INTERNAL bool verify_first_warning(struct space *space, const struct bin *bin);

#endif
