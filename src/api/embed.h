/* The engine, for a library that puts another collector's interface on it. Such a library includes
 * no other header of the engine's, and reads none of its fields.
 *
 * It gives the engine its roots, its settings and a step after marking, in a `struct embedder`, and
 * the engine decides everything else. Beside what is declared here it may use the public API, and
 * the calls in the headers that this one names. A `struct slot` is a name for an object. */
#ifndef WINDROW_API_EMBED_H
#define WINDROW_API_EMBED_H

#include "api/fork.h"
#include "api/observe.h"
#include "collect/heap.h"
#include "collect/marker.h"
#include "heap/ranges.h"
#include "heap/type_ids.h"
#include "heap/visit.h"
#include "mutator/host.h"
#include "os/machine.h"
#include "os/mappings.h"
#include "os/process.h"
#include "report/errors.h"
#include "report/quantity.h"

/* For a new heap, which from now on starts no helper until wr_helpers_allow. False, with errno set,
 * if it cannot be made `executable`. */
INTERNAL bool embed_start(wr_heap *heap, const struct embedder *embedder, bool executable);

/* Every address that an object can have. */
static inline struct os_range embed_reservation(const wr_heap *heap) {
    const uintptr_t base = (uintptr_t)heap->space.base;
    return (struct os_range){base, base + heap->space.span};
}

/* Memory for the embedder's own tables, which is not scanned. */
static inline struct arena *embed_arena(wr_heap *heap) {
    return &heap->space.arena;
}

/* How far into an object a word of the heap or of static data may point, and count. */
static inline void embed_set_displacement(wr_heap *heap, size_t most) {
    if (PEEK(&heap->space.displacement_max) != most) { /* tracers may be reading it */
        POKE(&heap->space.displacement_max, most);
    }
}

/* Objects. Any thread may ask these at any time. */

/* Whether `address` lies where the heap has had objects. */
static ALWAYS_INLINE bool embed_holds(const wr_heap *heap, const void *address) {
    return space_offset(&heap->space, address) < PEEK(&heap->space.extent);
}

/* Whether `address` lies in a segment, and if so in which slot, be that allocated or not. */
static ALWAYS_INLINE bool embed_locate_any(const wr_heap *heap, const void *address,
                                           struct slot *slot) {
    return space_locate(&heap->space, space_offset(&heap->space, address), slot);
}

/* Whether `address` lies in an allocated slot, and if so which. */
static ALWAYS_INLINE bool embed_locate(const wr_heap *heap, const void *address,
                                       struct slot *slot) {
    return embed_locate_any(heap, address, slot) && granule_test(heap->space.occupied, slot->start);
}

static ALWAYS_INLINE void *embed_address(const wr_heap *heap, const struct slot *slot) {
    return heap->space.base + slot->start;
}

static ALWAYS_INLINE size_t embed_size(const wr_heap *heap, const struct slot *slot) {
    return slot_size(&heap->space, slot);
}

static ALWAYS_INLINE bool embed_is_large(const struct slot *slot) {
    return slot->bin->size == 0;
}

static ALWAYS_INLINE const wr_type *embed_type(const struct slot *slot) {
    return slot->bin->type;
}

/* The id of its type and size class. */
static ALWAYS_INLINE size_t embed_id(const struct slot *slot) {
    return slot->bin->id;
}

/* False only for an object that has been found dead, or that the trace in this pause has not
 * reached. `marker` is that trace, or NULL. */
INTERNAL bool embed_is_marked(wr_heap *heap, const struct marker *marker, const void *object);

/* For a type whose dead objects the embedder reads. */
INTERNAL void embed_read_dead(wr_heap *heap, wr_type *type);

/* Threads. */

struct embed_thread {
    int id;                /* the kernel's */
    struct os_range stack; /* its own, which the engine scans if the thread is on it */
    uintptr_t stack_pointer;
};

/* For the calling thread, or in a pause for any. */
INTERNAL struct embed_thread embed_describe(const wr_thread *thread);

/* The calling thread's own stack, attached or not; empty if memory is short. It may call malloc. */
INTERNAL struct os_range embed_own_stack(void);

/* Whether the calling thread is neither blocked nor running a pause. */
static ALWAYS_INLINE bool embed_is_running(void) {
    return this_host.state == HOST_RUNNING;
}

static inline bool embed_is_pausing(const wr_heap *heap) {
    return heap->pauser == &this_host;
}

/* Waits out a pause. Unlike wr_safepoint it never collects. */
static inline void embed_poll(wr_thread *thread) {
    mutator_poll((struct mutator *)thread);
}

/* While a thread is detained, it does not go on from the next pause. */
static inline void embed_detain(const wr_thread *thread, bool detained) {
    host_detain(((const struct mutator *)thread)->host, detained);
}

static inline void embed_detach(wr_thread *thread) {
    mutator_detach((struct mutator *)thread);
}

