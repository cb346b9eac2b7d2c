/* Making another thread call a handler, wherever it is, without the program noticing. Include
 * os/target.h for this. */
#ifndef WINDROW_OS_LINUX_INTERRUPT_H
#define WINDROW_OS_LINUX_INTERRUPT_H

#include <time.h>

#include "os/stack.h"

enum { OS_CALL_ARGUMENTS = 6 };

struct os_call {
    long number;
    uintptr_t arguments[OS_CALL_ARGUMENTS];
    uintptr_t stack_pointer, next_instruction;
};

/* What was seen of a thread just before it was signalled. */
struct os_sighting {
    bool in_call;
    struct os_call call;

    /* If it was asleep: where and when it last ran, by that CPU's own clock, and how often it has
     * slept. Otherwise `slept_at` is 0. */
    int cpu;
    uint64_t slept_at, sleeps;
};

/* The state of an interrupted thread. It lies on that thread's stack, with all its registers. */
struct os_context;

/* Runs on the interrupted thread, with every signal blocked. `sighting` may be NULL. So is
 * `context`, if the call was put off to the end of a critical section. */
typedef void os_interrupt_fn(struct os_context *context, const struct os_sighting *sighting);

/* A thread, as others need to know it. It lies in that thread's own memory. */
struct os_target {
    int id;      /* the kernel's; 0 until os_target_init */
    int proc_id; /* the same in /proc, which may belong to an outer PID namespace */
    clockid_t cpu_clock;
    int timer; /* the kernel's number for it, plus one; 0 if there is none */
    int alarm; /* the same, for os_interrupt_self */
    os_interrupt_fn *on_alarm;

    _Atomic unsigned
        signal_state; /* whoever changes it from idle owns the timer and the sighting */
    struct os_sighting sighting;
    _Atomic uint64_t sent_at;
};

/* For the calling thread, and again in a forked child. `handler` is the same in every call. */
INTERNAL void os_target_init(struct os_target *target, os_interrupt_fn *handler);

/* Has the thread call the handler soon. With `only_if_waiting`, leaves it alone if it is seen to be
 * running. Returns true if it found the thread waiting. */
INTERNAL bool os_interrupt(struct os_target *target, bool only_if_waiting);

/* Has the calling thread call `handler` after `ns`, in place of an earlier such call. It does
 * nothing unless libc can be made to lend its signal, which takes starting a thread. */
INTERNAL void os_interrupt_self(os_interrupt_fn *handler, uint64_t ns);

/* From the handler, inside a critical section: has it called again when that ends. */
INTERNAL void os_interrupt_later(void);

/* For the handler: where the frames that it interrupted begin. `context` is the one it was given.
 */
INTERNAL uintptr_t os_interrupted_stack_pointer(const struct os_context *context);

/* For the handler: whether qsort may be holding elements where no pause would find them. */
INTERNAL bool os_is_sorting(const struct os_context *context);

/* For the handler: when the sleep in `sighting` began, by os_now. Never too early; 0 if unknown. */
INTERNAL uint64_t os_sleep_start(const struct os_sighting *sighting);

/* Until its first use, changes what os_interrupt_signal gives. */
INTERNAL void os_choose_interrupt_signal(int number);

#endif
