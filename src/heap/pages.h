/* The traffic in units between the free set, the segments and the kernel. Everything here needs the
 * space's lock, and steps out of it for system calls; see space_step_out. */
#ifndef WINDROW_HEAP_PAGES_H
#define WINDROW_HEAP_PAGES_H

#include "heap/free_units.h"

struct space;

struct pages {
    struct free_units free;
    uint64_t *dirty;    /* a bit for each free unit that may be resident and not zero */
    size_t dirty_units; /* also readable with PEEK */
    size_t growth;      /* units taken from the kernel that the scavenger has yet to make up for */
    size_t release_cursor;

    /* Offsets, which fall when memory is returned; see "Page faults" in pages.c. */
    size_t frontier;  /* the end of the highest units taken; also readable with PEEK */
    size_t populated; /* pages have been faulted in up to here */
    size_t preparing; /* the huge page that is being faulted in, or 0 */
    size_t huge_from; /* below here huge pages are not tried */

    size_t sample;    /* the middle of a buffer that the heap grew for lately */
    size_t unsampled; /* bytes of such buffers since */
    size_t untouched; /* by how many bytes unfilled buffers lead all other growth */
};

/* Units in a row that have been taken. */
struct unit_row {
    size_t first; /* 0 if none could be */
    size_t count;
    bool zeroed;
};

struct unit_request {
    size_t count;
    size_t align;     /* in bytes */
    size_t limit;     /* on the heap's bytes afterwards */
    size_t multiples; /* of `count`, that may be added if they are free right behind it */
    size_t buffer;    /* the size of each object if they hold no references, or 0 */
};

/* Adds the units below `end` to the free set, or those up to the end of the span. False if there
 * can be no more. */
INTERNAL bool pages_extend(struct space *space, size_t end);

/* Takes the lowest free units that suit. Fails if they would pass the limit or the span, or if the
 * system will not commit them. */
INTERNAL struct unit_row pages_take(struct space *space, struct unit_request request);

/* Whether the lowest `count` free units in a row have been used before, and may be in memory. */
INTERNAL bool pages_can_reuse(const struct space *space, size_t count);

/* Takes the given units, if all are free and within the space's limit. */
INTERNAL struct unit_row pages_take_at(struct space *space, size_t first, size_t count);

/* Frees units. If `dirty` is false they have been returned to the kernel already, and are no longer
 * counted in the heap's bytes. Keeps the lock. */
INTERNAL void pages_give(struct space *space, size_t first, size_t count, bool dirty);

/* Returns a few free pages to the kernel, highest first. False once it has reached the bottom, and
 * the next call starts at the top again. */
INTERNAL bool pages_release_some(struct space *space);

/* For one thread at a time, which no pause waits for. Faults in the next huge page that the heap
 * will grow into, if one is due below offset `goal`. */
INTERNAL bool pages_prepare_some(struct space *space, size_t goal);

/* Ends that. For a forked child too, in which the thread does not exist. */
INTERNAL void pages_end_preparing(struct space *space);

#endif
