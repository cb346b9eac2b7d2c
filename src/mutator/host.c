/* Blocking and unblocking, by the thread's own choice or from a signal handler. */
#include "mutator/host.h"

#include "mutator/world.h"
#include "os/machine.h"

INTERNAL_DEFINITION THREAD_LOCAL struct host this_host;

/* Most pauses are over sooner than a sleeping thread could be woken. */
#define PARK_SPIN (300 * MICROSECOND)

enum nudge { NUDGE_NONE, NUDGE_WRITING, NUDGE_SENT };

bool host_prepare(void) {
    if (this_host.id == 0) {
        if (!os_stack_bounds(&this_host.stack)) {
            return false;
        }
        this_host.tls = os_tls_of_thread();
        this_host.critical_depth = &critical_depth;
        this_host.id = os_thread_id();
    }
    return true;
}

static struct world *host_stopping_world(void) {
    for (const struct mutator *m = this_host.attachments; m; m = m->next_attachment) {
        if (m->world->stopping) {
            return m->world;
        }
    }
    return NULL;
}

static void host_block(uintptr_t stack_pointer) {
    this_host.stack_pointer = stack_pointer;
    this_host.fake_stack = os_fake_stack();
    this_host.state = HOST_BLOCKED;
    if (host_stopping_world()) {
        os_wake_all(&this_host.state);
    }
}

static void host_await(struct world *world) {
    const uint64_t start = os_now();
    while (world->stopping && os_now() - start < PARK_SPIN) {
        os_yield();
    }
    world->sleepers++;
    while (world->stopping) {
        os_wait(&world->stopping, true, NEVER);
    }
    world->sleepers--;
}

void host_detain(struct host *host, bool detained) {
    if (atomic_exchange(&host->detained, detained) && !detained) {
        os_wake_all(&host->detained);
    }
}

/* `call` is one that has just ended, or NULL. */
static void host_unblock(const struct os_call *call) {
    critical_enter();
    this_host.state = HOST_RUNNING;
    for (struct world *world = NULL;
         (world = host_stopping_world()) != NULL || this_host.detained;) {
        this_host.state = HOST_BLOCKED;
        os_wake_all(&this_host.state);
        if (call) {
            os_pass_wake_on(call);
        }
        if (!world) {
            os_wait(&this_host.detained, true, NEVER);
            this_host.state = HOST_RUNNING;
            continue;
        }
        world->parked++;
        host_await(world);
        this_host.state = HOST_RUNNING;
        world->parked--;
    }
    critical_leave();
}

struct host_job {
    void (*function)(void *);
    void *argument;
    bool may_not_return;
    const struct os_call *call;
};

static void host_job_run(void *data) {
    const struct host_job *const job = data;
    if (job->function) {
        job->function(job->argument);
    }
}

static void host_job_end(void *data) {
    /* A jump out of wr_unblocked_call arrives here running. */
    if (this_host.state == HOST_BLOCKED) {
        host_unblock(((const struct host_job *)data)->call);
    }
}

static void host_job_block(void *data, uintptr_t stack_pointer) {
    host_block(stack_pointer);
    if (((const struct host_job *)data)->may_not_return) {
        os_call_with_cleanup(host_job_run, host_job_end, data);
    } else {
        host_job_run(data);
        host_job_end(data);
    }
}

static void host_job_start(struct host_job job) {
    if (this_host.state == HOST_BLOCKED) {
        host_job_run(&job);
    } else {
        os_with_registers(host_job_block, &job);
    }
}

void host_call_blocked(void (*function)(void *), void *argument) {
    host_job_start((struct host_job){.function = function, .argument = argument});
}

void host_call_program_blocked(void (*function)(void *), void *argument) {
    host_job_start(
        (struct host_job){.function = function, .argument = argument, .may_not_return = true});
}

void host_call_unblocked(void (*function)(void *), void *argument) {
    const uintptr_t stack_pointer = this_host.stack_pointer;
    host_unblock(NULL);
    function(argument);
    host_block(stack_pointer);
}

void host_park(void) {
    host_call_blocked(NULL, NULL);
}

/* Whether the interrupted thread's roots are all where the collector will look. They are not in
 * the middle of a switch of stacks, nor if a sanitizer has put the signal off and kept a copy. */
static bool host_roots_are_in_place(const struct os_context *context) {
    const uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    for (const struct mutator *m = this_host.attachments; m; m = m->next_attachment) {
        if (!m->world->stop_anywhere &&
            !(os_range_holds(m->stack->bounds, here) &&
              os_range_holds(m->stack->bounds, (uintptr_t)context) && os_at_system_call(context))) {
            return false;
        }
    }
    return true;
}

struct host_wait {
    struct os_context *context;
    struct os_call call;
};

static void host_continue_wait(void *data) {
    struct host_wait *const wait = data;
    os_continue_call(wait->context, &wait->call);
}

/* The signal handler. The kernel has put the thread's registers on its stack, above this frame. */
static void host_interrupted(struct os_context *context) {
    if (this_host.nudge != NUDGE_SENT) {
        return;
    }
    struct host_wait wait = {context, this_host.call};
    const bool waiting = this_host.call_known && os_interrupted_call(context, &wait.call);
    this_host.nudge = NUDGE_NONE;
    if (this_host.state != HOST_RUNNING || critical_depth != 0 || this_host.exacting != 0 ||
        !host_roots_are_in_place(context)) {
        return;
    }
    /* A program that may be stopped anywhere may use the heap in its own signal handlers, so it
     * cannot count as blocked while they can run. */
    if (this_host.attachments && this_host.attachments->world->stop_anywhere) {
        host_park();
        os_repeat_call(context, waiting ? &wait.call : NULL);
        return;
    }
    host_job_start(waiting ? (struct host_job){host_continue_wait, &wait, true, &wait.call}
                           : (struct host_job){0});
}

void host_nudge(struct host *host, const struct os_call *call) {
    unsigned idle = NUDGE_NONE;
    if (!atomic_compare_exchange_strong(&host->nudge, &idle, NUDGE_WRITING)) {
        return;
    }
    host->call_known = call != NULL;
    if (call) {
        host->call = *call;
    }
    host->nudge = NUDGE_SENT;
    if (!os_interrupt(host->id, host_interrupted)) {
        host->nudge = NUDGE_NONE;
    }
}
