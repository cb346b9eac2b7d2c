/* Keeps the ledger, asks the policy, and does what it says. */
#ifndef WINDROW_COLLECT_PACING_H
#define WINDROW_COLLECT_PACING_H

#include "mutator/world.h"
#include "os/machine.h"
#include "policy/policy.h"

/* Guarded by the space's lock. */
struct pacing {
    struct policy policy;
    uint64_t external, external_removed;
    uint64_t remembered;        /* places that threads have reported since the last collection */
    _Atomic int64_t charges;    /* see pacing_charge */
    _Atomic uint64_t releases;  /* see pacing_note_release */
    _Atomic uint64_t dead_room; /* see marking_discount */
    uint64_t past_charges;      /* all those before the last collection */
    uint64_t old_charges;       /* those that have been promoted since the last cycle began */
    _Atomic uint64_t
        worker_alarm; /* when the background worker will wake; 0 once it has been woken */

    wr_policy_fn *trigger; /* the program's own, or NULL */
    void *trigger_data;
    uint64_t trigger_due; /* when it is next asked, in bytes allocated */
};

/* In the process. Whoever makes or frees one keeps it up to date. */
INTERNAL _Atomic size_t pacing_heap_count;

INTERNAL void pacing_init(wr_heap *heap, const struct os_machine *machine);

/* These three need the space's lock. The first follows a change of options. */
INTERNAL void pacing_configure(wr_heap *heap);
INTERNAL struct ledger pacing_ledger(const wr_heap *heap);
INTERNAL bool pacing_cycle_is_due(const wr_heap *heap);

/* The rest are called with no lock. */

INTERNAL void pacing_attach(struct mutator *m);

/* Asks the embedder for its settings now. Otherwise that is done before each decision. */
INTERNAL void pacing_retune(wr_heap *heap);

/* Counts bytes as allocated, or as freed, until a collection has looked at what they came with. */
INTERNAL void pacing_charge(wr_heap *heap, int64_t bytes);

/* For a thread that has given up a handle, root or pin. Counts that if it seems to have been done
 * by a destructor or finalizer. */
INTERNAL void pacing_note_release(wr_heap *heap);

/* The bytes allocated since the last collection, with those charges. */
INTERNAL uint64_t pacing_spent(const wr_heap *heap);

/* Does whatever the thread owes before it takes `coming` more bytes. If this is not to be a
 * `safepoint`, what needs one is left for the next. Returns how much the thread may take beyond
 * that before it asks again: nothing if it was in debt, so that it pays in small steps. */
INTERNAL size_t pacing_pay(struct mutator *m, uint64_t coming, bool safepoint);

/* At a safepoint: does what the thread has had to leave for one. */
INTERNAL void pacing_catch_up(struct mutator *m);

/* A slice of destructors. With no helper to run them, the thread had nobody to wait for as it
 * allocated, so it also pays here for that. False if it ran none. Safepoint. */
INTERNAL bool pacing_run_destructors(struct mutator *m);

/* A full collection, with its sweep and destructors. */
INTERNAL void pacing_collect_fully(struct mutator *m, struct request request);

/* Counts one allocation under `stress`. */
INTERNAL void pacing_stress(struct mutator *m, bool safepoint);

/* For an allocation of `size` bytes that found no room. Frees what it can, trying harder with each
 * `attempt` from 0. False if there is no point in trying again. */
INTERNAL bool pacing_make_room(struct mutator *m, uint64_t size, unsigned attempt);

/* Does one task that is not a pause. True if there was work. */
INTERNAL bool pacing_work(struct mutator *m, struct advice advice);

/* Finishes the sweep, and returns the free memory that the heap will not soon want, or all of it.
 */
INTERNAL void pacing_reclaim(wr_heap *heap, bool everything);

/* Does one step of the background worker's task, unless that is marking. If it returns TASK_NONE
 * the worker may sleep for the advice's time. */
INTERNAL struct advice pacing_work_in_background(wr_heap *heap);

/* How many helpers there should be, and whether the background worker is asleep for too long. */
INTERNAL uint64_t pacing_helpers(wr_heap *heap, uint64_t coming, bool *overslept);

#endif
