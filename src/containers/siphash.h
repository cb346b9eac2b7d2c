/* Keyed hashing, so that those who choose a program's keys cannot make them collide. */
#ifndef WINDROW_CONTAINERS_SIPHASH_H
#define WINDROW_CONTAINERS_SIPHASH_H

#include "os/compiler.h"

/* SipHash-1-3. */
INTERNAL uint64_t siphash(const uint64_t key[2], const void *bytes, size_t length);

/* Random words that stay the same for the life of the process. */
struct hash_secrets {
    uint64_t bytes_key[2];
    uint64_t word_key[2];
};

INTERNAL const struct hash_secrets *hash_secrets(void);

#endif
