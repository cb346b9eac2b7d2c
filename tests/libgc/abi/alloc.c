/* Allocating, freeing and asking about objects. */
#include "harness.h"

TEST(the_first_allocation_initialises) {
    assert_false(GC_is_init_called());
    assert_non_null(GC_malloc(1));
    assert_true(GC_is_init_called());
    assert_true(GC_thread_is_registered());
    assert_true(GC_get_version() == 0x8020C || getenv("LIBGC_TEST_STOCK"));
}

TEST(a_byte_is_added_for_pointers_past_the_end) {
    assert_int_equal(GC_size(GC_malloc(15)), 16);
    assert_int_equal(GC_size(GC_malloc(16)), 32);
    assert_int_equal(GC_get_size_map_at(16), 2 * GC_GRANULE_BYTES);
    assert_int_equal(GC_get_size_map_at(-1), SIZE_MAX);
    for (size_t size = 1; size < (size_t)4 * MIB; size += size / 8 + 1) {
        char *const object = GC_malloc_atomic(size);
        assert_ptr_equal(GC_base(object + size), object);
    }
}

TEST(no_byte_is_added_without_interior_pointers) {
    GC_set_all_interior_pointers(0);
    GC_init();
    assert_int_equal(GC_size(GC_malloc(16)), 16);
    assert_int_equal(GC_size(GC_malloc(0)), 16);
}

TEST(size_zero_gives_distinct_objects) {
    void *const first = GC_malloc(0);
    assert_ptr_equal(GC_base(first), first);
    assert_ptr_not_equal(first, GC_malloc(0));
    GC_free(first);
}

TEST(scanned_objects_are_zero_when_memory_is_reused) {
    for (int round = 0; round < 20; round++) {
        for (size_t size = 1; size < MIB; size += size / 4 + 1) {
            void *const object = round % 4 ? GC_malloc(size) : GC_malloc_uncollectable(size);
            assert_true(all_bytes_are(object, size, 0));
            assert_int_equal((uintptr_t)object % GC_GRANULE_BYTES, 0);
            memset(object, 0xEE, size);
            memset(GC_malloc_atomic(size), 0xEE, size);
            if (round % 2 == 0) {
                GC_free(object);
            }
        }
    }
}

TEST(foreign_addresses_have_no_base) {
    static int in_data;
    int on_stack = 0;
    char *const object = GC_malloc(100);
    assert_ptr_equal(GC_base(object + 57), object);
    assert_true(GC_is_heap_ptr(object + 57));
    void *const foreign[] = {NULL, &in_data, &on_stack, stdout, object + ((size_t)1 << 33)};
    for (size_t i = 0; i < sizeof foreign / sizeof *foreign; i++) {
        assert_null(GC_base(foreign[i]));
        assert_false(GC_is_heap_ptr(foreign[i]));
    }
    assert_true((void *)object >= GC_least_plausible_heap_addr);
    assert_true((void *)object < GC_greatest_plausible_heap_addr);
}

TEST(realloc_keeps_kind_and_contents) {
    for (int kind = 0; kind < 4; kind++) {
        size_t size = 10;
        char *object = memset(GC_generic_or_special_malloc(size, kind), 'x', size);
        while (size < (size_t)2 * MIB) {
            const size_t larger = size + size / 2;
            object = GC_realloc(object, larger);
            assert_int_equal(GC_get_kind_and_size(object, NULL), kind);
            assert_true(all_bytes_are(object, size, 'x'));
            assert_true(kind == 0 || kind == 3 || all_bytes_are(object + size, larger - size, 0));
            memset(object, 'x', size = larger);
        }
        assert_true(all_bytes_are(GC_realloc(object, 5), 5, 'x'));
    }
}

TEST(realloc_clears_what_it_gives_up) {
    char *object = memset(GC_malloc(200), 'x', 200);
    object = GC_realloc(GC_realloc(object, 150), 200);
    assert_true(all_bytes_are(object + 150, 50, 0));
    assert_null(GC_realloc(object, 0));
    assert_true(all_bytes_are(GC_realloc(NULL, 40), 40, 0));
}

