/* Ephemerons whose keys a trace has not reached yet.
 *
 * Each waits in a hash table under its key, and the key gets an `awaited` bit. Whoever claims an
 * object with that bit takes its whole bucket, and scans those ephemerons again. A bucket holds few
 * keys, so a chain resolves in linear time in any order.
 *
 * The lists run through the ephemerons themselves. A bucket is only pushed to or emptied, so it
 * needs no lock, and an ephemeron outside the table belongs to the tracer that claimed or took it.
 *
 * One key may have millions waiting. So a major trace scans only some of a long list at a time, and
 * puts the first of the rest back as if it had not been claimed. A minor trace may be abandoned,
 * which would leave those linked; its lists are no longer than the nursery allows. */
#ifndef WINDROW_TRACE_EPHEMERONS_H
#define WINDROW_TRACE_EPHEMERONS_H

#include "heap/visit.h"

struct trace;

/* Key and value are set once, so both are at least as old as the ephemeron. */
struct wr_ephemeron {
    wr_word key, value;
    struct wr_ephemeron *next; /* NULL unless it is waiting or woken */
    size_t awaits;             /* the key's start while it waits, or 0 */
};

struct ephemeron_table {
    struct wr_ephemeron **buckets; /* all NULL between traces */
    size_t count;                  /* a power of two, or 0 if the heap has no ephemerons */
    size_t resident;               /* the buckets that may have pages */
    bool in_steps;                 /* whether part of a list may be put back */
};

/* Sizes the table for the ephemerons that exist. */
INTERNAL void ephemerons_begin(struct ephemeron_table *table, const struct space *space,
                               bool in_steps);

/* Between traces, under the space's lock: returns some of the pages that the table no longer needs.
 * False if there are none. */
INTERNAL bool ephemerons_release_some(struct ephemeron_table *table, const struct space *space);

/* Shows `visitor` the value of each ephemeron in a list, or leaves it waiting. One that has just
 * been claimed is the head of a list, usually of one. Returns how many it dealt with. */
INTERNAL size_t ephemerons_scan(struct trace *trace, struct wr_ephemeron *list,
                                wr_visitor *visitor);

/* Adds to `list` the ephemerons that may be waiting for the object at `key`, which has been
 * claimed, and returns it. The caller must scan them before it leaves the trace. */
INTERNAL struct wr_ephemeron *ephemerons_wake(struct trace *trace, size_t key,
                                              struct wr_ephemeron *list);

/* After the trace. Once every ephemeron has been through this, the table is empty again. */
INTERNAL void ephemeron_forget(struct trace *trace, struct wr_ephemeron *ephemeron);

#endif
