/* Units that a thread works on without the lock are withheld: out of the free set, but in no
 * segment. */
#include "heap/pages.h"

#include "heap/space.h"
#include "os/checker.h"
#include "os/machine.h"
#include "os/memory.h"
#include "os/stack.h"

/* Page faults.
 *
 * A huge page is usually far cheaper to fault in than its small pages. But the kernel may have to
 * compact memory for one, and a virtual machine may have to get it back from its host, which takes
 * milliseconds. So the program's threads never fault on one: they populate small pages, a few at a
 * time. Once the heap has some size a helper works ahead of them, on units that it withholds
 * meanwhile. It asks for a huge page only for that moment, so the kernel will not refill memory
 * that is returned later, and after a slow one it keeps to small pages for a while.
 *
 * Neither is done while the heap grows mostly for buffers that the program leaves unfilled. */
#define POPULATE_FROM (2 * MIB)
#define POPULATE_STEP (128 * KIB)
#define PREPARE_FROM (12 * MIB)
#define PREPARE_LEAD_MAX (8 * MIB)
#define HUGE_FAULT_SLOW MILLISECOND
#define BUFFER_MIN (12 * KIB)
#define SAMPLE_EVERY (256 * KIB)
#define UNTOUCHED_MAX (2 * MIB)

/* Three objects that are smaller than this fit in the bound on memory for two. */
#define GAP_FROM (8 * MIB)

/* How much is returned to the kernel in one call, which a pause may have to wait for. */
#define RELEASE_BLOCK (2 * MIB)

bool pages_extend(struct space *space, size_t end) {
    const size_t to = least(round_up(end * UNIT, MIB), space->span);
    if (to <= space->extent || !reservation_commit(space, to)) {
        return false;
    }
    const size_t from = space->extent; /* which another thread may have raised meanwhile */
    if (from < to) {
        free_units_assign(&space->pages.free, from / UNIT, (to - from) / UNIT, true);
        os_checker_resize_root(space->base, from, to);
        POKE(&space->extent, to);
    }
    return true;
}

/* Marks units as not dirty, and returns how many were. */
static size_t pages_clean(struct pages *pages, size_t from, size_t to) {
    size_t count = 0;
    while ((from = bits_find(pages->dirty, from, to, true)) < to) {
        const size_t end = bits_find(pages->dirty, from, to, false);
        bits_fill(pages->dirty, from, end, false);
        count += end - from;
        from = end;
    }
    POKE(&pages->dirty_units, pages->dirty_units - count);
    return count;
}

/* Free holes that nothing fits are memory too. Past the most that should be resident, as many are
 * returned as `count` new units take. */
static void pages_offset_growth(struct space *space, size_t count) {
    struct pages *const pages = &space->pages;
    const size_t room = excess(space->resident_max, space->gauges.heap_bytes);
    if (pages->dirty_units * UNIT > room) {
        const size_t keep = greatest(excess(pages->dirty_units, count), room / UNIT);
        pages->release_cursor = 0;
        while (pages->dirty_units > keep && pages_release_some(space)) {
        }
    }
}

static struct unit_row pages_use(struct space *space, size_t first, size_t count) {
    struct pages *const pages = &space->pages;
    written_expect(space, first, count);
    free_units_assign(&pages->free, first, count, false);
    const size_t fresh = count - pages_clean(pages, first, first + count);
    POKE(&space->gauges.heap_bytes, space->gauges.heap_bytes + count * UNIT);
    POKE(&pages->frontier, greatest(pages->frontier, (first + count) * UNIT));
    space->blacklist.used = greatest(space->blacklist.used, pages->frontier);
    if (fresh > 0) {
        pages->growth += fresh;
        pages_offset_growth(space, fresh);
    }
    return (struct unit_row){first, count, fresh == count};
}

/* The buffer may have been freed since, which a checker would report, or protected by the program.
 */
static bool pages_look_untouched(const struct space *space, size_t offset) {
    enum { WORDS = 32 };
    const any_word *const words = (const any_word *)(space->base + offset);
    if (space->poisoning ||
        !os_is_readable((struct os_range){(uintptr_t)words, (uintptr_t)(words + WORDS)})) {
        return false;
    }
    uintptr_t bits = 0;
    for (size_t i = 0; i < WORDS; i++) {
        bits |= load_foreign(&words[i]);
    }
    return bits == 0;
}

/* For units past the frontier. Each sample is judged when the next is taken. */
static void pages_note_growth(struct space *space, struct unit_row row, size_t buffer) {
    struct pages *const pages = &space->pages;
    if (buffer < BUFFER_MIN) {
        pages->untouched = excess(pages->untouched, row.count * UNIT);
        return;
    }
    if (pages->unsampled >= SAMPLE_EVERY) {
        pages->untouched = pages_look_untouched(space, pages->sample)
                               ? least(pages->untouched + pages->unsampled, UNTOUCHED_MAX)
                               : excess(pages->untouched, pages->unsampled);
        pages->unsampled = 0;
    }
    if (pages->unsampled == 0) {
        pages->sample = row.first * UNIT + round_down(buffer / 2, WORD_SIZE);
    }
    pages->unsampled += least(row.count * UNIT, SAMPLE_EVERY);
}