/* How many helpers can mark beside a thread. */
static inline unsigned embed_parallelism(const wr_heap *heap) {
    return heap->helpers.cpus > 1 ? heap->helpers.limit : 0;
}

/* False under `workers=0`, when nothing is to happen outside the program's own calls. */
static inline bool embed_wants_worker(const wr_heap *heap) {
    return heap->helpers.limit > 0;
}

/* Allocation, for a running thread in a critical section. wr_alloc_slow does the rest. */

/* The thread's runs, grown if possible to hold `id`. They move only in this call and that one. */
INTERNAL wr_run *embed_runs(wr_thread *thread, size_t id, size_t *count);

/* Moves an empty run on within its segment, with no lock. False if that needs wr_alloc_slow. */
static ALWAYS_INLINE bool embed_advance(wr_thread *thread, wr_run *run) {
    const struct mutator *const m = (const struct mutator *)thread;
    if (((struct run *)run)->spare == 0 || m->allocator->sampler.interval != 0) {
        return false; /* the profiler has to see the start of each run */
    }
    run_advance(m->space, m->allocator, (struct run *)run);
    return true;
}

/* Frees a large object now, unless a tracer may be reading it. */
INTERNAL bool embed_free_large(wr_heap *heap, const struct slot *slot);

/* Counts bytes as allocated, or as freed. The `thread`, if there is one, pays at its next
 * safepoint. */
INTERNAL void embed_charge(wr_heap *heap, wr_thread *thread, int64_t bytes);

/* Whether a collection fell due while none was allowed. */
static inline bool embed_has_put_off(const wr_heap *heap) {
    return PEEK(&heap->holds.in_the_way);
}

/* Collections. The embedder's `collect` ends in pause_collect, and pause_inspect only looks. */

/* Whether another thread has run the pause that was asked for, or none is allowed. */
INTERNAL bool embed_is_needless(wr_heap *heap, struct request request);

/* Does what an allocation would, and then a slice of any marking. True while there is more. */
INTERNAL bool embed_work(wr_thread *thread);

struct embed_rest {
    uint64_t ns; /* until there may be more to do */
    bool began_cycle;
};

/* Does the background worker's tasks for about `ns`, on a thread that may be blocked. */
INTERNAL struct embed_rest embed_stand_in(wr_thread *thread, uint64_t ns);

/* For a thread that keeps pauses off. The first tells whether a concurrent marking has run out of
 * work, and the others are for until it ends. */
static inline bool embed_awaits_remark(const wr_heap *heap) {
    return PEEK(&heap->world.phase) == WR_PHASE_MARKING && major_is_waiting(heap);
}

/* Whether `address` lies in an old object that has yet to be marked, or in one that was freed. */
static ALWAYS_INLINE bool embed_is_unmarked(const wr_heap *heap, const void *address) {
    struct slot slot;
    return embed_holds(heap, address) &&
           (!embed_locate(heap, address, &slot) || granule_test(heap->space.white, slot.start));
}

static inline void embed_shade(wr_heap *heap, const void *address) {
    trace_shade(&heap->traces[MAJOR], space_offset(&heap->space, address));
}

/* Whether the cycle has gone past its first pause's roots. */
static inline bool embed_is_remarking(const wr_heap *heap) {
    return heap->tracking.remarks > 0;
}

/* After a full collection: returns the free memory that will not soon be wanted, or all of it. */
static inline void embed_reclaim(wr_heap *heap, bool everything) {
    pacing_reclaim(heap, everything);
}

/* Starts tracking written pages now, if that can be done. */
INTERNAL void embed_track(wr_heap *heap);

static inline bool embed_is_tracking(const wr_heap *heap) {
    return PEEK(&heap->space.written.active);
}

/* Whether the last marking met many words that point at memory which has never been used. */
static inline bool embed_has_false_pointers(const wr_heap *heap) {
    return heap->space.blacklist.dense;
}

/* The memory that is in use, or free and still resident. It takes no lock. */
static inline uint64_t embed_held(const wr_heap *heap) {
    return PEEK(&heap->space.gauges.heap_bytes) + PEEK(&heap->space.pages.dirty_units) * UNIT;
}

/* The memory that has ever been used. */
static inline uint64_t embed_extent(const wr_heap *heap) {
    return PEEK(&heap->space.extent);
}

struct embed_figures {
    uint64_t live; /* bytes in the objects that the last cycle reached */
    uint64_t limit;
    uint64_t work; /* that a full collection would be, roughly in bytes scanned */
};

INTERNAL struct embed_figures embed_figures(wr_heap *heap);

/* Under the heap's lock: the bytes in all objects now, and in all that there ever were. */
static inline uint64_t embed_occupied(const wr_heap *heap) {
    return heap->space.gauges.old_bytes + heap_young_bytes(heap);
}

