/* What a user might write. It is built outside the checkout against each form of the package, as C
 * and as C++, and prints "ok". */
#include <stdio.h>
#include <string.h>
#include <windrow.h>

typedef struct node {
    struct node *left, *right;
} node;
WR_TYPE(node_type, node, left, right);

static node *build(wr_thread *t, int depth) {
    node *const n = WR_NEW(t, node, &node_type);
    if (depth > 0) {
        WR_SET(t, n->left, build(t, depth - 1));
        WR_SET(t, n->right, build(t, depth - 1));
    }
    return n;
}

static long count(const node *n) {
    return n ? 1 + count(n->left) + count(n->right) : 0;
}

int main(void) {
    wr_heap *const heap = wr_heap_new("verify");
    wr_thread *const t = wr_attach(heap);
    const node *const kept = build(t, 14);
    long nodes = 0;
    for (int round = 0; round < 100; round++) {
        nodes += count(build(t, 11));
    }
    wr_collect(t);
    const bool right = count(kept) == 32767 && nodes == 409500 && wr_collections(heap) > 1 &&
                       wr_bytes_used(heap) < 1 << 20 && strcmp(wr_version(), WR_VERSION) == 0;
    wr_heap_free(heap);
    puts(right ? "ok" : "wrong");
    return !right;
}
