/* Making and reading weak references, ephemerons and finalizers. */
#include "api/identity.h"
#include "api/plugins.h"
#include "collect/heap.h"
#include "inspect/nearby.h"
#include "mutator/barrier.h"

static uint32_t record_ids[4][WR_TYPE_IDS];

#define RECORD_TYPE(index, label, record, flag)                                      \
    {                                                                                \
        .ids = record_ids[index], .size = sizeof(record), .align = _Alignof(record), \
        .name = (label), .flags = (flag) | TYPE_PADDED                               \
    }

static const wr_type record_weak_type = RECORD_TYPE(0, "weak reference", wr_weak, TYPE_WEAK);
static const wr_type record_ephemeron_type =
    RECORD_TYPE(1, "ephemeron", wr_ephemeron, TYPE_EPHEMERON);
static const wr_type record_finalizer_type =
    RECORD_TYPE(2, "finalizer", wr_finalizer, TYPE_FINALIZER);
static const wr_type record_tied_finalizer_type =
    RECORD_TYPE(3, "finalizer", struct tied_finalizer, TYPE_FINALIZER | TYPE_TIED);

/* Allocates a record, keeping its two referents alive and up to date meanwhile. */
static ALWAYS_INLINE void *record_new(wr_thread *t, const wr_type *type, void *referents[2]) {
    wr_frame frame;
    wr_frame_push(t, &frame, referents, 2, &wr_pointer_type);
    void *const record = wr_alloc(t, type);
    wr_frame_pop(t, &frame);
    return record;
}

wr_weak *wr_weak_new(wr_thread *t, void *object) {
    void *referents[2] = {object, NULL};
    wr_weak *const weak = record_new(t, &record_weak_type, referents);
    if (weak) {
        weak->target = (wr_word)referents[0];
    }
    return weak;
}

void *wr_weak_get(wr_thread *t, const wr_weak *weak) {
    return barrier_read_weak(mutator_of(t, __func__)->world, &weak->target);
}

/* What a weak word refers to, without keeping it alive. */
static wr_word record_peek(const struct world *world, const wr_word *weak) {
    critical_enter();
    wr_word word = PEEK(weak);
    if (PEEK(&world->phase) == WR_PHASE_CLEARING) {
        word = trace_survivor(world->major, word, false);
    }
    critical_leave();
    return word;
}

bool wr_weak_is_empty(wr_thread *t, const wr_weak *weak) {
    return record_peek(mutator_of(t, __func__)->world, &weak->target) == 0;
}

void *wr_weak_read(wr_thread *t, void *object) {
    return barrier_read_weak(mutator_of(t, __func__)->world, &(wr_word){(wr_word)object});
}

void *wr_weak_load(wr_thread *t, const void *pointer_address) {
    return (void *)barrier_load_weak(mutator_of(t, __func__)->world, pointer_address, false);
}

wr_word wr_weak_load_tagged(wr_thread *t, const void *word_address) {
    return barrier_load_weak(mutator_of(t, __func__)->world, word_address, true);
}

wr_ephemeron *wr_ephemeron_new(wr_thread *t, void *key, void *value) {
    void *referents[2] = {key, key ? value : NULL};
    wr_ephemeron *const ephemeron = record_new(t, &record_ephemeron_type, referents);
    if (ephemeron) {
        ephemeron->key = (wr_word)referents[0];
        ephemeron->value = (wr_word)referents[1];
        barrier_add(mutator_of(t, __func__)->world, (wr_word)referents[1]);
    }
    return ephemeron;
}

void *wr_ephemeron_key(wr_thread *t, const wr_ephemeron *ephemeron) {
    return barrier_read_weak(mutator_of(t, __func__)->world, &ephemeron->key);
}

void *wr_ephemeron_value(wr_thread *t, const wr_ephemeron *ephemeron) {
    const struct world *const world = mutator_of(t, __func__)->world;
    critical_enter();
    void *const value =
        record_peek(world, &ephemeron->key) ? barrier_read_weak(world, &ephemeron->value) : NULL;
    critical_leave();
    return value;
}

bool wr_ephemeron_has_key(wr_thread *t, const wr_ephemeron *ephemeron, const void *key) {
    return record_peek(mutator_of(t, __func__)->world, &ephemeron->key) == (wr_word)key;
}

