/* Objects without records, which are there to give the collector work: the ballast keeps a marker
 * busy, and floods make the policy start collections of its own. */
#include "model/shadow.h"

typedef struct ballast {
    struct ballast *next, *side;
    void *held;
} ballast;
WR_TYPE(ballast_type, ballast, next, side, held);

typedef struct flotsam {
    struct flotsam *next;
    size_t number;
} flotsam;
WR_TYPE(fixed_flotsam_type, flotsam, next);
WR_MOVABLE_TYPE(movable_flotsam_type, flotsam, next);

bool is_ballast(const wr_type *type) {
    return type == &ballast_type;
}

bool is_flotsam(const wr_type *type) {
    return type == &fixed_flotsam_type || type == &movable_flotsam_type;
}

/* The ballast is a list. Its side branches, if it has any, are work that tracers can share. */
wr_word *ballast_extend(actor *a, size_t count, size_t branch_length) {
    world *const w = a->world;
    for (size_t i = 0; i < count; i++, w->ballast_count++) {
        ballast *const node = wr_alloc(a->t, &ballast_type);
        REQUIRE(node, NULL, "%s", wr_last_error());
        ballast *const head = w->ballast;
        if (i % (branch_length + 1) == 0) {
            node->next = head;
            w->ballast = node;
        } else {
            node->next = head->side;
            WR_SET(a->t, head->side, node);
        }
    }
    return (wr_word *)&((ballast *)w->ballast)->held;
}

static const wr_type *flotsam_type(actor *a) {
    return a->world->uses.moving && one_in(a, 2) ? &movable_flotsam_type : &fixed_flotsam_type;
}

void *flotsam_new(actor *a, size_t number, size_t size) {
    flotsam *const piece = wr_alloc_sized(a->t, flotsam_type(a), size);
    REQUIRE(piece || a->world->may_exhaust, NULL, "allocation failed: %s", wr_last_error());
    if (piece) {
        piece->number = number;
    }
    return piece;
}

size_t flotsam_number(const actor *a, const void *piece) {
    return wr_inspect(a->t, piece, NULL) ? ((const flotsam *)piece)->number : 0;
}

/* The last word of a piece repeats its number. */
static size_t *flotsam_end(wr_thread *t, flotsam *piece) {
    return (size_t *)((char *)piece + wr_usable_size(t, piece)) - 1;
}

/* Allocates much at once. As much as all of it, or hardly any, lives until the end of the step. */
void step_flood(actor *a) {
    const wr_type *const type = flotsam_type(a);
    const bool large = one_in(a, 16);
    const size_t size = large ? WR_SMALL_MAX + 1 : sizeof(flotsam) << choose(a, 7);
    const size_t count = choose(a, a->world->flood) / (large ? 128 : 1);
    const size_t kept_one_in = (size_t)1 << choose(a, 8);
    flotsam *list = NULL;
    WR_ROOT(a->t, list);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        flotsam *const piece = wr_alloc_sized(a->t, type, size);
        REQUIRE(piece || a->world->may_exhaust, NULL, "allocation failed: %s", wr_last_error());
        if (!piece) {
            break;
        }
        if (large && wr_extend(a->t, piece, size + choose(a, size))) {
            REQUIRE(*flotsam_end(a->t, piece) == 0, NULL, "an extension is not zero");
        }
        if (i % kept_one_in == 0) {
            *piece = (flotsam){list, ++kept};
            *flotsam_end(a->t, piece) = kept;
            list = piece;
        }
    }
    for (; kept > 0; list = list->next, kept--) {
        REQUIRE(list && list->number == kept && *flotsam_end(a->t, list) == kept, NULL,
                "a flood's list was freed while reachable");
    }
}
