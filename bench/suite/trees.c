/* Binary trees: many short-lived perfect trees, built children first, beside a long-lived one. */
#include "support/workload.h"

typedef struct node {
    struct node *left, *right;
} node;
OBJECT_TYPE(node, TRACED(left), TRACED(right));

static node *build(mutator *t, int depth) {
    if (depth == 0) {
        return MAKE(t, node, NULL, NULL);
    }
    node *left = build(t, depth - 1);
    ROOT(t, left);
    node *const right = build(t, depth - 1);
    UNROOT(t, left);
    return MAKE(t, node, left, right);
}

/* Counts a tree that is not needed again. */
static uint64_t consume(node *tree) {
    const uint64_t count = tree->left ? 1 + consume(tree->left) + consume(tree->right) : 1;
    release(tree);
    return count;
}

uint64_t workload(mutator *t, double scale) {
    const int deepest = scaled_depth(18, scale);
    uint64_t checksum = consume(build(t, deepest + 1));
    node *long_lived = build(t, deepest);
    ROOT(t, long_lived);
    for (int depth = 4; depth <= deepest; depth += 2) {
        const size_t trees = (size_t)1 << (deepest - depth + 4);
        for (size_t i = 0; i < trees; i++) {
            checksum = fold(checksum, consume(build(t, depth)));
        }
    }
    UNROOT(t, long_lived);
    return fold(checksum, consume(long_lived));
}
