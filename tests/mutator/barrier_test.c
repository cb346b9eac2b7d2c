/* The write barrier in each of its forms. */
#include "support/fixture.h"

#include <string.h>

typedef void store_fn(wr_thread *t, void **location, void *value);

static void by_macro(wr_thread *t, void **location, void *value) {
    WR_SET(t, *location, value);
}

static void by_function(wr_thread *t, void **location, void *value) {
    wr_store(t, location, (wr_word)value);
}

static void by_copy(wr_thread *t, void **location, void *value) {
    wr_copy(t, location, &value, sizeof value);
}

/* The compiler sees that it is null. */
static void by_null_first(wr_thread *t, void **location, void *value) {
    WR_SET(t, *location, NULL);
    WR_SET(t, *location, value);
}

static void by_clearing_first(wr_thread *t, void **location, void *value) {
    wr_clear(t, location, sizeof *location);
    WR_SET(t, *location, value);
}

static void by_swap(wr_thread *t, void **location, void *value) {
    void *expected = NULL;
    while (!WR_CAS(t, *location, &expected, value)) {
    }
}

static void by_release(wr_thread *t, void **location, void *value) {
    WR_SET_RELEASE(t, *location, value);
}

static void by_exchange(wr_thread *t, void **location, void *value) {
    const void *const before = *location;
    assert_ptr_equal(WR_EXCHANGE(t, *location, value), before);
}

static store_fn *const forms[] = {by_macro, by_function, by_copy,     by_clearing_first,
                                  by_swap,  by_release,  by_exchange, by_null_first};
enum { FORMS = sizeof forms / sizeof *forms };

static void a_young_object_held_only_by_an_old_one_survives(fixture *f) {
    cell *const old = f->roots[0] = cell_new(f->t, &cell_type, 0);
    wr_collect(f->t);
    for (size_t i = 0; i < FORMS; i++) {
        forms[i](f->t, &old->item, cell_new(f->t, &movable_cell_type, i));
        wr_collect_minor(f->t);
        assert_cell(f->t, old->item, i);
    }
}

static void an_object_taken_from_in_front_of_the_marker_survives(fixture *f) {
    for (size_t i = 0; i < FORMS; i++) {
        f->roots[FIXTURE_ROOTS - 1] = NULL;
        cell *const last = begin_marking(f);
        WR_SET(f->t, last->item, cell_new(f->t, &cell_type, i));
        finish_cycle(f);
        assert_true(advance_to(f, WR_PHASE_MARKING));
        f->roots[0] = last->item;
        forms[i](f->t, &last->item, NULL);
        finish_cycle(f);
        assert_cell(f->t, f->roots[0], i);
    }
}

static size_t note(size_t *order, size_t digit) {
    *order = *order * 10 + digit;
    return 0;
}

static void each_argument_is_evaluated_once_and_the_value_first(fixture *f) {
    size_t order = 0;
    size_t threads = 0;
    WR_SET(f->t + note(&threads, 1), f->roots[note(&order, 2)], (char *)f + note(&order, 1));
    assert_int_equal(order, 12);
    assert_int_equal(threads, 1);
    assert_ptr_equal(f->roots[0], f);
}

static void a_bulk_copy_may_overlap_and_need_not_be_whole_words(fixture *f) {
    cell **const array = f->roots[0] = wr_alloc_pointers(f->t, 100);
    char *const bytes = f->roots[1] = wr_alloc_bytes(f->t, 32);
    wr_collect(f->t);
    for (size_t i = 0; i < 99; i++) {
        WR_SET(f->t, array[i], cell_new(f->t, &movable_cell_type, i));
    }
    wr_copy(f->t, &array[1], &array[0], 99 * sizeof(cell *));
    wr_copy(f->t, bytes + 3, "unaligned text", sizeof "unaligned text");
    wr_clear(f->t, bytes + 12, 1);
    wr_collect_minor(f->t);
    for (size_t i = 1; i < 100; i++) {
        assert_cell(f->t, array[i], i - 1);
    }
    assert_string_equal(bytes + 3, "unaligned");
}

static void a_young_object_in_any_word_of_a_short_copy_survives(fixture *f) {
    enum { WORDS = 17 };
    cell **const array = f->roots[0] = wr_alloc_pointers(f->t, WORDS);
    for (size_t count = 1; count <= WORDS; count++) {
        for (size_t i = 0; i < count; i++) {
            wr_collect_minor(f->t);
            cell *source[WORDS] = {0};
            source[i] = cell_new(f->t, &cell_type, i);
            wr_copy(f->t, array, source, count * sizeof(cell *));
            wr_collect_minor(f->t);
            assert_cell(f->t, array[i], i);
        }
    }
}

/* The barrier is not a safepoint, so it cannot collect to make room for what it remembers. */
static void no_number_of_stores_between_safepoints_is_too_many(fixture *f) {
    const size_t count = test_size(1000000, 50000000);
    cell **const array = f->roots[0] = wr_alloc_pointers(f->t, count);
    wr_collect(f->t);
    cell *const young = cell_new(f->t, &movable_cell_type, 7);
    for (size_t i = 0; i < count; i++) {
        WR_SET(f->t, array[i], young);
    }
    assert_int_equal(wr_collections(f->heap), 1);
    wr_collect_minor(f->t);
    assert_cell(f->t, array[0], 7);
    assert_memory_equal(array, array + 1, (count - 1) * sizeof(cell *));
}

/* Lets everything survive until the policy stops tracing nurseries. */
static void grow_until_the_barrier_is_off(fixture *f) {
    for (size_t i = 0; f->t->span != 0; i++) {
        assert_true(i < 1000);
        list_build(f->t, &f->roots[1], &cell_type, 10000);
    }
}

