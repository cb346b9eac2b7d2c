/* Large tables are rebuilt a step at a time, and can be used in every way between the steps. */
#include "containers/map_table.h"
#undef NOINLINE
#include "fixture.h"

enum { KEYS = 1 << 18 };

/* Keys are added in order, each once, so that is also the order of iteration. */
typedef struct model {
    wr_map *map; /* root */
    wr_thread *t;
    rng *random;
    size_t oldest, next, count;
    size_t seen[MAP_INDEXING + 1]; /* removals during each task */
    bool present[KEYS];
} model;

static wr_word key_of(size_t id) {
    return id * UINT64_C(0x9E3779B97F4A7C15);
}

static void check_all(const model *m) {
    wr_map_iter iter = wr_map_iterate(m->map);
    for (size_t id = 0; id < m->next; id++) {
        wr_word key = 0;
        wr_word value = 0;
        assert_int_equal(wr_map_get(m->t, m->map, key_of(id), NULL), m->present[id]);
        if (m->present[id]) {
            assert_true(wr_map_next(&iter, &key, &value) && key == key_of(id) &&
                        box_id(m->t, (const void *)value) == id);
        }
    }
    assert_false(wr_map_next(&iter, NULL, NULL));
    assert_int_equal(wr_map_count(m->map), m->count);
}

static void add(model *m) {
    const struct map_rebuild before = m->map->rebuild;
    const size_t first = m->map->first;
    assert_ok(wr_map_put(m->t, m->map, key_of(m->next), (wr_word)box_new(m->t, m->next)));
    m->present[m->next++] = true;
    m->count++;
    const struct map_rebuild after = m->map->rebuild;
    if (after.task != MAP_IDLE) {
        const size_t from = greatest(after.task == before.task ? before.cursor : 0, first);
        assert_in_range(after.cursor, 0, from + CONTAINER_PIECE_STEPS);
    }
    if (after.task != before.task) {
        check_all(m);
    }
}

static void remove_id(model *m, size_t id) {
    assert_int_equal(wr_map_remove(m->t, m->map, key_of(id), NULL), m->present[id]);
    m->seen[m->map->rebuild.task] += m->present[id];
    m->count -= m->present[id];
    m->present[id] = false;
}

static void remove_one(model *m, bool oldest) {
    while (m->oldest < m->next && !m->present[m->oldest]) {
        m->oldest++;
    }
    remove_id(m, m->oldest + (oldest ? 0 : rng_below(m->random, m->next - m->oldest + 1)));
}

static void grow_churn_and_shrink(wr_thread *t, rng *random) {
    static model m;
    m = (model){.t = t, .random = random};
    ROOTS(t, m, 1);
    m.map = wr_map_new(t, WR_BY_BITS, NULL, &wr_pointer_type);
    while (m.count < 30000) {
        add(&m);
        if (rng_one_in(random, 8)) {
            remove_one(&m, false);
        }
    }
    for (size_t size = m.count; size > 10; size /= 10) {
        for (size_t i = 0; i < 50000; i++) {
            add(&m);
            while (m.count > size) {
                remove_one(&m, rng_one_in(random, 2));
            }
        }
        check_all(&m);
    }
    for (size_t task = 0; task < COUNT(m.seen); task++) {
        assert_in_range(m.seen[task], 1, SIZE_MAX);
    }
    assert_in_range(m.map->room, m.count, 400);
    wr_frame_pop(t, &m_frame);
}

static void a_table_is_whole_between_steps(void **state) {
    (void)state;
    in_world(NULL, "roots=precise,verify", grow_churn_and_shrink);
}

static void walks_jump_holes_until_they_are_filled(void **state) {
    enum { FILLED = 12000, APART = 50 };
    static model m;
    m = (model){.t = *state, .map = wr_map_new(*state, WR_BY_BITS, NULL, &wr_pointer_type)};
    while (m.count < FILLED) {
        add(&m);
    }
    for (size_t id = 0; id < FILLED; id++) {
        if (id % APART != 0) {
            remove_id(&m, id);
        }
    }
    check_all(&m);
    assert_int_equal(*map_hash_at(m.map, 1), APART - 2);
    while (m.map->rebuild.task != MAP_PACKING) {
        add(&m);
    }
    /* A hole just before the places that packing fills next. */
    while (m.map->rebuild.task == MAP_PACKING) {
        const size_t last = (size_t)m.map->rebuild.packed - 1;
        if (last < FILLED / APART && m.present[last * APART]) {
            remove_id(&m, last * APART);
            check_all(&m);
        }
        add(&m);
    }
    assert_in_range(m.seen[MAP_PACKING], 2, SIZE_MAX);
}

static void reserving_one_at_a_time_takes_steps_too(void **state) {
    wr_thread *const t = *state;
    wr_map *const map = wr_map_new(t, WR_BY_BITS, NULL, NULL);
    for (size_t id = 0; map->rebuild.task != MAP_INDEXING; id++) {
        assert_in_range(id, 0, 2 * CONTAINER_PIECE_STEPS);
        assert_ok(wr_map_reserve(t, map, 1));
        assert_true(map->limit > map->used);
        assert_ok(wr_map_put(t, map, key_of(id), id));
    }
}

static uint64_t same_hash(wr_thread *t, wr_word key, void *data) {
    (void)t;
    (void)key;
    (void)data;
    return 0;
}

static bool same_word(wr_thread *t, wr_word a, wr_word b, void *data) {
    (void)t;
    (void)data;
    return a == b;
}

static void removals_leave_the_index_as_new(void **state) {
    wr_thread *const t = *state;
    enum { COLLIDING = 300 };
    wr_map *const map = wr_map_new_custom(t, NULL, NULL, same_hash, same_word, NULL);
    for (wr_word key = 0; key < COLLIDING; key++) {
        assert_ok(wr_map_put(t, map, key, key));
    }
    for (wr_word key = 0; key < COLLIDING; key++) {
        assert_true(wr_map_remove(t, map, key * 7 % COLLIDING, NULL));
    }
    for (map_hash group = 0; group <= map->index.mask; group++) {
        assert_int_equal(map_group_at(map->index, group, 0)->control, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_is_whole_between_steps),
        in_heap(walks_jump_holes_until_they_are_filled),
        in_heap(reserving_one_at_a_time_takes_steps_too),
        in_heap(removals_leave_the_index_as_new),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