TEST(freed_memory_is_reused_without_collecting) {
    GC_init();
    GC_disable();
    GC_free(NULL);
    for (size_t size = 16; size <= MIB; size *= 4) {
        for (int round = 0; round < 400; round++) {
            void *batch[64];
            const size_t count = size > (size_t)16 * KIB ? 2 : 64;
            for (size_t i = 0; i < count; i++) {
                batch[i] = i % 2 ? GC_malloc(size) : GC_malloc_atomic_uncollectable(size);
            }
            for (size_t i = 0; i < count; i++) {
                GC_free(batch[i]);
            }
        }
    }
    assert_in_range(GC_get_heap_size(), 1, 16 * MIB);
}

TEST(a_freed_large_block_comes_back_clear_and_only_where_it_fits) {
    for (size_t round = 0; round < 300; round++) {
        const size_t size = 40 * KIB + round / 3 % 4 * 3000 + round % 3;
        char *const block = round % 50 < 40 ? GC_malloc(size) : GC_malloc_uncollectable(size);
        assert_in_range(GC_size(block), size, size + 4 * KIB);
        assert_true(all_bytes_are(block, size, 0));
        memset(block, 'x', size);
        GC_free(block);
        if (round % 16 == 0) {
            GC_gcollect();
        }
    }
    assert_int_equal(GC_get_non_gc_bytes(), 0);
}

TEST(mass_frees_serve_other_sizes) {
    enum { COUNT = 100000 };
    void **const all = GC_malloc(COUNT * sizeof *all);
    for (size_t size = 100; size < 400; size += 32) {
        for (size_t i = 0; i < COUNT; i++) {
            all[i] = GC_malloc_atomic(size);
        }
        for (size_t i = 0; i < COUNT; i++) {
            GC_free(all[i]);
        }
    }
    assert_in_range(GC_get_heap_size(), 1, 128 * MIB);
}

TEST(free_a_stack_address) {
    GC_init();
    GC_free(&unused);
}

TEST(free_an_interior_address) {
    GC_free((char *)GC_malloc(100) + 16);
}

TEST(free_twice) {
    void *const object = GC_malloc(100);
    GC_free(object);
    GC_free(object);
}

TEST(allocate_an_unknown_kind) {
    GC_reachable_here(GC_generic_malloc(16, 23));
}

TEST(misuse_stops_the_program_by_name) {
    expect_abort(free_a_stack_address, NULL, "GC_free");
    expect_abort(free_an_interior_address, NULL, "GC_free");
    expect_abort(free_twice, NULL, "GC_free");
    expect_abort(allocate_an_unknown_kind, NULL, "kind 23");
}

TEST(aligned_objects_are_aligned_and_retained) {
    GC_set_all_interior_pointers(0);
    static void *kept[32];
    size_t count = 0;
    for (size_t align = 8; align <= 4096; align *= 2) {
        kept[count++] = watch(GC_memalign(align, 40));
        assert_int_equal(GC_posix_memalign(&kept[count++], align, 5000), 0);
        assert_int_equal((uintptr_t)kept[count - 1] % align, 0);
        assert_int_equal((uintptr_t)kept[count - 2] % align, 0);
    }
    assert_int_equal(GC_posix_memalign(&kept[count], 24, 8), EINVAL);
    assert_watched_live();
}

TEST(strings_are_copied) {
    assert_string_equal(GC_strdup("windrow"), "windrow");
    assert_string_equal(GC_strndup("windrow", 4), "wind");
    assert_string_equal(GC_strndup("row", 100), "row");
    assert_string_equal(GC_debug_strdup("row", GC_EXTRAS), "row");
    assert_null(GC_strdup(NULL));
}

