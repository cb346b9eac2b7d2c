/* Text goes straight to a descriptor, with no stream and no allocation. */
#include "libgc/output.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libgc/settings.h"
#include "report/errors.h"

enum { GC_LINE_MAX = 1024 };

static _Atomic int gc_log_descriptor = STDERR_FILENO;

static void gc_print_abort(const char *message) {
    if (message) {
        report_line("%s", message);
    }
}

GC_abort_func GC_on_abort = gc_print_abort;

__attribute__((format(printf, 2, 0))) static void gc_write(int descriptor, const char *format,
                                                           va_list arguments) {
    char text[GC_LINE_MAX];
    const int saved = errno;
    (void)vsnprintf(text, sizeof text, format, arguments);
    for (const char *rest = text; *rest;) {
        const ssize_t written = write(descriptor, rest, strlen(rest));
        if (written < 0 && errno != EINTR) {
            break;
        }
        rest += written > 0 ? written : 0;
    }
    errno = saved;
}

void GC_printf(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    gc_write(STDOUT_FILENO, format, arguments);
    va_end(arguments);
}

void GC_err_printf(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    gc_write(STDERR_FILENO, format, arguments);
    va_end(arguments);
}

void GC_log_printf(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    gc_write(gc_log_descriptor, format, arguments);
    va_end(arguments);
}

void GC_set_log_fd(int descriptor) {
    gc_log_descriptor = descriptor;
}

void gc_print_warning(char *format, GC_word argument) {
    GC_err_printf(format, argument);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the type is GC_warn_proc */
void GC_ignore_warn_proc(char *format, GC_word argument) {
    (void)format;
    (void)argument;
}

/* w3m prints the format later, so it is always a literal. */
void gc_warn(const char *format, GC_word argument) {
    GC_get_warn_proc()((char *)(uintptr_t)format, argument);
}

void gc_abort(const char *format, ...) {
    char message[GC_LINE_MAX];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    GC_get_abort_func()(message);
    abort();
}

void GC_abort_on_oom(void) {
    report_line("GC_abort_on_oom: out of memory");
    GC_get_abort_func()(NULL);
    exit(EXIT_FAILURE);
}
