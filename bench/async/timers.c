/* timers random|ascending|tasks: arms a million timers and fires them all, under the virtual
 * clock. Reports the time per timer. */
#include "support/figures.h"

#include <string.h>
#include <windrow.h>

enum { TIMERS = 1000000, HOUR_MS = 3600 * 1000 };

int main(int argc, char **argv) {
    wr_heap *const heap = argc == 2 ? wr_heap_new("virtual-clock") : NULL;
    if (!heap) {
        fail("usage: timers random|ascending|tasks");
    }
    const bool ascending = strcmp(argv[1], "ascending") == 0;
    const bool with_tasks = strcmp(argv[1], "tasks") == 0;
    wr_thread *const t = wr_attach(heap);
    wr_scheduler *const scheduler = wr_scheduler_new(heap);
    void *const task = wr_alloc_pointers(t, 1);

    const uint64_t start = now_ns();
    uint64_t random = 1;
    for (uint64_t i = 0; i < TIMERS; i++) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        const uint64_t deadline = ascending ? i : (random >> 32) % HOUR_MS;
        if ((with_tasks ? wr_arm_task(t, scheduler, deadline, task)
                        : wr_arm(scheduler, deadline))) {
            fail("%s", wr_last_error());
        }
    }
    const uint64_t armed = now_ns();
    size_t woken = 0;
    while (wr_park(t, scheduler) == WR_PARK_WOKEN) {
        while (with_tasks && wr_next_woken(t, scheduler)) {
            woken++;
        }
    }
    const uint64_t end = now_ns();
    if (with_tasks && woken != TIMERS) {
        fail("%zu tasks woke", woken);
    }
    report("arm_ns", (double)(armed - start) / TIMERS);
    report("timer_ns", (double)(end - start) / TIMERS);
    wr_scheduler_free(scheduler);
    wr_heap_free(heap);
    return 0;
}
