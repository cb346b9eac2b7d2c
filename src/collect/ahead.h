/* Keeping large roots out of any one pause, by working on them ahead of the trace that needs them.
 *
 * A pause whose roots were slow ends with a survey, so that minor collections read only the pages
 * that are written. A major cycle needs all that hold pointers, as they were at one moment. So its
 * start is put off while a row of pauses copy those into its log, a slice each; the start itself
 * then reads only the pages that have been written since. See heap/root_pages.h. */
#ifndef WINDROW_COLLECT_AHEAD_H
#define WINDROW_COLLECT_AHEAD_H

#include "collect/pause.h"

/* Guarded by the space's lock. */
struct ahead {
    uint64_t roots_ns;  /* the longest visit of the roots in this pause */
    bool saw_old_roots; /* and whether one was for a major cycle */
    size_t bytes;       /* that have been listed or read for the next cycle */
    size_t logged;      /* of those, that have gone into its log */
    uint64_t allocated; /* by the program, as of the last pause that visited the roots */
    uint64_t time;      /* when a pause last tried to start it */
};

/* In a pause that is to begin a concurrent cycle. False if it has read a slice of the roots
 * instead, and a later pause should try again. */
INTERNAL bool ahead_is_ready(struct pause *pause);

/* For a cycle that has taken over the log, and for one that starts afresh without it. */
INTERNAL void ahead_forget(wr_heap *heap);
INTERNAL void ahead_discard(wr_heap *heap);

INTERNAL void ahead_end_pause(struct pause *pause);

#endif
