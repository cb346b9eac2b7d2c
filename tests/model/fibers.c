/* Coroutines. Each is an actor on a stack of its own, which any thread may resume for a few steps.
 * It parks in the middle of its blocks, so its frames and handles are roots meanwhile. */
#include <stdlib.h>

#include "model/shadow.h"
#include "support/coroutine.h"

struct fiber {
    atomic_bool locked;
    coroutine *coroutine; /* null until it first runs, and after it is dropped */
    actor actor;
};

void fibers_create(world *w) {
    for (size_t i = 0; i < FIBERS; i++) {
        w->fibers[i] = model_calloc(sizeof(fiber));
    }
}

const actor *fiber_actor(const fiber *f) {
    return &f->actor;
}

static void drop(actor *a, fiber *f) {
    if (f->coroutine) {
        coroutine_free(a->t, f->coroutine);
        f->coroutine = NULL;
        f->actor.local_count = 0;
        f->actor.scratch = NULL;
    }
}

void fibers_free(actor *a) {
    for (size_t i = 0; i < FIBERS; i++) {
        drop(a, a->world->fibers[i]);
        free(a->world->fibers[i]);
    }
}

static void fiber_main(coroutine *self, void *data) {
    (void)self;
    for (;;) {
        run_block(data);
    }
}

void fiber_park(actor *a) {
    coroutine_yield(a->fiber->coroutine);
}

static void resume(actor *host, fiber *f) {
    if (!f->coroutine) {
        f->coroutine = coroutine_new(host->t, fiber_main, &f->actor);
    }
    f->actor.world = host->world;
    f->actor.t = host->t;
    f->actor.choices = host->choices;
    f->actor.totals = host->totals;
    f->actor.fiber = f;
    f->actor.steps_left = 1 + choose(host, 16);
    coroutine_resume(host->t, f->coroutine);
}

/* Takes an object out of a parked frame, and leaves another. */
static void exchange_with_parked(actor *a, fiber *f) {
    const ref given = graph_pick(a);
    wr_stack_will_write(a->t, coroutine_stack(f->coroutine));
    const ref taken = root_get(a, &f->actor.scratch[0]);
    root_set(a, &f->actor.scratch[0], given);
    graph_keep(a, taken);
}

void step_fiber(actor *a) {
    fiber *const f = a->world->fibers[choose(a, FIBERS)];
    if (!coroutines_exist() || a->fiber || a->in_callback || !try_lock(&f->locked)) {
        return;
    }
    if (one_in(a, 16)) {
        drop(a, f);
    } else if (f->coroutine && one_in(a, 4)) {
        exchange_with_parked(a, f);
    } else {
        resume(a, f);
    }
    unlock(&f->locked);
}
