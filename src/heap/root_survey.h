/* Getting roots ready to be skipped; see root_pages.h. Each step follows a visit that has found
 * where the roots are, in the same pause, and does what it can by a deadline. */
#ifndef WINDROW_HEAP_ROOT_SURVEY_H
#define WINDROW_HEAP_ROOT_SURVEY_H

#include "heap/visit.h"

/* A SURVEY, after PASS_FIND_UNLISTED: lists pages and resets them in the watch, but reads none. It
 * lists none unless they came to `worthwhile` bytes. False if it ran out of time. */
INTERNAL bool root_survey(struct root_pages *pages, size_t worthwhile, uint64_t deadline,
                          bool insist);

/* READING AHEAD, after PASS_FIND_ALL: finds which listed pages are plain. Given a `log`, it shows
 * that the other pages of ambiguous roots, and they become PAGE_LOGGED. Returns the bytes read. */
INTERNAL size_t root_read_ahead(struct root_pages *pages, wr_visitor *log, uint64_t deadline);

/* After that: puts a few pages that point to old objects in `chosen`, and returns their size. The
 * caller must log what the registered ranges on them refer to. */
INTERNAL size_t root_choose_pages(struct root_pages *pages);

INTERNAL void root_survey_release(struct root_pages *pages);

#endif
