/* The segment queues of a trace, and the count of who is inside it. */
#include "trace/trace.h"

#include "trace/root_log.h"

/* The fields of trace->state. */
#define STATE_TRACER UINT64_C(1)
#define STATE_TRACERS UINT64_C(0xFFFFFF)
#define STATE_ALONE (UINT64_C(1) << 24)
#define STATE_CLOSED (UINT64_C(1) << 25)
#define STATE_QUEUED (UINT64_C(1) << 32)

/* After a tracer has been refused because another had the trace to itself, this many entries are
 * shared. */
enum { CROWDED_ENTRIES = 8 };

static void shader_exact(wr_visitor *visitor, any_word *word, bool tagged) {
    trace_shade(CONTAINER_OF(visitor, struct trace, shader),
                space_decode(visitor->space, load_foreign(word), tagged));
}

static void shader_pin(wr_visitor *visitor, const struct slot *slot, const any_word *word) {
    (void)word;
    trace_shade(CONTAINER_OF(visitor, struct trace, shader), slot->start);
}

void trace_init(struct trace *trace, struct space *space, enum generation generation,
                void (*recruit)(struct trace *, uint64_t)) {
    trace->space = space;
    trace->generation = generation;
    trace->condemned = generation == MINOR ? space->young : space->white;
    trace->pending = space->tracing.pending[generation];
    trace->shader = (wr_visitor){.space = space, .exact = shader_exact, .pin = shader_pin};
    trace->recruit = recruit;
    trace->state = STATE_CLOSED;
    trace->ephemerons.buckets = space->tracing.waiting[generation];
    for (size_t i = 0; i < TRACE_QUEUES; i++) {
        lock_init(&trace->queues[i].lock, LOCK_QUEUE);
    }
    lock_init(&trace->held.lock, LOCK_QUEUE);
}

void trace_begin(struct trace *trace) {
    trace->objects = 0;
    trace->bytes = 0;
    trace->work = 0;
    trace->helper_work = 0;
    trace->crowded = 0;
    trace->hungry = false;
    trace->cleared = false;
    trace->rescue.noted = false;
    POKE(&trace->rescue.begun, false);
    POKE(&trace->stopped, true);
    ephemerons_begin(&trace->ephemerons, trace->space, trace->generation == MAJOR);
}

/* What a segment in the queue adds to the state. */
static uint64_t queue_weight(const struct trace *trace, const struct segment_queue *queue) {
    return queue != &trace->held || PEEK(&trace->stopped) ? STATE_QUEUED : 0;
}

/* Needs the queue's lock. */
static void queue_append(struct trace *trace, struct segment_queue *queue, uint32_t segment) {
    if (queue->count == 0) {
        queue->head = segment;
    } else {
        trace->space->segments[queue->tail].next_queued[trace->generation] = segment;
    }
    queue->tail = segment;
    POKE(&queue->count, queue->count + 1);
    trace->state += queue_weight(trace, queue);
}

/* Returns 0 if it is empty. */
static size_t queue_take(struct trace *trace, struct segment_queue *queue) {
    if (PEEK(&queue->count) == 0) {
        return 0;
    }
    lock_acquire(&queue->lock);
    const size_t taken = queue->count > 0 ? queue->head : 0;
    if (taken != 0) {
        struct segment *const segment = &trace->space->segments[taken];
        queue->head = segment->next_queued[trace->generation];
        POKE(&queue->count, queue->count - 1);
        segment->queued[trace->generation] = false;
        trace->state -= STATE_QUEUED;
    }
    lock_release(&queue->lock);
    return taken;
}

void trace_open(struct trace *trace, bool stopped) {
    if (stopped != trace->stopped) {
        const uint64_t held = (trace->held.count + trace->postponed.count) * STATE_QUEUED;
        trace->state += stopped ? held : -held;
    }
    POKE(&trace->stopped, stopped);
    trace->state &= ~STATE_CLOSED;
}

void trace_close(struct trace *trace) {
    trace->state |= STATE_CLOSED;
    for (unsigned spins = 0; trace->state & STATE_TRACERS; spins++) {
        spins < 1000 ? os_relax() : os_yield();
    }
}

bool trace_is_closed(const struct trace *trace) {
    return trace->state & STATE_CLOSED;
}

unsigned trace_count_tracers(const struct trace *trace) {
    return (unsigned)(trace->state & STATE_TRACERS);
}

