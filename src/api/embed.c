/* The parts of embed.h that are not inline. */
#include "api/embed.h"

#include <string.h>

#include "heap/large.h"
#include "heap/poison.h"
#include "heap/segment.h"
#include "inspect/profile.h"

/* With a handler the engine reports no failure, which the embedder may yet cure. */
static bool embed_decline(wr_thread *thread, size_t size, void *data) {
    (void)thread;
    (void)size;
    (void)data;
    return false;
}

bool embed_start(wr_heap *heap, const struct embedder *embedder, bool executable) {
    heap->embedder = embedder;
    heap->world.embedded = &embedder->roots;
    heap->world.stop_anywhere = true;
    wr_on_exhaustion(heap, embed_decline, NULL);
    wr_helpers_stop(heap);
    return !executable || reservation_allow_execution(&heap->space);
}

/* A callback may ask on any tracer, while the pause has the lock. */
bool embed_is_marked(wr_heap *heap, const struct marker *marker, const void *object) {
    const struct trace *const minor = &heap->traces[MINOR];
    const struct trace *const major = &heap->traces[MAJOR];
    const struct trace *const trace = marker                    ? marker->trace
                                      : !trace_is_closed(minor) ? minor
                                                                : major;
    const bool tracing =
        marker || trace != major || (!trace_is_closed(major) && PEEK(&major->stopped));
    struct slot slot;
    if (!tracing) {
        heap_lock(heap);
    }
    const bool marked = embed_locate(heap, object, &slot) &&
                        !world_found_dead(&heap->world, &slot) &&
                        !(tracing && granule_test(trace->condemned, slot.start));
    if (!tracing) {
        heap_unlock(heap);
    }
    return marked;
}

void embed_read_dead(wr_heap *heap, wr_type *type) {
    heap_lock(heap);
    bins_note_read_dead(&heap->space, type);
    heap_unlock(heap);
}

struct embed_thread embed_describe(const wr_thread *thread) {
    const struct host *const host = ((const struct mutator *)thread)->host;
    return (struct embed_thread){host->id, host->stack, host->stack_pointer};
}

struct os_range embed_own_stack(void) {
    return host_prepare() ? this_host.stack : (struct os_range){0, 0};
}

wr_run *embed_runs(wr_thread *thread, size_t id, size_t *count) {
    struct mutator *const m = (struct mutator *)thread;
    if (WR_UNLIKELY(id >= m->allocator->capacity)) {
        lock_acquire(&m->space->lock);
        allocator_run(m->space, m->allocator, (uint32_t)id);
        lock_release(&m->space->lock);
    }
    *count = m->allocator->capacity;
    return thread->runs = (wr_run *)m->allocator->runs;
}

/* The sweep of a young segment makes the slot free again. That of an old one needs a major cycle,
 * so until then the slot goes on counting towards it. */
static void embed_vacate(struct space *space, const struct slot *slot) {
    const size_t size = slot_size(space, slot);
    if (space_is_young(space, slot->start)) {
        space_count_free(space, slot);
        bits_fill(space->young, slot->start / GRANULE, (slot->start + size) / GRANULE, false);
    }
    if (space->numbers.latest.words != 0) {
        numbers_forget(space, slot, slot->start / BITMAP_WORD_SPAN,
                       bit_mask(slot->start / GRANULE));
    }
    granule_assign(space->occupied, slot->start, false);
    granule_assign(space->white, slot->start, false);
    if (space->poisoning) {
        poison_apply(space, slot->start, size);
    }
}

/* A lone tracer would not expect its bitmap to change. */
void embed_release(struct pause *pause, const struct slot *slot) {
    struct space *const space = &pause->heap->space;
    struct trace *const major = &pause->heap->traces[MAJOR];
    pause_close_major(pause);
    if (world_is_marking(&pause->heap->world) && !space_is_young(space, slot->start) &&
        !granule_test(space->white, slot->start)) {
        major->objects = excess(major->objects, 1);
        major->bytes = excess(major->bytes, slot_size(space, slot));
    }
    embed_vacate(space, slot);
}

bool embed_free_large(wr_heap *heap, const struct slot *slot) {
    struct space *const space = &heap->space;
    lock_acquire(&space->lock);
    segments_await_sweepers(space);
    const bool young = space_is_young(space, slot->start);
    const bool freed = young || heap->world.phase == WR_PHASE_IDLE;
    if (freed) {
        if (young) {
            large_unlist_young(space, slot->segment);
        } else {
            space_count_free(space, slot);
        }
        embed_vacate(space, slot);
        profile_forget(heap->profile, space->base + slot->start);
        segment_file(space, slot->segment, 0);
    }
    lock_release(&space->lock);
    return freed;
}

