/* The reservation, its tables, and the traffic in units between the heap and the kernel. */
#include "heap/space.h"

#include <string.h>

#include "heap/segment.h"
#include "os/checker.h"
#include "os/machine.h"
#include "os/memory.h"

#define SPAN_MIN (4 * MIB)
#define SPAN_MAX (2 * KIB * GIB)

/* Small heaps stay on small pages. A table gets huge pages once it fills half of one. */
#define HUGE_OBJECTS_FROM (16 * MIB)
#define HUGE_TABLES_FROM (128 * MIB)
#define HUGE_FAULT_DEAR MILLISECOND
enum { HUGE_BACKOFF = 4 };

/* Once the heap has some size, small pages are faulted in this many bytes at a time. */
#define POPULATE_FROM (2 * MIB)
#define POPULATE_STEP (128 * KIB)

/* How much is returned to the kernel while holding the lock once. */
#define RELEASE_BLOCK (4 * MIB)

enum table_use {
    TABLE_HOT,    /* indexed by address, and read all over by a major cycle */
    TABLE_SPARSE, /* indexed by address, and zero or unread wherever units are free */
    TABLE_OTHER
};

/* Each table has one byte for every `ratio` bytes of the span. */
static const struct space_table {
    size_t member, ratio;
    enum table_use use;
} space_tables[] = {
#define TABLE(member, ratio, use) \
    { offsetof(struct space, member), (ratio), (use) }
    TABLE(units, UNIT / sizeof(uint64_t), TABLE_HOT),
    TABLE(segments, UNIT / sizeof(struct segment), TABLE_HOT),
    TABLE(occupied, 128, TABLE_HOT),
    TABLE(young, 128, TABLE_HOT),
    TABLE(white, 128, TABLE_HOT),
    TABLE(pending[MINOR], 128, TABLE_SPARSE),
    TABLE(pending[MAJOR], 128, TABLE_SPARSE),
    TABLE(remembered[0], 128, TABLE_SPARSE),
    TABLE(forwarded, 128, TABLE_SPARSE),
    TABLE(awaited, 128, TABLE_SPARSE),
    TABLE(doomed, 128, TABLE_SPARSE),
    TABLE(hashes, GRANULE / sizeof(uint32_t), TABLE_SPARSE),
    TABLE(remembered[1], (size_t)128 << 6, TABLE_OTHER),
    TABLE(remembered[2], (size_t)128 << 12, TABLE_OTHER),
    TABLE(remembered[3], (size_t)128 << 18, TABLE_OTHER),
    TABLE(waiting[MINOR], 128, TABLE_OTHER),
    TABLE(waiting[MAJOR], 128, TABLE_OTHER),
    TABLE(dirty, (size_t)UNIT * 8, TABLE_OTHER),
#undef TABLE
};

static size_t table_size(const struct space_table *table, size_t span) {
    return round_up(span / table->ratio + 1,
                    span / table->ratio >= OS_HUGE_PAGE ? OS_HUGE_PAGE : os_page_size());
}

static char *table_start(const struct space *space, const struct space_table *table) {
    char *start = NULL;
    memcpy(&start, (const char *)space + table->member, sizeof start);
    return start;
}

size_t space_mapping_size(size_t span) {
    size_t size = OS_HUGE_PAGE + span + free_units_size(span / UNIT);
    for (size_t i = 0; i < COUNT_OF(space_tables); i++) {
        size += table_size(&space_tables[i], span);
    }
    return size;
}

bool space_init(struct space *space, size_t span) {
    for (span = clamped(span, SPAN_MIN, SPAN_MAX); !space->mapping; span /= 2) {
        if (span < SPAN_MIN) {
            return false;
        }
        space->span = round_down(span, OS_HUGE_PAGE);
        space->mapping_size = space_mapping_size(space->span);
        space->mapping = os_map(space->mapping_size);
    }
    os_advise_huge_pages(space->mapping, space->mapping_size, false);
    space->base = (char *)round_up((uintptr_t)space->mapping, OS_HUGE_PAGE);

    char *next = space->base + space->span;
    for (size_t i = 0; i < COUNT_OF(space_tables); i++) {
        memcpy((char *)space + space_tables[i].member, &next, sizeof next);
        next += table_size(&space_tables[i], space->span);
    }
    free_units_init(&space->free, next, space->span / UNIT);

    space->tags = (struct tag_rule){0, 0, ~(wr_word)0};
    space->displacement_max = SIZE_MAX;
    space->extent = UNIT;
    os_checker_resize_root(space->base, 0, UNIT);
    space->limit = SIZE_MAX;
    lock_init(&space->lock, LOCK_SPACE);
    arena_init(&space->arena);
    return true;
}

