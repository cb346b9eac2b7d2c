/* Sorts the only pointers to its objects while another thread collects, and prints "ok". How the
 * library recognises qsort depends on how the program was linked. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <windrow.h>

enum { COUNT = 200000, ROUNDS = 40 };

static uint64_t *numbers[COUNT];
static uint64_t multiplier = 1;
static atomic_bool sorted;

static int compare_scrambled(const void *first, const void *second) {
    const uint64_t a = **(uint64_t *const *)first * multiplier;
    const uint64_t b = **(uint64_t *const *)second * multiplier;
    return (a > b) - (a < b);
}

static void *collect(wr_thread *t, void *unused) {
    while (!sorted) {
        wr_collect(t);
    }
    return unused;
}

int main(void) {
    wr_heap *const heap = wr_heap_new("verify");
    wr_thread *const t = wr_attach(heap);
    for (size_t i = 0; i < COUNT; i++) {
        numbers[i] = wr_alloc_bytes(t, sizeof *numbers[i]);
        *numbers[i] = i;
    }
    wr_joinable *collector = NULL;
    if (wr_thread_start(t, &collector, 0, collect, NULL) != WR_OK) {
        return 1;
    }
    for (int round = 0; round < ROUNDS; round++) {
        multiplier *= 0x9e3779b97f4a7c15;
        qsort(numbers, COUNT, sizeof *numbers, compare_scrambled);
    }
    sorted = true;
    wr_thread_join(t, collector);
    uint64_t sum = 0;
    for (size_t i = 0; i < COUNT; i++) {
        sum += *numbers[i];
    }
    wr_heap_free(heap);
    puts(sum == (uint64_t)COUNT * (COUNT - 1) / 2 ? "ok" : "wrong");
    return 0;
}
