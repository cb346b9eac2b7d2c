/* Ephemerons whose keys a trace has not reached yet.
 *
 * Each waits in a hash table under its key, and the key gets an `awaited` bit. Whoever claims an
 * object with that bit wakes its ephemerons. Every ephemeron is thus handled at most twice, and a
 * chain resolves in linear time in any order. The chains run through the ephemerons themselves. */
#ifndef WINDROW_TRACE_EPHEMERONS_H
#define WINDROW_TRACE_EPHEMERONS_H

#include "heap/visit.h"

struct trace;

/* Key and value are set once, so both are at least as old as the ephemeron. */
struct wr_ephemeron {
    wr_word key, value;
    struct wr_ephemeron *next; /* in its bucket */
    size_t awaits;             /* the key's start while it waits, or 0 */
};

struct ephemeron_table {
    struct lock lock;
    struct wr_ephemeron **buckets; /* all NULL between traces */
    size_t count;                  /* a power of two, or 0 if the heap has no ephemerons */
};

INTERNAL void ephemerons_init(struct ephemeron_table *table, void *memory);

/* Sizes the table for the ephemerons that exist. */
INTERNAL void ephemerons_begin(struct ephemeron_table *table, const struct space *space);

/* Shows `visitor` the value of an ephemeron that has been claimed, or leaves it waiting. */
INTERNAL void ephemeron_scan(struct trace *trace, struct wr_ephemeron *ephemeron,
                             wr_visitor *visitor);

/* Shows `visitor` the values that waited for the object at `key`, which has been claimed. */
INTERNAL void ephemerons_wake(struct trace *trace, size_t key, wr_visitor *visitor);

/* After the trace. Once every ephemeron has been through this, the table is empty again. */
INTERNAL void ephemeron_forget(struct trace *trace, struct wr_ephemeron *ephemeron);

#endif
