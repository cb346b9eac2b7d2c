/* vectors windrow|realloc data|pointers LENGTH SCALE
 *
 * Nanoseconds for each element to push from empty, to index in a scattered order, and to iterate.
 * Pushing includes getting rid of the vector. The peer keeps its array in local variables and
 * checks no bounds. */
#include <stdlib.h>
#include <string.h>
#include <windrow.h>

#include "support/figures.h"

#define NOINLINE __attribute__((noinline))

enum { TARGETS = 256, STRIDE = 7, OPERATIONS = 100 * 1000 * 1000 };

typedef struct target {
    uintptr_t number;
} target;

WR_TYPE(target_type, target);
WR_TYPE(number_type, uintptr_t);

typedef WR_OWNED_VEC(uintptr_t) vector;

static wr_thread *thread;
static const wr_type *element;

/* What is pushed: numbers, or the addresses of objects. */
static uintptr_t values[TARGETS];

static size_t scatter(size_t index, size_t length) {
    return index + STRIDE < length ? index + STRIDE : index + STRIDE - length;
}

static NOINLINE void *vector_push(size_t length) {
    wr_thread *const t = thread;
    vector *const v = WR_VEC_NEW(t, vector, element);
    if (!v) {
        fail("%s", wr_last_error());
    }
    for (size_t i = 0; i < length; i++) {
        if (WR_VEC_PUSH(t, v, values[i % TARGETS]) != WR_OK) {
            fail("%s", wr_last_error());
        }
    }
    return v;
}

static NOINLINE uintptr_t vector_index(const void *container, size_t length) {
    const vector *const v = container;
    uintptr_t sum = 0;
    for (size_t i = 0, at = 0; i < length; i++, at = scatter(at, length)) {
        sum += WR_VEC_AT(v, at);
    }
    return sum;
}

static NOINLINE uintptr_t vector_iterate(const void *container, size_t length) {
    (void)length;
    uintptr_t sum = 0;
    WR_VEC_FOR_EACH(value, (const vector *)container) {
        sum += value;
    }
    return sum;
}

static void vector_drop(void *container) {
    (void)container;
}

static NOINLINE void *array_push(size_t length) {
    uintptr_t *data = NULL;
    size_t capacity = 0;
    for (size_t i = 0; i < length; i++) {
        if (i == capacity) {
            capacity = capacity != 0 ? 2 * capacity : 4;
            uintptr_t *const grown = realloc(data, capacity * sizeof *data);
            if (!grown) {
                fail("out of memory");
            }
            data = grown;
        }
        data[i] = values[i % TARGETS];
    }
    return data;
}

static NOINLINE uintptr_t array_index(const void *container, size_t length) {
    const uintptr_t *const data = container;
    uintptr_t sum = 0;
    for (size_t i = 0, at = 0; i < length; i++, at = scatter(at, length)) {
        sum += data[at];
    }
    return sum;
}

static NOINLINE uintptr_t array_iterate(const void *container, size_t length) {
    const uintptr_t *const data = container;
    uintptr_t sum = 0;
    for (size_t i = 0; i < length; i++) {
        sum += data[i];
    }
    return sum;
}

typedef uintptr_t reader(const void *container, size_t length);

typedef struct contender {
    void *(*push)(size_t length);
    void (*drop)(void *container);
    reader *index, *iterate;
} contender;

static void time_reading(const char *name, reader *read, const void *container, size_t length,
                         size_t rounds) {
    uintptr_t expected = 0;
    for (size_t i = 0; i < length; i++) {
        expected += values[i % TARGETS];
    }
    const uint64_t start = now_ns();
    for (size_t round = 0; round < rounds; round++) {
        wr_keep_alive(container);
        if (read(container, length) != expected) {
            fail("%s: the sum is wrong", name);
        }
    }
    report(name, (double)(now_ns() - start) / (double)(rounds * length));
}

static void run(const contender *c, size_t length, size_t rounds) {
    for (size_t round = 0; round <= rounds / 4; round++) {
        c->drop(c->push(length));
    }
    const uint64_t start = now_ns();
    for (size_t round = 0; round < rounds; round++) {
        c->drop(c->push(length));
    }
    report("push_ns", (double)(now_ns() - start) / (double)(rounds * length));

    void *const container = c->push(length);
    time_reading("index_ns", c->index, container, length, rounds);
    time_reading("iterate_ns", c->iterate, container, length, rounds);
    c->drop(container);
}

int main(int argc, char **argv) {
    const size_t length = argc == 5 ? strtoul(argv[3], NULL, 10) : 0;
    if (length < STRIDE || length % STRIDE == 0) {
        fail("usage: vectors windrow|realloc data|pointers LENGTH SCALE\n"
             "The length is above %d and not a multiple of it.",
             STRIDE);
    }
    wr_heap *const heap = wr_heap_new(NULL);
    thread = heap ? wr_attach(heap) : NULL;
    if (!thread) {
        fail("%s", wr_last_error());
    }
    const bool pointers = strcmp(argv[2], "pointers") == 0;
    element = pointers ? &wr_pointer_type : &number_type;
    for (size_t i = 0; i < TARGETS; i++) {
        values[i] = pointers ? (uintptr_t)wr_alloc(thread, &target_type) : i;
    }
    static const contender windrow = {vector_push, vector_drop, vector_index, vector_iterate};
    static const contender plain = {array_push, free, array_index, array_iterate};
    run(strcmp(argv[1], "windrow") == 0 ? &windrow : &plain, length,
        (size_t)(OPERATIONS * strtod(argv[4], NULL)) / length + 1);
    return 0;
}
