/* Coroutines on registered stacks, which the sanitizers are told about. Does not need cmocka. */
#ifndef SUPPORT_COROUTINE_H
#define SUPPORT_COROUTINE_H

#include <windrow.h>

typedef struct coroutine coroutine;
typedef void coroutine_fn(coroutine *self, void *data);

/* False under musl, which has no swapcontext. */
bool coroutines_exist(void);

/* Aborts if memory is short. */
coroutine *coroutine_new(wr_thread *t, coroutine_fn *function, void *data);
void coroutine_free(wr_thread *t, coroutine *c);

/* Runs `c` on this thread until it yields or its function returns. */
void coroutine_resume(wr_thread *t, coroutine *c);
void coroutine_yield(coroutine *self);

/* The thread that resumed `c` last. */
wr_thread *coroutine_thread(const coroutine *c);
wr_stack *coroutine_stack(const coroutine *c);

#endif
