/* Minor collections and concurrent cycles, as a client sees them. */
#include "harness.h"

#include <sys/mman.h>

#include "support/watch.h"

typedef struct node {
    struct node *next;
    void *item;
} node;

enum { OLD_NODES = 200000 };

static node *volatile old_list;

static node *make_list(size_t count) {
    node *head = NULL;
    while (count-- > 0) {
        node *const fresh = GC_malloc(sizeof *fresh);
        fresh->next = head;
        head = fresh;
    }
    return head;
}

/* No major cycle comes unless the test asks. */
static void start_tracking(void) {
    setenv("WINDROW_OPTIONS", "tracking=on,growth=10000,pause=1s,workers=0,slice=2us", 1);
    GC_enable_incremental();
    assert_true(GC_is_incremental_mode());
    assert_int_equal(GC_incremental_protection_needs(), GC_PROTECTS_NONE);
    GC_disable();
    old_list = make_list(OLD_NODES);
    GC_enable();
    collect();
}

/* The first may be one that only promotes. */
static void await_minor_collections(GC_word count) {
    scrub_stack();
    for (const GC_word end = GC_get_gc_no() + count; GC_get_gc_no() < end;) {
        churn((size_t)16 * KIB);
    }
}

static NOINLINE void hang_watched_objects(bool kept) {
    node *holder = old_list;
    for (size_t i = 0; i < MANY; i++) {
        void *const object = watch(GC_malloc(32));
        holder->item = kept ? object : NULL;
        for (size_t step = 0; step < OLD_NODES / MANY - 1; step++) {
            holder = holder->next;
        }
    }
}

TEST(minor_collections_keep_what_old_objects_hold_and_leave_old_garbage) {
    const uint64_t start = test_now_ns();
    start_tracking();
    await_minor_collections(12);
    hang_watched_objects(true);
    await_minor_collections(3);
    assert_int_equal(watched_gone(), 0);
    old_list = NULL;
    await_minor_collections(3);
    const size_t gone = watched_gone();
    const bool idle_cycle_possible = test_now_ns() - start > UINT64_C(1000000000);
    assert_true(gone == 0 || idle_cycle_possible);
}

static size_t finalized;

static void count_finalized(void *object, void *data) {
    assert_true(object && *(const int *)data == 7);
    finalized++;
}

static NOINLINE void drop_finalizable_objects(void) {
    for (size_t i = 0; i < MANY; i++) {
        int *const data = GC_malloc_atomic(sizeof *data);
        *data = 7;
        GC_register_finalizer(GC_malloc(32), count_finalized, data, NULL, NULL);
    }
}

TEST(they_clear_links_and_run_finalizers_for_young_garbage) {
    start_tracking();
    await_minor_collections(12);
    hang_watched_objects(false);
    drop_finalizable_objects();
    await_minor_collections(2);
    assert_in_range(watched_gone(), MANY * 9 / 10, MANY);
    assert_in_range(finalized, MANY * 9 / 10, MANY);
}

static void **outside;
static size_t starts, pushes;

static struct GC_ms_entry *mark_outside(GC_word *object, struct GC_ms_entry *top,
                                        struct GC_ms_entry *limit, GC_word unused) {
    (void)unused;
    for (size_t i = 0; *object && i < MANY / 2; i++) {
        top = GC_MARK_AND_PUSH(outside[i], top, limit, NULL);
    }
    return top;
}

static void push_outside(void) {
    assert_int_equal(++pushes, starts);
    GC_push_all(outside + MANY / 2, outside + MANY);
}

static void count_start(void) {
    starts++;
}

static NOINLINE void move_outside(void) {
    size_t count = 0;
    for (node *holder = old_list; holder; holder = holder->next) {
        if (holder->item) {
            outside[count++] = holder->item;
            holder->item = NULL;
        }
    }
}

static void begin_cycle(void) {
    GC_start_incremental_collection();
    for (size_t i = 0; i < 4; i++) {
        assert_true(GC_collect_a_little());
    }
}

static void finish_cycle(void) {
    scrub_stack();
    while (GC_collect_a_little()) {
    }
}

TEST(mark_procedures_and_the_hook_are_asked_in_every_kind_of_collection) {
    outside = calloc(MANY, sizeof *outside);
    start_tracking();
    const unsigned kind =
        GC_new_kind(GC_new_free_list(), GC_MAKE_PROC(GC_new_proc(mark_outside), 0), 0, 1);
    GC_word *const holder = GC_generic_malloc(16, (int)kind);
    *holder = 1;
    GC_set_start_callback(count_start);
    GC_set_push_other_roots(push_outside);
    const GC_word before = GC_get_gc_no();
    await_minor_collections(12);
    hang_watched_objects(true);
    move_outside();
    await_minor_collections(3);
    assert_int_equal(watched_gone(), 0);

    assert_int_equal(watched_dead(), 0);
    memset(outside, 0, MANY * sizeof *outside);
    assert_watched_die();
    hang_watched_objects(true);
    begin_cycle();
    move_outside();
    finish_cycle();
    assert_int_equal(watched_gone(), 0);
    assert_int_equal(pushes, GC_get_gc_no() - before);
    GC_reachable_here(holder);
}

