/* A persistent ordered map of 50,000 keys: a treap that copies the path to each update. The last
 * few dozen snapshots stay readable, and share most of their nodes. */
#include "support/workload.h"

enum { SNAPSHOTS = 32, UPDATES_PER_SNAPSHOT = 256 };

typedef struct node {
    const struct node *child[2]; /* smaller keys, then greater */
    uint32_t key, value;
} node;
OBJECT_TYPE(node, TRACED(child));

/* A node with `near` on `side` and `far` on the other. */
static const node *new_node(mutator *t, uint32_t key, uint32_t value, bool side, const node *near,
                            const node *far) {
    const node *const children[2] = {near, far};
    return MAKE(t, node, {children[side], children[!side]}, key, value);
}

static const node *put(mutator *t, const node *map, uint32_t key, uint32_t value) {
    if (!map) {
        return new_node(t, key, value, false, NULL, NULL);
    }
    if (key == map->key) {
        return new_node(t, key, value, false, map->child[0], map->child[1]);
    }
    const bool side = key > map->key;
    ROOT(t, map);
    const node *top = put(t, map->child[side], key, value);
    UNROOT(t, map);
    if (top->key != key || scramble(key) < scramble(map->key)) {
        return new_node(t, map->key, map->value, side, top, map->child[!side]);
    }
    ROOT(t, top);
    const node *const lower =
        new_node(t, map->key, map->value, side, top->child[!side], map->child[!side]);
    UNROOT(t, top);
    return new_node(t, top->key, top->value, side, top->child[side], lower);
}

static uint32_t get(const node *map, uint32_t key) {
    while (map && map->key != key) {
        map = map->child[key > map->key];
    }
    return map ? map->value : 0;
}

uint64_t workload(mutator *t, double scale) {
    const size_t keys = scaled(50000, scale);
    const node **snapshots = new_pointers(t, SNAPSHOTS);
    ROOT(t, snapshots);
    const node *map = NULL;
    uint64_t random = 1;
    uint64_t checksum = 0;
    for (size_t i = 0; i < 30 * keys; i++) {
        const uint32_t key = (uint32_t)random_below(&random, keys);
        map = put(t, map, key, (uint32_t)i);
        if (i % UPDATES_PER_SNAPSHOT == 0) {
            const size_t oldest = i / UPDATES_PER_SNAPSHOT % SNAPSHOTS;
            checksum = fold(checksum, get(snapshots[oldest], key));
            SET(t, snapshots[oldest], map);
        }
    }
    UNROOT(t, snapshots);
    return checksum;
}