TEST(many_gives_a_chain_of_clear_cells) {
    static void *chain;
    churn((size_t)8 * MIB);
    for (size_t size = 16; size <= 8192; size *= 2) {
        GC_generic_malloc_many(size, GC_I_NORMAL, &chain);
        assert_non_null(chain);
        for (char *cell = chain; cell; cell = GC_NEXT(cell)) {
            assert_true(GC_size(watch(cell)) >= size);
            assert_true(all_bytes_are(cell + sizeof(void *), size - sizeof(void *), 0));
        }
        assert_watched_live();
        (void)watched_mostly_dead();
    }
    assert_int_equal(GC_size(GC_malloc_many(16)), 32);
}

/* NOLINTNEXTLINE(readability-function-size): the bulk is the header's macros */
TEST(inline_allocation_from_the_header_works) {
    GC_set_all_interior_pointers(0);
    GC_init();
    static void *free_lists[GC_TINY_FREELISTS];
    void **list = NULL;
    for (uintptr_t i = 1; i <= 500000; i++) {
        GC_CONS(list, i, list, free_lists);
    }
    for (uintptr_t i = 500000; i > 0; i--, list = list[1]) {
        assert_int_equal((uintptr_t)list[0], i);
    }
}

TEST(debugging_allocators_work) {
    char *object = memset(GC_debug_malloc(30, GC_EXTRAS), 'x', 30);
    assert_ptr_equal(GC_USR_PTR_FROM_BASE(GC_base(object)), object);
    object = GC_debug_realloc(object, 300, GC_EXTRAS);
    assert_true(all_bytes_are(object, 30, 'x') && all_bytes_are(object + 30, 270, 0));
    GC_debug_free(object);
}

static int check_failures;

static void count_one(void *pointer) {
    check_failures += pointer != NULL;
}

static void count_two(void *first, void *second) {
    check_failures += first != second;
}

TEST(pointer_checks_call_their_print_procedures) {
    GC_set_all_interior_pointers(0);
    GC_init();
    GC_same_obj_print_proc = count_two;
    GC_is_valid_displacement_print_proc = count_one;
    char *const object = GC_malloc(64);
    void *cursor = object;
    assert_ptr_equal(GC_same_obj(object + 8, object), object + 8);
    assert_ptr_equal(GC_is_valid_displacement(object), object);
    assert_ptr_equal(GC_is_visible(object), object);
    GC_register_displacement(8);
    GC_register_displacement(16);
    assert_ptr_equal(GC_post_incr(&cursor, 8), object);
    assert_ptr_equal(GC_pre_incr(&cursor, 8), object + 16);
    assert_int_equal(check_failures, 0);
    GC_same_obj(object + 64, object);
    GC_is_valid_displacement(object + 40);
    assert_int_equal(check_failures, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ABI_TEST(the_first_allocation_initialises),
        ABI_TEST(a_byte_is_added_for_pointers_past_the_end),
        ABI_TEST(no_byte_is_added_without_interior_pointers),
        ABI_TEST(size_zero_gives_distinct_objects),
        ABI_TEST(scanned_objects_are_zero_when_memory_is_reused),
        ABI_TEST(foreign_addresses_have_no_base),
        ABI_TEST(realloc_keeps_kind_and_contents),
        ABI_TEST(realloc_clears_what_it_gives_up),
        ABI_TEST(freed_memory_is_reused_without_collecting),
        WINDROW_TEST(a_freed_large_block_comes_back_clear_and_only_where_it_fits),
        WINDROW_TEST(mass_frees_serve_other_sizes),
        WINDROW_TEST(misuse_stops_the_program_by_name),
        ABI_TEST(aligned_objects_are_aligned_and_retained),
        ABI_TEST(strings_are_copied),
        ABI_TEST(many_gives_a_chain_of_clear_cells),
        ABI_TEST(inline_allocation_from_the_header_works),
        ABI_TEST(debugging_allocators_work),
        ABI_TEST(pointer_checks_call_their_print_procedures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
