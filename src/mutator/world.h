/* The world is the program as one heap sees it: its threads, or mutators, and its roots. */
#ifndef WINDROW_MUTATOR_WORLD_H
#define WINDROW_MUTATOR_WORLD_H

#include "heap/run.h"
#include "mutator/host.h"
#include "mutator/persistent.h"
#include "mutator/registry.h"
#include "mutator/stacks.h"
#include "trace/tracer.h"
#include "windrow/collect.h"

enum { BARRIER_LOG_SIZE = 256 };

/* What the barrier has yet to act on; see barrier.c. Never left full. */
struct barrier_log {
    size_t count;
    size_t entries[BARRIER_LOG_SIZE];
};

/* One thread's attachment to one heap. */
struct mutator {
    wr_thread thread; /* first: what inline code reads */
    struct space *space;
    struct world *world;
    struct host *host; /* NULL once detached */
    struct allocator *allocator;
    wr_stack *stack;       /* the running one */
    size_t remembered;     /* places that it has added since the pacer last asked */
    size_t shaded;         /* and overwritten values that it has shaded */
    bool wants_pacing;     /* the pacer should be consulted at the next safepoint */
    bool exhausted;        /* and that safepoint should collect everything */
    unsigned assist_rest;  /* refills to let pass before it assists again */
    uint64_t stress_left;  /* allocations until the next forced collection */
    struct tracer *tracer; /* for assists, once it has needed one */
    uint64_t serial;       /* never reused */
    unsigned attach_count;
    uint64_t kernel_ticks; /* when it was last found late */
    struct mutator *next, *next_attachment;
    wr_stack own_stack;
    struct barrier_log places, overwritten;
};

struct world {
    struct space *space;
    struct trace *major;
    bool precise_roots, explicit_safepoints;
    bool stop_anywhere; /* a signal may stop a thread at any instruction outside the library */

    /* For a face with its own ideas of roots: more of them, and which modules' data to scan. */
    void (*more_roots)(struct world *world, wr_visitor *visitor);
    bool (*scans_module)(const struct os_module *module);

    /* These change only in pauses. The sweep is not a phase here: see sweep_is_pending. */
    wr_phase phase;
    uint64_t markings; /* how many have begun */
    bool forgetful;    /* the barrier remembers nothing, so the next minor promotes everything */

    _Atomic uint32_t stopping;
    _Atomic bool fork_waits; /* for the lock below */

    _Alignas(64) struct lock lock; /* guards the lists below; held from a stop to its resume */
    struct mutator *mutators, *detached;
    _Atomic unsigned mutator_count;
    uint64_t serials;
    _Atomic unsigned parked, sleepers; /* threads waiting for a resume, and those asleep */

    struct lock remembered_lock; /* for adding to the remembered set */

    /* Guarded by the space's lock. */
    struct registry registry;
    struct persistent_table persistents;
    struct stack_lists stacks;
    size_t finalizer_cursor; /* of the concurrent walk, in units */
};

INTERNAL void world_init(struct world *world, struct space *space, struct trace *major);

/* Under the world's lock, and blocked. Returns once every mutator is blocked. A polite stop gives
 * up soon, and signals only threads that are waiting anyway. Either way, resume afterwards.
 * While it waits it may lend the lock to a fork. */
INTERNAL bool world_stop(struct world *world, bool polite);
INTERNAL void world_resume(struct world *world);

static ALWAYS_INLINE bool world_is_marking(const struct world *world) {
    return PEEK(&world->phase) == WR_PHASE_MARKING;
}

/* Whether an occupied slot has been found dead. Needs the space's lock. */
INTERNAL bool world_found_dead(const struct world *world, const struct slot *slot);

/* Attaches the calling thread. NULL if memory is short. */
INTERNAL struct mutator *mutator_attach(struct world *world);

/* The calling thread's attachment to `world`, or with NULL its latest. NULL if it has none. */
INTERNAL struct mutator *mutator_current(const struct world *world);

/* Ends the attachment, however often it was made. */
INTERNAL void mutator_detach(struct mutator *m);

/* Stops the program if a frame is pushed, since its pop would use the handle after its end. */
INTERNAL void mutator_expect_no_frames(const struct mutator *m, const char *call);

/* In a forked child, under both locks: forgets the threads that did not come along. */
INTERNAL void mutators_forget_others(struct world *world);

/* Sends the thread's next allocation or safepoint down the slow path. */
static inline void mutator_call_attention(struct mutator *m) {
    __atomic_store_n(&m->thread.run_count, 0, __ATOMIC_SEQ_CST);
}

/* A safepoint: waits out any pause, and reopens the fast paths. */
INTERNAL void mutator_poll(struct mutator *m);

INTERNAL void mutator_misused(const struct mutator *m, const char *call)
    __attribute__((noreturn, cold));

/* The mutator behind a handle that the program passed to `call`. */
static ALWAYS_INLINE struct mutator *mutator_of(wr_thread *t, const char *call) {
    struct mutator *const m = (struct mutator *)t;
    if (WR_UNLIKELY(!m || m->host != &this_host || this_host.state != HOST_RUNNING)) {
        mutator_misused(m, call);
    }
    return m;
}

#endif
