/* The `log` option: a line on stderr for each cycle, and a summary. */
#ifndef WINDROW_REPORT_LOG_H
#define WINDROW_REPORT_LOG_H

#include "report/recorder.h"

/* An event callback, whose data is the recorder. */
INTERNAL void log_event(const wr_event *event, void *data);

INTERNAL void log_summary(struct recorder *recorder, uint64_t bytes_allocated);

#endif
