/* Weak tables. */
#include "fixture.h"

enum { SLOTS = 40 };

typedef struct model {
    wr_weak_table *table;   /* root */
    box *keys[SLOTS];       /* roots */
    uint64_t values[SLOTS]; /* the id of each key's value, or 0 */
} model;

/* After a collection the table holds exactly the entries whose keys the model kept. */
static void check_exactly(wr_thread *t, model *m) {
    size_t keys = 0;
    size_t entries = 0;
    for (size_t slot = 0; slot < SLOTS; slot++) {
        keys += m->keys[slot] != NULL;
        entries += m->values[slot] != 0;
    }
    assert_int_equal(living_boxes(t), keys + entries);
    size_t seen = 0;
    void *key = NULL;
    void *value = NULL;
    for (wr_map_iter iter = wr_weak_table_iterate(m->table);
         wr_weak_table_next(t, &iter, &key, &value); seen++) {
        assert_ptr_equal(m->keys[box_id(t, key)], key);
        assert_int_equal(box_id(t, value), m->values[box_id(t, key)]);
    }
    assert_int_equal(seen, entries);
    assert_int_equal(wr_weak_table_count(t, m->table), entries);
}

static void check_living_keys(wr_thread *t, const model *m) {
    for (size_t slot = 0; slot < SLOTS; slot++) {
        const box *const value = wr_weak_table_get(t, m->table, m->keys[slot]);
        assert_int_equal(value ? box_id(t, value) : 0, m->values[slot]);
        assert_int_equal(wr_weak_table_has(t, m->table, m->keys[slot]), value != NULL);
        assert_true(!value || value->link == m->keys[slot]);
    }
}

static void run_model(wr_thread *t, rng *random, bool exact) {
    model m = {0};
    ROOTS(t, m, 1 + SLOTS);
    m.table = wr_weak_table_new(t);
    for (uint64_t id = 1; id < test_size(200, 10000); id++) {
        const size_t slot = rng_below(random, SLOTS);
        const uint64_t roll = rng_below(random, 100);
        if (roll < 20 || !m.keys[slot]) {
            m.keys[slot] = box_new(t, slot);
            m.values[slot] = 0;
        }
        if (roll == 99) {
            wr_weak_table_clear(t, m.table);
            memset(m.values, 0, sizeof m.values);
        } else if (roll % 5 == 0) {
            assert_int_equal(wr_weak_table_remove(t, m.table, m.keys[slot]), m.values[slot] != 0);
            m.values[slot] = 0;
        } else {
            box *const value = box_new(t, id);
            value->link = m.keys[slot];
            assert_ok(wr_weak_table_put(t, m.table, m.keys[slot], value));
            m.values[slot] = id;
        }
        shake(t, random);
        check_living_keys(t, &m);
        if (exact && rng_one_in(random, 30)) {
            check_exactly(t, &m);
        }
    }
    wr_frame_pop(t, &m_frame);
}

static void run_loosely(wr_thread *t, rng *random) {
    run_model(t, random, false);
}

static void run_exactly(wr_thread *t, rng *random) {
    run_model(t, random, true);
}

static void living_keys_keep_their_values(void **state) {
    (void)state;
    under_stress(run_loosely);
}

static void dead_keys_lose_values_that_point_back_at_them(void **state) {
    (void)state;
    in_each_mode("roots=precise,verify,stress=7", run_exactly);
}

static void drop_a_chain(wr_thread *t, rng *random) {
    (void)random;
    enum { LINKS = 5000 };
    wr_weak_table *table = wr_weak_table_new(t);
    box *head = NULL;
    WR_ROOT(t, table);
    WR_ROOT(t, head);
    for (uint64_t id = 0; id < LINKS; id++) {
        box *const next = box_new(t, id);
        next->link = head;
        head = next;
        assert_ok(wr_weak_table_put(t, table, head, head->link));
        WR_SET(t, head->link, NULL);
    }
    assert_int_equal(living_boxes(t), LINKS);
    assert_int_equal(wr_weak_table_count(t, table), LINKS);
    while (head->id >= 100) {
        head = wr_weak_table_get(t, table, head);
    }
    assert_int_equal(living_boxes(t), 100);
    assert_int_equal(wr_weak_table_count(t, table), 100);
}

static void a_value_may_be_the_next_key(void **state) {
    (void)state;
    in_each_mode("roots=precise,verify", drop_a_chain);
}

static void add_garbage_for_ever(wr_thread *t, rng *random) {
    (void)random;
    wr_weak_table *table = wr_weak_table_new(t);
    WR_ROOT(t, table);
    for (uint64_t id = 0; id < 100000; id++) {
        box *const key = box_new(t, id);
        assert_ok(wr_weak_table_put(t, table, key, key));
    }
    wr_collect(t);
    assert_int_equal(wr_weak_table_count(t, table), 0);
}

static void dead_entries_make_room_for_new_ones(void **state) {
    (void)state;
    in_each_mode("roots=precise,limit=1M", add_garbage_for_ever);
}

/* The long pause goal keeps a busy machine from cutting traces short, and precise roots keep it
 * from enlarging the nursery to pay for reading static data. */
