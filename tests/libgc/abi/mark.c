/* Descriptors, kinds and mark procedures. */
#include "harness.h"

static void **holders[MANY];

typedef void **holder_fn(void);

/* Points word `index` of many holders at new, watched objects. */
static NOINLINE void fill(holder_fn *make, size_t index) {
    for (size_t i = 0; i < MANY; i++) {
        holders[i] = make();
        holders[i][index] = watch(GC_malloc(32));
    }
}

static void assert_traces(holder_fn *make, size_t traced, size_t untraced) {
    fill(make, traced);
    assert_watched_live();
    memset(holders, 0, sizeof holders);
    assert_watched_die();
    fill(make, untraced);
    assert_watched_die();
}

static GC_descr descriptor;
static size_t words;
static int kind;

static void **make_typed(void) {
    return GC_malloc_explicitly_typed(words * sizeof(void *), descriptor);
}

TEST(typed_objects_obey_their_bitmap) {
    static const size_t lengths[] = {2, 5, 62, 63, 64, 65, 200};
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        GC_word bitmap[4] = {0};
        words = lengths[i];
        GC_set_bit(bitmap, words - 1);
        descriptor = GC_make_descriptor(bitmap, words);
        assert_traces(make_typed, words - 1, words - 2);
    }
}

TEST(words_past_the_bitmap_are_not_pointers) {
    words = 6;
    descriptor = GC_make_descriptor(&(GC_word){0xF}, 2);
    assert_traces(make_typed, 1, 2);
}

/* Keeps one object for each of that many descriptors, in each of eight sizes. */
static void **use_many_descriptors(size_t count) {
    void **const kept = GC_malloc(8 * count * sizeof *kept);
    for (size_t i = 0; i < 8 * count; i++) {
        const GC_word bitmap = i / 8 * 2 + 1;
        kept[i] = GC_malloc_explicitly_typed(128 + i % 8 * 16, GC_make_descriptor(&bitmap, 16));
    }
    return kept;
}

TEST(rarely_used_descriptors_take_little_memory) {
    void **const kept = use_many_descriptors(1000);
    assert_in_range(GC_get_heap_size(), 0, 16 * MIB);
    GC_reachable_here(kept);
}

static void **make_resized(void) {
    void **const object = GC_malloc_explicitly_typed(3 * sizeof(void *), descriptor);
    memset(object, 0, GC_size(object));
    return GC_realloc(GC_realloc(object, 2 * sizeof(void *)), words * sizeof(void *));
}

TEST(they_are_obeyed_and_outlast_a_change_of_size) {
    use_many_descriptors(100);
    words = 6;
    descriptor = GC_make_descriptor(&(GC_word){4}, 3);
    assert_traces(make_typed, 2, 1);
    assert_traces(make_resized, 2, 3);
    words = 70;
    descriptor = GC_make_descriptor((GC_word[]){0, 1 << 5}, words);
    assert_traces(make_typed, 69, 68);
}

static void **make_array(void) {
    return GC_calloc_explicitly_typed(words / 3, 3 * sizeof(void *), descriptor);
}

TEST(typed_arrays_repeat_their_bitmap) {
    descriptor = GC_make_descriptor(&(GC_word){2}, 2);
    for (words = 3; words <= 3000; words *= 10) {
        assert_traces(make_array, words - 2, words - 1);
    }
}

static void **make_of_kind(void) {
    return GC_generic_malloc(words * sizeof(void *), kind);
}

static void new_kind(GC_word template, int add_size, size_t object_words) {
    GC_init();
    kind = (int)GC_new_kind(GC_new_free_list(), template, add_size, 1);
    words = object_words;
}

#define WORD_BIT(index) ((GC_word)1 << (63 - (index)))

TEST(kinds_take_length_and_bitmap_descriptors) {
    new_kind(3 * sizeof(void *) | GC_DS_LENGTH, 0, 6);
    assert_traces(make_of_kind, 2, 3);
    new_kind(WORD_BIT(1) | WORD_BIT(4) | GC_DS_BITMAP, 0, 6);
    assert_traces(make_of_kind, 4, 3);
    assert_int_equal(GC_get_kind_and_size(holders[0], NULL), kind);
    new_kind(-(GC_word)(4 * sizeof(void *)) | GC_DS_LENGTH, 1, 7);
    assert_traces(make_of_kind, 3, 5);
}

