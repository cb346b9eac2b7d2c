/* A trace: the shared state of one marking, minor or major.
 *
 * Both are one algorithm over a different bitmap of condemned objects, `young` or `white`: resolve
 * a reference to its object's start, claim the object by clearing its bit, and scan it. Whatever
 * is still condemned at the end is dead.
 *
 * Only tracers claim. Anyone else who finds a condemned object posts it: sets its pending bit, and
 * queues its segment unless that is queued already. Tracers post too, when their stacks overflow
 * or another tracer has nothing to do. So a trace needs no memory beyond the heap's fixed tables.
 * It does use some, while that can be had, for its two stacks of parts.
 *
 * Invariant: a segment with a pending bit is on a queue, or is being read by a tracer that has
 * entered the trace. The trace is therefore finished when no segment is queued and no tracer has
 * entered, which one load of `state` shows, provided that nobody else can post. */
#ifndef WINDROW_TRACE_TRACE_H
#define WINDROW_TRACE_TRACE_H

#include "heap/visit.h"
#include "trace/ephemerons.h"
#include "windrow/collect.h"

enum { TRACE_QUEUES = 8 };

struct segment_queue {
    _Alignas(64) struct lock lock;
    uint32_t head, tail;
    uint32_t count; /* also read without the lock */
};

/* A job of reading roots that other threads may join. It is theirs to read while they count as
 * members and it is open. */
struct root_share {
    atomic_flag taken;
    const struct visit_job *_Atomic job; /* NULL unless it is open */
    _Atomic size_t next_piece;
    _Atomic unsigned members;
};

/* See rescue.h. */
struct rescue {
    _Atomic bool noted;
    bool begun;            /* changes only in pauses */
    size_t cursor;         /* a word of the bitmap */
    uint64_t bytes_before; /* that had been marked when it began */
};

struct trace {
    struct space *space;
    enum generation generation;
    uint64_t *condemned, *pending;
    wr_visitor shader; /* posts whatever it is shown; any thread may use it */

    /* Called now and then by a tracer that has work to spare, and has been at it for so long. */
    void (*recruit)(struct trace *trace, uint64_t elapsed);

    bool stopped; /* the world is, so any callback may run; changes while the trace is closed */

    struct ephemeron_table ephemerons;
    struct rescue rescue;

    _Alignas(64) _Atomic uint64_t state;
    _Atomic uint32_t crowded; /* while this is not 0, no tracer gets the trace to itself */
    _Atomic bool hungry;      /* a tracer is waiting for work */

    /* See turns.h. */
    _Alignas(64) _Atomic bool turn_taken;
    _Atomic uint32_t turn_readers;

    /* Progress. `work` is bytes scanned, plus a granule for each object with nothing to scan. */
    _Alignas(64) _Atomic uint64_t objects;
    _Atomic uint64_t bytes, work;
    _Atomic uint64_t helper_work; /* the part of it that no thread did as an assist */

    struct root_share root_share;
    struct segment_queue queues[TRACE_QUEUES];
    struct root_block
        *roots; /* see root_log.h; each counts as queued. Under the first queue's lock */

    /* Written units wait in the groups from the cursor up to the count, which is otherwise 0. They
     * count as one queued segment, and are guarded by the lock of `held`. */
    size_t unit_cursor, unit_groups;
    wr_phase major_phase; /* as they were posted */

    /* These two wait for a stopped world, and count as queued only while it is. Its lock guards the
     * stacks too. */
    struct segment_queue held;      /* segments whose callbacks need one */
    struct part_stack postponed;    /* of callback objects */
    struct part_stack weak_holders; /* see weak_fields.h */
    bool cleared;                   /* weak fields have been; changes while the trace is closed */
};

INTERNAL void trace_init(struct trace *trace, struct space *space, enum generation generation,
                         void (*recruit)(struct trace *, uint64_t));

/* Starts a closed, empty trace afresh. */
INTERNAL void trace_begin(struct trace *trace);

/* Tracers can enter only an open trace. Closing waits for those inside to leave. */
INTERNAL void trace_open(struct trace *trace, bool stopped);
INTERNAL void trace_close(struct trace *trace);

/* Before several tracers enter together, each with work of its own: none is to be turned away. */
INTERNAL void trace_expect_company(struct trace *trace);

/* Drops the work of a closed trace. */
INTERNAL void trace_abandon(struct trace *trace);

/* Sets an object's pending bit, and queues its segment. `home` picks the queue. */
INTERNAL void trace_post(struct trace *trace, const struct slot *slot, unsigned home);

/* Has tracers look through the units that are marked as unscanned for this trace. */
INTERNAL void trace_post_units(struct trace *trace, wr_phase major_phase);

