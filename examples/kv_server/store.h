/* The keys and their values, in a crit-bit tree. It never has to be rehashed, and no choice of keys
 * makes a search longer than the longest key. Keys and values are any bytes. */
#ifndef KV_STORE_H
#define KV_STORE_H

#include <stdbool.h>
#include <stddef.h>

/* A value. Once stored it never changes, so a response can go on sending one that was replaced. */
typedef struct blob {
    size_t length;
    char bytes[];
} blob;

/* Lives where the collector looks: on the stack, or in static data. All zeros is empty. */
typedef struct store {
    struct node *root;
    size_t keys;
    size_t bytes; /* in the values */
} store;

/* Its bytes are not initialised. NULL if memory is exhausted. */
blob *blob_new(size_t length);

blob *store_get(const store *s, const char *key, size_t length);

typedef enum store_result { STORE_ADDED, STORE_REPLACED, STORE_FULL } store_result;
store_result store_put(store *s, const char *key, size_t length, blob *value);

/* Returns whether the key was there. */
bool store_delete(store *s, const char *key, size_t length);

#endif
