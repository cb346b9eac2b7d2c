/* Dead records are cleared like live ones, since a finalizer may yet revive them. */
#include "collect/weak.h"

#include "collect/heap.h"
#include "trace/weak_fields.h"

enum { REVIVE_STEP = 512 };

/* What an ephemeron whose key has died keeps marked for nothing: itself, and its place in a table.
 */
enum { DEAD_ENTRY_BYTES = sizeof(struct wr_ephemeron) + 36 };

/* Rewrites each word that it is shown with what has become of its object. */
struct clearer {
    wr_visitor visitor;
    struct trace *trace;
    struct finalizer_chain *dying;
    uint64_t spent;     /* bytes that were marked for records which have now served their purpose */
    uint64_t lingering; /* and for ephemerons that an earlier trace emptied */
};

static void clearer_exact(wr_visitor *visitor, any_word *word, bool tagged) {
    weak_update(CONTAINER_OF(visitor, struct clearer, visitor)->trace, word, tagged);
}

static struct clearer clearer_for(wr_heap *heap, enum generation generation) {
    return (struct clearer){.visitor = {.space = &heap->space, .exact = clearer_exact},
                            .trace = &heap->traces[generation],
                            .dying = &heap->weak.dying[generation]};
}

static uint64_t weak_bytes_marked_for(const struct trace *trace, const struct wr_ephemeron *entry) {
    return granule_test(trace->condemned, space_offset(trace->space, entry)) ? 0 : DEAD_ENTRY_BYTES;
}

/* An ephemeron that is dead may have a live key and a dead value. It keeps the value, in case it is
 * revived. */
static void weak_clear_ephemeron(struct clearer *clearer, struct wr_ephemeron *ephemeron) {
    struct trace *const trace = clearer->trace;
    ephemeron_forget(trace, ephemeron);
    if (ephemeron->key == 0) {
        clearer->lingering += weak_bytes_marked_for(trace, ephemeron);
    } else if (weak_update(trace, &ephemeron->key, false) == 0) {
        POKE(&ephemeron->value, 0);
        clearer->spent += weak_bytes_marked_for(trace, ephemeron);
    }
}

static ALWAYS_INLINE void weak_judge_finalizer(struct clearer *clearer, wr_finalizer *finalizer,
                                               struct tied_finalizer *tied) {
    if (finalizer_state(finalizer) != FINALIZER_IDLE || !finalizer_is_armed(finalizer)) {
        return;
    }
    const wr_word object = trace_survivor(clearer->trace, finalizer->object, false);
    if (object != 0) {
        finalizer->object = object;
        if (tied) {
            weak_update(clearer->trace, &tied->data, false);
        }
        return;
    }
    if (tied) {
        finalizer->data = tied->data;
    }
    struct finalizer_chain *const dying = clearer->dying;
    finalizer_link(finalizer, dying->first, FINALIZER_DYING);
    *dying = (struct finalizer_chain){finalizer, dying->first ? dying->last : finalizer,
                                      dying->count + 1};
    clearer->spent += sizeof *finalizer;
}

static inline void weak_clear_record(void *record, unsigned flags, void *argument) {
    struct clearer *const clearer = argument;
    if (flags & TYPE_WEAK) {
        weak_update(clearer->trace, &((wr_weak *)record)->target, false);
    } else if (flags & TYPE_EPHEMERON) {
        weak_clear_ephemeron(clearer, record);
    } else {
        weak_judge_finalizer(clearer, record, flags & TYPE_TIED ? record : NULL);
    }
}

/* Shows `visitor` the objects and data of up to `most` finalizers. Returns the rest of the list. */
static wr_finalizer *weak_revive(wr_finalizer *dying, wr_visitor *visitor, size_t most) {
    for (; dying && most > 0; dying = finalizer_next(dying), most--) {
        visit_exact(visitor, &dying->object, false);
        visit_exact(visitor, &dying->data, false);
        finalizer_link(dying, finalizer_next(dying), FINALIZER_QUEUED);
    }
    return dying;
}

struct keeper {
    const struct space *space;
    wr_visitor *visitor;
    size_t objects, bytes; /* that it has marked */
};

