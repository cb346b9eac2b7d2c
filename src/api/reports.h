/* Reports on a heap's contents. Any thread may ask for one, with no lock held. They are safepoints.
 */
#ifndef WINDROW_API_REPORTS_H
#define WINDROW_API_REPORTS_H

#include "os/compiler.h"
#include "windrow/base.h"

INTERNAL void reports_print_census(wr_heap *heap);
INTERNAL wr_status reports_write_snapshot(wr_heap *heap, const char *path);
INTERNAL wr_status reports_write_profile(wr_heap *heap, const char *path);

#endif
