/* Eight objects in a heap with room for exactly eight, under mark-sweep and under copying. */
#include "support/fixture.h"

typedef struct object {
    struct object *field[2];
    char name;
    char padding[495];
} object;
WR_TYPE(fixed_type, object, field);
WR_MOVABLE_TYPE(movable_type, object, field);

enum { R, X, A, Y, B, D, S, E, COUNT };

static size_t slot_of(wr_thread *t, const object *o) {
    wr_object_info info;
    assert_true(wr_inspect(t, o, &info));
    return info.slot;
}

static void build_graph(fixture *f, const wr_type *type) {
    object *o[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        o[i] = wr_alloc(f->t, type);
        assert_int_equal(slot_of(f->t, o[i]), i);
        o[i]->name = "RXAYBDSE"[i];
    }
    static const size_t edges[][3] = {{R, 0, A}, {A, 0, B}, {A, 1, S}, {B, 0, A},
                                      {B, 1, S}, {X, 0, Y}, {Y, 0, X}, {D, 0, E}};
    for (size_t i = 0; i < sizeof edges / sizeof *edges; i++) {
        WR_SET(f->t, o[edges[i][0]]->field[edges[i][1]], o[edges[i][2]]);
    }
    f->roots[0] = o[R];
    assert_int_equal(wr_collections(f->heap), 0);
}

static void assert_survivors_in(fixture *f, const size_t slots[4]) {
    const object *const r = f->roots[0];
    const object *const a = r->field[0];
    const object *const survivors[] = {r, a, a->field[0], a->field[1]};
    for (size_t i = 0; i < 4; i++) {
        assert_int_equal(survivors[i]->name, "RABS"[i]);
        assert_int_equal(slot_of(f->t, survivors[i]), slots[i]);
    }
    assert_ptr_equal(a->field[0]->field[0], a);
    assert_ptr_equal(a->field[0]->field[1], a->field[1]);
    assert_int_equal(wr_bytes_used(f->heap), 4 * sizeof(object));
}

static void assert_free_slots_are(fixture *f, const wr_type *type, const size_t slots[4]) {
    for (size_t i = 0; i < 4; i++) {
        f->roots[1 + i] = wr_alloc(f->t, type);
        assert_int_equal(slot_of(f->t, f->roots[1 + i]), slots[i]);
    }
    assert_int_equal(wr_collections(f->heap), 1);
    assert_null(wr_alloc(f->t, type));
    assert_int_equal(wr_last_status(), WR_NO_MEMORY);
    assert_int_equal(wr_bytes_used(f->heap), 8 * sizeof(object));
    assert_int_equal(((object *)f->roots[0])->field[0]->field[1]->name, 'S');
    f->roots[1] = NULL;
    assert_non_null(wr_alloc(f->t, type));
}

static void mark_sweep_leaves_survivors_in_place_and_reuses_the_holes(fixture *f) {
    build_graph(f, &fixed_type);
    wr_collect(f->t);
    assert_survivors_in(f, (const size_t[]){0, 2, 4, 6});
    assert_int_equal(wr_bytes_copied(f->heap), 0);
    assert_free_slots_are(f, &fixed_type, (const size_t[]){1, 3, 5, 7});
}

static void copying_packs_survivors_breadth_first(fixture *f) {
    build_graph(f, &movable_type);
    wr_collect(f->t);
    assert_survivors_in(f, (const size_t[]){0, 1, 2, 3});
    assert_int_equal(wr_bytes_copied(f->heap), 4 * sizeof(object));
    assert_free_slots_are(f, &movable_type, (const size_t[]){4, 5, 6, 7});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        test_with(mark_sweep_leaves_survivors_in_place_and_reuses_the_holes,
                  "collector=mark-sweep,roots=precise,limit=4K"),
        test_with(copying_packs_survivors_breadth_first,
                  "collector=copying,roots=precise,limit=4K"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
