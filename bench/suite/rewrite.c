/* A computer algebra system's inner loop: differentiates random expressions twice, simplifies the
 * result and evaluates it. Terms are shared, and the latest 4,000 results are kept. */
#include "support/workload.h"

typedef enum term_kind { CONSTANT, VARIABLE, SUM, PRODUCT } term_kind;

typedef struct term {
    const struct term *left, *right;
    term_kind kind;
    uint32_t constant;
} term;
OBJECT_TYPE(term, TRACED(left), TRACED(right));

typedef struct operands {
    const term *left, *right;
} operands;

static const term *atom(mutator *t, term_kind kind, uint32_t constant) {
    term *const fresh = NEW(t, term);
    *fresh = (term){NULL, NULL, kind, constant};
    return fresh;
}

static const term *compound(mutator *t, term_kind kind, operands parts) {
    return MAKE(t, term, parts.left, parts.right, kind, 0);
}

static const term *generate(mutator *t, int depth, uint64_t *random) {
    const uint64_t bits = random_next(random);
    if (depth == 0) {
        return atom(t, bits % 2 ? VARIABLE : CONSTANT, (uint32_t)(bits >> 8) % 5);
    }
    operands parts = {generate(t, depth - 1, random), NULL};
    ROOT(t, parts);
    parts.right = generate(t, depth - 1, random);
    UNROOT(t, parts);
    return compound(t, bits % 2 ? SUM : PRODUCT, parts);
}

/* Applies `rule` to both operands of `whole`. */
static operands rewrite_parts(mutator *t, const term *whole,
                              const term *(*rule)(mutator *, const term *)) {
    operands parts = {whole->left, whole->right};
    ROOT(t, parts);
    parts.left = rule(t, parts.left);
    parts.right = rule(t, parts.right);
    UNROOT(t, parts);
    return parts;
}

static const term *derive(mutator *t, const term *whole) {
    if (!whole->left) {
        return atom(t, CONSTANT, whole->kind == VARIABLE);
    }
    ROOT(t, whole);
    operands parts = rewrite_parts(t, whole, derive);
    ROOT(t, parts);
    if (whole->kind == PRODUCT) {
        parts.left = compound(t, PRODUCT, (operands){parts.left, whole->right});
        parts.right = compound(t, PRODUCT, (operands){whole->left, parts.right});
    }
    UNROOT(t, parts);
    UNROOT(t, whole);
    return compound(t, SUM, parts);
}

static bool is_constant(const term *part, uint32_t value) {
    return part->kind == CONSTANT && part->constant == value;
}

static uint32_t apply(term_kind kind, uint32_t left, uint32_t right) {
    return kind == SUM ? left + right : left * right;
}

static const term *simplify(mutator *t, const term *whole) {
    if (!whole->left) {
        return whole;
    }
    const term_kind kind = whole->kind;
    const operands parts = rewrite_parts(t, whole, simplify);
    if (parts.left->kind == CONSTANT && parts.right->kind == CONSTANT) {
        return atom(t, CONSTANT, apply(kind, parts.left->constant, parts.right->constant));
    }
    if (kind == PRODUCT && (is_constant(parts.left, 0) || is_constant(parts.right, 0))) {
        return atom(t, CONSTANT, 0);
    }
    const uint32_t identity = kind == PRODUCT;
    if (is_constant(parts.left, identity)) {
        return parts.right;
    }
    return is_constant(parts.right, identity) ? parts.left : compound(t, kind, parts);
}

static uint32_t evaluate(const term *whole, uint32_t x) {
    if (!whole->left) {
        return whole->kind == VARIABLE ? x : whole->constant;
    }
    return apply(whole->kind, evaluate(whole->left, x), evaluate(whole->right, x));
}

uint64_t workload(mutator *t, double scale) {
    const size_t count = scaled(4000, scale);
    const term **results = new_pointers(t, count);
    ROOT(t, results);
    uint64_t random = 1;
    uint64_t checksum = 0;
    for (size_t i = 0; i < 10 * count; i++) {
        if (results[i % count]) {
            checksum = fold(checksum, evaluate(results[i % count], (uint32_t)i));
        }
        SET(t, results[i % count], simplify(t, derive(t, derive(t, generate(t, 5, &random)))));
    }
    UNROOT(t, results);
    return checksum;
}
