/* Tasks. One runs at a time, on the machine's one stack, until it sleeps, waits or ends. A
 * suspended task is in the ready queue, on a timer, or in the queue of the task that it waits for.
 */
#include "scheme.h"

struct task {
    record_kind kind;
    bool ended;
    unsigned line; /* where it was spawned */
    value result;  /* what it resumes with, and in the end what it returned */
    segment *segments;
    task *next;
    task_queue waiters;
};

WR_TYPE(task_type, task, WR_TAGGED(result), segments, next, waiters.first, waiters.last);

/* The barrier accepts any location, so these serve queues in the heap and outside it. */
static void enqueue(interp *in, task_queue *queue, task *added) {
    WR_SET(in->t, *(queue->last ? &queue->last->next : &queue->first), added);
    WR_SET(in->t, queue->last, added);
}

static task *dequeue(interp *in, task_queue *queue) {
    task *const taken = queue->first;
    if (taken) {
        WR_SET(in->t, queue->first, taken->next);
        WR_SET(in->t, queue->last, taken->next ? queue->last : NULL);
        WR_SET(in->t, taken->next, NULL);
    }
    return taken;
}

static task *spawn_task(interp *in, value thunk) {
    WR_ROOT_TAGGED(in->t, thunk);
    task *const made = checked(in, wr_alloc(in->t, &task_type));
    *made = (task){.kind = RECORD_TASK, .result = thunk};
    made->line = current_line(in);
    enqueue(in, &in->ready, made);
    return made;
}

static void end_task(interp *in, task *ended, value result) {
    ended->ended = true;
    WR_SET(in->t, ended->result, result);
    for (task *waiter; (waiter = dequeue(in, &ended->waiters));) {
        WR_SET(in->t, waiter->result, result);
        wr_map_remove(in->t, in->joining, (wr_word)waiter, NULL);
        enqueue(in, &in->ready, waiter);
    }
}

static void run_task(interp *in, task *resumed) {
    in->running = resumed;
    in->segments = resumed->segments;
    in->line = resumed->line;
    restore_segment(in, resumed->result);
    WR_SET(in->t, resumed->segments, NULL);
    WR_SET(in->t, resumed->result, UNSPECIFIED);
    const value result = run_machine(in);
    if (result == SUSPENDED) {
        save_stack(in);
        WR_SET(in->t, resumed->segments, in->segments);
    } else {
        end_task(in, resumed, result);
    }
    in->stack_frame.count = 0;
    in->segments = NULL;
    in->running = NULL;
}

static void check_for_deadlock(interp *in) {
    wr_map_iter iter = wr_map_iterate(in->joining);
    wr_word line = 0;
    if (wr_map_next(&iter, NULL, &line)) {
        const size_t count = wr_map_count(in->joining);
        in->line = (unsigned)line;
        fail(in, UNDEFINED, "deadlock: %zu task%s waiting, and none can run", count,
             count == 1 ? " is" : "s are");
    }
}

void run_tasks(interp *in, value thunk) {
    spawn_task(in, thunk);
    do {
        for (task *woken; (woken = wr_next_woken(in->t, in->scheduler));) {
            enqueue(in, &in->ready, woken);
        }
        for (task *ready; (ready = dequeue(in, &in->ready));) {
            run_task(in, ready);
        }
        (void)fflush(stdout);
    } while (wr_park(in->t, in->scheduler) == WR_PARK_WOKEN);
    check_for_deadlock(in);
}

static value do_spawn(interp *in, value *args, size_t count) {
    expect(in, has_tag(args[0], TAG_CLOSURE) || is_primitive(args[0]), "a procedure", args[0]);
    return with_tag(spawn_task(in, args[0]), TAG_RECORD);
}

static value do_sleep(interp *in, value *args, size_t count) {
    const uint64_t deadline = wr_now(in->scheduler) + expect_count(in, args[0]);
    if (deadline > INTEGER_MAX) {
        fail(in, UNDEFINED, "sleep: the clock would overflow");
    }
    check(in, wr_arm_task(in->t, in->scheduler, deadline, in->running));
    return SUSPENDED;
}

static value do_yield(interp *in, value *args, size_t count) {
    enqueue(in, &in->ready, in->running);
    return SUSPENDED;
}

static value do_join(interp *in, value *args, size_t count) {
    expect(in, is_record(args[0], RECORD_TASK), "a task", args[0]);
    task *const awaited = object_of(args[0]);
    if (awaited->ended) {
        return awaited->result;
    }
    check(in, wr_map_put(in->t, in->joining, (wr_word)in->running, current_line(in)));
    enqueue(in, &awaited->waiters, in->running);
    return SUSPENDED;
}

static value do_now(interp *in, value *args, size_t count) {
    return from_integer((intptr_t)wr_now(in->scheduler));
}

static value do_current_task(interp *in, value *args, size_t count) {
    return with_tag(in->running, TAG_RECORD);
}

static value do_collect(interp *in, value *args, size_t count) {
    wr_collect(in->t);
    return UNSPECIFIED;
}

static value do_collections(interp *in, value *args, size_t count) {
    return from_integer((intptr_t)wr_collections(wr_thread_heap(in->t)));
}

static value do_bytes_used(interp *in, value *args, size_t count) {
    return from_integer((intptr_t)wr_bytes_used(wr_thread_heap(in->t)));
}

static value do_bytes_copied(interp *in, value *args, size_t count) {
    return from_integer((intptr_t)wr_bytes_copied(wr_thread_heap(in->t)));
}

const primitive task_primitives[] = {
    {"spawn", do_spawn, 1, 1, 0},
    {"sleep", do_sleep, 1, 1, 0},
    {"yield", do_yield, 0, 0, 0},
    {"join", do_join, 1, 1, 0},
    {"now", do_now, 0, 0, 0},
    {"current-task", do_current_task, 0, 0, 0},
    {"collect", do_collect, 0, 0, 0},
    {"collections", do_collections, 0, 0, 0},
    {"bytes-used", do_bytes_used, 0, 0, 0},
    {"bytes-copied", do_bytes_copied, 0, 0, 0},
    {0},
};