void embed_charge(wr_heap *heap, wr_thread *thread, int64_t bytes) {
    pacing_charge(heap, bytes);
    if (thread) {
        mutator_request_pacing((struct mutator *)thread);
    }
}

void embed_finalizers_queued(const struct marker *marker, uint64_t count, uint64_t bytes) {
    if (count > 0) {
        finalizers_note_queued(&marker->heap->finalizers, count, bytes);
    }
}

void embed_finalizer_taken(wr_heap *heap, bool appointed, bool last) {
    finalizers_note_taken(&heap->finalizers, appointed ? this_host.id : 0, last);
}

void embed_finalizers_returned(wr_heap *heap) {
    finalizers_note_returned(&heap->finalizers);
}

bool embed_is_needless(wr_heap *heap, struct request request) {
    heap_lock(heap);
    const bool needless =
        heap_is_held(heap) || (request.unless_after != 0 && heap->pauses >= request.unless_after);
    heap_unlock(heap);
    return needless;
}

bool embed_work(wr_thread *thread) {
    struct mutator *const m = mutator_of(thread, __func__);
    wr_heap *const heap = heap_of(m);
    pacing_pay(m, 0, true);
    const bool progressed =
        major_is_waiting(heap)
            ? heap->embedder->collect((struct request){.what = WR_REQUEST_MINOR, WR_CAUSE_IDLE})
            : pacing_work(
                  m,
                  (struct advice){.task = TASK_MARK, .ns = wr_slice_ns(heap), .overdue = true}) ||
                  attachment_tracer(m);
    mutator_poll(m);
    return progressed && PEEK(&heap->world.phase) != WR_PHASE_IDLE;
}

struct embed_turn {
    struct mutator *mutator;
    uint64_t deadline;
    struct embed_rest rest;
};

static void *embed_take_turn(void *data) {
    struct embed_turn *const turn = data;
    struct mutator *const m = turn->mutator;
    wr_heap *const heap = heap_of(m);
    do {
        const struct advice advice = pacing_work_in_background(heap);
        const struct advice slice = {.task = TASK_MARK, .ns = wr_slice_ns(heap)};
        const bool worked =
            advice.task == TASK_MARK ? pacing_work(m, slice) : advice.task != TASK_NONE;
        turn->rest.ns = worked ? 0 : advice.ns;
        turn->rest.began_cycle |=
            advice.task == TASK_PAUSE && advice.request.what == WR_REQUEST_MAJOR;
    } while (turn->rest.ns == 0 && os_now() < turn->deadline);
    return NULL;
}

struct embed_rest embed_stand_in(wr_thread *thread, uint64_t ns) {
    struct embed_turn turn = {.mutator = (struct mutator *)thread, .deadline = os_now() + ns};
    wr_unblocked_call(thread, embed_take_turn, &turn);
    return turn.rest;
}

static void embed_track_stopped(wr_heap *heap, void *unused) {
    (void)unused;
    tracking_review(heap);
}

void embed_track(wr_heap *heap) {
    pacing_retune(heap);
    pause_inspect(heap, embed_track_stopped, NULL);
}

struct embed_figures embed_figures(wr_heap *heap) {
    const struct space *const space = &heap->space;
    heap_lock(heap);
    const struct embed_figures figures = {
        .live = space->gauges.live_bytes,
        .limit = space->limit,
        .work = space->stressed ? UINT64_MAX
                                : heap->pacing.policy.work + space->gauges.young_bytes / 16,
    };
    heap_unlock(heap);
    return figures;
}

void embed_set_marked(const struct marker *marker, const struct slot *slot, bool marked) {
    struct trace *const trace = marker->trace;
    /* A minor trace has no say over old objects, and cannot tell them from those that it has
     * marked. */
    const size_t size = slot_size(trace->space, slot);
    const bool condemned = granule_test(trace->condemned, slot->start);
    if (marked == condemned && (marked || trace->generation == MAJOR)) {
        const uint64_t change = marked ? 1 : UINT64_MAX;
        granule_assign(trace->condemned, slot->start, !marked);
        trace->objects += change;
        trace->bytes += change * size;
    }
}

