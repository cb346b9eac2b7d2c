/* See store.h. A branch tests the first bit in which the keys below it differ. */
#include "store.h"

#include "collector.h"

#include <string.h>

/* What a branch and an entry both start with. */
typedef struct node {
    uint32_t offset; /* of the byte to test; in an entry, the key's length */
    uint32_t bit;    /* to test; 0 in an entry */
} node;

typedef struct branch {
    node head;
    node *child[2];
} branch;

typedef struct entry {
    node head;
    blob *value;
    char key[];
} entry;

TYPE(branch_type, branch, child);
TYPE(entry_type, entry, value);

blob *blob_new(size_t length) {
    blob *const made = NEW_BYTES(sizeof *made + length);
    if (made) {
        made->length = length;
    }
    return made;
}

/* A ninth bit tells a zero byte from the end of the key. */
static unsigned byte_at(const char *key, size_t length, size_t offset) {
    return offset < length ? 0x100U | (unsigned char)key[offset] : 0;
}

static size_t side_of(const node *test, const char *key, size_t length) {
    return (byte_at(key, length, test->offset) & test->bit) != 0;
}

/* The only entry that can have this key, or NULL in an empty store. */
static entry *nearest(const store *s, const char *key, size_t length) {
    node *at = s->root;
    while (at && at->bit) {
        at = ((branch *)at)->child[side_of(at, key, length)];
    }
    return (entry *)at;
}

static bool has_key(const entry *e, const char *key, size_t length) {
    return e && e->head.offset == length && memcmp(e->key, key, length) == 0;
}

blob *store_get(const store *s, const char *key, size_t length) {
    const entry *const found = nearest(s, key, length);
    return has_key(found, key, length) ? found->value : NULL;
}

static node first_difference(const entry *a, const entry *b) {
    for (uint32_t offset = 0;; offset++) {
        const unsigned bits =
            byte_at(a->key, a->head.offset, offset) ^ byte_at(b->key, b->head.offset, offset);
        if (bits) {
            return (node){offset, 1U << (31 - __builtin_clz(bits))};
        }
    }
}

static bool tests_before(const node *a, const node *b) {
    return a->bit && (a->offset < b->offset || (a->offset == b->offset && a->bit > b->bit));
}

static bool link_entry(store *s, entry *added, const entry *neighbour) {
    if (!neighbour) {
        SET(s->root, &added->head);
        return true;
    }
    branch *const fork = NEW(branch_type, sizeof *fork);
    if (!fork) {
        return false;
    }
    fork->head = first_difference(added, neighbour);
    node **place = &s->root;
    while (tests_before(*place, &fork->head)) {
        place = &((branch *)*place)->child[side_of(*place, added->key, added->head.offset)];
    }
    const size_t side = side_of(&fork->head, added->key, added->head.offset);
    fork->child[side] = &added->head;
    fork->child[!side] = *place;
    SET(*place, &fork->head);
    return true;
}

store_result store_put(store *s, const char *key, size_t length, blob *value) {
    entry *const found = nearest(s, key, length);
    if (has_key(found, key, length)) {
        s->bytes += value->length - found->value->length;
        SET(found->value, value);
        return STORE_REPLACED;
    }
    entry *const added = NEW(entry_type, sizeof *added + length);
    if (!added) {
        return STORE_FULL;
    }
    added->head.offset = (uint32_t)length;
    added->value = value;
    memcpy(added->key, key, length);
    if (!link_entry(s, added, found)) {
        return STORE_FULL;
    }
    s->keys++;
    s->bytes += value->length;
    return STORE_ADDED;
}

bool store_delete(store *s, const char *key, size_t length) {
    const blob *const value = store_get(s, key, length);
    if (!value) {
        return false;
    }
    /* The entry's sibling takes the place of their branch. */
    node **place = &s->root;
    node *sibling = NULL;
    for (node **next = place; (*next)->bit;) {
        branch *const fork = (branch *)*next;
        const size_t side = side_of(&fork->head, key, length);
        place = next;
        next = &fork->child[side];
        sibling = fork->child[!side];
    }
    SET(*place, sibling);
    s->keys--;
    s->bytes -= value->length;
    return true;
}
