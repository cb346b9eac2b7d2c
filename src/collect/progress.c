/* A runner that is ready to run but has not is worth waiting for. One that sleeps or spins may want
 * the waiter's lock. */
#include "collect/progress.h"

#include "os/machine.h"
#include "os/process.h"

#define AWAIT_MAX (800 * MICROSECOND)

/* A callback that seems only slow may be spinning on that lock, or polling it. So it is excused for
 * a while, and one that takes longer still has them all treated strictly. */
#define EXCUSED_COMPUTING (100 * MILLISECOND)
#define EXCUSED_SLEEPING SECOND
#define STRICT_FOR (60 * SECOND)

void progress_end_turn(struct progress *progress) {
    progress->turns++;
    if (progress->waiters > 0) {
        os_wake_all(&progress->turns);
    }
}

void progress_sleep(struct progress *progress, uint32_t seen, uint64_t timeout) {
    progress->waiters++;
    os_wait(&progress->turns, seen, timeout);
    progress->waiters--;
}

static bool progress_excuses(struct progress *progress, int runner, bool computes,
                             uint64_t waited) {
    const uint64_t now = os_now();
    if (now < progress->strict_until || !(computes || os_thread_awaits_no_lock(runner))) {
        return false;
    }
    progress->excused += waited;
    if (progress->excused > (computes ? EXCUSED_COMPUTING : EXCUSED_SLEEPING)) {
        progress->strict_until = now + STRICT_FOR;
    }
    return true;
}

/* Many waiters that all woke often, to ask the kernel about the runner, would take its CPU. So one
 * keeps the time, and the rest sleep for as long as they may. */
void progress_await(struct progress *progress, uint32_t seen, uint64_t timeout, bool in_callback) {
    if (atomic_exchange(&progress->timing, true)) {
        progress_sleep(progress, seen, AWAIT_MAX);
        return;
    }
    uint64_t stalled = progress->stalled;
    const int runner = stalled > MILLISECOND ? progress->runner : 0;
    const uint64_t cpu_time = runner ? os_thread_cpu_time(runner) : 0;
    const uint64_t start = os_now();
    progress_sleep(progress, seen, least(timeout, AWAIT_MAX));
    const uint64_t waited = least(os_now() - start, AWAIT_MAX); /* the rest was for a CPU */
    const bool runnable = runner && os_thread_is_runnable(runner);
    const bool starved = runnable && os_thread_cpu_time(runner) == cpu_time;
    progress->excused = runner ? progress->excused : 0;
    if (!starved &&
        !(runner && in_callback && progress_excuses(progress, runner, runnable, waited))) {
        atomic_compare_exchange_strong(&progress->stalled, &stalled, stalled + waited);
    }
    progress->timing = false;
}

uint64_t progress_wait_for_other(const struct progress *progress, int self) {
    const int runner = progress->runner;
    return runner == 0 || runner == self ? NEVER : progress->stalled;
}

void progress_forget_waiters(struct progress *progress) {
    progress->waiters = 0;
    progress->timing = false;
}
