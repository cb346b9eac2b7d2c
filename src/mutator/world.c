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
    lock_init(&world->announce_lock, LOCK_ANNOUNCE);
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

bool world_stop(struct world *world, bool polite) {
    world->stopping = true;
    for (struct mutator *m = world->mutators; m; m = m->next) {
        mutator_call_attention(m);
        m->kernel_ticks = UINT64_MAX;
    }
    const uint64_t start = os_now();
    uint64_t due = start + (world->stop_anywhere ? STOP_SPIN : STOP_FIRST_WAIT);
    uint64_t waited = 0; /* by the plan, not the clock, which runs on while a debugger has us */
    for (struct mutator *m = world->mutators; m; m = m->next) {
        for (uint64_t complaint = waited + STOP_COMPLAINT; m->host->state != HOST_BLOCKED;) {
            const uint64_t now = os_now();
            if (now - start < STOP_SPIN) {
                os_relax();
            } else if (now < due) {
                os_wait(&m->host->state, HOST_RUNNING, due - now);
            } else if (polite && waited >= STOP_POLITE_LIMIT) {
                return false;
            } else {
                for (struct mutator *late = m; late; late = late->next) {
                    world_hurry(world, late, waited, polite);
                }
                if (waited >= complaint) {
                    world_name_straggler(m->host);
                    complaint = NEVER;
                }
                const uint64_t wait = clamped(waited, STOP_FIRST_WAIT, STOP_LONGEST_WAIT);
                waited += wait;
                due = os_now() + wait;
            }
        }
    }
    return true;
}

void world_resume(struct world *world) {
    world->stopping = false;
    if (world->sleepers > 0) {
        os_wake_all(&world->stopping);
    }
}
