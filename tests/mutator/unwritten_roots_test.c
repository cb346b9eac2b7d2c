/* Pauses skip the roots that have not been written, and no others. A page that is made unreadable
 * shows that it is skipped. */
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/fixture.h"
#include "support/watch.h"

enum { PAGE = 64 * 1024, WORDS = PAGE / sizeof(void *), PAGES = 16 };

static _Alignas(PAGE) void *volatile statics[PAGES][WORDS];

/* Enough collections for a survey, and for its pages to be read. */
static void settle(fixture *f) {
    for (size_t i = 0; i < 40; i++) {
        i % 4 == 3 ? wr_collect(f->t) : wr_collect_minor(f->t);
    }
}

static void protect(void *volatile *page, int protection) {
    assert_int_equal(mprotect((void *)(uintptr_t)page, PAGE, protection), 0);
}

static NOINLINE void store_new_cell(fixture *f, void *volatile *place, size_t key) {
    *place = cell_new(f->t, &cell_type, key);
}

static void assert_kept(fixture *f, void *volatile *place, size_t key) {
    scrub_stack();
    wr_collect_minor(f->t);
    assert_cell(f->t, *place, key);
    settle(f);
    wr_collect(f->t);
    run_cycle(f);
    assert_cell(f->t, *place, key);
}

/* `pages` are three that are roots, and hold no pointer. */
static void check_pages(fixture *f, void *volatile *pages) {
    void *volatile *const numbers = pages;
    void *volatile *const pointers = pages + WORDS;
    numbers[1] = (void *)12345;
    store_new_cell(f, &pointers[9], 1);
    settle(f);
    protect(numbers, PROT_NONE);
    protect(pointers, PROT_NONE);
    wr_collect_minor(f->t);
    protect(pointers, PROT_READ | PROT_WRITE);
    wr_collect(f->t);
    protect(numbers, PROT_READ | PROT_WRITE);
    assert_cell(f->t, pointers[9], 1);

    store_new_cell(f, &numbers[WORDS - 1], 2);
    assert_kept(f, &numbers[WORDS - 1], 2);
    numbers[WORDS - 1] = pointers[9] = NULL;
}

static void static_data_is_skipped_until_it_is_written(fixture *f) {
    check_pages(f, statics[4]);
}

/* Each pause resets the pages that it finds written, with no further survey. */
static void a_page_that_is_written_now_and_then_is_skipped_in_between(fixture *f) {
    void *volatile *const page = statics[11];
    settle(f);
    for (size_t key = 1; key <= 50; key++) {
        store_new_cell(f, &page[key], key);
        scrub_stack();
        wr_collect_minor(f->t);
        protect(page, PROT_NONE);
        wr_collect_minor(f->t);
        protect(page, PROT_READ | PROT_WRITE);
    }
    wr_collect(f->t);
    for (size_t key = 1; key <= 50; key++) {
        assert_cell(f->t, page[key], key);
        page[key] = NULL;
    }
}

static void one_that_is_written_before_every_pause_loses_nothing(fixture *f) {
    settle(f);
    for (size_t key = 1; key <= 200; key++) {
        store_new_cell(f, &statics[13][key], key);
        scrub_stack();
        key % 16 == 0 ? wr_collect(f->t) : wr_collect_minor(f->t);
    }
    for (size_t key = 1; key <= 200; key++) {
        assert_cell(f->t, statics[13][key], key);
        statics[13][key] = NULL;
    }
}

static void *volatile *map_root_range(fixture *f, void *place, int flags, int file) {
    const size_t size = (size_t)PAGES * PAGE;
    void *const range = mmap(place, size, PROT_READ | PROT_WRITE, flags, file, 0);
    assert_ptr_not_equal(range, MAP_FAILED);
    if (!place) {
        assert_int_equal(wr_root_add_range(f->heap, range, size / sizeof range, &wr_pointer_type),
                         WR_OK);
    }
    return range;
}

static void so_is_a_registered_range(fixture *f) {
    check_pages(f, map_root_range(f, NULL, MAP_PRIVATE | MAP_ANONYMOUS, -1) + WORDS);
}