bool trace_has_queued(const struct trace *trace) {
    const uint64_t state = trace->state;
    return state >= STATE_QUEUED && !(state & STATE_CLOSED);
}

bool trace_is_quiet(const struct trace *trace) {
    return (trace->state & ~STATE_CLOSED) == 0;
}

enum trace_entry trace_enter(struct trace *trace) {
    uint64_t state = trace->state;
    while (!(state & (STATE_CLOSED | STATE_ALONE))) {
        const uint32_t crowded = trace->crowded;
        const bool alone = !(state & STATE_TRACERS) && crowded == 0;
        if (atomic_compare_exchange_weak(&trace->state, &state,
                                         state + STATE_TRACER + (alone ? STATE_ALONE : 0))) {
            if (!alone) {
                trace->crowded = state & STATE_TRACERS ? CROWDED_ENTRIES : crowded - 1;
            }
            return alone ? TRACE_ALONE : TRACE_SHARED;
        }
    }
    if (state & STATE_ALONE) {
        trace->crowded = CROWDED_ENTRIES;
    }
    return TRACE_REFUSED;
}

void trace_expect_company(struct trace *trace) {
    trace->crowded = CROWDED_ENTRIES;
}

void trace_share(struct trace *trace) {
    trace->state -= STATE_ALONE;
}

void trace_leave(struct trace *trace, enum trace_entry entry) {
    trace->state -= STATE_TRACER + (entry == TRACE_ALONE ? STATE_ALONE : 0);
}

/* A poster sets the pending bit and then reads `queued`; a taker clears `queued` and then reads the
 * pending bits. All four are sequentially consistent, so at least one sees the other. */
void trace_enqueue(struct trace *trace, size_t segment, unsigned home) {
    _Atomic bool *const queued = &trace->space->segments[segment].queued[trace->generation];
    if (*queued) {
        return;
    }
    const bool hold = segment_bin(trace->space, segment)->needs_stop;
    struct segment_queue *const queue = hold ? &trace->held : &trace->queues[home % TRACE_QUEUES];
    lock_acquire(&queue->lock);
    if (!atomic_exchange(queued, true)) {
        queue_append(trace, queue, (uint32_t)segment);
    }
    lock_release(&queue->lock);
}

/* Posts objects that lie with `slot` in one word of the bitmap. */
static void trace_post_bits(struct trace *trace, const struct slot *slot, uint64_t bits,
                            unsigned home) {
    /* To read an untouched page first would cost a second fault, and a flush on every CPU. */
    __atomic_fetch_or(&trace->pending[slot->start / BITMAP_WORD_SPAN], bits, __ATOMIC_SEQ_CST);
    /* Even if the bits were set: the thread that set them may not exist in a forked child. */
    trace_enqueue(trace, slot->segment, home);
}

void trace_post(struct trace *trace, const struct slot *slot, unsigned home) {
    trace_post_bits(trace, slot, bit_mask(slot->start / GRANULE), home);
}

void trace_shade_words(struct trace *trace, const any_word *words, size_t count, bool tagged) {
    const struct space *const space = trace->space;
    const size_t extent = PEEK(&space->extent);
    for (size_t i = 0; i < count; i++) {
        const size_t offset = least(space_decode(space, load_foreign(&words[i]), tagged), extent);
        __builtin_prefetch(&trace->condemned[offset / BITMAP_WORD_SPAN]);
        __builtin_prefetch(&space->units[offset / UNIT]);
    }
    struct slot last = {0};
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++) {
        struct slot slot;
        if (!trace_condemns(trace, space_decode(space, load_foreign(&words[i]), tagged), &slot)) {
            continue;
        }
        if (bits && slot.start / BITMAP_WORD_SPAN != last.start / BITMAP_WORD_SPAN) {
            trace_post_bits(trace, &last, bits, 0);
            bits = 0;
        }
        bits |= bit_mask(slot.start / GRANULE);
        last = slot;
    }
    if (bits) {
        trace_post_bits(trace, &last, bits, 0);
    }
}

void trace_put_back(struct trace *trace, size_t start, unsigned home) {
    struct slot slot;
    if (space_locate(trace->space, start, &slot)) {
        trace->objects--;
        trace->bytes -= slot.bin->size;
        __atomic_fetch_or(&trace->condemned[start / BITMAP_WORD_SPAN], bit_mask(start / GRANULE),
                          __ATOMIC_SEQ_CST);
        trace_post(trace, &slot, home);
    }
}

