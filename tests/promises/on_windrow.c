/* A program's objects on libwindrow. */
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>

#include "promises/library.h"
#include "promises/meter.h"
#include "support/coroutine.h"

enum { LINK_BYTES = 32, RECORD_BYTES = 32, WEAK_BYTES = 16, FINALIZERS_PER_POLL = 256 };

/* The start of a mapping that an object owns. */
struct outside {
    size_t size;
};

static wr_heap *heap;

/* For each phase: its objects, and the heads of its items. */
static const wr_type *types[PHASES_MAX][2];

void library_check(bool succeeded) {
    if (!succeeded) {
        program_fail(wr_last_error());
    }
}

static void *or_fail(void *result) {
    library_check(result != NULL);
    return result;
}

static void trace_object(void *address, wr_visitor *visitor) {
    struct object *const object = address;
    wr_visit(visitor, (void *)&object->next);
    wr_visit(visitor, (void *)&object->link);
}

static void destroy_object(void *address) {
    struct outside *const outside = ((struct object *)address)->outside;
    if (outside) {
        wr_external_remove(heap, outside->size);
        munmap(outside, outside->size);
    }
}

static void unwrap_object(void *address) {
    wr_persistent_release(heap, ((struct object *)address)->handle);
}

static void finalize_object(wr_thread *t, void *object, void *data) {
    (void)t;
    (void)data;
    if (((struct object *)object)->stamp >> 63 == 0) {
        program_fail("an object was changed before its finalizer ran");
    }
    unwrap_object(object);
}

static const wr_type *type_for(const struct phase *phase, bool head) {
    static const wr_field fields[] = {{"next and link", 0, 2 * sizeof(void *), false, false}};
    wr_type type = {.size = sizeof(struct object),
                    .name = "object",
                    .destructor = !head || phase->ending != ENDING_DESTRUCTOR ? NULL
                                  : phase->wrapped != 0                       ? unwrap_object
                                                                              : destroy_object,
                    .flags = phase->movable ? WR_MOVABLE : 0};
    if (phase->layout == LAYOUT_FIELDS || phase->layout == LAYOUT_POINTERS) {
        type.fields = fields;
        type.field_count = 1;
    }
    if (phase->layout == LAYOUT_POINTERS) {
        type.element = &wr_pointer_type;
        type.tail_offset = sizeof(struct object);
    } else if (phase->layout == LAYOUT_CONSERVATIVE) {
        type.flags |= WR_CONSERVATIVE;
    } else if (phase->layout >= LAYOUT_CALLBACK) {
        type.trace = trace_object;
        type.flags |= phase->layout == LAYOUT_CONCURRENT_CALLBACK ? WR_CONCURRENT_TRACE : 0;
    }
    return or_fail((void *)wr_type_new(heap, &type));
}

void library_adapt(struct plan *plan) {
    for (size_t i = 0; i < plan->phase_count; i++) {
        if (plan->phases[i].holder == HOLDER_COROUTINES && !coroutines_exist()) {
            plan->phases[i].holder = HOLDER_ARRAY;
        }
        if (plan->tuning == TUNING_EXPLICIT_SAFEPOINTS) {
            plan->phases[i].bulk = 0; /* no call is a safepoint */
        }
    }
}

struct thread_job {
    const struct plan *plan;
    void (*function)(struct worker *worker, size_t index);
    size_t index;
    pthread_t thread;
};

static void *run_thread(void *argument) {
    const struct thread_job *const job = argument;
    struct worker worker = {.t = or_fail(wr_attach(heap)), .plan = job->plan};
    wr_frame frame;
    wr_frame_push(worker.t, &frame, &worker.roots, sizeof worker.roots / sizeof(void *),
                  &wr_pointer_type);
    meter_thread = worker.t;
    job->function(&worker, job->index);
    meter_thread = NULL;
    wr_frame_pop(worker.t, &frame);
    wr_detach(worker.t);
    return NULL;
}

