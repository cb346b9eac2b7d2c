/* Stopping and resuming the world, and dealing with threads that are late. */
#include "mutator/world.h"

#include <string.h>

#include "heap/segment.h"
#include "os/machine.h"
#include "report/errors.h"

/* A thread that is allocating arrives within the first of these. */
#define STOP_SPIN (15 * MICROSECOND)
#define STOP_FIRST_WAIT (100 * MICROSECOND)
#define STOP_LONGEST_WAIT (10 * MILLISECOND)
#define STOP_POLITE_LIMIT (700 * MICROSECOND)
#define STOP_COMPLAINT SECOND

void world_init(struct world *world, struct space *space, struct trace *major) {
    world->space = space;
    world->major = major;
    lock_init(&world->lock, LOCK_WORLD);
    lock_init(&world->remembered_lock, LOCK_REMEMBERED);
    stacks_init(&world->stacks);
}

bool world_found_dead(const struct world *world, const struct slot *slot) {
    return (world->phase > WR_PHASE_MARKING || !segment_is_swept(world->space, slot->segment)) &&
           granule_test(world->space->white, slot->start);
}

/* Whether the thread has spent time in the kernel since this stop last looked, as one does that
 * waits by polling. */
static bool world_sees_polling(struct mutator *m) {
    const uint64_t before = m->kernel_ticks;
    m->kernel_ticks = os_kernel_ticks(m->host->id);
    return m->kernel_ticks > before;
}

/* Signals a late thread, if that may help. One that is only computing is left alone. */
static void world_hurry(const struct world *world, struct mutator *m, uint64_t waited,
                        bool polite) {
    struct host *const host = m->host;
    if (host->state == HOST_BLOCKED || host->exacting != 0 || PEEK(host->critical_depth) != 0) {
        return;
    }
    struct os_call call;
    const enum os_activity activity = os_observe(host->id, &call);
    const bool overdue = !polite && waited >= STOP_LONGEST_WAIT;
    const bool worthwhile = activity == OS_WAITING || (world->stop_anywhere && !polite) ||
                            (overdue && (activity != OS_RUNNING || world_sees_polling(m)));
    if (worthwhile && host->state != HOST_BLOCKED && PEEK(host->critical_depth) == 0) {
        host_nudge(host, activity == OS_WAITING ? &call : NULL);
    }
}

static void world_name_straggler(const struct host *host) {
    char name[32] = "";
    os_read_text(name, sizeof name, "/proc/self/task/%d/comm", host->id);
    name[strcspn(name, "\n")] = '\0';
    report_line("thread %d (%s) has kept a collection waiting for a second; it needs wr_safepoint "
                "in long loops and wr_blocking_call around waits",
                host->id, name);
}

/* A stop in progress. */
struct stop {
    struct world *world;
    struct mutator *late; /* the first that has not been seen blocked */
    bool polite, begun;
    uint64_t start, due;
    uint64_t waited; /* by the plan, not the clock, which runs on while a debugger has us */
    uint64_t complaint;
};

static void stop_begin(struct stop *stop) {
    struct world *const world = stop->world;
    world->stopping = true;
    for (struct mutator *m = world->mutators; m; m = m->next) {
        mutator_call_attention(m);
        m->kernel_ticks = UINT64_MAX;
    }
    stop->begun = true;
    stop->start = os_now();
    stop->due = stop->start + (world->stop_anywhere ? STOP_SPIN : STOP_FIRST_WAIT);
}

static void stop_press(struct stop *stop) {
    for (struct mutator *m = stop->late; m; m = m->next) {
        world_hurry(stop->world, m, stop->waited, stop->polite);
    }
    if (stop->waited >= stop->complaint) {
        world_name_straggler(stop->late->host);
        stop->complaint = NEVER;
    }
    const uint64_t wait = clamped(stop->waited, STOP_FIRST_WAIT, STOP_LONGEST_WAIT);
    stop->waited += wait;
    stop->due = os_now() + wait;
}

/* Waits for the mutators, but only for so long. */
static void stop_round(void *data) {
    struct stop *const stop = data;
    const uint64_t end = stop->waited + (stop->polite ? STOP_POLITE_LIMIT : STOP_LONGEST_WAIT);
    if (!stop->begun) {
        stop_begin(stop);
    }
    while (stop->late) {
        _Atomic uint32_t *const state = &stop->late->host->state;
        if (*state == HOST_BLOCKED) {
            stop->late = stop->late->next;
            stop->complaint = stop->waited + STOP_COMPLAINT;
            continue;
        }
        const uint64_t now = os_now();
        if (now - stop->start < STOP_SPIN) {
            os_relax();
        } else if (now < stop->due) {
            os_wait(state, HOST_RUNNING, stop->due - now);
        } else if (stop->waited < end) {
            stop_press(stop);
        } else {
            return;
        }
    }
}

/* The late thread may be waiting for the fork: some C libraries let in one fork at a time. */
static void stop_give_way_to_fork(struct stop *stop) {
    struct world *const world = stop->world;
    world_resume(world);
    lock_release(&world->lock);
    while (world->fork_waits) {
        os_yield();
    }
    lock_acquire(&world->lock);
    *stop = (struct stop){.world = world, .late = world->mutators, .complaint = STOP_COMPLAINT};
}

/* Finding static data takes the loader's lock, so no thread may be stopped with it: rounds run
 * under that lock. Between them it is free, in case a late thread is waiting for it. */
bool world_stop(struct world *world, bool polite) {
    struct stop stop = {
        .world = world, .late = world->mutators, .polite = polite, .complaint = STOP_COMPLAINT};
    for (;;) {
        if (world->precise_roots) {
            stop_round(&stop);
        } else {
            os_with_modules_locked(stop_round, &stop);
        }
        if (!stop.late || polite) {
            return !stop.late;
        }
        os_wait(&stop.late->host->state, HOST_RUNNING, STOP_FIRST_WAIT);
        if (world->fork_waits) {
            stop_give_way_to_fork(&stop);
        }
    }
}

void world_resume(struct world *world) {
    world->stopping = false;
    if (world->sleepers > 0) {
        os_wake_all(&world->stopping);
    }
}