static bool pages_are_left_untouched(const struct pages *pages) {
    return pages->untouched > UNTOUCHED_MAX / 2;
}

/* Much of a large object may never be touched. It is populated only in a small heap, where that
 * wastes little and no helper would. */
static void pages_populate(struct space *space, size_t from, size_t to, bool small_objects) {
    struct pages *const pages = &space->pages;
    const size_t most = to <= PREPARE_FROM ? OS_HUGE_PAGE : POPULATE_STEP / 2;
    if (to > greatest(pages->populated, POPULATE_FROM) && !pages_are_left_untouched(pages) &&
        (small_objects || to - from <= most)) {
        from = greatest(from, pages->populated);
        /* Only as far as units are free: a neighbour may have pages that were returned. */
        to = pages->populated =
            bits_find(pages->free.map, to / UNIT, round_up(to, POPULATE_STEP) / UNIT, false) * UNIT;
        const bool out = space_step_out(space);
        os_populate(space->base + from, to - from);
        space_step_in(space, out);
    }
}

/* How many of the free units from `first` on a request takes. They are all dirty, or so few that
 * faulting them in keeps no pause waiting. */
static size_t pages_count_multiples(const struct space *space, size_t first,
                                    const struct unit_request *request) {
    const size_t room = excess(request->limit, space->gauges.heap_bytes) / UNIT;
    const size_t most = least(request->count * (1 + request->multiples), room);
    const size_t end = least(first + most, space->extent / UNIT);
    const size_t free = bits_find(space->pages.free.map, first, end, false) - first;
    const size_t dirty = bits_find(space->pages.dirty, first, end, false) - first;
    const size_t count = least(free, greatest(dirty, POPULATE_STEP / UNIT));
    return greatest(count / request->count, 1) * request->count;
}

static bool pages_fit_limit(const struct space *space, size_t count, size_t limit) {
    return count <= excess(limit, space->gauges.heap_bytes) / UNIT;
}

/* How many of the free units from `first` on a request passes over. A huge object at the end of the
 * heap leaves a gap, so that the place of the one before it can serve one that is a little larger.
 * A buffer that is copied as it grows then takes turns in two places. Gaps stop while there is
 * ample address space left. */
static size_t pages_gap(const struct space *space, size_t first, size_t count) {
    enum { GAP_SHARE = 16 };
    const size_t extent = space->extent / UNIT;
    const bool apart = count >= GAP_FROM / UNIT && first > count / 2 &&
                       first + count < space->span / UNIT / 4 &&
                       bits_find(space->pages.free.map, first, extent, false) == extent;
    return apart ? count / GAP_SHARE : 0;
}

struct unit_row pages_take(struct space *space, struct unit_request request) {
    const size_t step = greatest(request.align / UNIT, 1);
    const size_t needed = request.count + step - 1;
    while (needed <= space->span / UNIT && pages_fit_limit(space, request.count, request.limit)) {
        const size_t found = free_units_find(&space->pages.free, needed);
        const size_t gap = found != NO_UNITS ? pages_gap(space, found, needed) : 0;
        const bool roomy = found != NO_UNITS && found + gap + needed <= space->extent / UNIT;
        if (found != NO_UNITS && !roomy && pages_extend(space, found + gap + needed)) {
            continue;
        }
        if (found != NO_UNITS) {
            const size_t first =
                round_up(blacklist_avoid(space, roomy ? found + gap : found, needed), step);
            const size_t frontier = space->pages.frontier;
            const struct unit_row row = pages_use(
                space, first,
                request.multiples ? pages_count_multiples(space, first, &request) : request.count);
            if (first * UNIT >= frontier) {
                pages_note_growth(space, row, request.buffer);
            }
            pages_populate(space, first * UNIT, (first + row.count) * UNIT, request.multiples != 0);
            return row;
        }
        if (!pages_extend(space, space->extent / UNIT + needed)) {
            break;
        }
    }
    return (struct unit_row){0};
}

bool pages_can_reuse(const struct space *space, size_t count) {
    const size_t first = free_units_find(&space->pages.free, count);
    return first < space->pages.frontier / UNIT && bit_test(space->pages.dirty, first);
}

/* Extends the free set if need be. */
static bool pages_are_free(struct space *space, size_t first, size_t end) {
    const uint64_t *const map = space->pages.free.map;
    const size_t known = least(end, space->extent / UNIT);
    return end <= space->span / UNIT && bits_find(map, first, known, false) >= known &&
           (known == end || (pages_extend(space, end) && bits_find(map, first, end, false) == end));
}

struct unit_row pages_take_at(struct space *space, size_t first, size_t count) {
    return pages_fit_limit(space, count, space->limit) &&
                   pages_are_free(space, first, first + count) &&
                   pages_fit_limit(space, count, space->limit)
               ? pages_use(space, first, count)
               : (struct unit_row){0};
}