void library_run(const struct plan *plan, void (*function)(struct worker *worker, size_t index)) {
    static const char *const collectors[COLLECTORS] = {"generational", "mark-sweep", "copying"};
    static const char *const tunings[TUNINGS] = {"",
                                                 ",workers=0",
                                                 ",workers=3",
                                                 ",safepoints=explicit",
                                                 ",pause=300us",
                                                 ",growth=40",
                                                 ",incremental=off",
                                                 ",barrier=none",
                                                 ""};
    char options[128];
    (void)snprintf(options, sizeof options, "collector=%s%s%s%s", collectors[plan->collector],
                   plan->precise ? ",roots=precise" : "", tunings[plan->tuning],
                   plan->tracked ? ",tracking=on" : "");
    heap = or_fail(wr_heap_new(options));
    wr_on_event(heap, meter_event, NULL);
    for (size_t i = 0; i < plan->phase_count; i++) {
        types[i][0] = type_for(&plan->phases[i], false);
        types[i][1] = type_for(&plan->phases[i], true);
    }
    if (plan->tuning == TUNING_FINALIZER_THREAD) {
        wr_thread *const t = or_fail(wr_attach(heap));
        or_fail(wr_finalizer_thread_start(t));
        wr_detach(t);
    }
    struct thread_job jobs[THREADS_MAX];
    for (size_t i = 0; i < plan->threads; i++) {
        jobs[i] = (struct thread_job){.plan = plan, .function = function, .index = i};
        if (pthread_create(&jobs[i].thread, NULL, run_thread, &jobs[i]) != 0) {
            program_fail("a thread could not be started");
        }
    }
    for (size_t i = 0; i < plan->threads; i++) {
        pthread_join(jobs[i].thread, NULL);
    }
    wr_stats stats;
    wr_get_stats(heap, &stats);
    meter_report(&stats);
}

/* With explicit safepoints, the next one may have to pay for these bytes. */
static _Thread_local size_t unpaid;

void library_note_request(const struct worker *worker, size_t size) {
    unpaid += worker->plan->tuning == TUNING_EXPLICIT_SAFEPOINTS ? size : 0;
}

static void end_request(const struct worker *worker, size_t size) {
    meter_leave(size);
    library_note_request(worker, size);
}

static void *allocate(struct worker *worker, const wr_type *type, size_t size) {
    meter_enter();
    void *const object = wr_alloc_sized(worker->t, type, size);
    end_request(worker, size);
    return or_fail(object);
}

struct object *library_object(struct worker *worker, size_t size, bool head) {
    return allocate(worker, types[worker->phase - worker->plan->phases][head], size);
}

void *library_bytes(struct worker *worker, size_t size) {
    return allocate(worker, &wr_bytes_type, size);
}

void *library_pointers(struct worker *worker, size_t count) {
    return allocate(worker, &wr_pointer_array_type, count * sizeof(void *));
}

static size_t add_outside_memory(struct worker *worker, size_t size) {
    struct outside *const outside =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (outside == MAP_FAILED) {
        program_fail("outside memory ran out");
    }
    meter_alive((ptrdiff_t)size);
    outside->size = size;
    worker->roots.item->outside = outside;
    meter_enter();
    wr_external_add(worker->t, size);
    end_request(worker, size);
    meter_alive(-(ptrdiff_t)size); /* the item is about to count it */
    return size;
}

size_t library_add_ending(struct worker *worker, size_t outside) {
    if (outside != 0) {
        const size_t page = 4 * KB;
        return add_outside_memory(worker, (outside + page - 1) / page * page);
    }
    if (worker->phase->ending != ENDING_FINALIZER) {
        return 0;
    }
    meter_enter();
    or_fail(wr_finalizer_new(worker->t, worker->roots.item, finalize_object, NULL));
    meter_leave(0);
    return RECORD_BYTES;
}

void library_wrap(struct worker *worker) {
    worker->roots.item->handle = wr_persistent_new(worker->t, worker->roots.link, 0);
    library_check(worker->roots.item->handle.id != 0);
}

void library_make_link(struct worker *worker) {
    const size_t link = worker->phase->link;
    if (link != LINK_WEAK) {
        worker->roots.link = library_bytes(worker, LINK_BYTES);
    }
    if (link != LINK_PLAIN) {
        meter_enter();
        worker->roots.link =
            or_fail(link == LINK_WEAK ? (void *)wr_weak_new(worker->t, worker->roots.item)
                                      : (void *)wr_ephemeron_new(worker->t, worker->roots.item,
                                                                 worker->roots.link));
        meter_leave(0);
    }
}

size_t library_link_bytes(const struct phase *phase) {
    return phase->link == LINK_WEAK    ? WEAK_BYTES
           : phase->link == LINK_PLAIN ? LINK_BYTES
                                       : LINK_BYTES + RECORD_BYTES;
}

void library_poll(struct worker *worker) {
    meter_enter();
    if (worker->plan->tuning == TUNING_NO_HELPERS) {
        wr_yield(worker->t); /* which runs the destructors */
    } else {
        wr_safepoint(worker->t);
    }
    meter_leave(unpaid);
    unpaid = 0;
    while (worker->plan->tuning != TUNING_FINALIZER_THREAD && wr_finalizers_pending(heap) &&
           wr_run_finalizers(worker->t, FINALIZERS_PER_POLL) != 0) {
    }
}

size_t library_size_of(struct worker *worker, const void *object) {
    return wr_usable_size(worker->t, object);
}

void library_store(struct worker *worker, void *place, void *value) {
    wr_store(worker->t, place, (wr_word)value);
}