static void **volatile revived;

/* The link is in plain memory, as Crystal's are, and reading it calls nothing. */
TEST(an_object_read_from_a_link_during_a_cycle_lives) {
    void **const link = calloc(1, sizeof *link);
    start_tracking();
    old_list->item = *link = watch(GC_malloc(32));
    GC_general_register_disappearing_link(link, *link);
    collect();
    old_list->item = NULL;
    scrub_stack();
    begin_cycle();
    revived = *link;
    finish_cycle();
    assert_true(revived && *link == revived && watched_gone() == 0);
    GC_unregister_disappearing_link(link);
    free(link);
}

TEST(a_cycle_in_slices_frees_old_garbage) {
    start_tracking();
    hang_watched_objects(true);
    collect();
    for (node *holder = old_list; holder; holder = holder->next) {
        holder->item = NULL;
    }
    begin_cycle();
    assert_int_equal(watched_gone(), 0);
    finish_cycle();
    assert_in_range(watched_gone(), MANY * 9 / 10, MANY);
}

enum { ENTRIES = 40 * MANY };

/* Outside the heap. Each object has a link here, and a finalizer whose data only the table holds.
 */
static struct entry {
    void *link, *root;
    bool finalized;
} * entries;

static void finalize_entry(void *object, void *data) {
    struct entry *const entry = *(struct entry **)data;
    assert_true(*(struct entry **)object == entry && !entry->root && !entry->link);
    entry->finalized = true;
}

static void *new_naming(struct entry *entry) {
    struct entry **const object = GC_malloc_atomic(sizeof(void *));
    *object = entry;
    return object;
}

static NOINLINE void make_entries(void) {
    entries = calloc(ENTRIES, sizeof *entries);
    for (struct entry *entry = entries; entry < entries + ENTRIES; entry++) {
        GC_add_roots(&entry->root, &entry->root + 1);
        entry->link = entry->root = new_naming(entry);
        GC_general_register_disappearing_link(&entry->link, entry->root);
        GC_register_finalizer(entry->root, finalize_entry, new_naming(entry), NULL, NULL);
    }
}

/* Revives an object or drops it. Registering again moves entries within the table. */
static NOINLINE void change_entry(rng *random) {
    struct entry *const entry = &entries[rng_below(random, ENTRIES)];
    entry->root = rng_below(random, 2) ? entry->link : NULL;
    if (entry->root && rng_below(random, 2)) {
        assert_true(GC_unregister_disappearing_link(&entry->link));
        GC_general_register_disappearing_link(&entry->link, entry->root);
        GC_register_finalizer(entry->root, finalize_entry, new_naming(entry), NULL, NULL);
    }
}

TEST(many_roots_links_and_finalizers_may_change_throughout_a_cycle) {
    rng random = rng_new(0);
    start_tracking();
    make_entries();
    await_minor_collections(3);
    for (size_t round = 0; round < 3; round++) {
        finish_cycle();
        for (size_t i = round; i < ENTRIES; i += 4) {
            entries[i].root = NULL;
        }
        GC_start_incremental_collection();
        while (GC_collect_a_little()) {
            change_entry(&random);
        }
        churn((size_t)2 * MIB);
        size_t ended = 0;
        for (const struct entry *entry = entries; entry < entries + ENTRIES; entry++) {
            assert_int_equal(entry->finalized, !entry->link);
            assert_true(entry->link ? GC_base(entry->link) && *(void **)entry->link == entry
                                    : !entry->root);
            ended += entry->finalized;
        }
        assert_true(ended > (round + 1) * ENTRIES / 8);
    }
}

enum { RANGES = 64, RANGE = 16 * KIB, SPACING = 4 * RANGE };

static NOINLINE void store_in_some_ranges(char *ranges, size_t round) {
    for (size_t i = round; i < RANGES; i += 5) {
        *(void **)(ranges + i * SPACING + round * 3 * KIB) = watch(GC_malloc(32));
    }
}

