/* Making room in a table, a step at a time.
 *
 * When a table is full:
 *
 *   1. If it has many holes, or is weak, it is packed: entries slide down over the holes, in place.
 *   2. If it is then too full or far too empty, a new index is allocated, a page at a time.
 *   3. That is filled from the kept hashes. The old index answers searches until the new one has
 *      every entry, and removals go to both.
 *
 * Each addition pays for a few units of this work, which are positions; a page is one step.
 * Meanwhile the table takes a little more than its capacity. A small one is done in one step.
 *
 * An allocation may run the program's exhaustion handler, which may use the table. So each turn of
 * map_table_make_room looks at the table afresh. */
#include "containers/map_table.h"

enum {
    MAP_STEP = CONTAINER_PIECE_STEPS, /* units of work */
    MAP_UNITS_PER_ADDITION = 32,
    MAP_GROUPS_MIN = 2,
    MAP_GROUPS_MAX = 1 << 30 /* positions then fit in 32 bits */
};

static const wr_type map_index_type = {
    .ids = (uint32_t[WR_TYPE_IDS]){0}, .align = sizeof(struct map_group), .name = "wr_map index"};
static const wr_type map_index_pages_type =
    STORAGE_TYPE("wr_map index pages", 0, &wr_pointer_type, 0);

static void map_end_task(wr_thread *t, wr_map *map) {
    WR_SET(t, map->rebuild.next.pages, NULL);
    map->rebuild = (struct map_rebuild){0};
}

static void map_pack_step(wr_thread *t, wr_map *map) {
    struct map_rebuild *const rebuild = &map->rebuild;
    size_t position = greatest(rebuild->cursor, map->first);
    for (const size_t end = least(position + MAP_STEP, map->used); position < end; position++) {
        map_look_ahead(map, position, map->index);
        if (map->weak) {
            map_table_drop_if_dead(t, map, position);
        }
        const map_hash hash = *map_hash_at(map, position);
        if (map_is_hash(hash) && rebuild->packed != position) {
            const struct map_place place = map_index_locate(map->index, hash, position);
            place.group->positions[place.slot] = rebuild->packed;
            map_fill(t, map, rebuild->packed, hash, *map_entry_at(map, position));
            map_wipe(t, map, position);
            *map_hash_at(map, position) = 0;
            map->first = least(map->first, rebuild->packed);
        }
        rebuild->packed += map_is_hash(hash);
    }
    rebuild->cursor = (uint32_t)position;
    map->version++;
    if (position == map->used) {
        map->used = rebuild->packed;
        map->first = least(map->first, map->used);
        map_end_task(t, map);
        if (map->weak && map->room > MAP_PAGE) {
            map_table_drop_pages(t, map); /* or they would pass for alive, like dead entries */
        }
    }
}

static size_t map_pages_for(size_t groups) {
    return round_up(groups, MAP_PAGE_GROUPS) / MAP_PAGE_GROUPS;
}

/* Gives up the new index, and returns false, if memory is short. */
static bool map_allocate_step(wr_thread *t, wr_map *map) {
    struct map_rebuild *const rebuild = &map->rebuild;
    const size_t count = rebuild->next.mask + 1;
    struct map_group *const page =
        wr_alloc_sized(t, &map_index_type, least(count, MAP_PAGE_GROUPS) * sizeof *page);
    if (rebuild->task != MAP_ALLOCATING || rebuild->next.mask + 1 != count) {
        return page != NULL;
    }
    if (!page) {
        map_end_task(t, map);
        return false;
    }
    WR_SET(t, rebuild->next.pages[rebuild->cursor], page);
    if (++rebuild->cursor == map_pages_for(count)) {
        rebuild->cursor = 0;
        rebuild->task = MAP_INDEXING;
    }
    return true;
}

/* Indexes the rest of one page. */
static void map_index_step(wr_thread *t, wr_map *map) {
    const struct map_index next = map->rebuild.next;
    const size_t from = greatest(map->rebuild.cursor, map->first);
    const size_t to = least(round_down(from, MAP_PAGE) + MAP_PAGE, map->used);
    const size_t count = to - from;
    const map_hash *const hashes = count != 0 ? map_hash_at(map, from) : NULL;
    for (size_t i = 0; i < count; i++) {
        if (next.mask >= MAP_PAGE_GROUPS && i + MAP_LOOK_AHEAD < count) {
            __builtin_prefetch(map_group_at(next, hashes[i + MAP_LOOK_AHEAD], 0), 1);
        }
        if (map_is_hash(hashes[i])) {
            map_index_add(next, hashes[i], from + i);
        }
    }
    map->rebuild.cursor = (uint32_t)to;
    if (to == map->used) {
        const bool shrinking = next.mask < map->index.mask;
        WR_SET(t, map->index.pages, next.pages);
        map->index.mask = next.mask;
        map_end_task(t, map);
        if (shrinking) {
            map_table_drop_pages(t, map);
        }
    }
}

/* The most positions that the index ever takes. */
static size_t map_ceiling(const wr_map *map) {
    return map_capacity(map) + map_capacity(map) / 4;
}

