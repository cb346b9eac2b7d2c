/* Stopping and resuming one thread, by its own choice or from a signal handler. */
#include "mutator/host.h"

#include "mutator/interrupt.h"
#include "os/machine.h"

INTERNAL_DEFINITION THREAD_LOCAL struct host this_host;

bool host_prepare(void) {
    if (this_host.id == 0) {
        if (!os_stack_bounds(&this_host.stack)) {
            return false;
        }
        this_host.tls = os_tls_of_thread();
        interrupt_prepare();
        this_host.id = this_host.target.id;
    }
    return true;
}

void host_after_fork(void) {
    if (this_host.id != 0) {
        interrupt_prepare();
        this_host.id = this_host.target.id;
    }
}

/* Release, here and below: pairs with the loads in host_call_attention. */
void host_add(struct mutator *m) {
    atomic_store_explicit(&m->next_attachment, this_host.attachments, memory_order_release);
    atomic_store_explicit(&this_host.attachments, m, memory_order_release);
}

void host_unlink(struct host *host, struct mutator *m) {
    struct mutator *_Atomic *link = &host->attachments;
    while (*link != m) {
        link = &(*link)->next_attachment;
    }
    atomic_store_explicit(link, m->next_attachment, memory_order_release);
}

void host_await_readers(void) {
    while (WR_UNLIKELY(this_host.attachments_busy)) {
        os_yield();
    }
}

void host_remove(struct mutator *m) {
    host_unlink(&this_host, m);
    atomic_store(&this_host.attachments, atomic_load(&this_host.attachments));
    host_await_readers();
    if (!this_host.attachments) {
        os_target_release(&this_host.target);
    }
}

void host_lock_attachments(struct host *host) {
    while (atomic_exchange(&host->attachments_busy, true)) {
        os_yield();
    }
}

void host_unlock_attachments(struct host *host) {
    host->attachments_busy = false;
}

void host_call_attention(struct host *host) {
    host_lock_attachments(host);
    for (struct mutator *m = host->attachments; m; m = m->next_attachment) {
        mutator_call_attention(m);
    }
    host_unlock_attachments(host);
}

struct world *host_world_stopping(const struct host *host, enum host_state state) {
    for (const struct mutator *m = host->attachments; m; m = m->next_attachment) {
        if (m->world->stopping && mutator_is_stopped(m, state)) {
            return m->world;
        }
    }
    return NULL;
}

static void host_stop(enum host_state state, uintptr_t stack_pointer) {
    this_host.stack_pointer = stack_pointer;
    this_host.fake_stack = os_fake_stack();
    this_host.state = state;
    if (host_stopping_world(state)) {
        os_wake_all(&this_host.state);
    }
}

void host_await(struct world *world) {
    world->sleepers++;
    while (world->stopping) {
        os_wait(&world->stopping, true, NEVER);
    }
    world->sleepers--;
}

void host_detain(struct host *host, bool detained) {
    if (atomic_exchange(&host->detained, detained) && !detained) {
        os_wake_all(&host->detained);
        interrupt_release(host);
    }
}

/* A signal may have come on a stack that is too small for a collector's work. */
static bool host_has_room_to_work(void) {
    return os_range_holds(this_host.stack, this_host.stack_pointer) &&
           this_host.signal_stack.high == 0;
}

/* A thread that is held with a wake-up passes it on after this long. If it did so at once, the
 * wake-up would go through every waiter in turn, and each would have to be signalled again. */
#define WAKE_KEPT (2 * MILLISECOND)

/* True if the pause goes on past a deadline. No other thread is held with a timeout: if that races
 * with the pause's end, the kernel's wake-up may land in the next wait, and sigtimedwait fails. */
static bool host_is_held_past(struct world *world, uint64_t deadline) {
    world->sleepers++;
    for (uint64_t now = os_now(); world->stopping && now < deadline; now = os_now()) {
        os_wait(&world->stopping, true, deadline - now);
    }
    world->sleepers--;
    return world->stopping;
}

