/* A thread that is signalled stops itself, in the handler, and resumes itself. */
#include "mutator/interrupt.h"

#include "os/linux/wait.h"

/* The program's signal handlers can run during a wait. They may use the heap, in a program that can
 * be stopped anywhere; and they may jump out, which only some C libraries let us see. */
static bool host_may_wait_stopped(void) {
    for (const struct mutator *m = this_host.attachments; m; m = m->next_attachment) {
        if (m->world->stop_anywhere) {
            return false;
        }
    }
    return OS_JUMPS_RUN_CLEANUPS;
}

static void host_finish_wait(void *wait) {
    os_wait_finish(wait);
}

static void host_pass_wake_on(void *wait) {
    os_wait_pass_wake_on(wait);
}

/* Stops for as long as a pause needs, or for the rest of `wait`, which may be NULL. Returns true if
 * it has finished the wait. */
static bool host_stop_interrupted(uintptr_t stack_pointer, bool waiting, struct os_wait *wait) {
    /* The signal may have come between two of host_stop's stores. */
    const uintptr_t outer_stack_pointer = this_host.stack_pointer;
    const bool finishes = wait && host_may_wait_stopped();
    this_host.signal_stack = os_signal_stack();
    const bool stops = host_roots_are_in_place(&this_host, stack_pointer, waiting);
    if (stops) {
        const bool wakes = finishes && os_wait_may_take_wake(wait);
        host_job_start((struct host_job){waiting ? HOST_WAITING : HOST_INTERRUPTED,
                                         finishes ? host_finish_wait : NULL, finishes ? wait : NULL,
                                         finishes, wakes ? host_pass_wake_on : NULL});
    }
    this_host.stack_pointer = outer_stack_pointer;
    return stops && finishes;
}

/* The kernel has put the thread's registers on its stack, above this frame. Whether or not the
 * thread may stop here, a wait that the signal has broken is finished before the program sees it.
 */
static void host_interrupted(struct os_context *context, const struct os_sighting *sighting) {
    struct os_wait found;
    struct os_wait *const outer = context ? os_wait_in_progress(context) : NULL;
    struct os_wait *wait =
        context && !outer && os_wait_find(&found, context, sighting) ? &found : NULL;
    if (critical_depth != 0) {
        /* Guile's stack is not fit to be marked just after it lets go of the allocation lock. So
         * Boehm's clients are not stopped at the very end of a section, but by a later signal. */
        const struct mutator *const m = this_host.attachments;
        if (!m || !m->world->stop_anywhere) {
            os_interrupt_later();
        }
    } else if (this_host.state == HOST_RUNNING && !(context && os_is_sorting(context)) &&
               host_stop_interrupted(os_interrupted_stack_pointer(context), wait || outer, wait)) {
        wait = NULL;
    }
    if (outer) {
        os_wait_rejoin(outer, context);
    }
    if (wait && os_wait_is_broken(wait)) {
        os_wait_finish(wait);
    }
}

void interrupt_prepare(void) {
    os_target_init(&this_host.target, host_interrupted);
}

bool interrupt_thread(struct host *host, bool only_if_waiting) {
    return os_interrupt(&host->target, only_if_waiting) && OS_JUMPS_RUN_CLEANUPS;
}

void interrupt_release(UNUSED struct host *host) {
}