bool trace_postpone(struct trace *trace, struct part rest) {
    lock_acquire(&trace->held.lock);
    const bool pushed = parts_push(&trace->postponed, &trace->space->arena, rest);
    if (pushed) {
        trace->state += queue_weight(trace, &trace->held);
    }
    lock_release(&trace->held.lock);
    return pushed;
}

bool trace_take_postponed(struct trace *trace, struct part *part) {
    if (PEEK(&trace->postponed.count) == 0 || !PEEK(&trace->stopped)) {
        return false;
    }
    lock_acquire(&trace->held.lock);
    const bool taken = parts_pop(&trace->postponed, &trace->space->arena, part);
    if (taken) {
        trace->state -= STATE_QUEUED;
    }
    lock_release(&trace->held.lock);
    return taken;
}

void trace_add_roots(struct trace *trace, struct root_block *block) {
    lock_acquire(&trace->queues[0].lock);
    block->next = trace->roots;
    POKE(&trace->roots, block);
    trace->state += STATE_QUEUED;
    lock_release(&trace->queues[0].lock);
}

struct root_block *trace_take_roots(struct trace *trace) {
    if (!PEEK(&trace->roots)) {
        return NULL;
    }
    lock_acquire(&trace->queues[0].lock);
    struct root_block *const block = trace->roots;
    if (block) {
        POKE(&trace->roots, block->next);
        trace->state -= STATE_QUEUED;
    }
    lock_release(&trace->queues[0].lock);
    return block;
}

static void trace_set_units(struct trace *trace, size_t groups) {
    trace->state += ((uint64_t)(groups != 0) - (trace->unit_groups != 0)) * STATE_QUEUED;
    trace->unit_cursor = 0;
    POKE(&trace->unit_groups, groups);
}

void trace_post_units(struct trace *trace, wr_phase major_phase) {
    lock_acquire(&trace->held.lock);
    trace->major_phase = major_phase;
    trace_set_units(trace, written_group_count(trace->space));
    lock_release(&trace->held.lock);
}

uint64_t trace_take_units(struct trace *trace, size_t *first) {
    uint64_t units = 0;
    lock_acquire(&trace->held.lock);
    while (units == 0 && trace->unit_cursor < trace->unit_groups) {
        _Atomic uint64_t *const unscanned =
            &trace->space->written.groups[trace->unit_cursor].unscanned[trace->generation];
        *first = trace->unit_cursor++ * WORD_BITS;
        units = *unscanned ? atomic_exchange(unscanned, 0) : 0;
    }
    if (units == 0) {
        trace_set_units(trace, 0);
    }
    lock_release(&trace->held.lock);
    return units;
}

size_t trace_dequeue(struct trace *trace, unsigned home) {
    size_t taken = 0;
    for (unsigned i = 0; i < TRACE_QUEUES && taken == 0; i++) {
        taken = queue_take(trace, &trace->queues[(home + i) % TRACE_QUEUES]);
    }
    return taken == 0 && PEEK(&trace->stopped) ? queue_take(trace, &trace->held) : taken;
}

size_t *trace_take_pending(const struct trace *trace, size_t segment, size_t *top) {
    const struct word_range words = segment_words(trace->space, segment);
    for (size_t word = words.to; word-- > words.from;) {
        if (__atomic_load_n(&trace->pending[word], __ATOMIC_SEQ_CST) != 0) {
            for (uint64_t bits = __atomic_exchange_n(&trace->pending[word], 0, __ATOMIC_SEQ_CST);
                 bits; bits &= ~bit_mask(highest_bit(bits))) {
                *top++ = word * BITMAP_WORD_SPAN + highest_bit(bits) * GRANULE;
            }
        }
    }
    return top;
}

void trace_abandon(struct trace *trace) {
    trace_set_units(trace, 0);
    for (struct part part; trace_take_postponed(trace, &part);) {
    }
    root_log_discard(trace);
    parts_clear(&trace->weak_holders, &trace->space->arena);
    for (size_t segment = 0; (segment = trace_dequeue(trace, 0)) != 0;) {
        const struct word_range words = segment_words(trace->space, segment);
        bits_fill(trace->pending, words.from * WORD_BITS, words.to * WORD_BITS, false);
        trace->space->segments[segment].chunks_left = 0;
    }
}