static void nothing_is_lost_while_the_barrier_is_off(fixture *f) {
    static void (*const collections[])(wr_thread *) = {wr_collect_minor, wr_collect, wr_compact};
    cell *const old = f->roots[0] = cell_new(f->t, &cell_type, 0);
    for (size_t i = 0; i < FORMS; i++) {
        f->roots[1] = NULL;
        grow_until_the_barrier_is_off(f);
        forms[i](f->t, &old->item, cell_new(f->t, &movable_cell_type, i));
        collections[i % 3](f->t);
        assert_cell(f->t, old->item, i);

        const cell *const garbage = cell_new(f->t, &cell_type, 0);
        wr_collect_minor(f->t);
        assert_false(wr_inspect(f->t, garbage, NULL));
    }
}

enum { PUSHERS = 4, PUSHES = 30000 };

static void *push_cells(void *data) {
    const fixture *const f = data;
    wr_thread *const t = wr_attach(f->heap);
    cell *const stack = f->roots[0];
    for (size_t i = 0; i < PUSHES; i++) {
        cell *const c = cell_new(t, &movable_cell_type, i);
        while (!WR_CAS(t, stack->next, &c->next, c)) {
        }
    }
    wr_detach(t);
    return NULL;
}

static void threads_share_a_lock_free_stack(fixture *f) {
    const cell *const stack = f->roots[0] = cell_new(f->t, &cell_type, 0);
    pthread_t threads[PUSHERS];
    for (size_t i = 0; i < PUSHERS; i++) {
        threads[i] = thread_start(push_cells, f);
    }
    for (size_t i = 0; i < PUSHERS; i++) {
        thread_wait(f->t, threads[i]);
    }
    size_t sum = 0;
    for (const cell *c = stack->next; c; c = c->next) {
        sum += c->key + 1;
    }
    assert_int_equal(sum, (size_t)PUSHERS * PUSHES * (PUSHES + 1) / 2);
}

/* Rotates a queue by long copies, which soon make the barrier cover whole cards. */
static void repeated_long_copies_lose_nothing(fixture *f) {
    enum { COUNT = 5000 };
    static size_t keys[COUNT];
    cell **const queue = f->roots[0] = wr_alloc_pointers(f->t, COUNT);
    for (size_t i = 0; i < COUNT; i++) {
        WR_SET(f->t, queue[i], cell_new(f->t, &movable_cell_type, keys[i] = i));
    }
    rng r = rng_new(0);
    for (size_t step = COUNT; step < COUNT + 3000; step++) {
        const size_t from = rng_one_in(&r, 2) ? 0 : rng_below(&r, COUNT);
        const size_t key = rng_one_in(&r, 2) ? keys[from] : step;
        cell *const last = key == step ? cell_new(f->t, &movable_cell_type, key) : queue[from];
        wr_copy(f->t, &queue[from], &queue[from + 1], (COUNT - 1 - from) * sizeof(cell *));
        WR_SET(f->t, queue[COUNT - 1], last);
        memmove(&keys[from], &keys[from + 1], (COUNT - 1 - from) * sizeof *keys);
        keys[COUNT - 1] = key;
        if (rng_one_in(&r, 30)) {
            rng_one_in(&r, 3) ? wr_collect_minor(f->t) : (void)wr_collect_slice(f->t);
        }
    }
    for (size_t i = 0; i < COUNT; i++) {
        assert_cell(f->t, queue[i], keys[i]);
    }
}

/* Long enough between pauses for the log to be emptied, after which stores take no slow path. */
static void places_that_are_written_again_and_again_lose_nothing(fixture *f) {
    enum { COUNT = 40, MOST = 12 };
    cell **const slots = f->roots[0] = wr_alloc_pointers(f->t, COUNT);
    size_t keys[COUNT] = {0};
    rng r = rng_new(0);
    for (size_t key = 1; key <= 20000; key++) {
        const size_t to = rng_below(&r, COUNT - MOST);
        const size_t from = rng_below(&r, COUNT - MOST);
        const size_t count = rng_below(&r, MOST + 1);
        WR_SET(f->t, slots[from], cell_new(f->t, &movable_cell_type, key));
        keys[from] = key;
        wr_copy(f->t, &slots[to], &slots[from], count * sizeof(cell *));
        memmove(&keys[to], &keys[from], count * sizeof *keys);
        if (rng_one_in(&r, 200)) {
            rng_one_in(&r, 2) ? wr_collect_minor(f->t) : (void)wr_collect_slice(f->t);
            for (size_t i = 0; i < COUNT; i++) {
                assert_true(keys[i] == 0 ||
                            (wr_inspect(f->t, slots[i], NULL) && slots[i]->key == keys[i]));
            }
        }
    }
}

int main(void) {
    static const char precise[] = "roots=precise";
    const struct CMUnitTest tests[] = {
        test_in_every_mode(a_young_object_held_only_by_an_old_one_survives, precise),
        test_with(an_object_taken_from_in_front_of_the_marker_survives, "roots=precise,workers=0"),
        test_with(each_argument_is_evaluated_once_and_the_value_first, precise),
        test_in_every_mode(a_bulk_copy_may_overlap_and_need_not_be_whole_words, precise),
        test_with(a_young_object_in_any_word_of_a_short_copy_survives, "roots=precise"),
        test_in_every_mode(repeated_long_copies_lose_nothing,
                           "roots=precise,verify,slice=5us,pause=20us"),
        test_with(places_that_are_written_again_and_again_lose_nothing, "roots=precise,verify"),
        test_with(no_number_of_stores_between_safepoints_is_too_many, precise),
        test_with(nothing_is_lost_while_the_barrier_is_off, "roots=precise,workers=0"),
        test_in_every_mode(threads_share_a_lock_free_stack, "roots=precise,stress=10000"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
