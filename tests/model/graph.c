/* Steps that walk and reshape the graph. */
#include "model/shadow.h"

static const ref nothing = {{NULL, 0}, NULL};

static bool lock_object(ref r) {
    return r.object && try_lock(&r.value.target->locked);
}

static void unlock_object(ref r) {
    unlock(&r.value.target->locked);
}

/* In a long array, favours the ends, so that walks find what earlier steps stored. */
static size_t choose_word(actor *a, ref holder) {
    const size_t last = holder.value.target->length - 1;
    if (last <= 8 || one_in(a, 4)) {
        return 1 + choose(a, last);
    }
    return one_in(a, 2) ? 1 + choose(a, 4) : last - choose(a, 4);
}

static root *choose_root(actor *a) {
    if (one_in(a, 3)) {
        return &a->locals[choose(a, a->local_count)];
    }
    return &a->world->globals[choose(a, GLOBALS)];
}

static ref follow(actor *a, ref holder) {
    if (!lock_object(holder)) {
        return nothing;
    }
    const size_t index = choose_word(a, holder);
    const ref next = kind_class(holder.value.target->kind, index) == WORD_LINK
                         ? link_follow(a, holder)
                         : object_load(a, holder, index);
    unlock_object(holder);
    return next;
}

/* Where a short walk from some root ends, which may be nowhere. */
ref graph_pick(actor *a) {
    root *const start = choose_root(a);
    if (!try_lock(&start->locked)) {
        return nothing;
    }
    ref at = root_get(a, start);
    unlock(&start->locked);
    for (size_t hops = choose(a, 12); hops; hops--) {
        const ref next = follow(a, at);
        at = next.object ? next : at;
    }
    return at;
}

/* Puts `r` in the word or root of somebody's choosing, and returns what was there. */
static ref exchange(actor *a, ref r) {
    ref old = nothing;
    const ref holder = one_in(a, 8) ? nothing : graph_pick(a);
    if (lock_object(holder)) {
        const size_t index = choose_word(a, holder);
        old = object_load(a, holder, index);
        object_store(a, holder, index, r);
        unlock_object(holder);
        return old;
    }
    root *const place = choose_root(a);
    if (try_lock(&place->locked)) {
        old = root_get(a, place);
        root_set(a, place, r);
        unlock(&place->locked);
    }
    return old;
}

/* Stores `r` somewhere. What it displaces usually goes elsewhere in turn, so the graph grows. */
void graph_keep(actor *a, ref r) {
    for (size_t tries = 1 + choose(a, 4); r.object && tries; tries--) {
        r = exchange(a, r);
    }
}

void step_allocate(actor *a) {
    const world *const w = a->world;
    if (one_in(a, 2)) {
        root_set(a, &a->scratch[1], graph_pick(a));
    }
    const ref fresh = object_new(a, &w->kinds[LINK_KINDS + choose(a, w->kind_count - LINK_KINDS)]);
    if (!fresh.object) {
        exchange(a, nothing);
        return;
    }
    for (size_t i = 0; i < 2; i++) {
        object_fill(a, fresh, choose_word(a, fresh), root_get(a, &a->scratch[i]));
    }
    if (one_in(a, 2)) {
        root_set(a, &a->scratch[0], fresh);
    } else {
        graph_keep(a, fresh);
    }
}

void step_store(actor *a) {
    exchange(a, graph_pick(a));
}

/* Takes a reference out of one place and puts it in another: the way to hide from a marker. */
void step_move(actor *a) {
    graph_keep(a, exchange(a, nothing));
}

static size_t choose_count(actor *a) {
    return one_in(a, 4) ? SIZE_MAX : 1 + choose(a, 8);
}

void step_copy(actor *a) {
    const ref target = graph_pick(a);
    const ref origin = one_in(a, 4) ? target : graph_pick(a);
    if (!lock_object(target)) {
        return;
    }
    const bool same = origin.object == target.object;
    if (same || lock_object(origin)) {
        const size_t to = choose_word(a, target);
        const size_t from = choose_word(a, origin);
        const ref displaced = object_load(a, target, to);
        object_copy(a, target, to, origin, from, choose_count(a));
        root_set(a, &a->scratch[1], displaced);
        if (!same) {
            unlock_object(origin);
        }
    }
    unlock_object(target);
}

void step_clear(actor *a) {
    const ref holder = graph_pick(a);
    if (lock_object(holder)) {
        const size_t index = choose_word(a, holder);
        const ref displaced = object_load(a, holder, index);
        object_clear(a, holder, index, choose_count(a));
        unlock_object(holder);
        graph_keep(a, displaced);
    }
}
