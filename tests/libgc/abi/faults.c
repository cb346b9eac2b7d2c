/* Faults that users of other collectors have hit. Those of roots and threads are tested there. */
#include "harness.h"

#include <dlfcn.h>
#include <limits.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

/* A line of /proc/self/status, in bytes. */
static size_t status_bytes(const char *name) {
    FILE *const status = fopen("/proc/self/status", "re");
    size_t kib = 0;
    for (char line[256]; fgets(line, sizeof line, status);) {
        kib = strncmp(line, name, strlen(name)) ? kib : strtoul(line + strlen(name), NULL, 10);
    }
    (void)fclose(status);
    return kib * KIB;
}

static size_t count_mappings(void) {
    FILE *const maps = fopen("/proc/self/maps", "re");
    size_t lines = 0;
    for (int byte; (byte = fgetc(maps)) != EOF;) {
        lines += byte == '\n';
    }
    (void)fclose(maps);
    return lines;
}

static void *blocks[4096];

static NOINLINE void fill_blocks(size_t count, size_t size) {
    for (size_t i = 0; i < count; i++) {
        blocks[i] = memset(GC_malloc(size), 1, size);
    }
}

static void do_nothing(void *object, void *data) {
    (void)object;
    (void)data;
}

/* They come to over 60 MiB. */
TEST(the_table_and_the_queue_of_finalizers_shrink_again) {
    const size_t before = status_bytes("VmRSS:");
    GC_disable();
    for (size_t i = 0; i < 1000000; i++) {
        GC_register_finalizer_no_order(GC_malloc_atomic(8), do_nothing, NULL, NULL, NULL);
    }
    GC_enable();
    for (int round = 0; round < 3; round++) {
        GC_gcollect_and_unmap();
        GC_invoke_finalizers();
    }
    assert_in_range(status_bytes("VmRSS:"), 0, before + (size_t)24 * MIB);
}

/* It comes to 36 MiB. */
TEST(so_does_a_table_whose_entries_the_program_removes) {
    enum { LINKS = 1000000 };
    void **const links = memset(malloc(LINKS * sizeof *links), 1, LINKS * sizeof *links);
    blocks[0] = GC_malloc(8);
    GC_disable();
    const size_t before = status_bytes("VmRSS:");
    for (size_t i = 0; i < LINKS; i++) {
        assert_int_equal(GC_general_register_disappearing_link(&links[i], blocks[0]), GC_SUCCESS);
    }
    for (size_t i = 0; i < LINKS; i++) {
        assert_true(GC_unregister_disappearing_link(&links[i]));
    }
    assert_in_range(status_bytes("VmRSS:"), 0, before + (size_t)16 * MIB);
    free((void *)links);
}

TEST(memory_is_returned_once_the_program_runs_lightly) {
    fill_blocks(test_size(512, 4096), (size_t)256 * KIB);
    memset(blocks, 0, sizeof blocks);
    const uint64_t deadline = test_now_ns() + UINT64_C(200000000000);
    while (status_bytes("VmRSS:") > (size_t)32 * MIB) {
        assert_true(test_now_ns() < deadline);
        churn(KIB);
        test_sleep_us(10000);
    }
}

TEST(short_lived_large_blocks_level_off) {
    rng random = rng_new(0);
    for (size_t i = 0; i < test_size(5000, 500000); i++) {
        const size_t size = (size_t)2 * KIB << rng_below(&random, 10);
        blocks[i % 8] = GC_malloc_atomic(size + rng_below(&random, size));
        assert_in_range(GC_get_heap_size(), 0, 48 * MIB);
    }
}

