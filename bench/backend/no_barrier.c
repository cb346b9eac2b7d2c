/* The calls that mean nothing to a backend without types or thread handles. */
#include "backend/backend.h"

mutator *thread_start(void) {
    return NULL;
}

void thread_finish(mutator *t) {
    (void)t;
}

void call_blocking(mutator *t, void *(*function)(void *), void *argument) {
    (void)t;
    function(argument);
}

shape shape_new(size_t words, size_t pointers) {
    (void)pointers;
    return words * sizeof(void *);
}
