/* Graphs that overflow other collectors' mark stacks. Each is collected on a small C stack, and
 * the collector's own memory may not grow with the work. */
#include "collect/heap.h"
#include "support/fixture.h"

static void *collect_every_way(void *data) {
    fixture *const f = data;
    wr_thread *const t = wr_attach(f->heap);
    wr_collect_minor(t);
    while (wr_collect_slice(t)) {
    }
    wr_collect(t);
    wr_detach(t);
    return NULL;
}

static void assert_all_marked(fixture *f, size_t objects) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    if (!process_is_instrumented()) {
        assert_int_equal(pthread_attr_setstacksize(&attributes, 128 * KB), 0);
    }
    assert_int_equal(pthread_create(&thread, &attributes, collect_every_way, f), 0);
    pthread_attr_destroy(&attributes);
    thread_wait(f->t, thread);
    assert_int_equal(last_cycle_of(f->heap, WR_CYCLE_FULL).objects_marked, objects);
    const wr_stats stats = stats_of(f->heap);
    assert_true(stats.metadata_bytes < stats.old_bytes / 5 + 16 * MB);
}

static void a_long_list(fixture *f) {
    const size_t count = test_size(300000, 50000000);
    list_build(f->t, &f->roots[0], &movable_cell_type, count);
    assert_all_marked(f, count);
    assert_list(f->roots[0], count);
}

static void a_long_array_of_pointers(fixture *f) {
    const size_t count = test_size(300000, 50000000);
    cell **const array = f->roots[0] = wr_alloc_pointers(f->t, count);
    for (size_t i = 0; i < count; i++) {
        WR_SET(f->t, array[i * 7919 % count], cell_new(f->t, &cell_type, i));
    }
    assert_all_marked(f, count + 1);
    assert_cell(f->t, array[7919], 1);
}

/* The few that are not the old cell's point into the middle of their objects, or at the start. */
static void a_long_array_that_mostly_repeats_one_pointer(fixture *f) {
    enum { LENGTH = 50000, APART = 97 };
    f->roots[1] = cell_new(f->t, &cell_type, 0);
    wr_collect(f->t);
    char **const array = f->roots[0] = wr_alloc_pointers(f->t, LENGTH);
    for (size_t i = 0; i < LENGTH; i++) {
        WR_SET(f->t, array[i],
               i % APART ? f->roots[1]
                         : (char *)cell_new(f->t, &cell_type, i) + i % 2 * WR_GRANULE);
    }
    assert_all_marked(f, 2 + (LENGTH + APART - 1) / APART);
}

typedef struct hub {
    size_t count;
    cell *spokes[];
} hub;

static void trace_hub(void *object, wr_visitor *visitor) {
    hub *const h = object;
    for (size_t i = 0; i < h->count; i++) {
        wr_visit(visitor, &h->spokes[i]);
    }
}

WR_CALLBACK_TYPE(hub_type, 0, trace_hub, NULL, hub);

static void a_callback_with_very_many_edges(fixture *f) {
    const size_t count = test_size(200000, 1000000);
    hub *const h = wr_alloc_sized(f->t, &hub_type, wr_size_of(sizeof(hub), count, sizeof(cell *)));
    h->count = count;
    f->roots[0] = h;
    for (size_t i = 0; i < count; i++) {
        WR_SET(f->t, h->spokes[i], cell_new(f->t, &movable_cell_type, i));
    }
    assert_all_marked(f, count + 1);
    for (size_t i = 0; i < count; i += 997) {
        assert_cell(f->t, h->spokes[i], i);
    }
}

/* Nearly every edge leaves its segment, so the work is spread over the queue and the workers. */
static void a_random_graph(fixture *f) {
    const size_t count = test_size(200000, 10000000);
    rng random = rng_new(0);
    cell **const all = f->roots[1] = wr_alloc_pointers(f->t, count);
    for (size_t i = 0; i < count; i++) {
        WR_SET(f->t, all[i * 7919 % count], cell_new(f->t, &cell_type, i));
    }
    for (size_t i = 0; i < count; i++) {
        WR_SET(f->t, all[i]->next, all[(i + 1) % count]);
        WR_SET(f->t, all[i]->item, all[rng_below(&random, count)]);
    }
    f->roots[0] = all[0];
    f->roots[1] = NULL;
    assert_all_marked(f, count);
}

/* A slice is so short that it takes one step. */
static void the_largest_small_objects_are_scanned_a_few_at_a_time(fixture *f) {
    enum { PAGES = 500 };
    void **const pages = f->roots[0] = wr_alloc_pointers(f->t, PAGES);
    for (size_t i = 0; i < PAGES; i++) {
        WR_SET(f->t, pages[i], wr_alloc_pointers(f->t, 30 * KB / sizeof(void *)));
    }
    wr_collect(f->t);
    const struct trace *const trace = &f->heap->traces[MAJOR];
    for (uint64_t before = 0; wr_collect_slice(f->t); before = trace->work) {
        assert_in_range(trace->work - before, 0, MB);
    }
    assert_int_equal(last_cycle_of(f->heap, WR_CYCLE_MAJOR).objects_marked, PAGES + 1);
    assert_all_marked(f, PAGES + 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        test_in_every_mode(a_long_list, "roots=precise"),
        test_in_every_mode(a_long_array_of_pointers, "roots=precise"),
        test_in_every_mode(a_long_array_that_mostly_repeats_one_pointer, "roots=precise"),
        test_in_every_mode(a_callback_with_very_many_edges, "roots=precise"),
        test_in_every_mode(a_random_graph, "roots=precise"),
        test_with(the_largest_small_objects_are_scanned_a_few_at_a_time,
                  "roots=precise,workers=0,slice=1us"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