static void **make_self_describing(void) {
    void **const object = make_of_kind();
    ((GC_word *)object)[1] = WORD_BIT(3) | GC_DS_BITMAP;
    return object;
}

TEST(objects_can_hold_their_own_descriptor) {
    new_kind(sizeof(void *) | GC_DS_PER_OBJECT, 0, 6);
    assert_traces(make_self_describing, 3, 2);
}

static struct GC_ms_entry *mark_one(GC_word *object, struct GC_ms_entry *top,
                                    struct GC_ms_entry *limit, GC_word index) {
    void **const slot = (void **)object + index;
    return GC_MARK_AND_PUSH(*slot, top, limit, slot);
}

TEST(mark_procedures_get_their_environment) {
    GC_init();
    new_kind(GC_MAKE_PROC(GC_new_proc(mark_one), 3), 0, 6);
    assert_traces(make_of_kind, 3, 2);
}

static GC_word vtable[2];

static void **make_gcj(void) {
    void **const object = GC_gcj_malloc(6 * sizeof(void *), vtable);
    assert_ptr_equal(object[0], vtable);
    return object;
}

TEST(gcj_objects_are_described_by_their_vtable) {
    GC_mark_proc procedure = mark_one;
    GC_init_gcj_malloc(GC_GCJ_RESERVED_MARK_PROC_INDEX, *(void **)&procedure);
    vtable[1] = WORD_BIT(2) | GC_DS_BITMAP;
    assert_traces(make_gcj, 2, 3);
    vtable[1] = GC_MAKE_PROC(GC_GCJ_RESERVED_MARK_PROC_INDEX, 4);
    assert_traces(make_gcj, 4, 2);
    assert_int_equal(GC_get_kind_and_size(holders[0], NULL), GC_gcj_kind);
}

enum { EDGES = 1000000 };
static void **edges;

static struct GC_ms_entry *mark_edges(GC_word *object, struct GC_ms_entry *top,
                                      struct GC_ms_entry *limit, GC_word environment) {
    for (size_t i = environment; object[1] && i < EDGES; i++) {
        top = GC_MARK_AND_PUSH(edges[i], top, limit, NULL);
    }
    return top;
}

TEST(a_mark_procedure_can_report_a_million_edges) {
    GC_init();
    new_kind(GC_MAKE_PROC(GC_new_proc(mark_edges), 0), 0, 2);
    edges = calloc(EDGES, sizeof *edges);
    holders[0] = make_of_kind();
    holders[0][1] = edges;
    for (size_t i = 0; i < EDGES; i++) {
        void **const edge = edges[i] = GC_malloc(sizeof(void *));
        *edge = i % 100 ? NULL : watch(GC_malloc(8));
    }
    assert_watched_live();
}

static void count_listed(void *object, size_t size, void *total) {
    size_t actual = 0;
    if (GC_get_kind_and_size(object, &actual) == kind && ((void **)object)[1]) {
        assert_int_equal(size, actual);
        assert_true(GC_is_marked(object));
        ++*(size_t *)total;
    }
}

TEST(reachable_objects_can_be_listed) {
    new_kind(GC_DS_LENGTH, 1, 4);
    fill(make_of_kind, 1);
    fill(make_of_kind, 1);
    collect();
    size_t total = 0;
    GC_alloc_lock();
    GC_enumerate_reachable_objects_inner(count_listed, &total);
    GC_alloc_unlock();
    assert_in_range(total, MANY, MANY + MANY / 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ABI_TEST(typed_objects_obey_their_bitmap),
        ABI_TEST(words_past_the_bitmap_are_not_pointers),
        ABI_TEST(rarely_used_descriptors_take_little_memory),
        WINDROW_TEST(they_are_obeyed_and_outlast_a_change_of_size),
        ABI_TEST(typed_arrays_repeat_their_bitmap),
        ABI_TEST(kinds_take_length_and_bitmap_descriptors),
        ABI_TEST(objects_can_hold_their_own_descriptor),
        ABI_TEST(mark_procedures_get_their_environment),
        ABI_TEST(gcj_objects_are_described_by_their_vtable),
        ABI_TEST(a_mark_procedure_can_report_a_million_edges),
        ABI_TEST(reachable_objects_can_be_listed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
