/* limits CASE N: very small, very many and very large heaps. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>
#include <windrow.h>

#include "support/figures.h"

#define MIB 1048576.0

typedef struct node {
    struct node *left, *right;
    size_t keys[2];
} node;
WR_TYPE(node_type, node, left, right);

static double resident_mib(void) {
    char text[128] = "";
    FILE *const file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(text, sizeof text, file)) {
        fail("cannot read /proc/self/statm");
    }
    fclose(file);
    return strtod(strchr(text, ' '), NULL) * getpagesize() / MIB;
}

static double ms_since(uint64_t start) {
    return (double)(now_ns() - start) / 1e6;
}

static node *node_new(wr_thread *t, const wr_type *type) {
    node *const n = wr_alloc(t, type);
    if (!n) {
        fail("%s", wr_last_error());
    }
    return n;
}

static node *tree_new(wr_thread *t, size_t nodes) {
    if (nodes == 0) {
        return NULL;
    }
    node *const n = node_new(t, &node_type);
    WR_SET(t, n->left, tree_new(t, nodes / 2));
    WR_SET(t, n->right, tree_new(t, (nodes - 1) / 2));
    return n;
}

static wr_heap *heap_with_one_object(void) {
    wr_heap *const heap = wr_heap_new(NULL);
    node_new(wr_attach(heap), &node_type);
    return heap;
}

/* N heaps at once. */
static void heaps(size_t count) {
    const double before = resident_mib();
    const uint64_t start = now_ns();
    for (size_t i = 0; i < count; i++) {
        heap_with_one_object();
    }
    report("ms", ms_since(start));
    report("added_mib", resident_mib() - before);
}

/* N heaps, one after another. */
static void successive(size_t count) {
    wr_heap_free(heap_with_one_object());
    resident_mib();
    const double before = resident_mib();
    const uint64_t start = now_ns();
    for (size_t i = 0; i < count; i++) {
        wr_heap_free(heap_with_one_object());
    }
    const double ms = ms_since(start);
    report("added_mib", resident_mib() - before);
    report("ms", ms);
}

static struct {
    wr_heap *heap;
    pthread_barrier_t barrier;
    const wr_type **types;
    size_t type_count;
} crowd;

static void *wait_for_crowd(void *unused) {
    pthread_barrier_wait(&crowd.barrier);
    return unused;
}

static void *crowd_member(void *unused) {
    wr_thread *const t = wr_attach(crowd.heap);
    node *list = NULL;
    for (size_t i = 0; i < crowd.type_count; i++) {
        node *const n = node_new(t, crowd.types[i]);
        n->left = list;
        list = n;
    }
    wr_blocking_call(t, wait_for_crowd, NULL);
    wr_blocking_call(t, wait_for_crowd, NULL);
    wr_keep_alive(list);
    return unused;
}

/* Each thread keeps one object of each type. */
static void gather_crowd(size_t thread_count, size_t type_count) {
    const double before = resident_mib();
    uint64_t start = now_ns();
    crowd.heap = wr_heap_new(NULL);
    crowd.types = calloc(type_count, sizeof *crowd.types);
    for (crowd.type_count = 0; crowd.type_count < type_count; crowd.type_count++) {
        crowd.types[crowd.type_count] = wr_type_new(crowd.heap, &node_type);
    }
    pthread_barrier_init(&crowd.barrier, NULL, (unsigned)thread_count + 1);
    for (size_t i = 0; i < thread_count; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, crowd_member, NULL) != 0) {
            fail("cannot start thread %zu", i);
        }
    }
    wait_for_crowd(NULL);
    report("ms", ms_since(start));
    start = now_ns();
    wr_collect(wr_attach(crowd.heap));
    report("collect_ms", ms_since(start));
    report("added_mib", resident_mib() - before);
}

static void threads(size_t count) {
    gather_crowd(count, 1);
}

static void types(size_t count) {
    gather_crowd(8, count);
}

/* A tree of N MiB. */
static void live(size_t mib) {
    const double before = resident_mib();
    wr_heap *const heap = wr_heap_new(NULL);
    wr_thread *const t = wr_attach(heap);
    uint64_t start = now_ns();
    const node *const tree = tree_new(t, (mib << 20) / sizeof(node));
    report("ms", ms_since(start));
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    report("user_ms", (double)usage.ru_utime.tv_sec * 1e3 + (double)usage.ru_utime.tv_usec / 1e3);
    start = now_ns();
    wr_collect(t);
    report("collect_ms", ms_since(start));
    if (wr_bytes_used(heap) != mib << 20) {
        fail("the tree has lost or gained nodes");
    }
    wr_stats stats;
    wr_get_stats(heap, &stats);
    report("added_mib", resident_mib() - before);
    report("metadata_percent", 100 * (double)stats.metadata_bytes / (double)stats.heap_bytes);
    wr_keep_alive(tree);
}

/* Drops a tree of N MiB, and then allocates `nodes_each_step` every 10 ms. */
static void spike(size_t mib, size_t nodes_each_step) {
    enum { RETURNED_MIB = 32, PATIENCE_MS = 20000 };
    static node *volatile tree;
    wr_thread *const t = wr_attach(wr_heap_new(NULL));
    tree = tree_new(t, (mib << 20) / sizeof(node));
    wr_keep_alive(tree);
    tree = NULL;
    const uint64_t start = now_ns();
    while (resident_mib() >= RETURNED_MIB && ms_since(start) < PATIENCE_MS) {
        tree_new(t, nodes_each_step);
        usleep(10000);
    }
    report("ms", ms_since(start));
    sleep(1);
    const clock_t idle = clock();
    sleep(1);
    report("idle_cpu_ms", (double)(clock() - idle) * 1000 / CLOCKS_PER_SEC);
    report("added_mib", resident_mib());
}

static void spike_then_idle(size_t mib) {
    spike(mib, 0);
}

static void spike_then_light(size_t mib) {
    spike(mib, 300);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(size_t);
    } cases[] = {
        {"heaps", heaps}, {"successive", successive}, {"threads", threads},       {"types", types},
        {"live", live},   {"idle", spike_then_idle},  {"light", spike_then_light}};
    for (size_t i = 0; argc == 3 && i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run(strtoul(argv[2], NULL, 10));
            return 0;
        }
    }
    fail("usage: limits heaps|successive|threads|types|live|idle|light N");
}
