/* A host is an operating-system thread that is attached to one heap or more.
 *
 * It is either running, and may touch its heaps, or blocked, with its registers saved on its stack.
 * It blocks in all of its heaps at once, so a thread that waits for one never holds up another.
 *
 * The stop protocol is Dekker's. A collector sets its world's `stopping` and then reads each host's
 * state; a host sets its state to running and then reads `stopping`, and blocks again if it is set.
 * So a host that the collector has once seen blocked stays out of the heap until the world resumes.
 */
#ifndef WINDROW_MUTATOR_HOST_H
#define WINDROW_MUTATOR_HOST_H

#include "os/interrupt.h"
#include "os/modules.h"
#include "os/thread.h"

enum host_state { HOST_RUNNING, HOST_BLOCKED };

struct host {
    _Atomic uint32_t state;
    uintptr_t stack_pointer; /* while blocked: its roots lie from here up */
    void *fake_stack;
    _Atomic uint32_t detained;   /* once blocked, it stays so */
    struct mutator *attachments; /* latest first; only the thread itself reads the list */

    int id; /* the kernel's; 0 until the thread first attaches */
    struct os_range stack;
    struct os_tls tls;
    const unsigned *critical_depth;

    /* For signalling the thread when it is late. */
    _Atomic unsigned exacting; /* attachments to heaps for which a system call is no safepoint */
    _Atomic unsigned nudge;    /* an enum nudge */
    bool call_known;
    struct os_call call;
};

INTERNAL THREAD_LOCAL struct host this_host;

/* Fills in this thread's host, the first time. False if memory is short. */
INTERNAL bool host_prepare(void);

/* Calls `function` with this thread blocked. Any thread may, attached or not, blocked or not. */
INTERNAL void host_call_blocked(void (*function)(void *), void *argument);

/* The same, for a function of the program's, which may be cancelled or jump out. */
INTERNAL void host_call_program_blocked(void (*function)(void *), void *argument);

/* From inside either of those, calls `function` with this thread running. */
INTERNAL void host_call_unblocked(void (*function)(void *), void *argument);

/* Waits out any pause that has been asked for. */
INTERNAL void host_park(void);

/* While a thread is detained, it does not return from the next time that it blocks. */
INTERNAL void host_detain(struct host *host, bool detained);

/* Signals a late thread, having seen it in `call` if that is not NULL. If the signal finds it where
 * that is safe, it blocks: for one pause, or for the rest of the call. */
INTERNAL void host_nudge(struct host *host, const struct os_call *call);

#endif