/* Does the work that `more` additions pay for, or all of it if they would overfill the index.
 * False if memory is short. */
static bool map_work(wr_thread *t, wr_map *map, size_t more) {
    enum { ADDITIONS_PER_STEP = MAP_STEP / MAP_UNITS_PER_ADDITION };
    size_t paid = map->used;
    while (map->rebuild.task != MAP_IDLE &&
           (paid < map->used + more || paid > map_ceiling(map) || map->used <= MAP_STEP)) {
        if (paid != map->used && map->used + more > MAP_STEP) {
            container_safepoint(t);
        }
        if (map->rebuild.task == MAP_PACKING) {
            map_pack_step(t, map);
        } else if (map->rebuild.task == MAP_INDEXING) {
            map_index_step(t, map);
        } else if (!map_allocate_step(t, map)) {
            return false;
        }
        paid += ADDITIONS_PER_STEP;
    }
    map->rebuild.paid = map->rebuild.task != MAP_IDLE ? (uint32_t)paid : 0;
    return true;
}

/* A quarter of a rebuilt table is free, which pays for the next rebuild. A table whose count goes
 * up and down keeps its index, unless that is many times too large. */
static size_t map_groups_for(const wr_map *map, size_t more) {
    enum { SHRINK_FACTOR = 8 };
    const size_t capacity = map->used + greatest(more, map->used / 3);
    const size_t needed =
        clamped(power_of_two_above((capacity + MAP_GROUP_LOAD - 1) / MAP_GROUP_LOAD),
                MAP_GROUPS_MIN, MAP_GROUPS_MAX);
    const size_t present = map->index.mask + 1;
    return needed <= present / SHRINK_FACTOR ? 2 * needed : greatest(needed, present);
}

/* Starts on a new index, if one of another size is called for. False if memory is short. */
static bool map_begin_resizing(wr_thread *t, wr_map *map, size_t more) {
    const size_t count = map_groups_for(map, more);
    if (count == map->index.mask + 1) {
        return true;
    }
    struct map_group **const pages =
        (struct map_group **)wr_alloc_tail(t, &map_index_pages_type, map_pages_for(count));
    if (pages && map->rebuild.task == MAP_IDLE && map_groups_for(map, more) == count) {
        WR_SET(t, map->rebuild.next.pages, pages);
        map->rebuild.next.mask = count - 1;
        map->rebuild.task = MAP_ALLOCATING;
    }
    return pages != NULL;
}

/* The last resort, which needs no memory. */
static void map_pack_at_once(wr_thread *t, wr_map *map) {
    if (map->rebuild.task != MAP_PACKING) {
        map_end_task(t, map);
    }
    if (map->count != map->used || map->rebuild.task == MAP_PACKING) {
        map->rebuild.task = MAP_PACKING;
        map_work(t, map, WR_MAP_MAX);
    }
}

static bool map_is_sparse(const wr_map *map) {
    return map->used - map->count > map->used / 4;
}

/* Does the next thing that room for `more` entries needs. False if memory is short. */
static bool map_advance(wr_thread *t, wr_map *map, size_t more) {
    const size_t wanted = map->used + more;
    const enum map_task task = map->rebuild.task;
    if (task != MAP_IDLE && wanted > map->rebuild.paid) {
        const bool worked = map_work(t, map, more);
        const bool packed = task == MAP_PACKING && map->rebuild.task == MAP_IDLE;
        map->limit = map->used; /* for the exhaustion handler */
        return packed ? map_begin_resizing(t, map, more) : worked;
    }
    if (task != MAP_IDLE || wanted <= map_capacity(map)) {
        return map_table_add_page(t, map);
    }
    if (map->weak || map_is_sparse(map)) {
        map->rebuild.task = MAP_PACKING;
        return true;
    }
    return map_begin_resizing(t, map, more);
}

static void map_set_limit(wr_map *map, size_t allowed) {
    map->limit = greatest(least(map->room, allowed), map->used);
}

void map_table_pack_if_sparse(wr_map *map) {
    if (map->rebuild.task == MAP_IDLE && map_is_sparse(map)) {
        map->rebuild.task = MAP_PACKING;
        map->limit = map->used;
    }
}

wr_status map_table_make_room(wr_thread *t, wr_map *map, size_t more, const char *call) {
    while (more > map->limit - map->used) {
        if (more > excess(WR_MAP_MAX, map->count)) {
            return wr_fail(WR_TOO_LARGE, "%s: a map holds at most %zu keys", call, WR_MAP_MAX);
        }
        const size_t used = map->used;
        if (map_advance(t, map, more)) {
            map_set_limit(map,
                          map->rebuild.task != MAP_IDLE ? map->rebuild.paid : map_capacity(map));
            continue;
        }
        map_pack_at_once(t, map);
        map_set_limit(map, map_ceiling(map));
        if (map->used >= used && more > map->limit - map->used) {
            return container_blame(call);
        }
    }
    return WR_OK;
}
