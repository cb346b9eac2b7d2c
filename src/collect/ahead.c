#include "collect/ahead.h"

#include "collect/heap.h"
#include "heap/root_survey.h"
#include "mutator/roots.h"
#include "os/machine.h"
#include "trace/root_log.h"

static void ahead_pin(wr_visitor *visitor, const struct slot *slot, const any_word *word) {
    (void)visitor;
    (void)slot;
    (void)word;
}

static struct root_pages *ahead_find_roots(struct pause *pause, enum root_pass pass,
                                           enum root_set set) {
    wr_heap *const heap = pause->heap;
    struct root_pages *const pages = &heap->space.root_pages;
    wr_visitor finder = {.space = &heap->space, .pin = ahead_pin, .pages = pages};
    pause_step(pause, &pause->cycle, WR_STEP_ROOTS);
    root_pages_begin_finding(pages, pass);
    roots_visit(&heap->world, &finder, set);
    return pages;
}

void ahead_forget(wr_heap *heap) {
    root_pages_forget(&heap->space.root_pages, EVERYWHERE, PAGE_LOGGED);
    heap->ahead.bytes = heap->ahead.logged = 0;
}

void ahead_discard(wr_heap *heap) {
    root_log_discard(&heap->traces[MAJOR]);
    ahead_forget(heap);
}

/* After PASS_FIND_UNLISTED. */
static void ahead_survey(wr_heap *heap, size_t worthwhile, uint64_t deadline) {
    if (!root_survey(&heap->space.root_pages, worthwhile, deadline,
                     heap->options.tracking == TRACKING_ON)) {
        policy_note_unfinished_survey(&heap->pacing.policy);
    }
}

/* With no barrier a cycle has no snapshot, and reads the roots again at its end. It gains only from
 * skipping plain pages. */
static bool ahead_logs(const wr_heap *heap) {
    return !heap->options.no_barrier;
}

/* Pages on which not every word is an ambiguous root are logged through their ranges' types. */
static size_t ahead_read(wr_heap *heap, wr_visitor *log, uint64_t deadline) {
    struct root_pages *const pages = &heap->space.root_pages;
    const bool conservative = !heap->world.precise_roots;
    size_t bytes = root_read_ahead(pages, conservative ? log : NULL, deadline);
    while (log && (bytes == 0 || os_now() < deadline)) {
        const size_t chosen = root_choose_pages(pages);
        if (chosen == 0) {
            break;
        }
        registry_visit_ranges(&heap->world.registry, log, conservative, pages->chosen);
        bytes += chosen;
    }
    return bytes;
}

static size_t ahead_in_log(const wr_heap *heap) {
    const struct page_runs *const runs = &heap->space.root_pages.list.listed;
    return page_runs_size(runs, PAGE_LOGGED) - page_runs_size(runs, PAGE_OLD);
}

/* Returns true if there is more to read. */
static bool ahead_read_slice(struct pause *pause, uint64_t slice_ns) {
    wr_heap *const heap = pause->heap;
    struct root_log log;
    root_log_open(&log, &heap->traces[MAJOR]);
    log.ahead = true;
    ahead_find_roots(pause, PASS_FIND_ALL, ROOTS_YOUNG);
    const uint64_t deadline = greatest(pause->deadline, os_now() + slice_ns);
    const size_t logged = ahead_in_log(heap);
    const size_t bytes = ahead_read(heap, ahead_logs(heap) ? &log.visitor : NULL, deadline);
    root_log_close(&log);
    heap->ahead.bytes += bytes;
    heap->ahead.logged += excess(ahead_in_log(heap), logged);
    if (log.overflowed) {
        ahead_discard(heap);
    }
    return !log.overflowed && bytes != 0 && os_now() >= deadline;
}

