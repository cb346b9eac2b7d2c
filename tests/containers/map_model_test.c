/* Maps against a list of entries, for each kind of key and of value. */
#include "fixture.h"

enum { KEYS = 96 };

enum keys { WORDS, POINTERS, TAGGED, STRINGS, TAGGED_STRINGS, CUSTOM, KEY_KINDS };

static const wr_type *const value_types[] = {NULL, &wr_pointer_type, &wr_tagged_type};

typedef struct entry {
    uint64_t key, value;
} entry;

typedef struct model {
    wr_map *map;        /* root */
    box *objects[KEYS]; /* roots: the keys that go by identity */
    wr_thread *t;
    rng *random;
    enum keys keys;
    const wr_type *key_type, *value_type;
    entry entries[KEYS];
    size_t count;
    uint64_t next_value;
} model;

/* Many keys collide, and the divisor lives in a box that only the map refers to. */
static uint64_t hash_by_id(wr_thread *t, wr_word key, void *divisor) {
    return box_id(t, (const void *)key) % box_id(t, divisor);
}

static bool equal_by_id(wr_thread *t, wr_word a, wr_word b, void *divisor) {
    (void)divisor;
    return box_id(t, (const void *)a) == box_id(t, (const void *)b);
}

static wr_map *make_map(model *m) {
    static const wr_map_keys by[] = {WR_BY_BITS, WR_BY_IDENTITY, WR_BY_IDENTITY, WR_BY_STRING,
                                     WR_BY_STRING};
    static const wr_type *const types[] = {NULL,
                                           &wr_pointer_type,
                                           &wr_tagged_type,
                                           &wr_pointer_type,
                                           &wr_tagged_type,
                                           &wr_pointer_type};
    m->key_type = types[m->keys];
    return m->keys == CUSTOM ? wr_map_new_custom(m->t, m->key_type, m->value_type, hash_by_id,
                                                 equal_by_id, box_new(m->t, 5))
                             : wr_map_new(m->t, by[m->keys], m->key_type, m->value_type);
}

/* Keys that go by contents are made afresh each time. Key 0 is the word 0 where it can be. */
static wr_word make_key(model *m, uint64_t id) {
    switch (m->keys) {
    case WORDS:
        return id << 56;
    case POINTERS:
        return (wr_word)m->objects[id];
    case TAGGED:
        return id % 2 != 0 || id == 0 ? id : tag_pointer(m->objects[id]);
    case STRINGS:
        return (wr_word)wr_string_format(m->t, "%.*d", (int)id, 0);
    case TAGGED_STRINGS:
        return tag_pointer(wr_string_format(m->t, "%.*d", (int)id, 0));
    default:
        return (wr_word)box_new(m->t, id);
    }
}

static uint64_t key_id(const model *m, wr_word key) {
    switch (m->keys) {
    case WORDS:
        return key >> 56;
    case TAGGED:
        return word_id(m->t, key);
    case STRINGS:
    case TAGGED_STRINGS:
        assert_true(wr_inspect(m->t, (const void *)(key & ADDRESS_MASK), NULL));
        return strspn(wr_string_bytes((const wr_string *)(key & ADDRESS_MASK)), "0");
    default:
        return key == 0 ? 0 : box_id(m->t, (const void *)key);
    }
}

static wr_word make_value(model *m, uint64_t id) {
    if (m->value_type == &wr_pointer_type) {
        return (wr_word)box_new(m->t, id);
    }
    return m->value_type ? word_new(m->t, id) : id;
}

static uint64_t value_id(const model *m, wr_word value) {
    return m->value_type == &wr_pointer_type ? box_id(m->t, (const void *)value)
                                             : word_id(m->t, value);
}

/* The count, if the key is absent. */
static size_t model_find(const model *m, uint64_t key) {
    size_t at = 0;
    while (at < m->count && m->entries[at].key != key) {
        at++;
    }
    return at;
}

static void model_remove(model *m, size_t at) {
    memmove(&m->entries[at], &m->entries[at + 1], (--m->count - at) * sizeof(entry));
}

