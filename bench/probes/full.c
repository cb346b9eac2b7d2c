/* Times a full collection of 512 MiB of live nodes. The variant is their shape. A node is 24 bytes
 * so that it takes a 32-byte slot on Boehm too, which adds a byte to every request. */
#include "support/workload.h"

#include <stdlib.h>

enum { WARM_UPS = 1, TIMED = 3 };

typedef struct node {
    struct node *left, *right;
    uint64_t value;
} node;
OBJECT_TYPE(node, TRACED(left), TRACED(right));

typedef enum layout { PARENTS_FIRST, CHILDREN_FIRST, SHUFFLED, GRAPH, LIST } layout;

/* Links `nodes` into a balanced tree, in preorder or postorder, and returns its root. */
static node *link_tree(mutator *t, node **nodes, size_t count, bool parents_first) {
    if (count == 0) {
        return NULL;
    }
    node *const root = nodes[parents_first ? 0 : count - 1];
    node **const rest = parents_first ? nodes + 1 : nodes;
    const size_t half = count / 2;
    SET(t, root->left, link_tree(t, rest, half, parents_first));
    SET(t, root->right, link_tree(t, rest + half, count - 1 - half, parents_first));
    return root;
}

static void shuffle(node **nodes, size_t count, uint64_t *random) {
    for (size_t i = 1; i < count; i++) {
        const size_t other = random_below(random, i + 1);
        node *const moved = nodes[i];
        nodes[i] = nodes[other];
        nodes[other] = moved;
    }
}

/* A graph is a shuffled list, which keeps every node reachable, with a second edge at random. */
static node *link_nodes(mutator *t, node **nodes, size_t count, layout form) {
    uint64_t random = 1;
    if (form == SHUFFLED || form == GRAPH) {
        shuffle(nodes, count, &random);
    }
    if (form != GRAPH && form != LIST) {
        return link_tree(t, nodes, count, form != CHILDREN_FIRST);
    }
    for (size_t i = 1; i < count; i++) {
        SET(t, nodes[i]->left, nodes[i - 1]);
        SET(t, nodes[i]->right, form == GRAPH ? nodes[random_below(&random, count)] : NULL);
    }
    return nodes[count - 1];
}

static node *build(mutator *t, size_t count, layout form) {
    node **const nodes = allocated(calloc(count, sizeof(node *)));
    hold_collections();
    for (size_t i = 0; i < count; i++) {
        nodes[i] = NEW(t, node);
        *nodes[i] = (node){NULL, NULL, i};
    }
    node *const root = link_nodes(t, nodes, count, form);
    release_collections();
    free(nodes);
    return root;
}

/* Random walks from the root, which start again at each dead end. */
static uint64_t sample(const node *root, size_t steps) {
    uint64_t random = 2;
    uint64_t checksum = 0;
    const node *at = root;
    for (size_t i = 0; i < steps; i++) {
        checksum = fold(checksum, at->value);
        at = at->right && random_next(&random) % 2 ? at->right : at->left;
        at = at ? at : root;
    }
    return checksum;
}

uint64_t workload(mutator *t, double scale) {
    static const char *const layouts[] = {"parents-first", "children-first", "shuffled",
                                          "graph",         "list",           NULL};
    const size_t count = scaled(1 << 24, scale);
    const node *const root = build(t, count, (layout)variant(layouts));
    uint64_t best = UINT64_MAX;
    for (int i = 0; i < WARM_UPS + TIMED; i++) {
        const uint64_t start = now_ns();
        collect_fully(t);
        const uint64_t elapsed = now_ns() - start;
        best = i >= WARM_UPS && elapsed < best ? elapsed : best;
    }
    report("collect_ms", (double)best / 1e6);
    report("node_ns", (double)best / (double)count);
    return sample(root, count / 64 + 1);
}
