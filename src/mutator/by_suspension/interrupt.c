/* A thread that is suspended from outside cannot follow the stop protocol, so whoever suspends or
 * resumes it takes its part. That thread holds a world's lock, and the flag of the host. */
#include "mutator/interrupt.h"

void interrupt_prepare(void) {
    os_target_init(&this_host.target);
}

bool interrupt_thread(struct host *host, bool only_if_waiting) {
    struct os_suspended found;
    host_lock_attachments(host);
    if (host->state == HOST_RUNNING && os_suspend(&host->target, &found)) {
        if (host->state == HOST_RUNNING && PEEK(host->target.critical_depth) == 0 &&
            (found.waiting || !only_if_waiting) &&
            host_roots_are_in_place(host, found.stack_pointer, found.waiting)) {
            host->outer_stack_pointer = host->stack_pointer;
            host->stack_pointer = found.stack_pointer;
            host->registers = found.registers;
            host->suspended = true;
            host->state = found.waiting ? HOST_WAITING : HOST_INTERRUPTED;
        } else {
            os_resume(&host->target);
        }
    }
    host_unlock_attachments(host);
    return false;
}

/* Of two worlds that hold the thread, the one that resumes last lets it go. */
void interrupt_release(struct host *host) {
    if (!host->suspended) {
        return;
    }
    host_lock_attachments(host);
    if (host->suspended) {
        const enum host_state state = atomic_exchange(&host->state, HOST_RUNNING);
        if (host_world_stopping(host, state) || host->detained) {
            host->state = state;
        } else {
            for (struct mutator *m = host->attachments; m; m = m->next_attachment) {
                while (!open_writes_renew(m)) { /* each call does a piece */
                }
            }
            host->stack_pointer = host->outer_stack_pointer;
            host->registers = (struct os_range){0, 0};
            host->suspended = false;
            os_resume(&host->target);
        }
    }
    host_unlock_attachments(host);
}
