/* Clocks, results and the stall meter. */
#include "support/figures.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

bool stall_meter_on;
static uint64_t last_tick_ns;
static uint64_t worst_stall_ns;

uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

void report(const char *name, double value) {
    printf("%s=%.10g\n", name, value);
}

void fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s: ", program_invocation_short_name);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    _Exit(EXIT_FAILURE);
}

void stall_meter_record(void) {
    const uint64_t now = now_ns();
    if (last_tick_ns != 0 && now - last_tick_ns > worst_stall_ns) {
        worst_stall_ns = now - last_tick_ns;
    }
    last_tick_ns = now;
}

void stall_meter_report(void) {
    if (stall_meter_on) {
        report("stall_ms", (double)worst_stall_ns / 1e6);
    }
}