bool ahead_is_ready(struct pause *pause) {
    wr_heap *const heap = pause->heap;
    struct root_pages *const pages = &heap->space.root_pages;
    const struct page_runs *const runs = &pages->list.listed;
    if (heap->ahead.bytes > 0 &&
        policy_log_is_stale(&pause->request, pause->start - heap->ahead.time)) {
        ahead_discard(heap);
    }
    heap->ahead.time = pause->start;
    if (!policy_may_read_ahead(&heap->pacing.policy, &pause->request)) {
        return true;
    }
    if (heap->ahead.roots_ns == 0) { /* no minor collection has asked what was written */
        root_pages_refresh(pages, PAGE_UNREAD, SIZE_MAX);
    }
    ahead_find_roots(pause, PASS_FIND_UNLISTED, ROOTS_YOUNG_COMMON);
    const struct survey_plan plan = policy_plan_reading(
        &heap->pacing.policy,
        (struct reading_survey){pages->found_bytes, page_runs_size(runs, PAGE_PLAIN),
                                page_runs_size(runs, ahead_logs(heap) ? PAGE_OLD : PAGE_UNREAD),
                                heap->ahead.bytes, heap->ahead.roots_ns,
                                page_runs_size(runs, PAGE_LOGGED), heap->ahead.logged});
    if (plan.afresh) {
        ahead_discard(heap);
    }
    if (plan.survey) {
        ahead_survey(heap, plan.bytes_min, os_now() + plan.ns);
        heap->ahead.bytes += pages->gained;
        heap->ahead.roots_ns = 0; /* this pause needs no other survey */
        return pages->gained == 0;
    }
    return plan.ns == 0 || !ahead_read_slice(pause, plan.ns);
}

static bool ahead_drops_watch(const struct pause *pause) {
    wr_heap *const heap = pause->heap;
    const struct root_pages *const pages = &heap->space.root_pages;
    const struct page_runs *const runs = &pages->list.listed;
    const uint64_t allocated = heap_bytes_allocated(heap);
    const uint64_t young = excess(allocated, heap->ahead.allocated);
    heap->ahead.allocated = allocated;
    return runs->count > 0 &&
           policy_drops_watch(&heap->pacing.policy,
                              (struct watch_report){young, pages->written,
                                                    page_runs_size(runs, PAGE_PLAIN),
                                                    page_runs_size(runs, PAGE_LOGGED) -
                                                        page_runs_size(runs, PAGE_UNREAD)});
}

static void ahead_prepare_roots(struct pause *pause) {
    wr_heap *const heap = pause->heap;
    struct root_pages *const pages = &heap->space.root_pages;
    const struct ahead *const ahead = &heap->ahead;
    const struct survey_plan plan = policy_plan_survey(
        &heap->pacing.policy,
        (struct root_report){ahead->roots_ns, pages->scanned, pages->gained, pages->lost,
                             pages->written * UNIT > pages->scanned / 8,
                             root_pages_ran_over(pages)});
    const uint64_t start = os_now();
    if (plan.survey) {
        ahead_find_roots(pause, PASS_FIND_UNLISTED, ROOTS_YOUNG);
        ahead_survey(heap, plan.bytes_min, start + plan.ns);
    }
    if (plan.ns != 0 && ahead->saw_old_roots &&
        page_runs_size(&pages->list.listed, PAGE_UNREAD) >= plan.bytes_min) {
        root_read_ahead(ahead_find_roots(pause, PASS_FIND_ALL, ROOTS_YOUNG), NULL, start + plan.ns);
    }
}

void ahead_end_pause(struct pause *pause) {
    wr_heap *const heap = pause->heap;
    struct root_pages *const pages = &heap->space.root_pages;
    struct ahead *const ahead = &heap->ahead;
    if (ahead->roots_ns == 0) {
        return;
    }
    if (ahead_drops_watch(pause)) {
        root_pages_drop_all(pages);
    } else {
        ahead_prepare_roots(pause);
    }
    ahead->roots_ns = 0;
    ahead->saw_old_roots = false;
}
