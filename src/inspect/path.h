/* Why an object is alive: the shortest path to it from a root. */
#ifndef WINDROW_INSPECT_PATH_H
#define WINDROW_INSPECT_PATH_H

#include "mutator/world.h"
#include "windrow/inspect.h"

struct path_query {
    const any_word *word; /* the root that holds the object for the question's sake */
    int thread;           /* the one that asks */

    /* Given each step in turn, from the root's. */
    void (*step)(const struct path_query *query, const wr_path_step *step, size_t index);
    void *data;
    size_t length; /* set before the first step */
};

/* In a pause. Gives WR_BAD_ARGUMENT if the word points at no object, WR_NOT_FOUND if nothing else
 * reaches it, or WR_NO_MEMORY. It does not call wr_fail. */
INTERNAL wr_status path_find(struct world *world, struct path_query *query);

#endif