/* There are two false pointers to a block on average, so most places would keep one for ever. */
static void allocate_among_false_pointers(size_t size) {
    enum { WORDS = 2048, BLOCKS = 400 };
    volatile uintptr_t *const words = GC_malloc(WORDS * sizeof *words);
    for (size_t i = 0; i < WORDS; i++) {
        words[i] = (uintptr_t)words + (uintptr_t)random() % (WORDS / 2 * size);
    }
    for (size_t i = 0; i < BLOCKS * MIB / size; i++) {
        assert_non_null(GC_malloc_atomic(size));
    }
    collect();
    assert_in_range(GC_get_memory_use(), 0, (size_t)4 * MIB + BLOCKS / 16 * size);
    GC_reachable_here(words);
}

TEST(large_blocks_avoid_false_pointers) {
    allocate_among_false_pointers(MIB);
}

TEST(so_do_blocks_of_a_few_pages) {
    allocate_among_false_pointers((size_t)48 * KIB);
}

TEST(among_false_pointers_the_heap_stays_small) {
    enum { WORDS = 16384, BLOCK = 64 * KIB };
    volatile uintptr_t *const words = GC_malloc(WORDS * sizeof *words);
    for (size_t i = 0; i < WORDS; i++) {
        words[i] = (uintptr_t)words + 2 * (uintptr_t)random();
    }
    for (size_t i = 0; i < 4096; i++) {
        assert_non_null(GC_malloc_atomic(BLOCK));
    }
    assert_in_range(GC_get_heap_size(), 0, 2 * MIB);
    GC_reachable_here(words);
}

TEST(a_buffer_that_is_copied_as_it_grows_reuses_its_pages) {
    enum { STEP = 128 * KIB, FINAL = 32 * MIB };
    char *buffer = GC_malloc_atomic(STEP);
    for (size_t size = STEP; size < FINAL; size += STEP) {
        char *const larger = GC_malloc_atomic(size + STEP);
        for (size_t at = 0; at < size; at += (size_t)4 * KIB) {
            larger[at] = buffer[at];
        }
        buffer = larger;
    }
    struct rusage usage;
    assert_int_equal(getrusage(RUSAGE_SELF, &usage), 0);
    assert_in_range(usage.ru_minflt, 0, 16 * (FINAL / 4 / KIB));
}

TEST(with_almost_nothing_free_allocation_fails_rather_than_crawls) {
    static void **volatile list;
    GC_set_warn_proc(GC_ignore_warn_proc);
    GC_set_max_heap_size((size_t)16 * MIB);
    for (void **fresh = NULL; (fresh = GC_malloc(31)); list = fresh) {
        *fresh = list;
    }
    void **cell = list;
    for (size_t i = 0; i < 250 && cell; i++) {
        list = *cell;
        *cell = NULL;
        cell = list;
    }
    const GC_word before = GC_get_gc_no();
    for (size_t i = 0; i < 1000000 && GC_malloc(31); i++) {
        assert_in_range(GC_get_gc_no() - before, 0, 50);
    }
}

static atomic_size_t starts;

static void count_start(void) {
    starts++;
}

/* Callbacks are for collections inside the program's own calls. */
static void drop_blocks_and_sleep(void) {
    enum { BLOCKS = 2048, BLOCK = 32 * KIB, PATIENCE = 1000, NAP_MS = 100 };
    GC_set_start_callback(count_start);
    fill_blocks(BLOCKS, BLOCK);
    const size_t full = GC_get_heap_size();
    const size_t starts_before = starts;
    memset(blocks, 0, sizeof blocks);
    for (int i = 0; i < PATIENCE && GC_get_heap_size() > full / 2; i++) {
        const uint64_t start = test_now_ns();
        assert_int_equal(i % 2 ? usleep(NAP_MS * 1000) : poll(NULL, 0, NAP_MS), 0);
        assert_true(test_now_ns() - start >= NAP_MS * UINT64_C(1000000));
    }
    assert_in_range(GC_get_heap_size(), 0, full / 2);
    assert_int_equal(starts, starts_before);
}

TEST(an_idle_program_with_threads_gives_its_memory_back) {
    GC_allow_register_threads();
    drop_blocks_and_sleep();
}

TEST(so_does_one_that_stays_single_threaded) {
    drop_blocks_and_sleep();
    assert_int_equal(status_bytes("Threads:") / KIB, 1);
}

