/* No pause that allocation causes reads the whole of a large table of roots, and working on it in
 * slices neither loses an object nor keeps one for long. */
#include <sys/mman.h>

#include "collect/heap.h"
#include "support/fixture.h"
#include "support/rng.h"
#include "support/watch.h"

/* A cell in every sixty-fourth word, so that each page has some. */
enum { WORDS = 1 << 20, SPACING = 64, CELLS = WORDS / SPACING, PATIENCE = 2000 };

static cell **table_new(fixture *f, size_t count, const wr_type *element) {
    cell **const table = mmap(NULL, WORDS * sizeof(void *), PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(table, MAP_FAILED);
    assert_int_equal(wr_root_add_range(f->heap, (void *)table, count, element), WR_OK);
    return table;
}

/* Every SPACING-th word is the `item` of one. */
typedef struct {
    cell *item;
    size_t plain[SPACING / 2 - 1];
} row;
WR_TYPE(row_type, row, item);

/* The whole table is one value. */
typedef struct {
    cell *items[WORDS - 1];
    size_t plain;
} machine;
WR_TYPE(machine_type, machine, items);

static const wr_type *element_type = &wr_pointer_type;

static size_t element_count(void) {
    return WORDS * sizeof(void *) / greatest(element_type->size, sizeof(void *));
}

static cell **table_of_cells(fixture *f) {
    cell **const table = table_new(f, element_count(), element_type);
    for (size_t i = 0; i < CELLS; i++) {
        table[i * SPACING] = cell_new(f->t, &cell_type, i);
    }
    run_cycle(f);
    return table;
}

/* Makes an old object that soon dies, so that cycles fall due. */
static void promote_some(fixture *f, size_t turn) {
    assert_true(turn < PATIENCE);
    f->roots[0] = wr_alloc_bytes(f->t, MB / 16);
    wr_collect_minor(f->t);
}

static uint64_t cycles_of(const fixture *f) {
    return stats_of(f->heap).major_collections;
}

static size_t bytes_logged(const fixture *f) {
    const struct page_runs *const runs = &f->heap->space.root_pages.list.listed;
    return page_runs_size(runs, PAGE_LOGGED) - page_runs_size(runs, PAGE_OLD);
}

static void a_minor_collection_watches_a_new_table_instead_of_reading_it(fixture *f) {
    const struct root_pages *const pages = &f->heap->space.root_pages;
    cell **const table = table_new(f, WORDS, &wr_pointer_type);
    table[WORDS - 1] = cell_new(f->t, &cell_type, 7);
    while (stats_of(f->heap).minor_collections == 0) {
        churn(f->t, KB);
    }
    assert_true(root_pages_ran_over(pages));
    assert_true(pages->gained >= WORDS * sizeof(void *));
    wr_collect_minor(f->t);
    assert_true(pages->scanned < WORDS * sizeof(void *) / 2);
    assert_cell(f->t, table[WORDS - 1], 7);
}

/* The pause is long enough for the whole cycle. */
static void a_cycle_starts_without_reading_the_table_again(fixture *f) {
    cell **const table = table_of_cells(f);
    const uint64_t cycles = cycles_of(f);
    for (size_t turn = 0; cycles_of(f) == cycles; turn++) {
        wr_collect_minor(f->t);
        assert_true(turn < PATIENCE);
        f->roots[0] = wr_alloc_bytes(f->t, MB / 4);
    }
    assert_true(f->heap->space.root_pages.scanned < WORDS * sizeof(void *) / 2);
    for (size_t i = 0; i < CELLS; i++) {
        assert_cell(f->t, table[i * SPACING], i);
    }
}

/* Each swap may take a cell from a page that is still to be read to one that has been. */
static void cells_that_change_places_between_slices_are_kept(fixture *f) {
    cell **const table = table_of_cells(f);
    rng random = {1};
    size_t swaps_between_slices = 0;
    const uint64_t until = cycles_of(f) + 3;
    for (size_t turn = 0; cycles_of(f) < until; turn++) {
        promote_some(f, turn);
        cell **const one = &table[rng_below(&random, CELLS) * SPACING];
        cell **const other = &table[rng_below(&random, CELLS) * SPACING];
        cell *const moved = *one;
        *one = *other;
        *other = moved;
        swaps_between_slices += bytes_logged(f) > 0;
        assert_true(f->heap->space.arena.bytes < WORDS * sizeof(void *) / 2); /* the log */
    }
    assert_true(swaps_between_slices > 0);
    size_t sum = 0;
    for (size_t i = 0; i < CELLS; i++) {
        assert_true(wr_inspect(f->t, table[i * SPACING], NULL));
        sum += table[i * SPACING]->key;
    }
    assert_int_equal(sum, (size_t)CELLS * (CELLS - 1) / 2);
}

/* Every other page is cleared, and the rest are not written. */
static void a_full_collection_starts_afresh(fixture *f) {
    enum { PER_PAGE = 64 * KB / sizeof(void *) / SPACING, STRAYS = 16 };
    cell **const table = table_of_cells(f);
    for (size_t turn = 0; bytes_logged(f) < MB / 4; turn++) {
        promote_some(f, turn);
    }
    for (size_t i = 0; i < CELLS; i++) {
        if (i / PER_PAGE % 2) {
            table[i * SPACING] = NULL;
        }
    }
    wr_collect(f->t);
    assert_in_range(last_cycle(f->heap).objects_marked, CELLS / 2, CELLS / 2 + STRAYS);
    for (size_t i = 0; i < CELLS; i++) {
        assert_true(i / PER_PAGE % 2 || wr_inspect(f->t, table[i * SPACING], NULL));
    }
}

/* A cell's `key` is not traced. */
static void plain_words_in_a_table_of_structs_keep_nothing(fixture *f) {
    enum { COUNT = WORDS * sizeof(void *) / sizeof(cell), STRAYS = 16 };
    cell *const table = (cell *)table_new(f, COUNT, &cell_type);
    for (size_t i = 0; i < COUNT; i += SPACING) {
        table[i].next = cell_new(f->t, &cell_type, i);
        table[i].key = (size_t)cell_new(f->t, &cell_type, i);
    }
    const uint64_t until = cycles_of(f) + 2;
    for (size_t turn = 0; cycles_of(f) < until; turn++) {
        promote_some(f, turn);
    }
    assert_in_range(last_cycle_of(f->heap, WR_CYCLE_MAJOR).objects_marked, COUNT / SPACING,
                    COUNT / SPACING + STRAYS);
}

/* The second registration traces words that the first does not, and nothing is written. */
static void a_range_that_is_added_between_slices_is_read(fixture *f) {
    cell **const table = table_new(f, WORDS * sizeof(void *) / sizeof(row), &row_type);
    cell **const held = f->roots[1] = wr_alloc_pointers(f->t, CELLS);
    for (size_t i = 0; i < CELLS; i++) {
        WR_SET(f->t, held[i], cell_new(f->t, &cell_type, i));
        table[i * SPACING + 1] = held[i];
    }
    run_cycle(f);
    for (size_t turn = 0; bytes_logged(f) < MB / 4; turn++) {
        promote_some(f, turn);
    }
    assert_int_equal(wr_root_add_range(f->heap, (void *)table, WORDS, &wr_pointer_type), WR_OK);
    wr_clear(f->t, (void *)held, CELLS * sizeof(void *));
    const uint64_t until = cycles_of(f) + 1;
    for (size_t turn = 0; cycles_of(f) < until; turn++) {
        promote_some(f, turn);
    }
    for (size_t i = 0; i < CELLS; i++) {
        assert_cell(f->t, table[i * SPACING + 1], i);
    }
}

/* With the shortest pause, each slice reads as little as it can. */
int main(void) {
    const struct CMUnitTest tests[] = {
        test_with(a_minor_collection_watches_a_new_table_instead_of_reading_it,
                  "tracking=on,workers=0,pause=1s"),
        test_with(plain_words_in_a_table_of_structs_keep_nothing, "tracking=on,workers=0"),
        test_with(a_range_that_is_added_between_slices_is_read,
                  "tracking=on,workers=0,pause=10us,roots=precise"),
    };
    const struct CMUnitTest for_each_element[] = {
        test_with(a_cycle_starts_without_reading_the_table_again, "tracking=on,workers=0,pause=1s"),
        test_with(a_cycle_starts_without_reading_the_table_again,
                  "tracking=on,workers=0,pause=1s,roots=precise"),
        test_with(cells_that_change_places_between_slices_are_kept,
                  "tracking=on,workers=0,pause=10us"),
        test_with(cells_that_change_places_between_slices_are_kept,
                  "tracking=on,workers=0,pause=10us,roots=precise"),
        test_with(a_full_collection_starts_afresh, "tracking=on,workers=0,pause=10us"),
    };
    if (!kernel_watches_pages()) {
        return 0;
    }
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    const wr_type *const elements[] = {&wr_pointer_type, &row_type, &machine_type,
                                       &wr_conservative_type};
    for (size_t i = 0; i < COUNT_OF(elements); i++) {
        element_type = elements[i];
        failures += cmocka_run_group_tests(for_each_element, NULL, NULL);
    }
    return failures;
}