void space_destroy(struct space *space) {
    os_checker_resize_root(space->base, space->extent, 0);
    os_checker_permit(space->base, space->extent);
    arena_destroy(&space->arena);
    os_unmap(space->mapping, space->mapping_size);
}

/* A huge page is usually far cheaper to fault in than its small pages. But the kernel may have to
 * compact memory for one, and a virtual machine may have to get it back from its host. So each
 * fault is timed, and after a dear one the heap grows severalfold on small pages. */
static void space_choose_pages(struct space *space, size_t to) {
    const size_t from = greatest(space->pages_chosen, HUGE_OBJECTS_FROM);
    if (to <= from) {
        return;
    }
    const size_t end = round_up(to, OS_HUGE_PAGE);
    os_advise_huge_pages(space->base + from, OS_HUGE_PAGE, true);
    const uint64_t start = os_now();
    os_populate(space->base + from, os_page_size());
    space->huge_pages = os_now() - start < HUGE_FAULT_DEAR;
    space->pages_chosen = space->huge_pages ? end : greatest(end, from * HUGE_BACKOFF);
    if (space->huge_pages && end > from + OS_HUGE_PAGE) {
        os_advise_huge_pages(space->base + from, end - from, true);
    }
}

static void space_adopt_huge_tables(struct space *space) {
    for (size_t i = 0; i < COUNT_OF(space_tables); i++) {
        const struct space_table *const table = &space_tables[i];
        if (table->use == TABLE_HOT) {
            os_advise_huge_pages(table_start(space, table), table_size(table, space->span), true);
        }
    }
    space->huge_tables = true;
}

void space_forgo_huge_pages(struct space *space) {
    if (space->holed) {
        os_advise_huge_pages(space->mapping, space->mapping_size, false);
        space->pages_chosen = space->populated = 0;
        space->holed = space->huge_tables = false;
    }
}

/* Brings at least `count` more units into play, or whatever is left. */
static bool space_extend(struct space *space, size_t count) {
    const size_t from = space->extent;
    const size_t to = least(round_up(from + count * UNIT, MIB), space->span);
    if (from == to) {
        return false;
    }
    free_units_assign(&space->free, from / UNIT, (to - from) / UNIT, true);
    os_checker_resize_root(space->base, from, to);
    POKE(&space->extent, to);
    return true;
}

/* Marks units as not dirty, and returns how many were. */
static size_t space_clean_units(struct space *space, size_t from, size_t to) {
    size_t count = 0;
    while ((from = bits_find(space->dirty, from, to, true)) < to) {
        const size_t end = bits_find(space->dirty, from, to, false);
        bits_fill(space->dirty, from, end, false);
        count += end - from;
        from = end;
    }
    space->dirty_units -= count;
    return count;
}

/* Free holes that nothing fits are memory too. Near the limit, they pay for `count` new units. */
static void space_stay_near_limit(struct space *space, size_t count) {
    const size_t room = excess(space->limit, space->gauges.heap_bytes);
    if (excess(space->dirty_units * UNIT, room) > space->limit / 32 + RELEASE_BLOCK) {
        const size_t keep = greatest(excess(space->dirty_units, count) * UNIT, room);
        space->release_cursor = 0;
        while (space_release_some(space, keep)) {
        }
    }
}

static void space_use_units(struct space *space, size_t first, size_t count, bool *zeroed) {
    free_units_assign(&space->free, first, count, false);
    const size_t fresh = count - space_clean_units(space, first, first + count);
    *zeroed = fresh == count;
    POKE(&space->gauges.heap_bytes, space->gauges.heap_bytes + count * UNIT);
    if (fresh > 0) {
        space_stay_near_limit(space, fresh);
        space_choose_pages(space, (first + count) * UNIT);
        if (space->huge_pages && !space->huge_tables && space->pages_chosen > HUGE_TABLES_FROM) {
            space_adopt_huge_tables(space);
        }
    }
}

