/* The ways a heap can collect, for tests that must hold in all of them:
 *
 *     for (size_t m = 0; m < TEST_MODE_COUNT; m++) {
 *         wr_heap *heap = test_heap_new(&test_modes[m], "roots=precise");
 *
 * Does not need cmocka. */
#ifndef SUPPORT_MODES_H
#define SUPPORT_MODES_H

#include <windrow.h>

typedef struct test_mode {
    const char *name;
    const char *options;
    bool generational; /* has minor collections, and needs the barrier */
    bool overlaps;     /* major cycles run alongside the program, on helpers or in slices */
    bool moves;        /* objects of movable types may move without being asked to */
} test_mode;

/* Every mode frees garbage, so collector=none is not among them. */
enum { TEST_MODE_COUNT = 6 };
extern const test_mode test_modes[TEST_MODE_COUNT];

/* A heap with the mode's options and then `extra`. Either may be NULL. Aborts on failure. */
wr_heap *test_heap_new(const test_mode *mode, const char *extra);

#endif
