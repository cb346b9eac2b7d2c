/* A profile as the protocol buffer that pprof reads. */
#ifndef WINDROW_INSPECT_PPROF_H
#define WINDROW_INSPECT_PPROF_H

#include "inspect/profile.h"
#include "report/output.h"

/* For a blocked thread that holds no lock. A failure is left in the output. */
INTERNAL void pprof_write(struct profile *profile, struct output *output);

#endif
