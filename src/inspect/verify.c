/* A plain marker, with its own bitmap and stack, that shares nothing with the tracer's loops. */
#include "inspect/verify.h"

#include <stdio.h>

#include "heap/remembered.h"
#include "heap/segment.h"
#include "heap/type_ids.h"
#include "inspect/labels.h"
#include "inspect/sites.h"
#include "mutator/roots.h"
#include "os/thread_records.h"
#include "report/errors.h"

struct verifier {
    wr_visitor visitor;
    const struct world *world;
    const struct trace *trace;
    bool strict, short_of_memory;
    struct slot holder;   /* the object being scanned; its bin is NULL while roots are */
    struct sites covered; /* the words with young values in remembered parts */
    uint64_t *seen;
    size_t *stack;
    size_t depth, capacity;
};

static COLD __attribute__((noreturn)) void verifier_fail(const struct verifier *verifier,
                                                         const char *fault, const any_word *word,
                                                         const struct slot *target) {
    const char *const base = verifier->visitor.space->base;
    const struct slot *const holder = &verifier->holder;
    char place[3 * LABEL_MAX];
    if (!holder->bin) {
        (void)snprintf(place, sizeof place, "a root (%s at %p)", verifier->visitor.root_kind,
                       (const void *)word);
    } else {
        (void)snprintf(place, sizeof place, "%s of object %p of type %s",
                       label_of_word(verifier->visitor.space, holder, word).text,
                       (const void *)(base + holder->start), holder->bin->type->name);
    }
    wr_panic("verify: %s: %s refers to object %p of type %s", fault, place,
             (const void *)(base + target->start), target->bin->type->name);
}

static ALWAYS_INLINE bool verifier_finds_object(const struct space *space, size_t offset,
                                                struct slot *slot) {
    return space_locate(space, offset, slot) && granule_test(space->occupied, slot->start);
}

/* Adds a word of the object at `holder` to the set. True if it was there, or there is no telling.
 */
static bool verifier_cover(struct verifier *verifier, size_t holder, const any_word *word) {
    const size_t before = verifier->covered.count;
    return sites_enter(&verifier->covered, &verifier->visitor.space->arena,
                       (uint32_t)(holder / GRANULE), (uintptr_t)word) <= before;
}

static void verifier_note_covered(wr_visitor *visitor, any_word *word, bool tagged) {
    struct verifier *const verifier = CONTAINER_OF(visitor, struct verifier, visitor);
    if (space_is_young(visitor->space, space_decode(visitor->space, load_foreign(word), tagged))) {
        verifier_cover(verifier, verifier->holder.start, word);
    }
}

static void verifier_note_part(void *data, struct part part) {
    struct verifier *const verifier = data;
    verifier->holder.start = part.start;
    visit_part(&verifier->visitor, part);
}

static void verifier_check_remembered(wr_visitor *visitor, any_word *word, bool tagged) {
    struct verifier *const verifier = CONTAINER_OF(visitor, struct verifier, visitor);
    const struct space *const space = visitor->space;
    const size_t offset = space_decode(space, load_foreign(word), tagged);
    if (!space_is_young(space, offset)) {
        return;
    }
    const size_t holder = verifier->holder.start;
    const bool callback = verifier->holder.bin->scan == SCAN_CALLBACK;
    struct slot target;
    if (verifier_finds_object(space, offset, &target) &&
        !remembered_has(space, callback ? holder : space_offset(space, word)) &&
        !fibers_are_running(verifier->world, holder) && !verifier_cover(verifier, holder, word)) {
        verifier_fail(verifier,
                      callback ? "missing write barrier (wr_will_write, wr_will_write_slot or "
                                 "wr_fiber_resume) on a store of a young object"
                               : "missing write barrier on a store of a young object",
                      word, &target);
    }
}

static void verifier_note_ambiguous(wr_visitor *visitor, const struct slot *target,
                                    const any_word *word) {
    (void)target;
    verifier_note_covered(visitor, (any_word *)(uintptr_t)word, false);
}