/* A finalizer has nothing to scan, and no tracer has started, so it is marked on the spot. */
static inline void weak_keep_finalizer(void *record, unsigned flags, void *argument) {
    struct keeper *const keeper = argument;
    wr_finalizer *const finalizer = record;
    const size_t offset = space_offset(keeper->space, finalizer);
    if (finalizer->function) {
        const size_t marked = granule_test(keeper->space->young, offset);
        keeper->objects += marked;
        keeper->bytes += marked * wr_slot_size(flags & TYPE_TIED ? sizeof(struct tied_finalizer)
                                                                 : sizeof *finalizer);
        granule_assign(keeper->space->young, offset, false);
        if (finalizer->data != 0) {
            visit_exact(keeper->visitor, &finalizer->data, false);
        }
    }
}

void weak_visit_young(struct marker *marker) {
    wr_heap *const heap = marker->heap;
    struct keeper keeper = {&heap->space, marker->visitor, 0, 0};
    persistents_visit_young(&heap->world.persistents, marker->visitor, false);
    records_walk_young(&heap->space,
                       &(struct record_walk){TYPE_FINALIZER, weak_keep_finalizer, &keeper});
    marker->trace->objects += keeper.objects;
    marker->trace->bytes += keeper.bytes;
}

uint64_t weak_clear_young(wr_heap *heap) {
    struct clearer clearer = clearer_for(heap, MINOR);
    records_walk_young(&heap->space,
                       &(struct record_walk){TYPE_RECORDS, weak_clear_record, &clearer});
    persistents_visit_young(&heap->world.persistents, &clearer.visitor, true);
    roots_visit_weak(&heap->world, &clearer.visitor);
    weak_fields_clear(clearer.trace, NEVER);
    return clearer.spent;
}

bool weak_revive_young(struct marker *marker, uint64_t deadline) {
    struct finalizer_chain *const dying = &marker->heap->weak.dying[MINOR];
    if (!dying->first) {
        return true;
    }
    const uint64_t marked = marker->trace->bytes;
    weak_revive(dying->first, marker->visitor, SIZE_MAX);
    const bool finished = marker_drain(marker, deadline);
    finalizers_enqueue(&marker->heap->finalizers, dying, excess(marker->trace->bytes, marked));
    return finished;
}

static void weak_forget_record(void *record, unsigned flags, void *trace) {
    (void)flags;
    ephemeron_forget(trace, record);
}

void weak_abandon_young(struct trace *trace) {
    records_walk_young(trace->space,
                       &(struct record_walk){TYPE_EPHEMERON, weak_forget_record, trace});
}

void weak_begin_clearing(wr_heap *heap) {
    struct clearer clearer = clearer_for(heap, MAJOR);
    roots_visit_weak(&heap->world, &clearer.visitor);
    heap->world.persistents.cursor = 0;
    heap->weak.cursor = 1;
}

bool weak_clear_some(wr_heap *heap) {
    struct clearer clearer = clearer_for(heap, MAJOR);
    const bool more =
        persistents_visit_some(&heap->world.persistents, &clearer.visitor, true) ||
        records_walk_some(&heap->space,
                          &(struct record_walk){TYPE_RECORDS, weak_clear_record, &clearer},
                          &heap->weak.cursor);
    heap->major.report.live = excess(heap->major.report.live, clearer.spent);
    heap->pacing.dead_room += clearer.lingering;
    return more;
}

void weak_begin_reviving(wr_heap *heap) {
    heap->weak.next_to_revive = heap->weak.dying[MAJOR].first;
    heap->weak.marked = heap->traces[MAJOR].bytes;
}

bool weak_revive_some(wr_heap *heap, wr_visitor *visitor) {
    heap->weak.next_to_revive = weak_revive(heap->weak.next_to_revive, visitor, REVIVE_STEP);
    return heap->weak.next_to_revive != NULL;
}

void weak_end_reviving(wr_heap *heap) {
    finalizers_enqueue(&heap->finalizers, &heap->weak.dying[MAJOR],
                       heap->traces[MAJOR].bytes - heap->weak.marked);
}
