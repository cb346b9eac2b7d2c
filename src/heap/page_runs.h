/* A list of pages of roots, each with what is known of it. A list is changed by making a new one
 * beside it, in order of address. One that cannot grow leaves pages out, and those are scanned. */
#ifndef WINDROW_HEAP_PAGE_RUNS_H
#define WINDROW_HEAP_PAGE_RUNS_H

#include "heap/arena.h"
#include "os/modules.h"

/* From least to most in need of scanning. */
enum page_state {
    PAGE_PLAIN,      /* no word on it points into the heap */
    PAGE_LOGGED,     /* those that do are in the log that the next major cycle starts from */
    PAGE_REGISTERED, /* of those, only the words that registered ranges trace are in it */
    PAGE_OLD,        /* it points to old objects */
    PAGE_UNREAD,     /* it may do so */
    PAGE_YOUNG,      /* or to young ones, since it has been written */
    PAGE_WRITTEN /* and not visited since: it may not be a root any more, nor even be readable */
};

struct page_run {
    struct os_range range;
    uint8_t state;
    uint8_t heat; /* the pauses in a row before which it was written */
};

/* In order, and disjoint. */
struct page_runs {
    struct page_run *items;
    size_t count, capacity;
};

struct page_list {
    struct page_runs listed, spare;
};

/* A new list being made in `spare`. */
struct relisting {
    struct page_list *list;
    struct arena *arena;
    size_t next;    /* in the old list */
    uintptr_t done; /* nothing below here is to be listed again */
};

/* Adds a run above all that have been added. */
INTERNAL void relist(struct relisting *relisting, struct page_run run);

/* Takes the next part of the old list that lies below `end`. False if there is none. */
INTERNAL bool relisting_take(struct relisting *relisting, uintptr_t end, struct page_run *part);

/* Takes all that lies below `end`, and adds it as it is. */
INTERNAL void relisting_keep(struct relisting *relisting, uintptr_t end);

/* Puts the new list in place of the old. What has not been taken is dropped. */
INTERNAL void relisting_end(const struct relisting *relisting);

/* The first run that ends after `address`, or the count. */
INTERNAL size_t page_runs_find(const struct page_runs *runs, uintptr_t address);

/* Takes the runs from `*index` on that lie no more than `gap` apart. */
INTERNAL struct os_range page_runs_join(const struct page_runs *runs, size_t *index, size_t gap);

/* The bytes of the runs whose state is `least` or later. */
INTERNAL size_t page_runs_size(const struct page_runs *runs, enum page_state least);

#endif
