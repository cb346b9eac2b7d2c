/* ephemerons forward|backward|shuffled COUNT
 *
 * Times a full collection of a chain of ephemerons, each of whose values is the next one's key. The
 * chain runs through memory in the named order, and only its first key is a root. */
#include <stdlib.h>
#include <string.h>
#include <windrow.h>

#include "support/figures.h"

enum { COLLECTIONS = 2 };

static void *checked(void *pointer) {
    if (!pointer) {
        fail("%s", wr_last_error());
    }
    return pointer;
}

/* The places in memory of the chain's links. */
static size_t *make_order(const char *name, size_t count) {
    size_t *const order = checked(calloc(count, sizeof *order));
    const bool backward = strcmp(name, "backward") == 0;
    const bool shuffled = strcmp(name, "shuffled") == 0;
    uint64_t random = 1;
    for (size_t i = 0; i < count; i++) {
        random = random * UINT64_C(6364136223846793005) + 1;
        const size_t other = shuffled ? (random >> 24) % (i + 1) : i;
        order[i] = order[other];
        order[other] = backward ? count - 1 - i : i;
    }
    return order;
}

/* Fills `links`, a root, and returns the first key. */
static void *make_chain(wr_thread *t, wr_ephemeron **links, const size_t *order, size_t count) {
    void **keys = (void **)checked(wr_alloc_pointers(t, count));
    WR_ROOT(t, keys);
    void **values = (void **)checked(wr_alloc_pointers(t, count));
    WR_ROOT(t, values);
    for (size_t i = 0; i < count; i++) {
        WR_SET(t, keys[i], checked(wr_alloc_bytes(t, 16)));
    }
    for (size_t i = 0; i < count; i++) {
        WR_SET(t, values[order[i]], keys[order[(i + 1) % count]]);
    }
    for (size_t i = 0; i < count; i++) {
        WR_SET(t, links[i], checked(wr_ephemeron_new(t, keys[i], values[i])));
    }
    return keys[order[0]];
}

static void expect_living(wr_thread *t, wr_ephemeron *const *links, size_t count, bool living) {
    for (size_t i = 0; i < count; i++) {
        if ((wr_ephemeron_value(t, links[i]) != NULL) != living) {
            fail("ephemeron %zu is %s", i, living ? "dead" : "alive");
        }
    }
}

int main(int argc, char **argv) {
    const size_t count = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;
    if (count == 0) {
        fail("usage: ephemerons forward|backward|shuffled COUNT");
    }
    wr_thread *const t = checked(wr_attach(checked(wr_heap_new("roots=precise"))));
    wr_ephemeron **links = (wr_ephemeron **)checked(wr_alloc_pointers(t, count));
    WR_ROOT(t, links);
    size_t *const order = make_order(argv[1], count);
    void *first = make_chain(t, links, order, count);
    WR_ROOT(t, first);
    free(order);

    wr_collect(t);
    const uint64_t start = now_ns();
    for (int i = 0; i < COLLECTIONS; i++) {
        wr_collect(t);
    }
    report("collect_ms", (double)(now_ns() - start) / COLLECTIONS / 1e6);
    expect_living(t, links, count, true);
    first = NULL;
    wr_collect(t);
    expect_living(t, links, count, false);
    return 0;
}
