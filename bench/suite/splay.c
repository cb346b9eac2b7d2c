/* A splay tree of 8,000 keys, each with a payload of 127 objects, under insertion and removal.
 * Every payload outlives the nursery, and every operation rewrites old nodes. */
#include "support/workload.h"

#include <string.h>

enum { PAYLOAD_DEPTH = 5, NUMBERS = 10, LABEL_SIZE = 44 };

/* Holds two payloads or, at depth 0, an array of numbers and a label. */
typedef struct payload {
    void *first, *second;
} payload;
OBJECT_TYPE(payload, TRACED(first), TRACED(second));

typedef struct node {
    struct node *child[2]; /* smaller keys, then greater */
    payload *value;
    uint32_t key;
} node;
OBJECT_TYPE(node, TRACED(child), TRACED(value));

static payload *new_payload(mutator *t, int depth, uint32_t key) {
    payload parts = {NULL, NULL};
    ROOT(t, parts);
    if (depth > 0) {
        parts.first = new_payload(t, depth - 1, key);
        parts.second = new_payload(t, depth - 1, key);
    } else {
        uint32_t *const numbers = new_bytes(t, NUMBERS * sizeof(uint32_t));
        for (uint32_t i = 0; i < NUMBERS; i++) {
            numbers[i] = key + i;
        }
        parts.first = numbers;
        parts.second = memset(new_bytes(t, LABEL_SIZE), (int)(key % 128), LABEL_SIZE);
    }
    UNROOT(t, parts);
    return MAKE(t, payload, parts.first, parts.second);
}

static void release_payload(payload *whole, int depth) {
    if (depth > 0) {
        release_payload(whole->first, depth - 1);
        release_payload(whole->second, depth - 1);
    } else {
        release(whole->first);
        release(whole->second);
    }
    release(whole);
}

/* Reads the leaf that the bits of `path` lead to. */
static uint64_t sample(const payload *part, uint32_t path) {
    for (int depth = 0; depth < PAYLOAD_DEPTH; depth++) {
        part = path >> depth & 1 ? part->second : part->first;
    }
    const uint32_t *const numbers = part->first;
    const uint8_t *const label = part->second;
    return fold(numbers[NUMBERS - 1], label[LABEL_SIZE - 1]);
}

/* Top-down splaying: returns the new root, which holds `key` or one next to it. */
static node *splay(mutator *t, node *root, uint32_t key) {
    node assembled = {{NULL, NULL}, NULL, 0};
    node *last[2] = {&assembled, &assembled};
    while (key != root->key) {
        const bool side = key > root->key;
        node *const next = root->child[side];
        if (next && key != next->key && (key > next->key) == side) {
            SET(t, root->child[side], next->child[!side]);
            SET(t, next->child[!side], root);
            root = next;
        }
        if (!root->child[side]) {
            break;
        }
        SET(t, last[side]->child[side], root);
        last[side] = root;
        root = root->child[side];
    }
    SET(t, last[0]->child[0], root->child[1]);
    SET(t, last[1]->child[1], root->child[0]);
    SET(t, root->child[0], assembled.child[1]);
    SET(t, root->child[1], assembled.child[0]);
    return root;
}

/* Inserts a random key that the tree lacks, and returns the new root. */
static node *insert(mutator *t, node *root, uint64_t *random) {
    uint32_t key = 0;
    do {
        key = (uint32_t)random_next(random);
        root = root ? splay(t, root, key) : NULL;
    } while (root && root->key == key);

    ROOT(t, root);
    payload *const value = new_payload(t, PAYLOAD_DEPTH, key);
    node *const fresh = MAKE(t, node, {NULL, NULL}, value, key);
    UNROOT(t, root);
    if (root) {
        const bool side = key > root->key;
        fresh->child[!side] = root;
        fresh->child[side] = root->child[side];
        SET(t, root->child[side], NULL);
    }
    return fresh;
}

/* Returns the tree without its root. */
static node *remove_root(mutator *t, node *root) {
    node *rest = root->child[1];
    if (root->child[0]) {
        rest = splay(t, root->child[0], root->key);
        SET(t, rest->child[1], root->child[1]);
    }
    if (FREES) {
        release_payload(root->value, PAYLOAD_DEPTH);
        release(root);
    }
    return rest;
}

uint64_t workload(mutator *t, double scale) {
    uint64_t random = 1;
    uint64_t checksum = 0;
    node *root = NULL;
    for (size_t i = scaled(8000, scale); i > 0; i--) {
        root = insert(t, root, &random);
        tick();
    }
    for (size_t i = scaled(250000, scale); i > 0; i--) {
        root = insert(t, root, &random);
        root = splay(t, root, (uint32_t)random_next(&random));
        checksum = fold(checksum, sample(root->value, root->key));
        root = remove_root(t, root);
        tick();
    }
    return checksum;
}
