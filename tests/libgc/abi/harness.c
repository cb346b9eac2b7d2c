#include "harness.h"

enum { WATCHED_MOST = 64 * MANY };

static GC_hidden_pointer watched[WATCHED_MOST];
static atomic_size_t watched_count;

void run_abi_test(void **state) {
    const abi_test *const test = *state;
    if (!test->on_stock && getenv("LIBGC_TEST_STOCK")) {
        skip();
    }
    expect_success(test->body, NULL);
}

void *watch(void *object) {
    const size_t index = watched_count++;
    assert_non_null(object);
    assert_true(index < WATCHED_MOST);
    watched[index] = GC_HIDE_POINTER(object);
    assert_int_equal(GC_register_long_link((void **)&watched[index], GC_base(object)), GC_SUCCESS);
    return object;
}

void collect(void) {
    scrub_stack();
    GC_gcollect();
}

size_t watched_gone(void) {
    size_t dead = 0;
    for (size_t i = 0; i < watched_count; i++) {
        dead += watched[i] == 0;
    }
    return dead;
}

size_t watched_dead(void) {
    collect();
    collect();
    return watched_gone();
}

bool watched_mostly_dead(void) {
    const bool mostly = watched_dead() * 10 > watched_count * 9;
    while (watched_count) {
        GC_unregister_long_link((void **)&watched[--watched_count]);
    }
    return mostly;
}

NOINLINE void churn(size_t bytes) {
    for (size_t done = 0, size = 8; done < bytes; done += size, size = size % 600 + 24) {
        memset(size % 48 == 8 ? GC_malloc_atomic(size) : GC_malloc(size), 0xDD, size);
    }
}

bool all_bytes_are(const void *memory, size_t size, int byte) {
    const unsigned char *const bytes = memory;
    return size == 0 || (bytes[0] == byte && memcmp(bytes, bytes + 1, size - 1) == 0);
}

void wait_for(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0) {
        assert_int_equal(errno, EINTR);
    }
}
