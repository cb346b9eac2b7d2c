/* A log of the roots that point into the heap.
 *
 * Roots have no barrier, so they must be read in a pause. But finding and claiming a root's object
 * costs ten times as much as reading it, and can be left to the tracers. They do it in parallel and
 * against a deadline, or in a major cycle while the program runs. Long stretches of roots are
 * read in parallel too, each thread writing blocks of its own. */
#ifndef WINDROW_TRACE_ROOT_LOG_H
#define WINDROW_TRACE_ROOT_LOG_H

#include "trace/trace.h"

enum { ROOT_BLOCK_ENTRIES = 510 };

struct root_block {
    struct root_block *next;
    size_t count;
    size_t entries[ROOT_BLOCK_ENTRIES]; /* offsets; see ROOT_EXACT */
};

/* One thread's end of the log. */
struct root_log {
    wr_visitor visitor; /* logs what it is shown, or shades it if memory is short */
    struct trace *trace;
    struct root_block *block; /* being filled, or NULL */
    bool ahead;               /* the trace has not begun, so nothing may be shaded */
    bool overflowed;          /* memory was short */
};

/* Full blocks join the trace's queued work, and closing adds the last. */
INTERNAL void root_log_open(struct root_log *log, struct trace *trace);
INTERNAL void root_log_close(struct root_log *log);

/* Closes the log, but shows the last block to the caller's own tracer, which has its objects near.
 */
INTERNAL void root_log_close_into(struct root_log *log, wr_visitor *visitor);

/* Frees the blocks that the trace has not replayed. */
INTERNAL void root_log_discard(struct trace *trace);

/* Joins in reading roots, if some are being shared. Any thread may, in the trace or not. */
INTERNAL void root_log_assist(struct trace *trace);

/* Takes a block from the trace and shows its roots to `visitor`. False if there is none. */
INTERNAL bool root_log_replay(struct trace *trace, wr_visitor *visitor);

#endif
