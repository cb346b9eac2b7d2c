/* A kind is an engine type, with what the Boehm interface adds to one. Kinds are never freed. */
#ifndef WINDROW_LIBGC_KINDS_H
#define WINDROW_LIBGC_KINDS_H

#include "libgc/libgc.h"

/* The first four numbers are compiled into clients. */
enum { GC_ATOMIC, GC_NORMAL, GC_UNCOLLECTABLE, GC_ATOMIC_UNCOLLECTABLE, GC_TYPED, GC_FIXED_KINDS };

struct gc_kind {
    wr_type type;
    int number; /* all kinds made for typed allocation share one */
    bool uncollectable;

    GC_word descriptor;
    bool add_size; /* to the descriptor, for each object */
    size_t stride; /* if not 0, the descriptor applies again every so many bytes */

    GC_disclaim_proc disclaim;
    bool mark_from_all;

    struct gc_kind *next_typed;
    size_t mixed_bytes; /* about how many it has allocated in gc_mixed_kind's slots */
    struct gc_kind *_Atomic uncollectable_form;
    uint32_t ids[WR_TYPE_IDS];
};

INTERNAL struct gc_kind gc_fixed_kinds[GC_FIXED_KINDS];

static inline struct gc_kind *gc_kind_of_type(const wr_type *type) {
    return CONTAINER_OF((uintptr_t)type, struct gc_kind, type);
}

static inline struct gc_kind *gc_kind_of(const struct slot *slot) {
    return gc_kind_of_type(embed_type(slot));
}

/* Its slots hold typed objects of any descriptor, and each ends in a word that holds that. */
INTERNAL struct gc_kind gc_mixed_kind;

/* The bytes of a slot that are the client's. */
static ALWAYS_INLINE size_t gc_room(const struct slot *slot) {
    return embed_size(libgc.heap, slot) - (gc_kind_of(slot) == &gc_mixed_kind ? WORD_SIZE : 0);
}

/* Makes a kind with the number and the descriptor of `model`. NULL if memory is short. */
INTERNAL struct gc_kind *gc_kind_new(const struct gc_kind *model, bool clear);

/* Aborts, naming `caller`, if no kind has that number. */
INTERNAL struct gc_kind *gc_kind_numbered(int number, const char *caller);

#endif
