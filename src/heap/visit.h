/* Visitors: the one way that roots and objects report their references, whether to a tracer, the
 * evacuator, the verifier or an inspector. */
#ifndef WINDROW_HEAP_VISIT_H
#define WINDROW_HEAP_VISIT_H

#include "heap/parts.h"
#include "heap/space.h"
#include "os/stack.h"

/* How many slots of a callback object a tracer takes at a time. What it has found and not followed
 * when a pause ends is costly to put by. */
enum { VISIT_PIECE = 256 };

/* Roots that are enough to keep several threads busy, cut into pieces of some microseconds. */
struct visit_job {
    void (*visit)(wr_visitor *visitor, const void *roots, size_t piece);
    const void *roots;
    size_t pieces;
};

/* Any function may be NULL, and references of that kind are then not looked for. */
struct wr_visitor {
    wr_visit_stack stack; /* if it has room, inline code pushes to it and does not call `exact` */
    struct space *space;

    /* A word known to be a reference. The visitor may rewrite it. */
    void (*exact)(wr_visitor *visitor, any_word *word, bool tagged);

    /* An occupied slot that something may refer to, by a word that cannot be rewritten. `word` is
     * where that is, or NULL. */
    void (*pin)(wr_visitor *visitor, const struct slot *slot, const any_word *word);

    /* If set, it is given ambiguous roots as they lie, and `pin` is not called for them. */
    void (*words)(wr_visitor *visitor, const any_word *from, const any_word *to);

    /* If set, it runs a job's pieces, perhaps on other threads and with other visitors like itself.
     */
    void (*share)(wr_visitor *visitor, const struct visit_job *job);

    /* A weak word in `part`. */
    void (*weak)(wr_visitor *visitor, any_word *word, bool tagged);

    /* Takes the rest of an object that has over VISIT_PIECE slots, to visit later. False if it
     * cannot. */
    bool (*postpone)(wr_visitor *visitor, struct part rest);

    /* What is being visited, and the slot at which the whole visit was to end. The start is 0 where
     * weak words are to count as strong, as they do in roots. */
    struct part part;
    size_t last_slot;
    bool noted; /* for `weak`; cleared with each new part */

    /* If set, the visitor wants only young objects, and need not be shown others. */
    bool young_only;

    struct root_pages *pages; /* while roots are visited, those that can be skipped; or NULL */

    /* While roots are visited, what kind they are, and the id of their thread or 0. */
    const char *root_kind;
    int root_thread;
};

static inline void visit_exact(wr_visitor *visitor, void *word, bool tagged) {
    if (visitor->exact) {
        visitor->exact(visitor, word, tagged);
    }
}

/* Pins the object that holds `offset`, if there is one. */
INTERNAL void visit_pin(wr_visitor *visitor, size_t offset, const any_word *word);

/* Takes a root that points at `offset` to mean the object there, or an array that ends there. */
INTERNAL void visit_ambiguous_offset(wr_visitor *visitor, size_t offset, const any_word *word);

/* Returns when every piece has been visited. */
INTERNAL void visit_in_pieces(wr_visitor *visitor, const struct visit_job *job);

/* Treats every aligned word in the range as such a root, be it an address or a tagged word. */
INTERNAL void visit_ambiguous(wr_visitor *visitor, struct os_range range);

/* Treats a value like a word of a conservative object, and likewise every aligned word in a range
 * that holds no tagged words. */
INTERNAL void visit_conservative(wr_visitor *visitor, wr_word value, const any_word *word);
INTERNAL void visit_conservative_range(wr_visitor *visitor, struct os_range range);

/* Where `count` values of a type lie. A conservative type may have no size of its own. */
static inline struct os_range visit_extent(const void *values, size_t count, const wr_type *type) {
    const size_t size =
        type->flags & WR_CONSERVATIVE ? greatest(type->size, WORD_SIZE) : type->size;
    return (struct os_range){(uintptr_t)values, (uintptr_t)values + count * size};
}

static inline bool visit_calls_back(const wr_type *type) {
    return type->trace && !(type->flags & WR_CONSERVATIVE);
}

/* Whether a visit of values may skip any of them for the state of their pages. */
#define VISIT_SKIP_MIN UNIT
static inline bool visit_may_skip(struct os_range extent, const wr_type *type) {
    return extent.high - extent.low >= VISIT_SKIP_MIN && !visit_calls_back(type);
}

/* `count` values outside the heap, each laid out as `type`; and for a type that does not call back,
 * only their words in `part`. */
INTERNAL void visit_values(wr_visitor *visitor, void *values, size_t count, const wr_type *type);
INTERNAL void visit_values_in(wr_visitor *visitor, const void *values, const wr_type *type,
                              struct os_range part);

/* What wr_context returns. */
INTERNAL THREAD_LOCAL void *callback_context;

static ALWAYS_INLINE void *callback_context_of(const struct space *space, const wr_type *type) {
    return type->context ? type->context : space->context;
}

/* Part of an object of a callback type. */
static ALWAYS_INLINE void visit_callback(wr_visitor *visitor, const wr_type *type,
                                         struct part part) {
    visitor->last_slot = part.to;
    part.to = visitor->postpone ? least(part.to, part.from + VISIT_PIECE) : part.to;
    visitor->part = part;
    visitor->noted = false;
    callback_context = callback_context_of(visitor->space, type);
    type->trace(visitor->space->base + part.start, visitor);
    visitor->part.start = 0;
}

/* Only the weak words in part of an object that has a layout. */
INTERNAL void visit_weak_words(wr_visitor *visitor, const struct layout *layout, struct part part);

/* Part of any object. */
INTERNAL void visit_part(wr_visitor *visitor, struct part part);

/* The references in an object. An ephemeron has none. */
INTERNAL void visit_object(wr_visitor *visitor, const struct slot *slot);

/* Those of them that a remembered place stands for. */
INTERNAL void visit_remembered(wr_visitor *visitor, size_t place);

/* A segment's objects in one word of the bitmaps, without the young ones, which threads may still
 * be filling in. */
static inline uint64_t segment_old_objects(const struct space *space, size_t word) {
    /* Acquire: pairs with the release in run_mark_starts. */
    const uint64_t occupied = __atomic_load_n(&space->occupied[word], __ATOMIC_ACQUIRE);
    return occupied & ~PEEK(&space->young[word]);
}

#endif
