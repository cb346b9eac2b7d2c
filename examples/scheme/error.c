/* Errors, reported as "FILE:LINE: error: MESSAGE". */
#include "scheme.h"

#include <stdarg.h>
#include <stdlib.h>

void begin_error(const interp *in, unsigned line) {
    (void)fflush(stdout);
    (void)fprintf(stderr, "%s:%u: error: ", in->path, line);
}

void print_briefly(value v, bool quoted) {
    if (!print(stderr, v, quoted, 20)) {
        (void)fputs("...", stderr);
    }
}

void end_error(void) {
    (void)fputc('\n', stderr);
    exit(EXIT_FAILURE);
}

void exit_program(int status) {
    if (fflush(stdout) != 0 || ferror(stdout)) {
        (void)fputs("scheme: cannot write the output\n", stderr);
        exit(2);
    }
    exit(status);
}

void fail(interp *in, value culprit, const char *format, ...) {
    begin_error(in, current_line(in));
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(stderr, format, arguments);
    va_end(arguments);
    if (culprit != UNDEFINED) {
        (void)fputc(' ', stderr);
        print_briefly(culprit, true);
    }
    end_error();
}

void fail_call(interp *in) {
    const bool exhausted = wr_last_status() == WR_NO_MEMORY || wr_last_status() == WR_TOO_LARGE;
    fail(in, UNDEFINED, "%s", exhausted ? "out of memory" : wr_last_error());
}
