/* coroutines parked COUNT: the pauses of a program that replaces lists in a table of 32 MiB, while
 *                          COUNT coroutines with 4 KiB of live stack each are parked.
 * coroutines switch:       what wr_stack_switch adds to a switch made with _longjmp. */
#undef _FORTIFY_SOURCE /* which refuses a _longjmp to another stack */
#include "support/figures.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <windrow.h>

enum {
    STACK_SIZE = 32 << 10,
    LIVE_WORDS = 4096 / sizeof(void *),
    TABLE_SIZE = 1 << 17,
    LIST_LENGTH = 16,
    ROUNDS = 16 << 20,
    MOST_PAUSES = 1 << 20,
    SWITCHES = 2000000
};

typedef struct cell {
    struct cell *next;
    uint64_t number;
} cell;
WR_TYPE(cell_type, cell, next);

static wr_thread *thread;
static jmp_buf main_context, coroutine_context;
static bool tell_collector = true;

static inline __attribute__((always_inline)) void announce(wr_stack *next) {
    if (tell_collector) {
        wr_stack_switch(thread, next);
    }
}

static __attribute__((noinline)) void transfer(jmp_buf from, jmp_buf to, wr_stack *next) {
    if (!_setjmp(from)) {
        announce(next);
        _longjmp(to, 1);
    }
}

static cell *list_new(size_t length) {
    cell *list = NULL;
    for (size_t i = 0; i < length; i++) {
        cell *const added = wr_alloc(thread, &cell_type);
        if (!added) {
            fail("%s", wr_last_error());
        }
        added->next = list;
        list = added;
    }
    return list;
}

/* One word in eight points at an object of its own. */
static void coroutine_main(void) {
    void *live[LIVE_WORDS];
    for (size_t i = 0; i < LIVE_WORDS; i++) {
        live[i] = i % 8 == 0 ? list_new(1) : (void *)i;
    }
    for (;;) {
        wr_keep_alive(live);
        transfer(coroutine_context, main_context, NULL);
    }
}

static wr_stack *start_coroutine(void) {
    void *const memory = malloc(STACK_SIZE);
    wr_stack *const stack = memory ? wr_stack_new(thread, memory, STACK_SIZE) : NULL;
    if (!stack) {
        fail("no memory for a stack");
    }
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = memory, .ss_size = STACK_SIZE};
    makecontext(&context, coroutine_main, 0);
    if (!_setjmp(main_context)) {
        wr_stack_switch(thread, stack);
        setcontext(&context);
    }
    return stack;
}

/* Outside static data, which is scanned in every pause. */
typedef struct series {
    size_t count;
    uint64_t ns[MOST_PAUSES];
} series;

typedef struct pause_log {
    uint64_t start_ns;
    series all, minor;
} pause_log;

static void add(series *s, uint64_t ns) {
    if (s->count < MOST_PAUSES) {
        s->ns[s->count++] = ns;
    }
}

static void record(const wr_event *event, void *data) {
    pause_log *const log = data;
    if (event->span == WR_SPAN_PAUSE && event->begin) {
        log->start_ns = event->time_ns;
    } else if (event->span == WR_SPAN_PAUSE) {
        add(&log->all, event->time_ns - log->start_ns);
    } else if (event->span == WR_SPAN_CYCLE && !event->begin &&
               event->cycle->kind == WR_CYCLE_MINOR) {
        add(&log->minor, event->cycle->end_ns - event->cycle->start_ns);
    }
}

static int compare(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

static double quantile_ms(series *s, double fraction) {
    qsort(s->ns, s->count, sizeof *s->ns, compare);
    return s->count ? (double)s->ns[(size_t)(fraction * (double)(s->count - 1))] / 1e6 : 0;
}

static void measure_pauses(wr_heap *heap, size_t coroutines) {
    cell **const table = wr_alloc_pointers(thread, TABLE_SIZE);
    pause_log *const log = calloc(1, sizeof *log);
    if (!table || !log) {
        fail("out of memory");
    }
    for (size_t i = 0; i < TABLE_SIZE; i++) {
        WR_SET(thread, table[i], list_new(LIST_LENGTH));
    }
    for (size_t i = 0; i < coroutines; i++) {
        start_coroutine();
    }
    wr_collect(thread);

    wr_stats before;
    wr_stats after;
    wr_get_stats(heap, &before);
    wr_on_event(heap, record, log);
    for (size_t round = 0; round < ROUNDS; round++) {
        cell *const list = list_new(LIST_LENGTH);
        if (round % 16 == 0) {
            WR_SET(thread, table[round / 16 * 40503 % TABLE_SIZE], list);
        }
    }
    wr_on_event(heap, NULL, NULL);
    wr_get_stats(heap, &after);
    report("minor_ms", quantile_ms(&log->minor, 0.5));
    report("p99_ms", quantile_ms(&log->all, 0.99));
    report("max_ms", quantile_ms(&log->all, 1));
    report("pauses", (double)log->all.count);
    report("majors", (double)(after.major_collections - before.major_collections));
    free(log);
}

/* The best of several turns each way. */
static void measure_switch(void) {
    wr_stack *const stack = start_coroutine();
    double best[2] = {1e9, 1e9};
    for (size_t turn = 0; turn < 10; turn++) {
        tell_collector = turn % 2;
        const uint64_t start = now_ns();
        for (size_t i = 0; i < SWITCHES / 2; i++) {
            transfer(main_context, coroutine_context, stack);
        }
        const double ns = (double)(now_ns() - start) / SWITCHES;
        best[turn % 2] = ns < best[turn % 2] ? ns : best[turn % 2];
    }
    report("bare_ns", best[0]);
    report("added_ns", best[1] - best[0]);
}

int main(int argc, char **argv) {
    wr_heap *const heap = wr_heap_new(NULL);
    thread = heap ? wr_attach(heap) : NULL;
    if (thread && argc == 3 && strcmp(argv[1], "parked") == 0) {
        measure_pauses(heap, strtoul(argv[2], NULL, 10));
    } else if (thread && argc == 2 && strcmp(argv[1], "switch") == 0) {
        measure_switch();
    } else {
        fail("usage: coroutines parked COUNT | switch");
    }
    return 0;
}
