/* What the container tests share: heaps of every kind, movable objects that can tell whether they
 * are intact, and collections at random moments. */
#ifndef CONTAINERS_FIXTURE_H
#define CONTAINERS_FIXTURE_H

#include <stdio.h>
#include <string.h>

#include "support/test.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define assert_ok(status) assert_int_equal(status, WR_OK)

/* The latest failure has this status, and every part appears in its message. */
#define assert_failed(status, ...)                     \
    do {                                               \
        assert_int_equal(wr_last_status(), status);    \
        assert_contains(wr_last_error(), __VA_ARGS__); \
    } while (0)

#define assert_refused(result, status, ...) \
    do {                                    \
        assert_int_equal(result, status);   \
        assert_failed(status, __VA_ARGS__); \
    } while (0)

typedef struct box {
    uint64_t id;
    uint64_t check;
    void *link;
} box;

WR_MOVABLE_TYPE(box_type, box, link);
WR_TYPE(int_type, int);

static inline box *box_new(wr_thread *t, uint64_t id) {
    box *const made = WR_NEW(t, box, &box_type);
    assert_non_null(made);
    made->id = id;
    made->check = ~id;
    return made;
}

/* Fails unless `object` is a living box. */
static inline uint64_t box_id(wr_thread *t, const void *object) {
    wr_object_info info;
    assert_true(wr_inspect(t, object, &info));
    assert_ptr_equal(info.type, &box_type);
    assert_ptr_equal(info.start, object);
    const box *const found = object;
    assert_int_equal(found->check, ~found->id);
    return found->id;
}

/* Tagged words are NaN-boxed, so no pointer among them is its own address. */
#define POINTER_TAG ((wr_word)0xFFFC << 48)
#define ADDRESS_MASK (((wr_word)1 << 48) - 1)

static inline wr_word tag_pointer(const void *object) {
    return (wr_word)object | POINTER_TAG;
}

static inline void *untag_pointer(wr_word word) {
    assert_int_equal(word & ~ADDRESS_MASK, POINTER_TAG);
    return (void *)(word & ADDRESS_MASK);
}

/* Even ids are boxes, and odd ones immediate values. */
static inline wr_word word_new(wr_thread *t, uint64_t id) {
    return id % 2 != 0 ? id : tag_pointer(box_new(t, id));
}

static inline uint64_t word_id(wr_thread *t, wr_word word) {
    return (word & ~ADDRESS_MASK) == 0 ? word : box_id(t, untag_pointer(word));
}

static inline wr_thread *world_open(const test_mode *mode, const char *options) {
    wr_heap *const heap = test_heap_new(mode, options);
    assert_ok(wr_set_tag_rule(heap, ~ADDRESS_MASK, POINTER_TAG, ADDRESS_MASK));
    wr_thread *const t = wr_attach(heap);
    assert_non_null(t);
    return t;
}

static inline void world_close(wr_thread *t) {
    wr_heap *const heap = wr_thread_heap(t);
    wr_detach(t);
    wr_heap_free(heap);
}

static inline int set_up(void **state) {
    *state = world_open(NULL, "verify");
    return 0;
}

static inline int tear_down(void **state) {
    world_close(*state);
    return 0;
}

/* A test whose state is a thread in a heap with default settings. */
#define in_heap(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

/* Roots the first `count` pointers in a struct. */
#define ROOTS(t, variable, count) \
    wr_frame variable##_frame;    \
    wr_frame_push(t, &variable##_frame, &(variable), count, &wr_pointer_type)

typedef void world_test(wr_thread *t, rng *random);

static inline void in_world(const test_mode *mode, const char *options, world_test *test) {
    static uint64_t stream;
    rng random = rng_new(stream++);
    wr_thread *const t = world_open(mode, options);
    test(t, &random);
    world_close(t);
}

/* Runs `test` under each collector that frees garbage. */
static inline void in_each_mode(const char *options, world_test *test) {
    for (size_t m = 0; m < TEST_MODE_COUNT; m++) {
        in_world(&test_modes[m], options, test);
    }
}

/* Runs `test` under each collector, with each kind of root and of stress. */
static inline void under_stress(world_test *test) {
    in_each_mode("roots=precise,verify,stress", test);
    in_each_mode("roots=precise,verify,stress=major:5", test);
    if (!process_is_instrumented()) { /* whose own static data would be scanned every time */
        in_each_mode("verify,stress=minor:3", test);
    }
    in_world(NULL, "collector=none", test);
}

/* Now and then collects, in any of the ways there are. Safepoint. */
static inline void shake(wr_thread *t, rng *random) {
    const uint64_t roll = rng_below(random, 64);
    if (roll < 4) {
        wr_collect_slice(t);
    } else if (roll < 6) {
        wr_collect_minor(t);
    } else if (roll == 6) {
        wr_collect(t);
    } else if (roll == 7) {
        wr_compact(t);
    }
}

static inline bool count_box(const wr_object_info *object, void *count) {
    *(size_t *)count += object->type == &box_type;
    return true;
}

static inline size_t living_boxes(wr_thread *t) {
    size_t count = 0;
    wr_collect(t);
    wr_walk_heap(t, count_box, &count);
    return count;
}

/* Fills a limited heap with objects that `*ballast`, a root, keeps alive. */
static inline void exhaust(wr_thread *t, void **ballast) {
    for (size_t words = 8192; words >= 2; words /= 2) {
        for (void **block = NULL; (block = (void **)wr_alloc_pointers(t, words)) != NULL;) {
            block[0] = *ballast;
            *ballast = (void *)block;
        }
    }
}

#endif
