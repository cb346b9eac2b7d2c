/* Tests that take a ready heap. List them in a cmocka group with the macros at the end. */
#ifndef SUPPORT_FIXTURE_H
#define SUPPORT_FIXTURE_H

#include <pthread.h>

#include "support/test.h"

#define KB ((size_t)1 << 10)
#define MB ((size_t)1 << 20)

typedef struct cell {
    struct cell *next;
    void *item;
    size_t key, spare;
} cell;

WR_DECLARE_TYPE(cell_type);
WR_DECLARE_TYPE(movable_cell_type);

enum { FIXTURE_ROOTS = 8 };

typedef struct fixture {
    wr_heap *heap;
    wr_thread *t;
    const test_mode *mode;      /* null in a test that runs once */
    void *roots[FIXTURE_ROOTS]; /* registered */
} fixture;

typedef void fixture_fn(fixture *f);

/* A heap with the calling thread attached. Either argument may be null. */
fixture *fixture_new(const test_mode *mode, const char *options);
void fixture_free(fixture *f);

cell *cell_new(wr_thread *t, const wr_type *type, size_t key);

/* Puts `count` cells in front of the list in the root `head`, with keys from `count` - 1 to 0. */
void list_build(wr_thread *t, void **head, const wr_type *type, size_t count);
void assert_list(const cell *head, size_t count);

/* Allocates cells of garbage, which overwrite any that were freed. */
void churn(wr_thread *t, size_t bytes);

/* Fails unless `object` is a cell with this key that has not been found dead. */
#define assert_cell(t, object, expected)         \
    do {                                         \
        const cell *const cell_ = (object);      \
        assert_true(wr_inspect(t, cell_, NULL)); \
        assert_int_equal(cell_->key, expected);  \
    } while (0)

/* Slices, until a major cycle is in `phase` or has ended. Returns whether it is in `phase`. */
bool advance_to(fixture *f, wr_phase phase);
void finish_cycle(fixture *f);

/* Finishes any cycle under way, and then runs a whole one in slices. */
void run_cycle(fixture *f);

/* Starts a major cycle in a heap with workers=0, and leaves most of a list unmarked. The list is in
 * the last root. Returns its last cell, which the marker will reach last. */
cell *begin_marking(fixture *f);

wr_stats stats_of(const wr_heap *heap);
wr_cycle last_cycle(const wr_heap *heap);
wr_cycle last_cycle_of(const wr_heap *heap, wr_cycle_kind kind);

/* Threads for a test. Waiting for one is a blocking call. */
pthread_t thread_start(void *(*function)(void *), void *argument);
void thread_wait(wr_thread *t, pthread_t thread);

/* The number after `field`, such as "VmRSS:" or "Threads:", in /proc/self/status. */
size_t process_status(const char *field);

typedef struct fixture_case {
    fixture_fn *function;
    const char *options;
    const char *const *message; /* what a misuse must print */
} fixture_case;

void fixture_run_once(void **state);
void fixture_run_in_every_mode(void **state);
void fixture_run_misuse(void **state);

#define FIXTURE_TEST_(runner, function, options, message) \
    {                                                     \
#function, runner, NULL, NULL, &(fixture_case) {  \
            function, options, message                    \
        }                                                 \
    }

#define test_with(function, options) FIXTURE_TEST_(fixture_run_once, function, options, NULL)
#define test_in_every_mode(function, options) \
    FIXTURE_TEST_(fixture_run_in_every_mode, function, options, NULL)

/* The function must stop the program with a message that holds every one of the parts. */
#define test_misuse(function, options, ...) \
    FIXTURE_TEST_(fixture_run_misuse, function, options, ((const char *const[]){__VA_ARGS__, NULL}))

#endif
