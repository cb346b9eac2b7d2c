/* Clocks and results. A program reports each figure as a line `name=value` on standard output. */
#ifndef BENCH_FIGURES_H
#define BENCH_FIGURES_H

#include <stdbool.h>
#include <stdint.h>

uint64_t now_ns(void);

void report(const char *name, double value);

/* Prints the message on stderr and exits. */
void fail(const char *format, ...) __attribute__((format(printf, 1, 2), noreturn, cold));

/* The stall meter, for one thread: the longest time between two ticks. Off unless started. */
extern bool stall_meter_on;
void stall_meter_record(void);
void stall_meter_report(void);

static inline void tick(void) {
    if (stall_meter_on) {
        stall_meter_record();
    }
}

#endif
