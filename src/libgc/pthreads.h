/* Threads made through this library. */
#ifndef WINDROW_LIBGC_PTHREADS_H
#define WINDROW_LIBGC_PTHREADS_H

#include "heap/visit.h"

/* In a pause: the results of threads that have yet to be joined. */
INTERNAL void gc_results_visit(wr_visitor *visitor);

#endif