static void do_put(model *m, uint64_t id) {
    wr_word key = make_key(m, id);
    wr_frame frame;
    wr_frame_push(m->t, &frame, &key, m->key_type != NULL,
                  m->key_type ? m->key_type : &wr_pointer_type);
    const wr_word value = make_value(m, ++m->next_value);
    wr_frame_pop(m->t, &frame);
    assert_ok(wr_map_put(m->t, m->map, key, value));
    const size_t at = model_find(m, id);
    m->entries[at] = (entry){id, m->next_value};
    m->count += at == m->count;
}

static void do_get(model *m, uint64_t id) {
    const size_t at = model_find(m, id);
    wr_word value = 0;
    assert_int_equal(wr_map_get(m->t, m->map, make_key(m, id), &value), at < m->count);
    if (at < m->count) {
        assert_int_equal(value_id(m, value), m->entries[at].value);
    }
    if (m->keys == STRINGS || m->keys == TAGGED_STRINGS) {
        char text[KEYS];
        memset(text, '0', sizeof text);
        wr_word key = 0;
        wr_word same = 0;
        assert_int_equal(wr_map_get_text(m->t, m->map, text, id, &key, &same), at < m->count);
        assert_true(at == m->count || (key_id(m, key) == id && same == value));
    }
}

static void do_remove(model *m, uint64_t id) {
    const size_t at = model_find(m, id);
    wr_word value = 0;
    assert_int_equal(wr_map_remove(m->t, m->map, make_key(m, id), &value), at < m->count);
    if (at < m->count) {
        assert_int_equal(value_id(m, value), m->entries[at].value);
        model_remove(m, at);
    }
}

/* Checks the order. If `edits`, it also collects, replaces and removes along the way. */
static void walk(model *m, bool edits) {
    wr_map_iter iter = wr_map_iterate(m->map);
    size_t at = 0;
    for (wr_word key = 0, value = 0; wr_map_next(&iter, &key, &value); at++) {
        assert_true(at < m->count);
        assert_int_equal(key_id(m, key), m->entries[at].key);
        assert_int_equal(value_id(m, value), m->entries[at].value);
        if (edits && rng_one_in(m->random, 4)) {
            shake(m->t, m->random);
            do_put(m, m->entries[at].key);
        } else if (edits && rng_one_in(m->random, 4)) {
            do_remove(m, m->entries[at--].key);
        }
    }
    assert_ok(iter.status);
    assert_int_equal(at, m->count);
    assert_int_equal(wr_map_count(m->map), m->count);
}

static void step(model *m, bool filling) {
    const uint64_t id = rng_below(m->random, KEYS);
    const uint64_t roll = rng_below(m->random, 200);
    if (roll == 0) {
        wr_map_clear(m->t, m->map);
        m->count = 0;
    } else if (roll < 5) {
        m->map = wr_map_clone(m->t, m->map);
    } else if (roll < 9) {
        assert_ok(wr_map_reserve(m->t, m->map, id));
    } else if (roll < 13) {
        walk(m, true);
    } else if (roll < 50) {
        do_get(m, id);
    } else if (roll < (filling ? 70 : 140)) {
        do_remove(m, m->count != 0 && roll % 2 == 0 ? m->entries[id % m->count].key : id);
    } else {
        do_put(m, id);
    }
}

static void run_model(wr_thread *t, rng *random) {
    for (enum keys keys = WORDS; keys < KEY_KINDS; keys++) {
        model m = {.t = t, .random = random, .keys = keys};
        m.value_type = value_types[rng_below(random, COUNT(value_types))];
        ROOTS(t, m, 1 + KEYS);
        for (uint64_t id = 1; id < KEYS && (keys == POINTERS || keys == TAGGED); id++) {
            m.objects[id] = box_new(t, id);
        }
        m.map = make_map(&m);
        for (size_t i = 0; i < test_size(800, 8000); i++) {
            step(&m, i % 140 < 90);
            shake(t, random);
            walk(&m, false);
        }
        wr_frame_pop(t, &m_frame);
    }
}

static void maps_agree_with_the_model(void **state) {
    (void)state;
    under_stress(run_model);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(maps_agree_with_the_model)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
