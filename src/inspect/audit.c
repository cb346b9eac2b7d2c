/* A digest is a sum over the references into the heap, so the order in which they lie is not
 * checked. */
#include "inspect/audit.h"

#include "heap/remembered.h"
#include "heap/segment.h"
#include "inspect/verify.h"
#include "report/errors.h"

struct audit_entry {
    size_t start;
    uint64_t digest;
    bool excused; /* part of it is remembered */
};

struct digester {
    wr_visitor visitor;
    uint64_t sum;
};

static void digester_exact(wr_visitor *visitor, any_word *word, bool tagged) {
    const size_t offset = space_decode(visitor->space, load_foreign(word), tagged);
    if (offset - UNIT < visitor->space->span) {
        CONTAINER_OF(visitor, struct digester, visitor)->sum += scramble(offset);
    }
}

static uint64_t audit_digest(struct space *space, const struct slot *slot) {
    struct digester digester = {.visitor = {.space = space, .exact = digester_exact}};
    visit_object(&digester.visitor, slot);
    return digester.sum;
}

/* A thread that was interrupted may be between a barrier's test and its store. */
static bool audit_is_possible(const struct world *world) {
    bool possible = world->audits_stores && !world->promotes_all;
    for (const struct mutator *m = world->mutators; m; m = m->next) {
        possible &= !m->interrupted;
    }
    return possible;
}

static void audit_add(struct audit *audit, const struct world *world, const struct slot *slot) {
    if (world_found_dead(world, slot) || fibers_are_running(world, slot->start)) {
        return;
    }
    struct audit_entry *const entries = arena_grow(
        &world->space->arena, audit->entries, &audit->capacity, audit->count + 1, sizeof *entries);
    if (entries) {
        audit->entries = entries;
        entries[audit->count++] =
            (struct audit_entry){slot->start, audit_digest(world->space, slot), false};
    }
}

void audit_record(struct audit *audit, const struct world *world) {
    const struct space *const space = world->space;
    audit->count = 0;
    if (!audit_is_possible(world)) {
        return;
    }
    struct slot slot;
    for (size_t cursor = 1;
         (slot.segment = segment_next(space, &cursor, space->extent / UNIT)) != 0;) {
        slot.bin = segment_bin(space, slot.segment);
        const struct word_range words = segment_words(space, slot.segment);
        for (size_t word = words.from; slot.bin->traced && word < words.to; word++) {
            for (uint64_t bits = segment_old_objects(space, word); bits; bits &= bits - 1) {
                slot.start = lowest_offset(word, bits);
                audit_add(audit, world, &slot);
            }
        }
    }
}

static void audit_excuse(void *data, struct part part) {
    const struct audit *const audit = data;
    size_t low = 0;
    for (size_t high = audit->count; high - low > 1;) {
        const size_t middle = low + (high - low) / 2;
        *(audit->entries[middle].start <= part.start ? &low : &high) = middle;
    }
    audit->entries[low].excused |= audit->entries[low].start == part.start;
}

static bool audit_finds_remembered(const struct space *space, const struct slot *slot) {
    const size_t end = (slot->start + slot_size(space, slot)) / GRANULE;
    return bits_find(space->remembered[0], slot->start / GRANULE, end, true) < end;
}

void audit_check(struct audit *audit, const struct world *world) {
    struct space *const space = world->space;
    if (audit->count > 0) {
        parts_each(&space->remembered_parts, audit_excuse, audit);
    }
    for (const struct audit_entry *entry = audit->entries; audit->count > 0;
         audit->count--, entry++) {
        struct slot slot;
        if (entry->excused || !space_locate(space, entry->start, &slot) ||
            audit_finds_remembered(space, &slot) || fibers_are_running(world, slot.start) ||
            audit_digest(space, &slot) == entry->digest) {
            continue;
        }
        if (verify_first_warning(space, slot.bin)) {
            report_line(
                "verify: the references in object %p of type %s were changed with no barrier",
                (const void *)(space->base + slot.start), slot.bin->type->name);
        }
    }
}
