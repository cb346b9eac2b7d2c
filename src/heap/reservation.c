/* The one mapping that holds a space's objects, and then each of its tables. */
#include "heap/reservation.h"

#include <string.h>

#include "os/checker.h"
#include "os/memory.h"

#define SPAN_MIN (4 * MIB)
#define SPAN_MAX (2 * KIB * GIB)

enum table_use {
    TABLE_HOT,     /* indexed by address, and written wherever there are objects */
    TABLE_BARRIER, /* sparse, but the barrier can touch hundreds of its pages at once */
    TABLE_SPARSE,  /* indexed by address, and zero or unread wherever units are free */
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
    TABLE(pending[MAJOR], 128, TABLE_BARRIER),
    TABLE(remembered[0], 128, TABLE_BARRIER),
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
    return round_up(span / table->ratio + 1, os_page_size());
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

void space_populate_tables(const struct space *space, size_t start, size_t size) {
    for (size_t i = 0; i < COUNT_OF(space_tables); i++) {
        const struct space_table *const table = &space_tables[i];
        if (table->use == TABLE_HOT || (table->use == TABLE_BARRIER && space->generational)) {
            os_populate(table_start(space, table) + start / table->ratio, size / table->ratio);
        }
    }
}

void space_discard_tables(const struct space *space, size_t low, size_t high) {
    const size_t page = greatest(os_page_size(), UNIT);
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

size_t space_resident_objects(const struct space *space) {
    return os_resident(space->base, round_up(PEEK(&space->extent), OS_HUGE_PAGE));
}

size_t space_resident_metadata(const struct space *space) {
    size_t resident = PEEK(&space->arena.bytes) +
                      os_resident(space->free.map, free_units_size(space->span / UNIT));
    for (size_t i = 0; i < COUNT_OF(space_tables); i++) {
        const struct space_table *const table = &space_tables[i];
        const size_t used = round_up(PEEK(&space->extent) / table->ratio + 1, os_page_size());
        resident +=
            os_resident(table_start(space, table), least(used, table_size(table, space->span)));
    }
    return resident;
}
