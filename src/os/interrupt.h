/* Interrupting a thread with a signal, without the program noticing. */
#ifndef WINDROW_OS_INTERRUPT_H
#define WINDROW_OS_INTERRUPT_H

#include "os/compiler.h"

/* A system call that a thread was seen waiting in. */
struct os_call {
    long number;
    uintptr_t arguments[6];
    uintptr_t stack_pointer, next_instruction;
};

enum os_activity {
    OS_RUNNING,     /* on a CPU or waiting for one, or in a page fault */
    OS_WAITING,     /* in a call that os_continue_call can take over */
    OS_IN_CALL,     /* in some other call */
    OS_UNOBSERVABLE /* the kernel does not say */
};

/* Looks at a thread of this process from outside. */
INTERNAL enum os_activity os_observe(int thread_id, struct os_call *call);

/* A count that grows while the thread runs in the kernel. */
INTERNAL uint64_t os_kernel_ticks(int thread_id);

/* The state of an interrupted thread. It lies on that thread's stack, with all its registers. */
struct os_context;

/* The signal that interrupts. It can be chosen until the first interruption. */
INTERNAL int os_interrupt_signal(void);
INTERNAL void os_choose_interrupt_signal(int number);

/* Unblocks that signal in the calling thread. */
INTERNAL void os_allow_interrupts(void);

/* Has the thread call `handler`, which is the same in every call. */
INTERNAL bool os_interrupt(int thread_id, void (*handler)(struct os_context *context));

/* Whether the thread was about to make a system call, or had just left one. */
INTERNAL bool os_at_system_call(const struct os_context *context);

/* Whether the signal cut `call` short. If so the handler may go on with it, for what is left of
 * its time, and the program then sees that result as its own. */
INTERNAL bool os_interrupted_call(const struct os_context *context, const struct os_call *call);
INTERNAL void os_continue_call(struct os_context *context, const struct os_call *call);

/* The last act of a handler that leaves the thread free to be interrupted again. It has the call
 * that the signal cut short go on, if that can be done without losing count of its time; if not,
 * the program sees EINTR. `call` is NULL if it is not known. */
INTERNAL void os_repeat_call(struct os_context *context, const struct os_call *call);

/* If the finished call took a wake-up that was meant for any one of a lock's waiters, sends another
 * in its place. For a thread that cannot act on it yet. */
INTERNAL void os_pass_wake_on(const struct os_call *call);

#endif
