/* What the ABI tests share. They are compiled against Boehm's own headers, and each runs in a
 * fresh process. Those declared with ABI_TEST also pass on the stock library. */
#ifndef LIBGC_HARNESS_H
#define LIBGC_HARNESS_H

#include "support/test.h"

#include "libgc/boehm.h"

#include <errno.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct abi_test {
    test_fn *body;
    bool on_stock;
} abi_test;

#define ABI_TEST(body)                                 \
    {                                                  \
#body, run_abi_test, NULL, NULL, &(abi_test) { \
            body, true                                 \
        }                                              \
    }
#define WINDROW_TEST(body)                             \
    {                                                  \
#body, run_abi_test, NULL, NULL, &(abi_test) { \
            body, false                                \
        }                                              \
    }
void run_abi_test(void **state);

/* Declares the body of a test, or another function to be run in a child. */
#define TEST(name) static void name(void *unused __attribute__((unused)))

enum { KIB = 1024, MIB = 1024 * KIB };

/* A stray word can retain any one object, so tests of death use this many. */
enum { MANY = 1000 };

/* Starts watching `object`, through a long link, and returns it. */
void *watch(void *object);

/* Counts the watched objects that are gone; the second call collects twice first. */
size_t watched_gone(void);
size_t watched_dead(void);

/* These collect first. After the second, watching starts afresh. */
#define assert_watched_live() assert_int_equal(watched_dead(), 0)
#define assert_watched_die() assert_true(watched_mostly_dead())
bool watched_mostly_dead(void);

/* Scrubs the stack and collects. */
void collect(void);

/* Allocates and dirties about `bytes` of garbage, of many sizes. */
void churn(size_t bytes);

bool all_bytes_are(const void *memory, size_t size, int byte);

/* sem_wait, whatever signals arrive. */
void wait_for(sem_t *semaphore);

#endif
