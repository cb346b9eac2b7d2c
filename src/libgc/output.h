/* Warnings, fatal errors and the log, through the hooks that clients set for them. */
#ifndef WINDROW_LIBGC_OUTPUT_H
#define WINDROW_LIBGC_OUTPUT_H

#include "libgc/abi.h"
#include "os/compiler.h"

/* `format` takes at most one argument, a word. The world must be running. */
INTERNAL void gc_warn(const char *format, GC_word argument);

/* The default warning procedure. */
INTERNAL void gc_print_warning(char *format, GC_word argument);

/* Tells the client's abort function, then aborts. */
INTERNAL void gc_abort(const char *format, ...)
    __attribute__((format(printf, 1, 2), noreturn, cold));

#endif