static void host_run_again(enum host_state state, const struct host_job *job) {
    bool owes_wake = job && job->held_up;
    const uint64_t wake_due = owes_wake ? os_now() + WAKE_KEPT : NEVER;
    this_host.state = HOST_RUNNING;
    for (struct world *world = NULL;
         (world = host_stopping_world(state)) != NULL || this_host.detained;) {
        this_host.state = state;
        os_wake_all(&this_host.state);
        if (owes_wake && world && !host_is_held_past(world, wake_due)) {
            this_host.state = HOST_RUNNING;
            continue;
        }
        if (owes_wake) {
            job->held_up(job->argument);
            owes_wake = false;
        }
        if (!world) {
            os_wait(&this_host.detained, true, NEVER);
            this_host.state = HOST_RUNNING;
            continue;
        }
        world->parked++;
        if (state == HOST_BLOCKED || host_has_room_to_work()) {
            gang_stand_by(mutator_current(world));
        }
        host_await(world);
        this_host.state = HOST_RUNNING;
        world->parked--;
    }
}

static bool host_renew_open_writes(void) {
    struct mutator *m = this_host.attachments;
    while (m && open_writes_renew(m)) {
        m = m->next_attachment;
    }
    return !m;
}

/* `job` is the one that has just ended, or NULL. A thread whose renewal gives way to a stop is
 * still where it was stopped before, so every heap that interrupts may count it at once. */
static void host_resume(const struct host_job *job) {
    critical_enter();
    const enum host_state state = this_host.state;
    host_run_again(state, job);
    while (state != HOST_BLOCKED && !host_renew_open_writes()) {
        host_run_again(HOST_WAITING, job);
    }
    critical_leave();
}

static void host_job_run(void *data) {
    const struct host_job *const job = data;
    if (job->function) {
        job->function(job->argument);
    }
}

static void host_job_end(void *data) {
    const struct host_job *const job = data;
    /* The thread is running already after host_recover, or a jump out of wr_unblocked_call. */
    if (this_host.state != HOST_RUNNING) {
        host_resume(job);
    }
}

static void host_job_stop(void *data, uintptr_t stack_pointer) {
    const struct host_job *const job = data;
    host_stop(job->state, stack_pointer);
    if (job->may_not_return) {
        os_call_with_cleanup(host_job_run, host_job_end, data);
    } else {
        host_job_run(data);
        host_job_end(data);
    }
}

/* A handler of the program's may run on top of a wait. And a longjmp out of a blocking call runs no
 * cleanup under every C library, but it does leave the thread above the frames that blocked. */
bool host_recover(void) {
    const uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    const bool jumped = os_range_holds(this_host.stack, this_host.stack_pointer) &&
                        os_range_holds(this_host.stack, here) && here > this_host.stack_pointer;
    if (this_host.state == HOST_WAITING || (this_host.state == HOST_BLOCKED && jumped)) {
        host_resume(NULL);
    }
    return this_host.state == HOST_RUNNING;
}

void host_job_start(struct host_job job) {
    if (this_host.state == HOST_RUNNING || host_recover()) {
        os_with_registers(host_job_stop, &job);
    } else {
        host_job_run(&job);
    }
}

void host_call_blocked(void (*function)(void *), void *argument) {
    const int cancel_state = os_forbid_cancel();
    host_job_start((struct host_job){HOST_BLOCKED, function, argument, false, NULL});
    os_restore_cancel(cancel_state);
}

void host_call_program_blocked(void (*function)(void *), void *argument) {
    host_job_start((struct host_job){HOST_BLOCKED, function, argument, true, NULL});
}

void host_call_unblocked(void (*function)(void *), void *argument) {
    const uintptr_t stack_pointer = this_host.stack_pointer;
    host_resume(NULL);
    function(argument);
    host_stop(HOST_BLOCKED, stack_pointer);
}

void host_block(uintptr_t stack_pointer) {
    host_stop(HOST_BLOCKED, stack_pointer);
}

void host_unblock(void) {
    host_resume(NULL);
}

static void host_sleep_until(void *end) {
    os_sleep_until(*(const uint64_t *)end);
}

void host_sleep(uint64_t duration) {
    host_call_blocked(host_sleep_until, &(uint64_t){os_now() + duration});
}

void host_park(void) {
    host_call_blocked(NULL, NULL);
}

bool host_roots_are_in_place(const struct host *host, uintptr_t stack_pointer, bool waiting) {
    bool any = false;
    for (struct mutator *m = host->attachments; m; m = m->next_attachment) {
        if (!world_interrupts(m->world)) {
            continue;
        }
        if (!m->world->stop_anywhere && !stack_can_be_scanned(m, stack_pointer)) {
            return false;
        }
        if (waiting) {
            open_writes_note_wait(m, stack_pointer);
        }
        any = true;
    }
    return any;
}