TEST(returning_every_second_block_adds_no_mappings) {
    GC_init();
    const size_t before = count_mappings();
    for (int round = 0; round < 3; round++) {
        fill_blocks(1024, (size_t)40 * KIB);
        for (size_t i = 0; i < 1024; i += 2) {
            GC_free(blocks[i]);
        }
        GC_gcollect_and_unmap();
        assert_true(GC_get_unmapped_bytes() >= (size_t)16 * MIB);
        assert_true(all_bytes_are(blocks[511], (size_t)40 * KIB, 1));
    }
    assert_in_range(count_mappings(), 0, before + 24);
}

TEST(exhaustion_under_an_address_limit_can_be_handled) {
    const rlim_t limit = status_bytes("VmSize:") + (size_t)256 * MIB;
    assert_int_equal(setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit}), 0);
    GC_set_warn_proc(GC_ignore_warn_proc);
    size_t count = 0;
    while ((blocks[count] = GC_malloc_atomic(MIB)) != NULL) {
        count++;
    }
    assert_in_range(count, 64, 256);
    memset(blocks, 0, sizeof blocks);
    churn((size_t)16 * MIB);
}

TEST(long_lists_and_wide_arrays_are_marked_in_bounded_space) {
    const size_t count = test_size(2000000, 50000000);
    void **const array = GC_malloc(count * sizeof *array);
    void **list = NULL;
    for (size_t i = 0; i < count; i++) {
        void **const head = GC_malloc(sizeof *head);
        *head = list;
        list = head;
        array[i] = GC_malloc_atomic(1);
    }
    const size_t before = status_bytes("VmRSS:");
    const size_t heap = GC_get_heap_size();
    collect();
    /* A helper may fault in free pages ahead of the heap. */
    const size_t ahead = GC_get_heap_size() > heap ? GC_get_heap_size() - heap : 0;
    assert_in_range(status_bytes("VmRSS:"), 0, before + before / 16 + ahead);
    for (size_t i = 0; i < count; i++, list = *list) {
        assert_ptr_equal(GC_base(array[i]), array[i]);
        assert_ptr_equal(GC_base(list), list);
    }
}

static size_t outside_bytes;

static void release_outside(void *object, void *size) {
    outside_bytes -= object ? (size_t)size : 0;
}

TEST(reported_outside_memory_stays_bounded) {
    for (int i = 0; i < 1000; i++) {
        GC_register_finalizer(GC_malloc(16), release_outside, (void *)((size_t)8 * MIB), NULL,
                              NULL);
        outside_bytes += (size_t)8 * MIB;
        GC_incr_bytes_allocd((size_t)8 * MIB);
        assert_in_range(outside_bytes, 0, 128 * MIB);
    }
}

static int most_threads;

static void note_threads(GC_EventType event) {
    if (event == GC_EVENT_END && status_bytes("Threads:") / KIB > 1) {
        most_threads = 2;
    }
}

TEST(a_tiny_heap_starts_no_threads) {
    setenv("GC_NPROCS", "64", 1);
    setenv("GC_MAXIMUM_HEAP_SIZE", "1500K", 1);
    GC_start_mark_threads();
    GC_set_on_collection_event(note_threads);
    churn((size_t)32 * MIB);
    assert_true(GC_get_gc_no() > 0 && most_threads == 0);
}

static void *read_a_message(void *descriptor) {
    char *const buffer = GC_malloc(64 * (size_t)KIB);
    const bool arrived = read(*(const int *)descriptor, buffer, 64 * (size_t)KIB) == 6;
    return arrived ? buffer : NULL;
}

TEST(a_read_fills_a_buffer_across_collections) {
    int ends[2];
    pthread_t thread;
    void *message = NULL;
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(GC_pthread_create(&thread, NULL, read_a_message, &ends[0]), 0);
    churn((size_t)32 * MIB);
    assert_int_equal(write(ends[1], "hello", 6), 6);
    churn((size_t)8 * MIB);
    assert_int_equal(GC_pthread_join(thread, &message), 0);
    assert_non_null(message);
    assert_string_equal(message, "hello");
}