/* Passes on to `inner` all but references to one object. */
struct sieve {
    wr_visitor visitor;
    wr_visitor *inner;
    size_t ignored;
};

static void sieve_pin(wr_visitor *visitor, const struct slot *slot, const any_word *word) {
    const struct sieve *const sieve = CONTAINER_OF(visitor, struct sieve, visitor);
    if (slot->start != sieve->ignored) {
        sieve->inner->pin(sieve->inner, slot, word);
    }
}

void embed_visit_contents(wr_visitor *visitor, const void *object, bool ignore_self) {
    struct slot slot;
    if (embed_locate(CONTAINER_OF(visitor->space, wr_heap, space), object, &slot)) {
        struct sieve sieve = {{.space = visitor->space, .pin = sieve_pin}, visitor, slot.start};
        visit_object(ignore_self ? &sieve.visitor : visitor, &slot);
    }
}

void embed_visit_static(wr_heap *heap, wr_visitor *visitor, struct os_range range) {
    enum { SHORT = 8 * WORD_SIZE };
    const struct space *const space = &heap->space;
    if (range.high - range.low > SHORT || range.low % WORD_SIZE != 0 || heap->world.excluded ||
        space->poisoning) {
        roots_visit_static(&heap->world, visitor, range);
        return;
    }
    /* A program may register single variables by the thousand. */
    for (const any_word *word = (const any_word *)range.low; (uintptr_t)(word + 1) <= range.high;
         word++) {
        const wr_word value = load_foreign(word);
        const size_t offset = space_offset(space, (const void *)value);
        if (offset < space->extent && (!visitor->young_only || space_is_young(space, offset))) {
            visit_conservative(visitor, value, word);
        }
    }
}

wr_visitor embed_collector(wr_heap *heap,
                           void (*pin)(wr_visitor *, const struct slot *, const any_word *)) {
    return (wr_visitor){.space = &heap->space, .pin = pin};
}

struct object_walk {
    wr_heap *heap;
    void (*function)(void *, const struct slot *);
    void *argument;
    struct trace *trace; /* for a walk of the objects that it has not reached */
};

static void walk_each_object(const struct object_walk *walk, struct slot slot) {
    const struct space *const space = &walk->heap->space;
    const struct word_range words = segment_words(space, slot.segment);
    for (size_t word = words.from; word < words.to; word++) {
        for (uint64_t bits = space->occupied[word]; bits; bits &= bits - 1) {
            slot.start = lowest_offset(word, bits);
            walk->function(walk->argument, &slot);
        }
    }
}

/* An object that the visit of another has reached meanwhile will be scanned anyway. */
static void walk_dead_contents(const struct object_walk *walk, struct slot slot) {
    const struct space *const space = &walk->heap->space;
    const struct word_range words = segment_words(space, slot.segment);
    struct sieve sieve = {{.space = &walk->heap->space, .pin = sieve_pin}, walk->argument, 0};
    for (size_t word = words.from; word < words.to; word++) {
        for (uint64_t bits = space->occupied[word] & PEEK(&walk->trace->condemned[word]); bits;
             bits &= bits - 1) {
            sieve.ignored = slot.start = lowest_offset(word, bits);
            visit_object(&sieve.visitor, &slot);
        }
    }
}

static void walk_keep_dead(const struct object_walk *walk, struct slot slot) {
    const struct space *const space = &walk->heap->space;
    struct trace *const trace = walk->trace;
    const struct word_range words = segment_words(space, slot.segment);
    uint64_t count = 0;
    for (size_t word = words.from; word < words.to; word++) {
        const uint64_t dead = space->occupied[word] & trace->condemned[word];
        for (uint64_t bits = dead; bits; bits &= bits - 1, count++) {
            slot.start = lowest_offset(word, bits);
            walk->function(walk->argument, &slot);
        }
        bits_assign(&trace->condemned[word], dead, false);
    }
    trace->objects += count;
    trace->bytes += count * slot_size(space, &slot);
}

static void walk_shade_segment(const struct object_walk *walk, struct slot slot) {
    const struct space *const space = &walk->heap->space;
    struct trace *const trace = &walk->heap->traces[MAJOR];
    const struct word_range words = segment_words(space, slot.segment);
    bool any = false;
    for (size_t word = words.from; word < words.to; word++) {
        if (space->white[word]) {
            __atomic_fetch_or(&trace->pending[word], space->white[word], __ATOMIC_SEQ_CST);
            any = true;
        }
    }
    if (any) {
        trace_enqueue(trace, slot.segment, (unsigned)slot.segment);
    }
}