static void pages_free_dirty(struct pages *pages, size_t first, size_t count) {
    free_units_assign(&pages->free, first, count, true);
    bits_fill(pages->dirty, first, first + count, true);
    POKE(&pages->dirty_units, pages->dirty_units + count);
}

void pages_give(struct space *space, size_t first, size_t count, bool dirty) {
    if (dirty) {
        pages_free_dirty(&space->pages, first, count);
        POKE(&space->gauges.heap_bytes, space->gauges.heap_bytes - count * UNIT);
    } else {
        free_units_assign(&space->pages.free, first, count, true);
    }
}

/* Returns true if the fault was quick. Unlike populating, a store keeps no other thread from
 * changing its own mappings meanwhile. */
static bool pages_fault_huge(char *page) {
    os_advise_huge_pages(page, OS_HUGE_PAGE, true);
    const uint64_t start = os_now();
    *(volatile char *)page = 0;
    const bool quick = os_now() - start < HUGE_FAULT_SLOW;
    os_advise_huge_pages(page, OS_HUGE_PAGE, false);
    return quick;
}

bool pages_prepare_some(struct space *space, size_t goal) {
    struct pages *const pages = &space->pages;
    /* A thread that had to commit more would wait for the populating below, in the kernel. */
    if (pages->frontier >= PREPARE_FROM) {
        reservation_commit(space, least(pages->frontier + PREPARE_LEAD_MAX * 2, space->span));
    }
    const size_t start = round_up(greatest(pages->populated, pages->frontier), OS_HUGE_PAGE);
    const size_t lead = clamped(pages->frontier / 8, OS_HUGE_PAGE, PREPARE_LEAD_MAX);
    const size_t first = start / UNIT;
    const size_t end = first + OS_HUGE_PAGE / UNIT;
    if (start < PREPARE_FROM || start > pages->frontier + lead || start + OS_HUGE_PAGE > goal ||
        space->poisoning || pages_are_left_untouched(pages) || !pages_are_free(space, first, end) ||
        bits_find(pages->dirty, first, end, true) < end) {
        return false;
    }
    free_units_assign(&pages->free, first, end - first, false);
    pages->preparing = start;
    pages->populated = greatest(pages->populated, end * UNIT);
    lock_release(&space->lock);
    if (start >= pages->huge_from && !pages_fault_huge(space->base + start)) {
        pages->huge_from = start + start / 2;
    }
    os_populate(space->base + start, OS_HUGE_PAGE);
    reservation_populate_tables(space, start, OS_HUGE_PAGE);
    lock_acquire(&space->lock);
    pages_end_preparing(space);
    return true;
}

void pages_end_preparing(struct space *space) {
    struct pages *const pages = &space->pages;
    if (pages->preparing != 0) {
        pages_free_dirty(pages, pages->preparing / UNIT, OS_HUGE_PAGE / UNIT);
        pages->growth += OS_HUGE_PAGE / UNIT;
        pages->preparing = 0;
    }
}

/* Returns the whole pages among free units, and those of the tables that describe only free ones. A
 * table's last page may reach into free units above, which went back before. */
static void pages_release(struct space *space, size_t from, size_t to) {
    struct pages *const pages = &space->pages;
    from = round_up(from, space->page_units);
    to = round_down(to, space->page_units);
    if (from >= to || bits_find(pages->dirty, from, to, true) == to) {
        return;
    }
    const size_t reach = round_up(to, space->page_units * TABLE_RATIO_MAX);
    const size_t end = bits_find(pages->free.map, to, least(reach, space->extent / UNIT), false);
    free_units_assign(&pages->free, from, end - from, false);

    const bool out = space_step_out(space);
    const bool released = os_discard(space->base + from * UNIT, (to - from) * UNIT);
    if (released) {
        reservation_discard_tables(space, from * UNIT, end * UNIT);
    }
    space_step_in(space, out);

    free_units_assign(&pages->free, from, end - from, true);
    if (released) {
        pages_clean(pages, from, to);
        POKE(&pages->frontier, least(pages->frontier, from * UNIT));
        pages->populated = least(pages->populated, from * UNIT);
    }
}

bool pages_release_some(struct space *space) {
    struct pages *const pages = &space->pages;
    size_t to = pages->release_cursor ? pages->release_cursor : space->extent / UNIT;
    size_t from = round_down(to - 1, RELEASE_BLOCK / UNIT);
    while (from > 0 && bits_find(pages->dirty, from, to, true) == to) {
        to = from;
        from -= RELEASE_BLOCK / UNIT;
    }
    const bool more = from != 0;
    pages->release_cursor = from;
    while ((from = bits_find(pages->free.map, from, to, true)) < to) {
        const size_t end = bits_find(pages->free.map, from, to, false);
        pages_release(space, from, end);
        from = end;
    }
    return more;
}
