/* Messages. wr_fail and wr_panic, in the public API, are the other two ways to say something. */
#ifndef WINDROW_REPORT_ERRORS_H
#define WINDROW_REPORT_ERRORS_H

#include "os/compiler.h"
#include "windrow/base.h"

/* Prints "windrow: " and one line on stderr. Allocates nothing, so it works in a pause. */
INTERNAL void report_line(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
