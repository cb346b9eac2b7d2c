/* Times the inspectors on 1 GiB of 16-byte nodes, all alive. The variant is their shape. */
#include "support/workload.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { RECENT = 1 << 20 };

typedef struct node {
    struct node *left, *right;
} node;
OBJECT_TYPE(node, TRACED(left), TRACED(right));

static node *build_tree(mutator *t, size_t count) {
    if (count == 0) {
        return NULL;
    }
    node *const root = NEW(t, node);
    SET(t, root->left, build_tree(t, count / 2));
    SET(t, root->right, build_tree(t, count - 1 - count / 2));
    return root;
}

/* A list in which each node goes after a random recent one, and refers to another. */
static node *build_graph(mutator *t, size_t count) {
    node **const recent = allocated(calloc(RECENT, sizeof(node *)));
    node *const root = recent[0] = NEW(t, node);
    uint64_t random = 1;
    for (size_t i = 1; i < count; i++) {
        const size_t known = i < RECENT ? i : RECENT;
        node *const before = recent[random_below(&random, known)];
        node *const added = NEW(t, node);
        *added = (node){before->left, recent[random_below(&random, known)]};
        SET(t, before->left, added);
        recent[i % RECENT] = added;
    }
    free(recent);
    return root;
}

static double peak_kib(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (double)usage.ru_maxrss;
}

static void time_snapshot(mutator *t) {
    char path[] = "/tmp/windrow-snapshot-XXXXXX";
    const int file = mkstemp(path);
    const double before = peak_kib();
    const uint64_t start = now_ns();
    const bool written = file >= 0 && wr_write_snapshot(t, path) == WR_OK;
    report("snapshot_s", (double)(now_ns() - start) / 1e9);
    report("more_memory", 100 * (peak_kib() - before) / before);
    struct stat status;
    unlink(path);
    if (!written || fstat(file, &status) != 0) {
        fail("cannot write a snapshot to %s: %s", path, wr_last_error());
    }
    report("file_mib", (double)status.st_size / (1 << 20));
    close(file);
}

uint64_t workload(mutator *t, double scale) {
    static const char *const shapes[] = {"tree", "graph", NULL};
    const size_t count = scaled(1 << 26, scale);
    hold_collections();
    const node *const root = variant(shapes) == 0 ? build_tree(t, count) : build_graph(t, count);
    time_snapshot(t);

    wr_census_row row = {0};
    const uint64_t start = now_ns();
    wr_census(t, &row, 1);
    report("census_s", (double)(now_ns() - start) / 1e9);
    wr_keep_alive(root);
    return row.objects;
}