static void dead_entries_do_not_pass_for_a_growing_heap(void **state) {
    (void)state;
    enum { LIVING = 1000, ENTRIES = 2000000, HEAP_MAX = 16 << 20 };
    wr_heap *const heap = wr_heap_new("roots=precise,workers=0,pause=60s");
    wr_thread *const t = wr_attach(heap);
    wr_weak_table *const table = wr_weak_table_new(t);
    assert_ok(wr_pin(t, table));
    void **const keys = wr_alloc_pointers(t, LIVING);
    assert_ok(wr_pin(t, keys));
    for (size_t i = 0; i < ENTRIES; i++) {
        void *const key = wr_alloc_bytes(t, WR_GRANULE);
        WR_SET(t, keys[i % LIVING], key);
        assert_ok(wr_weak_table_put(t, table, key, key));
        if (i % LIVING == 0) {
            assert_in_range(wr_bytes_used(heap), 0, HEAP_MAX);
        }
    }
    wr_heap_free(heap);
}

/* `table` is a root. Returns the keys. */
static box **put_new_keys(wr_thread *t, wr_weak_table *const *table, size_t count) {
    box **keys = wr_alloc_pointers(t, count);
    WR_ROOT(t, keys);
    for (size_t i = 0; i < count; i++) {
        WR_SET(t, keys[i], box_new(t, i));
        assert_ok(wr_weak_table_put(t, *table, keys[i], NULL));
    }
    return keys;
}

/* The table is far from full, so only the collection can have set the puts sweeping. */
static void put_after_old_keys_die(wr_thread *t, rng *random) {
    (void)random;
    enum { KEYS = 30000, PUTS = KEYS / 8 };
    wr_weak_table *table = wr_weak_table_new(t);
    WR_ROOT(t, table);
    box **keys = put_new_keys(t, &table, KEYS);
    WR_ROOT(t, keys);
    wr_collect(t);
    const uint64_t full = wr_bytes_used(wr_thread_heap(t));
    wr_clear(t, keys, KEYS * sizeof *keys);
    wr_collect(t);
    for (size_t i = 0; i < 2 * (size_t)PUTS; i++) {
        WR_SET(t, keys[i % 10], box_new(t, i));
        assert_ok(wr_weak_table_put(t, table, keys[i % 10], NULL));
    }
    wr_collect(t);
    assert_in_range(wr_bytes_used(wr_thread_heap(t)), 0, full / 3);
    assert_int_equal(wr_weak_table_count(t, table), 10);
}

static void puts_soon_drop_the_entries_that_a_major_cycle_found_dead(void **state) {
    (void)state;
    in_each_mode("roots=precise,verify", put_after_old_keys_die);
}

/* Too many stay for the index to shrink. */
static void put_after_most_keys_die(wr_thread *t, rng *random) {
    (void)random;
    enum { KEYS = 40000, KEPT = KEYS / 4, ENTRY_BYTES = 20, EPHEMERON_BYTES = 32 };
    wr_weak_table *table = wr_weak_table_new(t);
    WR_ROOT(t, table);
    box **keys = put_new_keys(t, &table, KEYS);
    WR_ROOT(t, keys);
    wr_clear(t, keys + KEPT, (KEYS - KEPT) * sizeof *keys);
    wr_collect(t);
    const uint64_t full = wr_bytes_used(wr_thread_heap(t));
    for (size_t i = 0; i < KEPT; i++) {
        assert_true(wr_weak_table_remove(t, table, keys[i]));
        assert_ok(wr_weak_table_put(t, table, keys[i], NULL));
    }
    wr_collect(t);
    assert_in_range(wr_bytes_used(wr_thread_heap(t)), 0,
                    full - (size_t)(KEYS - KEPT) * (EPHEMERON_BYTES + ENTRY_BYTES / 2));
    assert_int_equal(wr_weak_table_count(t, table), KEPT);
}

static void the_pages_of_dead_entries_go_too(void **state) {
    (void)state;
    in_each_mode("roots=precise", put_after_most_keys_die);
}

static void run_out_of_memory(wr_thread *t, rng *random) {
    (void)random;
    enum { MOST = 30000 };
    wr_weak_table *table = wr_weak_table_new(t);
    WR_ROOT(t, table);
    const int *keys = wr_array_data(wr_array_new(t, &int_type, MOST, 0));
    WR_ROOT(t, keys);
    size_t count = 0;
    while (count < MOST && wr_weak_table_put(t, table, (void *)&keys[count], table) == WR_OK) {
        count++;
    }
    assert_failed(WR_NO_MEMORY, "wr_weak_table_put");
    assert_int_equal(wr_weak_table_count(t, table), count);
    for (size_t i = 0; i <= count; i++) {
        assert_int_equal(wr_weak_table_has(t, table, &keys[i]), i < count);
    }
    assert_refused(wr_weak_table_put(t, table, NULL, table), WR_BAD_ARGUMENT, "null");
}

static void a_failure_leaves_the_table_as_it_was(void **state) {
    (void)state;
    in_each_mode("roots=precise,limit=512K", run_out_of_memory);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(living_keys_keep_their_values),
        cmocka_unit_test(dead_keys_lose_values_that_point_back_at_them),
        cmocka_unit_test(a_value_may_be_the_next_key),
        cmocka_unit_test(dead_entries_make_room_for_new_ones),
        cmocka_unit_test(dead_entries_do_not_pass_for_a_growing_heap),
        cmocka_unit_test(puts_soon_drop_the_entries_that_a_major_cycle_found_dead),
        cmocka_unit_test(the_pages_of_dead_entries_go_too),
        cmocka_unit_test(a_failure_leaves_the_table_as_it_was),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