/* The library's mappings and threads come through here, and fail once this reaches 0. */
static atomic_long calls_until_failure = LONG_MAX;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
void *mmap(void *start, size_t size, int access, int flags, int file, off_t offset) {
    if (calls_until_failure-- == 0) {
        errno = ENOMEM;
        return MAP_FAILED;
    }
    return (void *)syscall(SYS_mmap, start, size, access, flags, file, offset);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *),
                   void *argument) {
    __typeof__(pthread_create) *real = NULL;
    *(void **)&real = dlsym(RTLD_NEXT, "pthread_create");
    return calls_until_failure-- == 0 ? EAGAIN : real(thread, attributes, function, argument);
}

static void ignore_finalization(void *object, void *data) {
    GC_reachable_here(object);
    GC_reachable_here(data);
}

enum { NOTHING_FAILED = 9 };

static void build_with_a_failure(void *calls) {
    calls_until_failure = *(const long *)calls;
    GC_set_warn_proc(GC_ignore_warn_proc);
    size_t length = 0;
    size_t **list = NULL;
    for (size_t i = 0; i < 8000; i++) {
        size_t **const head = GC_malloc(4 * sizeof *head + i % 1000);
        if (head) {
            head[0] = (size_t *)list;
            head[1] = (size_t *)length++;
            list = head;
            GC_register_finalizer_no_order(GC_malloc(16), ignore_finalization, NULL, NULL, NULL);
            GC_register_disappearing_link((void **)&head[2]);
        }
    }
    collect();
    for (; length > 0; list = (size_t **)list[0]) {
        assert_int_equal((size_t)list[1], --length);
    }
    _exit(calls_until_failure >= 0 ? NOTHING_FAILED : 0);
}

TEST(whichever_mapping_or_thread_fails_nothing_live_is_lost) {
    long calls = 0;
    for (child_result result = {0}; result.exit_code != NOTHING_FAILED; calls++) {
        result = run_in_child(build_with_a_failure, &calls);
        if (result.signal != 0) {
            assert_int_equal(result.signal, SIGABRT);
            assert_contains(result.errors.text, "windrow: GC_");
        }
    }
    assert_true(calls > 8);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ABI_TEST(a_read_fills_a_buffer_across_collections),
        WINDROW_TEST(whichever_mapping_or_thread_fails_nothing_live_is_lost),
        WINDROW_TEST(memory_is_returned_once_the_program_runs_lightly),
        WINDROW_TEST(the_table_and_the_queue_of_finalizers_shrink_again),
        WINDROW_TEST(so_does_a_table_whose_entries_the_program_removes),
        WINDROW_TEST(short_lived_large_blocks_level_off),
        WINDROW_TEST(large_blocks_avoid_false_pointers),
        WINDROW_TEST(so_do_blocks_of_a_few_pages),
        WINDROW_TEST(among_false_pointers_the_heap_stays_small),
        WINDROW_TEST(a_buffer_that_is_copied_as_it_grows_reuses_its_pages),
        WINDROW_TEST(with_almost_nothing_free_allocation_fails_rather_than_crawls),
        WINDROW_TEST(an_idle_program_with_threads_gives_its_memory_back),
#if defined(__x86_64__) && defined(__GLIBC__)
        WINDROW_TEST(so_does_one_that_stays_single_threaded),
#endif
        WINDROW_TEST(returning_every_second_block_adds_no_mappings),
        WINDROW_TEST(exhaustion_under_an_address_limit_can_be_handled),
        WINDROW_TEST(long_lists_and_wide_arrays_are_marked_in_bounded_space),
        WINDROW_TEST(reported_outside_memory_stays_bounded),
        WINDROW_TEST(a_tiny_heap_starts_no_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
