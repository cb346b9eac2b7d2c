/* The `trace` option: events as Chrome's trace JSON, which Perfetto and DevTools open. */
#ifndef WINDROW_REPORT_TIMELINE_H
#define WINDROW_REPORT_TIMELINE_H

#include "report/output.h"
#include "report/recorder.h"

/* Guarded by the recorder's lock. */
struct timeline {
    const char *path;      /* NULL once it has ended */
    struct output *output; /* NULL in a forked child that has had no event yet */
    int process;
    uint32_t serial; /* of the file, among those that this process has begun */
    uint64_t flush_due, resident_due;
};

/* Failures are reported on stderr, and end the timeline. `path` must outlive it. */
INTERNAL void timeline_start(struct timeline *timeline, struct recorder *recorder,
                             const char *path);
INTERNAL void timeline_finish(struct timeline *timeline, struct recorder *recorder);

/* In a forked child: leaves the file to the parent. The next event begins one of the child's own.
 */
INTERNAL void timeline_leave_to_parent(struct timeline *timeline);

#endif