static void walk_segments(const struct object_walk *walk, bool (*chosen)(const wr_type *),
                          bool young_only, void (*step)(const struct object_walk *, struct slot)) {
    const struct space *const space = &walk->heap->space;
    size_t units = 0;
    for (const struct bin *bin = space->bins; bin; bin = bin->next) {
        units += chosen(bin->type) ? bin->units : 0;
    }
    struct slot slot = {0};
    struct young_walk young = young_walk_start(space);
    for (size_t cursor = 1; units > 0;) {
        slot.segment = !young_only ? segment_next(space, &cursor, space->extent / UNIT)
                       : young_walk_next(space, &young) ? young.segment
                                                        : 0;
        if (slot.segment == 0) {
            return;
        }
        slot.bin = segment_bin(space, slot.segment);
        if (!chosen(slot.bin->type)) {
            continue;
        }
        units = excess(units, space->segments[slot.segment].units);
        step(walk, slot);
    }
}

void embed_each_object(wr_heap *heap, bool (*chosen)(const wr_type *), bool young_only,
                       void (*function)(void *, const struct slot *), void *argument) {
    walk_segments(&(struct object_walk){heap, function, argument, NULL}, chosen, young_only,
                  walk_each_object);
}

void embed_keep_dead(const struct marker *marker, bool (*chosen)(const wr_type *),
                     void (*function)(void *, const struct slot *)) {
    walk_segments(&(struct object_walk){marker->heap, function, NULL, marker->trace}, chosen,
                  embed_is_minor(marker), walk_keep_dead);
}

void embed_visit_dead_contents(const struct marker *marker, bool (*chosen)(const wr_type *)) {
    walk_segments(&(struct object_walk){marker->heap, NULL, marker->visitor, marker->trace}, chosen,
                  embed_is_minor(marker), walk_dead_contents);
}

static void embed_visit_slot(void *data, const struct slot *slot) {
    wr_visitor *const visitor = data;
    visitor->pin(visitor, slot, NULL);
}

/* A major trace is given whole words of the bitmap. */
void embed_visit_all(wr_heap *heap, wr_visitor *visitor, bool (*chosen)(const wr_type *),
                     enum root_set set) {
    const bool major = set == ROOTS_SNAPSHOT ||
                       (set == ROOTS_ALL && heap->tracer && visitor == &heap->tracer->visitor);
    walk_segments(&(struct object_walk){heap, embed_visit_slot, visitor, NULL}, chosen,
                  roots_are_young(set), major ? walk_shade_segment : walk_each_object);
}

/* It is born old: white between cycles, and black during one. */
void *embed_allocate_in_pause(wr_heap *heap, const wr_type *type, size_t size) {
    struct space *const space = &heap->space;
    const size_t count = round_up(least(size, space->span), UNIT) / UNIT;
    struct bin *const bin = bin_for(space, type, CLASS_LARGE, 0);
    const struct unit_row row =
        bin ? large_reserve(space, bin, count, space->limit) : (struct unit_row){0};
    const size_t segment = row.first;
    if (segment == 0) {
        return NULL;
    }
    large_prepare(space, bin, row);
    void *const object = large_publish(space, heap->copier, bin, row);
    if (space->generational) {
        large_unlist_young(space, segment);
    }
    granule_assign(space->white, segment * UNIT, heap->world.phase == WR_PHASE_IDLE);
    return object;
}

bool embed_exclude(wr_heap *heap, struct os_range range) {
    heap_lock(heap);
    const bool added = ranges_add(&heap->world.excluded, &heap->space.arena, range);
    heap_unlock(heap);
    return added;
}

void embed_clear_exclusions(wr_heap *heap) {
    heap_lock(heap);
    ranges_remove(&heap->world.excluded, &heap->space.arena, EVERYWHERE);
    heap_unlock(heap);
}

void embed_each_segment(wr_heap *heap, void (*function)(const struct slot *, size_t)) {
    const struct space *const space = &heap->space;
    heap_lock(heap);
    size_t cursor = 1;
    for (size_t segment = 0; (segment = segment_next(space, &cursor, space->extent / UNIT)) != 0;) {
        function(&(struct slot){segment_bin(space, segment), segment, segment * UNIT},
                 segment_slots(space, segment));
    }
    heap_unlock(heap);
}

void embed_at_thread_exit(void (*function)(void)) {
    this_host.at_exit = function;
}
