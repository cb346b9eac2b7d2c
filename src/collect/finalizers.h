/* The queue of finalizers that are due. Pauses add to it, and the program's threads take from it.
 *
 * What a queued finalizer keeps is marked like any root's, but is garbage. The policy is told how
 * much that is, so that it neither sizes the heap for it nor lets it pile up. */
#ifndef WINDROW_COLLECT_FINALIZERS_H
#define WINDROW_COLLECT_FINALIZERS_H

#include "collect/progress.h"
#include "mutator/records.h"

/* Finalizers linked through their records. */
struct finalizer_chain {
    wr_finalizer *first, *last;
    uint64_t count;
};

struct finalizers {
    /* Only pauses add to the queue, so a thread can take its head with a compare-and-swap. */
    wr_finalizer *_Atomic head;
    wr_finalizer *tail; /* if there is a head */

    /* The account of that queue, or of one that an embedder keeps instead. */
    _Atomic bool waiting;  /* it is not empty */
    uint64_t count, bytes; /* in it when it was last added to, and what those keep */
    uint64_t taken;        /* since then, roughly: threads that take at once may count as one */
    uint64_t total;        /* that have ever been added */
    _Atomic bool in_call;  /* the runner is still in the call that runs them */
    struct progress progress;

    _Atomic bool news; /* some have been queued since the last notification */
    struct lock notify_lock;
    void (*notify)(void *data);
    void *notify_data;
};

struct finalizer_call {
    wr_finalizer_fn *function; /* NULL if it was cancelled */
    void *object, *data;
};

/* In a pause: empties into the queue a list for whose objects `bytes` have been revived. */
INTERNAL void finalizers_enqueue(struct finalizers *finalizers, struct finalizer_chain *list,
                                 uint64_t bytes);

/* For an embedder's queue too. The first is for a pause. The second is for the thread that has
 * taken one, with pauses kept out; `runner` is that thread if others may wait for it, or else 0. */
INTERNAL void finalizers_note_queued(struct finalizers *finalizers, uint64_t count, uint64_t bytes);
INTERNAL void finalizers_note_taken(struct finalizers *finalizers, int runner, bool last);

/* As that thread goes back to the program. Until then, a finalizer that is slow is waited for. */
INTERNAL void finalizers_note_returned(struct finalizers *finalizers);

/* After a pause, with no lock held. */
INTERNAL void finalizers_notify(struct finalizers *finalizers);

/* For a running thread of the program. False if the queue is empty. */
INTERNAL bool finalizers_dequeue(wr_heap *heap, struct finalizer_call *call);

/* About how many are in the queue, and never too few. Pauses must be kept out. */
INTERNAL uint64_t finalizers_left(const struct finalizers *finalizers);

/* About the bytes that the queue keeps. Needs the space's lock. */
INTERNAL uint64_t finalizers_backlog(const struct finalizers *finalizers);

/* Whether this thread is part of the way through the queue. */
INTERNAL bool finalizers_are_being_run(const struct finalizers *finalizers);

/* How long threads have waited since one was last taken, or NEVER if no other thread takes them. */
INTERNAL uint64_t finalizers_wait_so_far(const struct finalizers *finalizers);

/* Gives that thread up to `timeout` to empty the queue. Safepoint. */
INTERNAL void finalizers_await(struct finalizers *finalizers, uint64_t timeout);

#endif
