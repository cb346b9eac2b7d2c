#include "heap/page_runs.h"

#include "heap/bits.h"

void relist(struct relisting *relisting, struct page_run run) {
    struct page_runs *const runs = &relisting->list->spare;
    relisting->done = run.range.high;
    struct page_run *const last = runs->count ? &runs->items[runs->count - 1] : NULL;
    if (last && last->range.high == run.range.low && last->state == run.state &&
        last->heat == run.heat) {
        last->range.high = run.range.high;
        return;
    }
    struct page_run *const items =
        arena_grow(relisting->arena, runs->items, &runs->capacity, runs->count + 1, sizeof *items);
    if (items) {
        runs->items = items;
        items[runs->count++] = run;
    }
}

bool relisting_take(struct relisting *relisting, uintptr_t end, struct page_run *part) {
    const struct page_runs *const old = &relisting->list->listed;
    while (relisting->next < old->count &&
           old->items[relisting->next].range.high <= relisting->done) {
        relisting->next++;
    }
    if (relisting->next == old->count) {
        return false;
    }
    *part = old->items[relisting->next];
    part->range =
        (struct os_range){greatest(part->range.low, relisting->done), least(part->range.high, end)};
    relisting->done = part->range.low < end ? part->range.high : relisting->done;
    return part->range.low < end;
}

void relisting_keep(struct relisting *relisting, uintptr_t end) {
    for (struct page_run part; relisting_take(relisting, end, &part);) {
        relist(relisting, part);
    }
}

void relisting_end(const struct relisting *relisting) {
    struct page_list *const list = relisting->list;
    const struct page_runs old = list->listed;
    list->listed = list->spare;
    list->spare = (struct page_runs){old.items, 0, old.capacity};
}

size_t page_runs_find(const struct page_runs *runs, uintptr_t address) {
    size_t low = 0;
    for (size_t high = runs->count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (runs->items[middle].range.high <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

struct os_range page_runs_join(const struct page_runs *runs, size_t *index, size_t gap) {
    struct os_range joined = runs->items[*index].range;
    for (++*index; *index < runs->count && runs->items[*index].range.low - joined.high <= gap;
         ++*index) {
        joined.high = runs->items[*index].range.high;
    }
    return joined;
}

size_t page_runs_size(const struct page_runs *runs, enum page_state least) {
    size_t size = 0;
    for (size_t i = 0; i < runs->count; i++) {
        const struct page_run *const run = &runs->items[i];
        size += run->state >= least ? run->range.high - run->range.low : 0;
    }
    return size;
}