/* Not for a large object, most of which may never be touched. */
static void space_populate(struct space *space, size_t from, size_t to) {
    if (to > greatest(space->populated, POPULATE_FROM) && to - from <= POPULATE_STEP / 2) {
        from = round_down(greatest(from, space->populated), os_page_size());
        space->populated = round_up(to, POPULATE_STEP);
        os_populate(space->base + from, space->populated - from);
    }
}

size_t space_take_units(struct space *space, size_t count, size_t align, bool *zeroed) {
    const size_t step = greatest(align / UNIT, 1);
    const size_t needed = count + step - 1;
    size_t first = free_units_find(&space->free, needed);
    if (first == NO_UNITS && needed <= space->span / UNIT && space_extend(space, needed)) {
        first = free_units_find(&space->free, needed);
    }
    if (first == NO_UNITS) {
        return 0;
    }
    first = round_up(first, step);
    space_use_units(space, first, count, zeroed);
    space_populate(space, first * UNIT, (first + count) * UNIT);
    return first;
}

bool space_take_units_at(struct space *space, size_t first, size_t count, bool *zeroed) {
    const size_t end = first + count;
    const size_t known = least(end, space->extent / UNIT);
    if (end > space->span / UNIT || bits_find(space->free.map, first, known, false) < known ||
        (known < end && !space_extend(space, end - known))) {
        return false;
    }
    space_use_units(space, first, count, zeroed);
    return true;
}

void space_give_units(struct space *space, size_t first, size_t count) {
    free_units_assign(&space->free, first, count, true);
    bits_fill(space->dirty, first, first + count, true);
    space->dirty_units += count;
    POKE(&space->gauges.heap_bytes, space->gauges.heap_bytes - count * UNIT);
}

/* Returns the whole pages among free units, and those of the tables that describe only them. */
static void space_release_units(struct space *space, size_t from, size_t to) {
    const size_t page = greatest(os_page_size(), UNIT);
    const size_t low = round_up(from * UNIT, page);
    const size_t high = round_down(to * UNIT, page);
    if (low >= high || bits_find(space->dirty, low / UNIT, high / UNIT, true) == high / UNIT ||
        !os_discard(space->base + low, high - low)) {
        return;
    }
    space_clean_units(space, low / UNIT, high / UNIT);
    space->holed = true;
    for (size_t i = 0; i < COUNT_OF(space_tables); i++) {
        const struct space_table *const table = &space_tables[i];
        if (table->use != TABLE_OTHER) {
            /* A table's last page may also describe units beyond these, which went back before. */
            const size_t reach = least(round_up(high, page * table->ratio), space->extent) / UNIT;
            const size_t end = bits_find(space->free.map, high / UNIT, reach, false) * UNIT;
            const size_t start = round_up(low, table->ratio) / table->ratio;
            os_discard(table_start(space, table) + start, excess(end / table->ratio, start));
        }
    }
}

bool space_release_some(struct space *space, size_t keep) {
    if (space->dirty_units * UNIT <= keep) {
        space->release_cursor = 0;
        return false;
    }
    size_t to = space->release_cursor ? space->release_cursor : space->extent / UNIT;
    size_t from = round_down(to - 1, RELEASE_BLOCK / UNIT);
    while (from > 0 && bits_find(space->dirty, from, to, true) == to) {
        to = from;
        from -= RELEASE_BLOCK / UNIT;
    }
    space->release_cursor = from;
    while ((from = bits_find(space->free.map, from, to, true)) < to) {
        const size_t end = bits_find(space->free.map, from, to, false);
        space_release_units(space, from, end);
        from = end;
    }
    return space->release_cursor != 0;
}

size_t space_resident_objects(const struct space *space) {
    return os_resident(space->base, round_up(PEEK(&space->extent), OS_HUGE_PAGE));
}

size_t space_resident_metadata(const struct space *space) {
    size_t resident = PEEK(&space->arena.bytes) +
                      os_resident(space->free.map, free_units_size(space->span / UNIT));
    for (size_t i = 0; i < COUNT_OF(space_tables); i++) {
        const struct space_table *const table = &space_tables[i];
        const size_t used = round_up(PEEK(&space->extent) / table->ratio + 1, OS_HUGE_PAGE);
        resident +=
            os_resident(table_start(space, table), least(used, table_size(table, space->span)));
    }
    return resident;
}