/* A pause may have made the record old already, and then a major cycle's walk can be reading it. */
static wr_finalizer *finalizer_arm(wr_finalizer *finalizer, void *object, wr_finalizer_fn *function,
                                   void *data) {
    finalizer->object = (wr_word)object;
    finalizer->data = (wr_word)data;
    /* Release: pairs with the acquire in finalizer_is_armed. */
    __atomic_store_n(&finalizer->function, function, __ATOMIC_RELEASE);
    wr_keep_alive(object);
    wr_keep_alive(data);
    return finalizer;
}

static wr_finalizer *finalizer_new_tied(wr_thread *t, void *object, wr_finalizer_fn *function,
                                        void *data, bool same_object) {
    void *held[3] = {object, data, NULL};
    wr_frame frame;
    wr_frame_push(t, &frame, held, COUNT_OF(held), &wr_pointer_type);
    held[2] = same_object ? NULL : wr_ephemeron_new(t, object, data);
    struct tied_finalizer *const tied =
        same_object || held[2] ? wr_alloc(t, &record_tied_finalizer_type) : NULL;
    wr_frame_pop(t, &frame);
    if (!tied) {
        return NULL;
    }
    tied->data = (wr_word)held[1];
    finalizer_arm(&tied->base, held[0], function, held[2]);
    wr_keep_alive(held[1]);
    return &tied->base;
}

static NOINLINE bool finalizer_retain_code(struct mutator *m, wr_finalizer_fn *function,
                                           void *referents[2]) {
    wr_frame frame;
    wr_frame_push(&m->thread, &frame, referents, 2, &wr_pointer_type);
    const bool retained =
        plugins_retain(heap_of(m), (uintptr_t)function, !m->world->explicit_safepoints);
    wr_frame_pop(&m->thread, &frame);
    return retained;
}

wr_finalizer *wr_finalizer_new(wr_thread *t, void *object, wr_finalizer_fn *function, void *data) {
    if (!object || !function) {
        wr_fail(WR_BAD_ARGUMENT, "wr_finalizer_new: the object or the function is NULL");
        return NULL;
    }
    struct mutator *const m = mutator_of(t, __func__);
    void *referents[2] = {object, data};
    if (!plugins_cover(heap_of(m), (uintptr_t)function) &&
        !finalizer_retain_code(m, function, referents)) {
        return NULL;
    }
    const enum nearness nearness = nearness_of(m->space, referents[1], referents[0]);
    if (nearness != NEARNESS_NONE) {
        return finalizer_new_tied(t, referents[0], function, referents[1],
                                  nearness == NEARNESS_SAME);
    }
    wr_finalizer *const finalizer = record_new(t, &record_finalizer_type, referents);
    if (finalizer) {
        finalizer_arm(finalizer, referents[0], function, referents[1]);
        barrier_add(m->world, (wr_word)referents[1]);
    }
    return finalizer;
}

/* A finalizer that is already queued stays queued, with no function, and is skipped. */
bool wr_finalizer_cancel(wr_thread *t, wr_finalizer *finalizer) {
    mutator_of(t, __func__);
    return finalizer_disarm(finalizer) != NULL;
}

size_t wr_run_finalizers(wr_thread *t, size_t most) {
    wr_heap *const heap = heap_of(mutator_of(t, __func__));
    size_t count = 0;
    for (struct finalizer_call call; count < most && finalizers_dequeue(heap, &call);) {
        if (call.function) {
            call.function(t, call.object, call.data);
            count++;
        }
        wr_safepoint(t);
    }
    finalizers_note_returned(&heap->finalizers);
    return count;
}

bool wr_finalizers_pending(const wr_heap *heap) {
    return heap->finalizers.head != NULL;
}

void wr_on_finalizers(wr_heap *heap, wr_notify_fn *notify, void *data) {
    lock_acquire(&heap->finalizers.notify_lock);
    heap->finalizers.notify = notify;
    heap->finalizers.notify_data = data;
    lock_release(&heap->finalizers.notify_lock);
}

size_t finalizers_queued(const wr_thread *t) {
    critical_enter();
    const size_t count = finalizers_left(&heap_of((const struct mutator *)t)->finalizers);
    critical_leave();
    return count;
}

void marking_discount(wr_thread *t, size_t bytes) {
    heap_of((struct mutator *)t)->pacing.dead_room += bytes;
}