bool verify_first_warning(struct space *space, const struct bin *bin) {
    struct bin *const first = space->bin_table[PEEK(&bin->type->ids[CLASS_LARGE])];
    const bool warned = first->warned;
    first->warned = true;
    return !warned;
}

/* The word may be a number or padding, so this is only a warning. A pointer to the end of its own
 * object is no reference to the next. */
static void verifier_check_ambiguous(wr_visitor *visitor, const struct slot *target,
                                     const any_word *word) {
    struct verifier *const verifier = CONTAINER_OF(visitor, struct verifier, visitor);
    struct space *const space = visitor->space;
    const struct slot *const holder = &verifier->holder;
    if ((holder->bin->flags & WR_CONSERVATIVE) && space_is_young(space, target->start) &&
        space_decode(space, load_foreign(word), false) !=
            holder->start + slot_size(space, holder) &&
        !remembered_has(space, space_offset(space, word)) &&
        !verifier_cover(verifier, holder->start, word) &&
        verify_first_warning(space, holder->bin)) {
        report_line("verify: offset %zu of object %p of type %s was given the address of a young "
                    "object of type %s with no barrier",
                    space_offset(space, word) - holder->start,
                    (void *)(space->base + holder->start), holder->bin->type->name,
                    target->bin->type->name);
    }
}

void verify_tracking(const struct space *space) {
    for (size_t unit = 1; unit < space->extent / UNIT; unit++) {
        const struct unit_group *const group = &space->written.groups[unit / WORD_BITS];
        struct slot slot;
        if (space_locate(space, unit * UNIT, &slot) && slot.bin->traced &&
            !((group->exposed | (slot.bin->type->trace ? 0 : group->guarded)) & bit_mask(unit))) {
            wr_panic("verify: writes to page %p, which holds objects of type %s, are not tracked",
                     (void *)(space->base + unit * UNIT), slot.bin->type->name);
        }
    }
}

void verify_barrier(const struct world *world) {
    struct space *const space = world->space;
    struct verifier verifier = {.visitor = {.space = space,
                                            .exact = verifier_note_covered,
                                            .weak = verifier_note_covered,
                                            .pin = verifier_note_ambiguous},
                                .world = world};
    parts_each(&space->remembered_parts, verifier_note_part, &verifier);
    verifier.visitor.exact = verifier.visitor.weak = verifier_check_remembered;
    verifier.visitor.pin = verifier_check_ambiguous;
    struct slot *const holder = &verifier.holder;
    for (size_t cursor = 1;
         (holder->segment = segment_next(space, &cursor, space->extent / UNIT)) != 0;) {
        holder->bin = segment_bin(space, holder->segment);
        const struct word_range words = segment_words(space, holder->segment);
        for (size_t word = words.from; holder->bin->traced && word < words.to; word++) {
            for (uint64_t bits = segment_old_objects(space, word); bits; bits &= bits - 1) {
                holder->start = lowest_offset(word, bits);
                if (!world_found_dead(world, holder)) {
                    visit_object(&verifier.visitor, holder);
                }
            }
        }
    }
    sites_release(&verifier.covered, &space->arena);
}

static ALWAYS_INLINE void verifier_reach(struct verifier *verifier, const struct slot *slot) {
    if (!slot->bin->traced || granule_test(verifier->seen, slot->start) ||
        world_found_dead(verifier->world, slot)) {
        return;
    }
    size_t *const stack = verifier->depth < verifier->capacity
                              ? verifier->stack
                              : arena_grow(&verifier->visitor.space->arena, verifier->stack,
                                           &verifier->capacity, verifier->depth + 1, sizeof *stack);
    if (!stack) {
        verifier->short_of_memory = true;
        return;
    }
    granule_assign(verifier->seen, slot->start, true);
    verifier->stack = stack;
    stack[verifier->depth++] = slot->start;
}

static ALWAYS_INLINE void verifier_require(struct verifier *verifier, const struct slot *target,
                                           const any_word *word) {
    if (granule_test(verifier->trace->condemned, target->start)) {
        verifier_fail(verifier,
                      verifier->trace->generation == MAJOR && !verifier->strict
                          ? "a reachable object was not marked, as after a missing write barrier"
                          : "a reachable object was not marked, or its reference not updated",
                      word, target);
    }
    verifier_reach(verifier, target);
}

