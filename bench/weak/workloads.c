/* PROGRAM references|finalizers|destructors|pauses SCALE
 *
 * In the first three, most objects die at once and one in eight lives until a later one takes its
 * place in a table. The last keeps a million weak references and their targets alive while it
 * replaces old objects, so that major cycles keep running. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "collector.h"
#include "support/figures.h"

enum { KEPT = 1 << 16, KEEP_EVERY = 8, LIVE_REFERENCES = 1000 * 1000 };

/* Stray pointers under conservative roots may keep a few objects alive. */
enum { STRAYS = 100 };

static atomic_size_t deaths;

void object_died(const object *dead) {
    (void)dead;
    atomic_fetch_add_explicit(&deaths, 1, memory_order_relaxed); /* only a count */
}

static void keep_some(void **kept, size_t number, object *made) {
    if (number % KEEP_EVERY == 0) {
        table_set(kept, number / KEEP_EVERY % KEPT, made);
    }
}

static void drop_all(void **kept) {
    for (size_t i = 0; i < KEPT; i++) {
        table_set(kept, i, NULL);
    }
    collector_settle();
}

/* Each reference is read once, when a later one takes its place. Its target may be dead by then. */
static void references(size_t count) {
    void **const kept = table_new(KEPT);
    void **const weaks = table_new(KEPT);
    for (size_t i = 0; i < count; i++) {
        const object *const target = weaks[i % KEPT] ? weak_get(weaks[i % KEPT]) : NULL;
        if (target ? target->number != i - KEPT : i >= KEPT && i % KEEP_EVERY == 0) {
            fail("a weak reference lost its living target");
        }
        object *const made = object_new(i);
        keep_some(kept, i, made);
        table_set(weaks, i % KEPT, weak_new(made));
    }
    drop_all(kept);
    size_t left = 0;
    for (size_t i = 0; i < KEPT; i++) {
        left += weaks[i] && weak_get(weaks[i]);
    }
    if (left > STRAYS) {
        fail("%zu weak references were not cleared", left);
    }
}

static void mortals(size_t count, object *(*make)(uint64_t)) {
    void **const kept = table_new(KEPT);
    for (size_t i = 0; i < count; i++) {
        keep_some(kept, i, make(i));
        if (i % 1024 == 0) {
            finalizers_run();
        }
    }
    drop_all(kept);
    if (deaths > count || deaths + STRAYS < count) {
        fail("%zu of %zu objects died", (size_t)deaths, count);
    }
}

static void pauses(size_t count) {
    void **const targets = table_new(LIVE_REFERENCES);
    void **const weaks = table_new(LIVE_REFERENCES);
    for (size_t i = 0; i < LIVE_REFERENCES; i++) {
        table_set(targets, i, object_new(i));
        table_set(weaks, i, weak_new(targets[i]));
    }
    void **const kept = table_new(KEPT);
    for (size_t i = 0; i < 20 * count; i++) {
        keep_some(kept, i, object_new(i));
    }
    for (size_t i = 0; i < LIVE_REFERENCES; i++) {
        if (weak_get(weaks[i]) != targets[i]) {
            fail("a weak reference lost its living target");
        }
    }
}

int main(int argc, char **argv) {
    const char *const name = argc == 3 ? argv[1] : "";
    const size_t count = argc == 3 ? (size_t)(5e6 * strtod(argv[2], NULL)) : 0;
    collector_start();
    if (strcmp(name, "references") == 0) {
        references(count);
    } else if (strcmp(name, "finalizers") == 0) {
        mortals(count, finalized_object_new);
    } else if (strcmp(name, "destructors") == 0) {
        mortals(count, destructed_object_new);
    } else if (strcmp(name, "pauses") == 0) {
        pauses(count);
    } else {
        fail("usage: %s references|finalizers|destructors|pauses SCALE", argv[0]);
    }
    collector_report();
    return 0;
}