static void a_range_that_has_ceased_to_be_a_root_is_not_read(fixture *f) {
    void *volatile *const range = map_root_range(f, NULL, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    settle(f);
    store_new_cell(f, &range[0], 7);
    wr_weak *const weak = wr_weak_new(f->t, range[0]);
    assert_int_equal(wr_root_remove_range(f->heap, (void *)(uintptr_t)range, (size_t)PAGES * WORDS,
                                          &wr_pointer_type),
                     WR_OK);
    protect(range, PROT_NONE);
    scrub_stack();
    settle(f);
    wr_collect(f->t);
    assert_null(wr_weak_get(f->t, weak));
}

static void a_range_that_is_mapped_afresh_is_scanned(fixture *f) {
    void *volatile *const range = map_root_range(f, NULL, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    settle(f);
    map_root_range(f, (void *)(uintptr_t)range, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1);
    store_new_cell(f, &range[WORDS], 3);
    assert_kept(f, &range[WORDS], 3);
}

static void so_is_one_that_is_written_through_another_mapping(fixture *f) {
    const int file = (int)syscall(SYS_memfd_create, "roots", 0);
    assert_int_equal(ftruncate(file, (off_t)PAGES * PAGE), 0);
    void *volatile *const range = map_root_range(f, NULL, MAP_SHARED, file);
    settle(f);
    void *volatile *const alias = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    store_new_cell(f, &alias[5], 4);
    assert_kept(f, &range[5], 4);
    close(file);
}

static void all_are_once_the_watch_is_lost(fixture *f) {
    settle(f);
    close(find_descriptor("userfaultfd"));
    store_new_cell(f, &statics[9][9], 5);
    assert_kept(f, &statics[9][9], 5);
    statics[9][9] = NULL;
}

static void another_heap_does_not_hide_a_write(fixture *f) {
    fixture *const other = fixture_new(NULL, "tracking=on");
    settle(f);
    settle(other);
    store_new_cell(f, &statics[7][7], 6);
    settle(other);
    assert_kept(f, &statics[7][7], 6);
    statics[7][7] = NULL;
    fixture_free(other);
}

static struct {
    sem_t asleep, awake;
    void *volatile *locals;
} sleeper;

static void *sleep_until_woken(void *unused) {
    sem_post(&sleeper.asleep);
    while (sem_wait(&sleeper.awake) != 0) {
    }
    return unused;
}

static void *sleep_on_deep_stack(void *heap) {
    void *volatile locals[5 * WORDS] = {NULL};
    sleeper.locals = (void *)(((uintptr_t)locals + PAGE) / PAGE * PAGE);
    wr_thread *const t = wr_attach(heap);
    wr_blocking_call(t, sleep_until_woken, NULL);
    wr_detach(t);
    return locals[0];
}

static void a_sleeping_stack_is_skipped_until_another_thread_writes_to_it(fixture *f) {
    sem_init(&sleeper.asleep, 0, 0);
    sem_init(&sleeper.awake, 0, 0);
    const pthread_t thread = thread_start(sleep_on_deep_stack, f->heap);
    while (sem_wait(&sleeper.asleep) != 0) {
    }
    check_pages(f, sleeper.locals);
    sem_post(&sleeper.awake);
    thread_wait(f->t, thread);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        test_with(static_data_is_skipped_until_it_is_written, "tracking=on"),
        test_with(static_data_is_skipped_until_it_is_written, "tracking=on,barrier=none"),
        test_with(a_page_that_is_written_now_and_then_is_skipped_in_between, "tracking=on"),
        test_with(one_that_is_written_before_every_pause_loses_nothing, "tracking=on"),
        test_with(a_range_that_has_ceased_to_be_a_root_is_not_read, "tracking=on"),
        test_with(so_is_a_registered_range, "tracking=on"),
        test_with(so_is_a_registered_range, "tracking=on,roots=precise"),
        test_with(a_range_that_is_mapped_afresh_is_scanned, "tracking=on"),
        test_with(so_is_one_that_is_written_through_another_mapping, "tracking=on"),
        test_with(all_are_once_the_watch_is_lost, "tracking=on"),
        test_with(another_heap_does_not_hide_a_write, "tracking=on"),
        test_with(a_sleeping_stack_is_skipped_until_another_thread_writes_to_it, "tracking=on"),
    };
    return kernel_watches_pages() ? cmocka_run_group_tests(tests, NULL, NULL) : 0;
}