static void verifier_exact(wr_visitor *visitor, any_word *word, bool tagged) {
    struct slot target;
    if (verifier_finds_object(visitor->space,
                              space_decode(visitor->space, load_foreign(word), tagged), &target)) {
        verifier_require(CONTAINER_OF(visitor, struct verifier, visitor), &target, word);
    }
}

/* With no barrier, whether the trace was to scan a word of an object again. */
static bool verifier_saw_write(const struct space *space, const any_word *word) {
    const size_t unit = space_offset(space, word) / UNIT;
    return space->written.active && unit < space->extent / UNIT &&
           space->written.groups[unit / WORD_BITS].exposed & bit_mask(unit);
}

/* An ambiguous word that points at a dead object proves nothing: it may have changed since. */
static void verifier_pin(wr_visitor *visitor, const struct slot *slot, const any_word *word) {
    struct verifier *const verifier = CONTAINER_OF(visitor, struct verifier, visitor);
    if ((verifier->holder.bin && (verifier->strict || verifier_saw_write(visitor->space, word))) ||
        !granule_test(verifier->trace->condemned, slot->start)) {
        verifier_require(verifier, slot, word);
    }
}

static void verifier_scan(struct verifier *verifier) {
    const struct slot *const holder = &verifier->holder;
    if (holder->bin->scan != SCAN_EPHEMERON) {
        visit_object(&verifier->visitor, holder);
        return;
    }
    struct wr_ephemeron *const ephemeron =
        (struct wr_ephemeron *)(verifier->visitor.space->base + holder->start);
    if (trace_survivor(verifier->trace, ephemeron->key, false) != 0) {
        verifier_exact(&verifier->visitor, &ephemeron->value, false);
    }
}

/* A program may have no more use for either word, so this is a warning, and given once. */
static void verifier_check_thread_record(void *data, const struct os_thread_record *record) {
    static _Atomic bool warned;
    const struct verifier *const verifier = data;
    const struct space *const space = verifier->visitor.space;
    for (const struct mutator *m = verifier->world->mutators; m; m = m->next) {
        if (m->host->id == record->id) {
            return;
        }
    }
    const uintptr_t word = record->id != 0 ? record->argument : record->result;
    const size_t offset = space_decode(space, word, false);
    struct slot slot;
    if (offset - UNIT < space->extent - UNIT &&
        (!verifier_finds_object(space, offset, &slot) ||
         trace_survivor(verifier->trace, word, false) != word) &&
        !atomic_exchange(&warned, true)) {
        report_line("verify: object %p was freed or moved while it was %s; use wr_thread_start",
                    (void *)word,
                    record->id != 0 ? "the argument of a thread that is not attached"
                                    : "the result of a thread that has not been joined");
    }
}

void verify_trace(struct world *world, const struct trace *trace, bool strict) {
    struct space *const space = world->space;
    const size_t seen_size = space->extent / BITMAP_WORD_SPAN * sizeof(uint64_t);
    struct verifier verifier = {
        .visitor = {.space = space, .exact = verifier_exact, .pin = verifier_pin},
        .world = world,
        .trace = trace,
        .strict = strict,
        .seen = arena_alloc(&space->arena, seen_size),
    };
    if (verifier.seen) {
        roots_visit(world, &verifier.visitor, ROOTS_ALL);
    }
    while (verifier.depth > 0) {
        if (space_locate(space, verifier.stack[--verifier.depth], &verifier.holder)) {
            verifier_scan(&verifier);
        }
    }
    os_each_thread_record(verifier_check_thread_record, &verifier);
    if (!verifier.seen || verifier.short_of_memory) {
        report_line("verify: out of memory; this collection was not fully checked");
    }
    arena_free(&space->arena, verifier.seen, seen_size);
    arena_free(&space->arena, verifier.stack, verifier.capacity * sizeof *verifier.stack);
}