/* Whether `offset` lies in a condemned object, and if so which. */
static ALWAYS_INLINE bool trace_condemns(const struct trace *trace, size_t offset,
                                         struct slot *slot) {
    return space_locate(trace->space, offset, slot) && granule_test(trace->condemned, slot->start);
}

/* Whether an object has been posted, and waits for a tracer. The bitmap is read only where the
 * queue shows that it has been written: to read an untouched page would cost a second fault. */
static ALWAYS_INLINE bool trace_is_posted(const struct trace *trace, const struct slot *slot) {
    return trace->space->segments[slot->segment].queued[trace->generation] &&
           __atomic_load_n(&trace->pending[slot->start / BITMAP_WORD_SPAN], __ATOMIC_SEQ_CST) &
               bit_mask(slot->start / GRANULE);
}

/* Posts the object that holds `offset`, if there is one and it is condemned. */
static ALWAYS_INLINE void trace_shade(struct trace *trace, size_t offset) {
    struct slot slot;
    if (trace_condemns(trace, offset, &slot) && !trace_is_posted(trace, &slot)) {
        trace_post(trace, &slot, 0);
    }
}

/* The same for what each of many words refers to. Neighbours share one atomic operation. */
INTERNAL void trace_shade_words(struct trace *trace, const any_word *words, size_t count,
                                bool tagged);

/* What became of a reference once the trace is finished: 0 if its object is dead, and otherwise
 * where it points now. */
static ALWAYS_INLINE wr_word trace_survivor(const struct trace *trace, wr_word word, bool tagged) {
    const struct space *const space = trace->space;
    struct slot slot;
    if (!trace_condemns(trace, space_decode(space, word, tagged), &slot)) {
        return word;
    }
    if (PEEK(&space->segments[slot.segment].evacuating) &&
        granule_test(space->tracing.forwarded, slot.start)) {
        return word + *(const any_word *)(space->base + slot.start) - slot.start;
    }
    return 0;
}

/* The bytes marked so far. While tracers are at work the count can be below zero: an object that is
 * put back comes off it at once, but its claim is added only when its tracer next publishes. */
static inline uint64_t trace_bytes_so_far(const struct trace *trace) {
    const int64_t bytes = (int64_t)trace->bytes;
    return bytes > 0 ? (uint64_t)bytes : 0;
}

/* Whether a tracer that entered now would find a segment. */
INTERNAL bool trace_has_queued(const struct trace *trace);

/* Whether nothing is queued and no tracer is at work. While the program runs, what waits for a
 * pause does not count. */
INTERNAL bool trace_is_quiet(const struct trace *trace);

/* The rest is for tracers. */

enum trace_entry {
    TRACE_REFUSED,
    TRACE_SHARED,
    TRACE_ALONE /* nobody else claims, so claims need not be atomic */
};

INTERNAL enum trace_entry trace_enter(struct trace *trace);
INTERNAL void trace_leave(struct trace *trace, enum trace_entry entry);

/* Lets others in beside a tracer that entered alone. */
INTERNAL void trace_share(struct trace *trace);

INTERNAL bool trace_is_closed(const struct trace *trace);
INTERNAL unsigned trace_count_tracers(const struct trace *trace);

INTERNAL void trace_enqueue(struct trace *trace, size_t segment, unsigned home);

/* Undoes the claim of the object at `start`, and posts it. */
INTERNAL void trace_put_back(struct trace *trace, size_t start, unsigned home);

/* Leaves the rest of a claimed callback object for later, or for another tracer. False if memory is
 * short. */
INTERNAL bool trace_postpone(struct trace *trace, struct part rest);

/* Takes such a part, if there is one and the world is stopped. */
INTERNAL bool trace_take_postponed(struct trace *trace, struct part *part);

/* Adds a block of logged roots, and takes one or gives NULL. */
INTERNAL void trace_add_roots(struct trace *trace, struct root_block *block);
INTERNAL struct root_block *trace_take_roots(struct trace *trace);

/* Takes the next written units, as a bit for each from unit `*first`. 0 if there are none. */
INTERNAL uint64_t trace_take_units(struct trace *trace, size_t *first);

/* Takes a segment from the home queue, or steals one. Returns 0 if there is none. */
INTERNAL size_t trace_dequeue(struct trace *trace, unsigned home);

/* Clears the pending bits of a segment just taken, and stores the objects' offsets from `top` on,
 * lowest last. There must be room for SEGMENT_SLOTS_MAX. Returns the new top. */
INTERNAL size_t *trace_take_pending(const struct trace *trace, size_t segment, size_t *top);

#endif
