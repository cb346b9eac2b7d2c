/* Pages of roots that a pause need not scan: static data, registered ranges and stacks.
 *
 * When roots take long, their pages are listed and reset in the kernel's watch (root_survey.h).
 * Each later pause begins by asking which have been written, and resets those again. Nothing is
 * young once a pause is over, so a minor collection scans only the written pages. A major one skips
 * those that have been read ahead of it.
 *
 * A fault costs as much as several scans, so a page leaves the list if it is written before pause
 * after pause. So does one that is written and has ceased to be a root.
 *
 * Everything here is for a pause. */
#ifndef WINDROW_HEAP_ROOT_PAGES_H
#define WINDROW_HEAP_ROOT_PAGES_H

#include "heap/page_runs.h"
#include "heap/ranges.h"

struct space;

/* To ask about a shorter range costs as much as to scan it. */
#define ROOT_RANGE_MIN (16 * KIB)

/* A page leaves the list if it is written when it is this hot. */
enum { ROOT_HEAT_MAX = 2 };

/* A visit scans the roots, or only finds where they are: those that are not listed, or all. */
enum root_pass { PASS_SCAN, PASS_FIND_UNLISTED, PASS_FIND_ALL };

struct root_pages {
    struct space *space;
    struct page_list list;
    enum root_pass pass;    /* what a visitor that has these pages is doing */
    enum page_state skip;   /* a scan skips this state and those before it */
    size_t written;         /* pages, at the latest refresh */
    _Atomic size_t scanned; /* bytes that have needed scanning since */
    size_t allowance;       /* past this many a scan is given no more, and is incomplete */

    /* What a pass has found. Every word of the second is an ambiguous root. */
    struct ranges *found, *found_ambiguous;
    size_t found_bytes;
    struct ranges *chosen;                   /* see root_choose_pages */
    uintptr_t logged_to, read_to, chosen_to; /* where each kind of reading ahead last stopped */
    size_t gained, lost; /* bytes: that the last survey listed, and that have left since */
};

/* Before the roots are scanned for a trace. */
INTERNAL void root_pages_refresh(struct root_pages *pages, enum page_state skip, size_t allowance);

/* Before they are visited only to be found. */
INTERNAL void root_pages_begin_finding(struct root_pages *pages, enum root_pass pass);

/* Takes from the front of `rest` what can be skipped, and then returns the piece to scan. That may
 * be empty. In a scan, any number of threads may call it. */
INTERNAL struct os_range root_pages_next(struct root_pages *pages, struct os_range *rest,
                                         bool ambiguous);

static inline bool root_pages_ran_over(const struct root_pages *pages) {
    return pages->scanned > pages->allowance;
}

/* Empties the list, and counts what the last survey gained as lost. */
static inline void root_pages_drop_all(struct root_pages *pages) {
    pages->list.listed.count = 0;
    pages->lost = pages->gained;
}

/* Makes the logged pages in a range PAGE_OLD again, from a state on: for when the log has been used
 * or thrown away, or lacks a new range's words. Needs only the space's lock. */
INTERNAL void root_pages_forget(struct root_pages *pages, struct os_range range,
                                enum page_state from);

#endif
