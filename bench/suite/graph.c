/* A cyclic graph of 100,000 vertices that keeps changing: vertices retire and are replaced, edges
 * are added and dropped, and each change is followed by a walk that records its path. The changes
 * sweep across the graph, as over a mesh, so that its own cache misses do not hide the collector.
 */
#include "support/workload.h"

enum { MOST_EDGES = 6, WALK_LENGTH = 4, REACH = 256 };

typedef struct vertex {
    struct edge *edges;
    uint64_t name;
} vertex;
OBJECT_TYPE(vertex, TRACED(edges));

typedef struct edge {
    struct edge *next;
    vertex *target;
    uint64_t weight;
} edge;
OBJECT_TYPE(edge, TRACED(next), TRACED(target));

static vertex *new_vertex(mutator *t, uint64_t name) {
    vertex *const fresh = NEW(t, vertex);
    *fresh = (vertex){NULL, name};
    return fresh;
}

static edge *new_edge(mutator *t, edge *next, vertex *target, uint64_t weight) {
    return MAKE(t, edge, next, target, weight);
}

/* Adds an edge, and drops the oldest if that makes too many. */
static void connect_to(mutator *t, vertex *source, vertex *target, uint64_t weight) {
    ROOT(t, source);
    SET(t, source->edges, new_edge(t, source->edges, target, weight));
    UNROOT(t, source);
    edge *last = source->edges;
    for (int count = 1; count < MOST_EDGES && last->next; count++) {
        last = last->next;
    }
    if (last->next) {
        SET(t, last->next, NULL);
    }
}

/* Follows the heavier of each vertex's two newest edges, and returns the path, last step first. */
static edge *walk(mutator *t, const vertex *from) {
    edge *path = NULL;
    for (int step = 0; step < WALK_LENGTH && from->edges; step++) {
        const edge *best = from->edges;
        if (best->next && best->next->weight > best->weight) {
            best = best->next;
        }
        path = new_edge(t, path, best->target, best->weight);
        from = path->target;
    }
    return path;
}

uint64_t workload(mutator *t, double scale) {
    const size_t count = scaled(100000, scale);
    vertex **vertices = new_pointers(t, count);
    ROOT(t, vertices);
    for (size_t i = 0; i < count; i++) {
        SET(t, vertices[i], new_vertex(t, i));
    }
    uint64_t random = 1;
    uint64_t checksum = 0;
    for (size_t i = count; i < 16 * count; i++) {
        const size_t source = (i + random_below(&random, REACH)) % count;
        if (i % 16 == 0) {
            /* A retired vertex lives on until the last edge to it is dropped. */
            SET(t, vertices[source]->edges, NULL);
            SET(t, vertices[source], new_vertex(t, i));
        }
        const size_t target = (i + random_below(&random, REACH)) % count;
        connect_to(t, vertices[source], vertices[target], random_below(&random, 1000));
        connect_to(t, vertices[target], vertices[source], random_below(&random, 1000));
        for (const edge *step = walk(t, vertices[source]); step; step = step->next) {
            checksum = fold(checksum, step->target->name + step->weight);
        }
    }
    UNROOT(t, vertices);
    return checksum;
}
