/* Finishing, inside a signal handler, the wait that the signal interrupted. The program then sees
 * the result that it would have seen anyway. */
#ifndef WINDROW_OS_LINUX_WAIT_H
#define WINDROW_OS_LINUX_WAIT_H

#include <setjmp.h>

#include "os/linux/syscall.h"

struct os_wait {
    struct os_context *context;
    struct syscall_site site;
    const struct wait_rule *rule;
    const struct os_sighting *sleep; /* how long the call had slept, if that is known */
    uint64_t start;                  /* of the call, at the latest */
    size_t done;                     /* bytes that it has moved */

    /* For a second signal that interrupts the handler's own call. */
    uintptr_t frame;
    volatile uintptr_t returning;
    volatile long result;
    volatile bool cut_short;
    sigjmp_buf again;
};

/* Whether the thread was waiting, in a way that os_wait_finish can take over. */
INTERNAL bool os_wait_find(struct os_wait *wait, struct os_context *context,
                           const struct os_sighting *sighting);

/* Whether the program would notice if the handler returned now. If not, the kernel repeats the
 * call.
 */
INTERNAL bool os_wait_is_broken(const struct os_wait *wait);

/* Whether the call has a timeout that starts again unless a sighting says how long it has slept. */
INTERNAL bool os_wait_loses_time(const struct os_wait *wait);

/* Waits for the rest of the call. The program's signals are taken meanwhile, so this may not
 * return.
 */
INTERNAL void os_wait_finish(struct os_wait *wait);

/* The wait whose os_wait_finish the context is in, or NULL. A handler that finds one ends with
 * os_wait_rejoin, since to return would make the kernel forget how long a sleep has left. */
INTERNAL struct os_wait *os_wait_in_progress(const struct os_context *context);
INTERNAL void os_wait_rejoin(struct os_wait *wait, const struct os_context *context)
    __attribute__((noreturn));

/* Whether the call may take a wake-up that was meant for any one of a lock's waiters. If such a
 * call has finished with one that the thread cannot act on yet, the second sends another. */
INTERNAL bool os_wait_may_take_wake(const struct os_wait *wait);
INTERNAL void os_wait_pass_wake_on(const struct os_wait *wait);

#endif
