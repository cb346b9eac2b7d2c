/* Allocates 4 GiB of binary trees, keeps a changing 100 MiB of them alive, and says how it went. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <windrow.h>

typedef struct node {
    struct node *left, *right;
} node;
WR_TYPE(node_type, node, left, right);

enum { DEPTH = 9, NODES = (2 << DEPTH) - 1, TREES = 256 * 1024, KEPT = 6400 };

static void *checked(void *object) {
    if (!object) {
        wr_panic("%s", wr_last_error());
    }
    return object;
}

static node *grow(wr_thread *t, int depth) {
    node *const tree = checked(wr_alloc(t, &node_type));
    if (depth > 0) {
        WR_SET(t, tree->left, grow(t, depth - 1));
        WR_SET(t, tree->right, grow(t, depth - 1));
    }
    return tree;
}

static int count(const node *tree) {
    return tree ? 1 + count(tree->left) + count(tree->right) : 0;
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void report(const wr_heap *heap, double elapsed) {
    wr_stats stats;
    struct rusage usage;
    wr_get_stats(heap, &stats);
    getrusage(RUSAGE_SELF, &usage);
    printf("allocated    %.1f GiB in %.2f s\n", (double)stats.bytes_allocated / (1 << 30), elapsed);
    printf("collections  %" PRIu64 " minor, %" PRIu64 " major\n", stats.minor_collections,
           stats.major_collections);
    printf("pauses       median %.3f ms, 99%% under %.3f ms, longest %.3f ms\n",
           (double)wr_pause_quantile(heap, 0.5) / 1e6, (double)wr_pause_quantile(heap, 0.99) / 1e6,
           (double)stats.max_pause_ns / 1e6);
    printf("peak memory  %ld MiB\n", usage.ru_maxrss / 1024);
}

int main(void) {
    const double start = seconds();
    wr_heap *const heap = checked(wr_heap_new(NULL));
    wr_thread *const t = checked(wr_attach(heap));

    node **const kept = checked(wr_alloc_pointers(t, KEPT));
    for (int i = 0; i < TREES; i++) {
        node *const tree = grow(t, DEPTH);
        if (i % 8 == 0) {
            WR_SET(t, kept[i / 8 % KEPT], tree);
        }
    }
    int intact = 0;
    for (int i = 0; i < KEPT; i++) {
        intact += count(kept[i]) == NODES;
    }
    report(heap, seconds() - start);
    printf("kept trees   %d of %d intact\n", intact, KEPT);

    wr_heap_free(heap);
    return intact == KEPT ? EXIT_SUCCESS : EXIT_FAILURE;
}