static inline uint64_t embed_allocated(const wr_heap *heap) {
    return heap->space.retired_bytes + heap_young_bytes(heap);
}

/* Without that lock: the bytes that collections have ever freed. */
static inline uint64_t embed_reclaimed(wr_heap *heap) {
    return recorder_totals(&heap->recorder).bytes_reclaimed;
}

/* The rest is for a pause. */

static inline wr_visitor *embed_visitor(const struct marker *marker) {
    return marker->visitor;
}

static inline bool embed_is_minor(const struct marker *marker) {
    return marker->trace->generation == MINOR;
}

/* The bytes that the trace has marked, as of its latest drain. */
static inline uint64_t embed_marked(const struct marker *marker) {
    return marker->trace->bytes;
}

/* What an embedder's finalizers keep is garbage, so the policy hears of its queue. In a pause:
 * `count` have been added, for which `bytes` were revived. */
INTERNAL void embed_finalizers_queued(const struct marker *marker, uint64_t count, uint64_t bytes);

/* With pauses kept out: this thread has taken one. `appointed` is whether the others leave that to
 * it, and so may have to wait for it. The second follows the last that it runs for now. */
INTERNAL void embed_finalizer_taken(wr_heap *heap, bool appointed, bool last);
INTERNAL void embed_finalizers_returned(wr_heap *heap);

/* Whether `address` lies in an object that the trace has not reached, or that was freed. */
static ALWAYS_INLINE bool embed_is_dead(const struct marker *marker, const void *address) {
    struct slot slot;
    return embed_holds(marker->heap, address) &&
           (!embed_locate(marker->heap, address, &slot) ||
            granule_test(marker->trace->condemned, slot.start));
}

/* Changes an object's mark, without scanning it. */
INTERNAL void embed_set_marked(const struct marker *marker, const struct slot *slot, bool marked);

/* Reports the object that holds `address`, if there is one. */
static inline void embed_visit(wr_visitor *visitor, const void *address) {
    visit_pin(visitor, space_offset(visitor->space, address), NULL);
}

/* Says what the roots that follow are, and the id of their thread or 0. */
static inline void embed_name_roots(wr_visitor *visitor, const char *kind, int thread) {
    visitor->root_kind = kind;
    visitor->root_thread = thread;
}

/* Reports what an object refers to. With `ignore_self`, the object is left out even if it does. */
INTERNAL void embed_visit_contents(wr_visitor *visitor, const void *object, bool ignore_self);

/* Treats a range as the engine does static data. */
INTERNAL void embed_visit_static(wr_heap *heap, wr_visitor *visitor, struct os_range range);

/* A visitor that passes each slot to `pin`. */
INTERNAL wr_visitor embed_collector(wr_heap *heap, void (*pin)(wr_visitor *, const struct slot *,
                                                               const any_word *));

/* Calls `function` for the objects of the chosen types. `young_only` may leave old ones out. */
INTERNAL void embed_each_object(wr_heap *heap, bool (*chosen)(const wr_type *type), bool young_only,
                                void (*function)(void *argument, const struct slot *slot),
                                void *argument);

/* The same for those that the trace has not reached. They are then marked, but not scanned. */
INTERNAL void embed_keep_dead(const struct marker *marker, bool (*chosen)(const wr_type *type),
                              void (*function)(void *argument, const struct slot *slot));

/* Reports what those refer to, apart from themselves. */
INTERNAL void embed_visit_dead_contents(const struct marker *marker,
                                        bool (*chosen)(const wr_type *type));

/* Reports the objects of the chosen types, as part of a set of roots. */
INTERNAL void embed_visit_all(wr_heap *heap, wr_visitor *visitor,
                              bool (*chosen)(const wr_type *type), enum root_set set);

/* Before any tracing: takes an object out of the heap. A sweep will
 * find its slot. */
INTERNAL void embed_release(struct pause *pause, const struct slot *slot);

/* A zeroed object with units of its own, since there are no runs in a pause. It needs a root like
 * any other. NULL if there is no room. */
INTERNAL void *embed_allocate_in_pause(wr_heap *heap, const wr_type *type, size_t size);

/* These may be called at any time. */

/* Whether `address` lies in static data that the embedder wants scanned. */
static inline bool embed_is_static(const wr_heap *heap, const void *address) {
    return roots_hold_static(&heap->world, (uintptr_t)address);
}

/* Leaves a range out of static data, or forgets all such ranges. False if memory is short. */
INTERNAL bool embed_exclude(wr_heap *heap, struct os_range range);
INTERNAL void embed_clear_exclusions(wr_heap *heap);

/* Calls `function` for each segment, with its first slot and how many it has. */
INTERNAL void embed_each_segment(wr_heap *heap,
                                 void (*function)(const struct slot *first, size_t slots));

/* Has the calling thread, which is attached, call `function` as it exits, before it is detached. */
INTERNAL void embed_at_thread_exit(void (*function)(void));

#endif
