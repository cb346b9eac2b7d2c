/* Compares the whole heap with the shadow, between rounds.
 *
 * An audit marks the records whose objects must exist, then walks the heap and checks every word
 * of each. An exact audit collects first, and also checks that nothing else exists. The two sets
 * differ only where finalizers resurrect: an ephemeron's key may then be reachable and yet have
 * been dead, so its value may exist but need not. */
#include "model/shadow.h"

enum { MUST_EXIST = 1, MAY_EXIST = 2, SEEN = 4 };

static void mark(record **stack, record *r, unsigned bit) {
    if (r && !(r->marks & bit)) {
        r->marks |= bit;
        r->next_marked = *stack;
        *stack = r;
    }
}

static void mark_from(record *start, unsigned bit) {
    record *stack = NULL;
    mark(&stack, start, bit);
    while (stack) {
        const record *const r = stack;
        stack = r->next_marked;
        for (size_t i = 0; i < r->length; i++) {
            mark(&stack, r->words[i].target, bit);
        }
    }
}

static bool awaits_finalizer(const record *r) {
    return r->kind->style == STYLE_FINALIZER && r->link.target && !r->link.outcomes;
}

static void mark_roots(const world *w, unsigned bit) {
    for (size_t i = 0; i < GLOBALS; i++) {
        mark_from(w->globals[i].value.target, bit);
    }
    for (size_t i = 0; i < FIBERS; i++) {
        const actor *const parked = fiber_actor(w->fibers[i]);
        for (size_t j = 0; j < parked->local_count; j++) {
            mark_from(parked->locals[j].value.target, bit);
        }
    }
    for (record *r = w->records; r; r = r->next) {
        mark_from(awaits_finalizer(r) ? r : NULL, bit);
    }
}

static void mark_ephemeron_values(const world *w, unsigned bit) {
    for (bool changed = true; changed;) {
        changed = false;
        for (const record *r = w->records; r; r = r->next) {
            if (r->kind->style == STYLE_EPHEMERON && r->marks & bit && r->link.target &&
                r->link.target->marks & bit && !(r->link.dependent->marks & bit)) {
                mark_from(r->link.dependent, bit);
                changed = true;
            }
        }
    }
}

static void mark_shadow(const world *w) {
    for (record *r = w->records; r; r = r->next) {
        r->marks = 0;
    }
    mark_roots(w, MUST_EXIST);
    if (!w->resurrects) {
        mark_ephemeron_values(w, MUST_EXIST);
    }
    mark_roots(w, MAY_EXIST);
    mark_ephemeron_values(w, MAY_EXIST);
}

typedef struct census {
    actor *actor;
    bool exact;
    size_t ballast, bytes;
    size_t links, boxes; /* the library's own objects, and the model's that point at one */
} census;

static void check_words(const actor *a, ref holder) {
    const record *const r = holder.value.target;
    for (size_t i = 0; i < r->length; i++) {
        const word_class class = kind_class(r->kind, i);
        const wr_word word = *object_word(holder, i);
        if (word_is_modelled(class)) {
            const ref child = word_decode(a->world, class, word, r->words[i]);
            REQUIRE(!child.object || wr_inspect(a->t, child.object, NULL), child.value.target,
                    "word %zu of a reachable %s points at its free slot", i, r->kind->name);
        } else if (class == WORD_LINK) {
            REQUIRE(!word || wr_inspect(a->t, (void *)word, NULL), r, "its link was freed");
        }
    }
}

static void check_object(census *c, const wr_object_info *info) {
    const wr_word *const words = info->start;
    if (!words[0]) {
        REQUIRE(!c->exact, NULL, "a %s that nothing ever referred to survives", info->type->name);
        return;
    }
    record *const r = record_named(words[0]);
    REQUIRE(!(r->marks & SEEN), r, "it exists twice");
    r->marks |= SEEN;
    REQUIRE(!c->exact || r->marks & MAY_EXIST, r, "it is unreachable but survives wr_collect");
    c->boxes += kind_class(r->kind, 1) == WORD_LINK && words[1];
    if (r->marks & MUST_EXIST) {
        check_words(c->actor, object_at(r, info->start));
        c->actor->totals->objects_audited++;
    }
}

static bool count_object(const wr_object_info *info, void *data) {
    census *const c = data;
    const world *const w = c->actor->world;
    c->bytes += info->size;
    if (is_ballast(info->type) || is_flotsam(info->type)) {
        REQUIRE(!c->exact || is_ballast(info->type), NULL, "part of a flood survives wr_collect");
        c->ballast += is_ballast(info->type);
        return true;
    }
    for (size_t i = 0; i < w->kind_count; i++) {
        if (info->type == w->kinds[i].type) {
            check_object(c, info);
            return true;
        }
    }
    c->links++;
    return true;
}

static void forget_if_gone(weak_link *link) {
    if (link->target && !(link->target->marks & SEEN)) {
        link->target = NULL;
    }
}

/* What must have happened to everything that is gone. */
static void check_the_dead(world *w) {
    for (record *r = w->records; r; r = r->next) {
        REQUIRE(r->marks & SEEN || !r->kind->destructor || r->destroyed, r,
                "its destructor had not run when wr_collect returned");
        REQUIRE(!awaits_finalizer(r) || r->link.target->marks & MAY_EXIST, r->link.target,
                "it is unreachable but was not finalized");
        if (r->kind->style != STYLE_FINALIZER) {
            forget_if_gone(&r->link);
        }
    }
    for (size_t i = 0; i < WEAK_CELLS; i++) {
        forget_if_gone(&w->cells[i].link);
    }
}

static void collect_everything(actor *a) {
    do {
        finalizers_run(a, SIZE_MAX, false);
        if (one_in(a, 4)) {
            wr_compact(a->t);
        } else {
            wr_collect(a->t);
        }
    } while (wr_finalizers_pending(a->world->heap));
}

void audit(actor *a, bool exact) {
    world *const w = a->world;
    if (exact) {
        collect_everything(a);
    }
    const uint64_t used = wr_bytes_used(w->heap);
    mark_shadow(w);
    census c = {.actor = a, .exact = exact};
    wr_walk_heap(a->t, count_object, &c);
    REQUIRE(c.ballast == w->ballast_count, NULL, "%zu of %zu ballast objects remain", c.ballast,
            w->ballast_count);
    for (const record *r = w->records; r; r = r->next) {
        REQUIRE(!(r->marks & MUST_EXIST) || r->marks & SEEN, r, "it was freed while reachable");
        REQUIRE(!r->link.cancel_refused || r->link.outcomes, r, "it neither ran nor was cancelled");
    }
    if (exact) {
        REQUIRE(used == c.bytes, NULL, "wr_bytes_used is %zu, not %zu", (size_t)used, c.bytes);
        REQUIRE(c.links == c.boxes, NULL, "%zu weak objects survive, not %zu", c.links, c.boxes);
        check_the_dead(w);
        a->totals->exact_audits++;
    }
}