/* They are asked about together, as the stacks of sleeping threads are. */
TEST(ranges_that_lie_close_together_are_scanned_once_written_or_mapped_afresh) {
    const int access = PROT_READ | PROT_WRITE;
    char *const ranges =
        mmap(NULL, (size_t)RANGES * SPACING, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    start_tracking();
    for (char *range = ranges; range < ranges + (size_t)RANGES * SPACING; range += SPACING) {
        GC_add_roots(range, range + RANGE);
    }
    for (size_t round = 0; round < 5; round++) {
        await_minor_collections(3);
        char *const range = ranges + round * SPACING;
        assert_ptr_equal(mmap(range, RANGE, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
                         range);
        store_in_some_ranges(ranges, round);
    }
    await_minor_collections(3);
    assert_watched_live();
}

static void *volatile blocks[64];

TEST(objects_can_be_freed_while_they_are_being_marked) {
    start_tracking();
    for (size_t round = 0; round < 4; round++) {
        for (size_t i = 0; i < 64; i++) {
            blocks[i] = i % 2 ? GC_malloc(i % 4 == 1 ? 64 : MIB) : GC_malloc_uncollectable(MIB);
        }
        begin_cycle();
        for (size_t i = 0; i < 64; i++) {
            GC_free(blocks[i]);
            blocks[i] = NULL;
            churn((size_t)4 * KIB);
            GC_collect_a_little();
        }
        finish_cycle();
    }
    assert_in_range(GC_get_memory_use(), 0, 32 * MIB);
}

TEST(a_large_heap_is_tracked_unasked_and_stays_single_threaded) {
    GC_init();
    assert_false(GC_is_incremental_mode());
    for (size_t count = 0; !GC_is_incremental_mode(); count++) {
        node *const fresh = GC_malloc(sizeof *fresh);
        fresh->next = old_list;
        old_list = fresh;
        assert_true(count < (size_t)16 * MIB);
    }
    FILE *const status = fopen("/proc/self/status", "re");
    char text[4096] = "";
    assert_true(fread(text, 1, sizeof text - 1, status) > 0);
    if (!process_is_instrumented()) {
        assert_contains(text, "Threads:\t1\n");
    }
    (void)fclose(status);
}

TEST(the_full_frequency_bounds_how_long_old_garbage_lasts) {
    start_tracking();
    hang_watched_objects(true);
    collect();
    for (node *holder = old_list; holder; holder = holder->next) {
        holder->item = NULL;
    }
    GC_set_full_freq(2);
    await_minor_collections(4);
    finish_cycle();
    assert_in_range(watched_gone(), MANY * 9 / 10, MANY);
}

static void count_closure(void *object, void *counter) {
    assert_non_null(object);
    ++*(size_t *)counter;
}

static NOINLINE void hang_finalized_objects(void) {
    static const struct GC_finalizer_closure closure = {count_closure, &finalized};
    node *holder = old_list;
    for (size_t i = 0; i < MANY; i++, holder = holder->next) {
        holder->item = GC_finalized_malloc(32, &closure);
    }
}

TEST(an_object_is_disclaimed_once_by_a_collection_that_also_ends_a_cycle) {
    start_tracking();
    GC_init_finalized_malloc();
    hang_finalized_objects();
    collect();
    node *holder = old_list;
    for (size_t i = 0; i < MANY; i++, holder = holder->next) {
        holder->item = NULL;
    }
    GC_start_incremental_collection();
    collect();
    collect();
    assert_in_range(finalized, MANY * 9 / 10, MANY);
}

/* Markers look through slots that a thread has yet to take. A dead node's link that was left in one
 * could keep a whole queue of dead nodes. */
TEST(slots_are_clean_before_they_are_taken_during_a_cycle) {
    start_tracking();
    for (size_t i = 0; i < OLD_NODES; i++) {
        memset(GC_malloc(sizeof(node)), 0xDD, sizeof(node));
    }
    collect();
    GC_start_incremental_collection();
    const GC_word pauses = GC_get_gc_no();
    size_t checked = 0;
    for (char *volatile last = GC_malloc(sizeof(node));
         checked < 100 && GC_get_gc_no() == pauses;) {
        char *const next = last + GC_size(last);
        const bool in_use = GC_base(next) != NULL;
        const bool clean = in_use && all_bytes_are(next, sizeof(node), 0);
        last = GC_malloc(sizeof(node));
        if (in_use && last == next && GC_get_gc_no() == pauses) {
            assert_true(clean);
            checked++;
        }
    }
    assert_true(checked > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WINDROW_TEST(minor_collections_keep_what_old_objects_hold_and_leave_old_garbage),
        WINDROW_TEST(they_clear_links_and_run_finalizers_for_young_garbage),
        WINDROW_TEST(mark_procedures_and_the_hook_are_asked_in_every_kind_of_collection),
        WINDROW_TEST(an_object_read_from_a_link_during_a_cycle_lives),
        WINDROW_TEST(a_cycle_in_slices_frees_old_garbage),
        WINDROW_TEST(many_roots_links_and_finalizers_may_change_throughout_a_cycle),
        WINDROW_TEST(ranges_that_lie_close_together_are_scanned_once_written_or_mapped_afresh),
        WINDROW_TEST(objects_can_be_freed_while_they_are_being_marked),
        WINDROW_TEST(an_object_is_disclaimed_once_by_a_collection_that_also_ends_a_cycle),
        WINDROW_TEST(slots_are_clean_before_they_are_taken_during_a_cycle),
        WINDROW_TEST(a_large_heap_is_tracked_unasked_and_stays_single_threaded),
        WINDROW_TEST(the_full_frequency_bounds_how_long_old_garbage_lasts),
    };
    return kernel_watches_pages() ? cmocka_run_group_tests(tests, NULL, NULL) : 0;
}
