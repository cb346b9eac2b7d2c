/* The cost of each hot call of the native API other than allocation. */
#include "probes/loop.h"

enum { SLOTS = 64 };

WR_MOVABLE_TYPE(movable_pair_type, pair, first, second);

/* What the calls work on. Those that allocate nothing leave young objects young. */
typedef struct fixture {
    pair **target; /* SLOTS pointers */
    pair **source; /* SLOTS pointers */
    pair *object;
    wr_weak *weak;
    wr_handle handle;
    wr_persistent persistent;
} fixture;

static void step_nothing(mutator *t, void *subject, size_t i) {
    (void)t;
    (void)subject;
    (void)i;
}

static void step_store(mutator *t, void *subject, size_t i) {
    const fixture *const f = subject;
    SET(t, f->target[i % SLOTS], f->source[i / SLOTS % SLOTS]);
}

static void step_copy(mutator *t, void *subject, size_t i) {
    const fixture *const f = subject;
    copy_pointers(t, f->target, f->source + i % 2, SLOTS / 2);
}

static void step_swap(mutator *t, void *subject, size_t i) {
    const fixture *const f = subject;
    pair *expected = f->target[i % SLOTS];
    if (!WR_CAS(t, f->target[i % SLOTS], &expected, f->source[i / SLOTS % SLOTS])) {
        fail("an uncontended compare-and-swap failed");
    }
}

static void step_safepoint(mutator *t, void *subject, size_t i) {
    (void)subject;
    (void)i;
    wr_safepoint(t);
}

static void *identity(void *argument) {
    return argument;
}

static void step_block(mutator *t, void *subject, size_t i) {
    (void)i;
    wr_blocking_call(t, identity, subject);
}

static void step_frame(mutator *t, void *subject, size_t i) {
    (void)i;
    pair *local = ((fixture *)subject)->object;
    wr_frame frame;
    wr_frame_push(t, &frame, &local, 1, &wr_pointer_type);
    use(local);
    wr_frame_pop(t, &frame);
}

static void step_scope(mutator *t, void *subject, size_t i) {
    (void)i;
    wr_scope scope;
    wr_scope_open(t, &scope);
    wr_handle_new(t, ((fixture *)subject)->object);
    wr_scope_close(t, &scope);
}

static void step_handle_get(mutator *t, void *subject, size_t i) {
    (void)i;
    use(wr_handle_get(t, ((fixture *)subject)->handle));
}

static void step_persistent(mutator *t, void *subject, size_t i) {
    (void)i;
    wr_persistent_release(wr_thread_heap(t), wr_persistent_new(t, ((fixture *)subject)->object, 0));
}

static void step_persistent_get(mutator *t, void *subject, size_t i) {
    (void)i;
    use(wr_persistent_get(t, ((fixture *)subject)->persistent));
}

static void step_pin(mutator *t, void *subject, size_t i) {
    const pair *const object = ((fixture *)subject)->source[i % SLOTS];
    if (wr_pin(t, object) != WR_OK || wr_unpin(t, object) != WR_OK) {
        fail("%s", wr_last_error());
    }
}

static void step_hash(mutator *t, void *subject, size_t i) {
    wr_identity_hash(t, ((fixture *)subject)->source[i % SLOTS]);
}

static void step_weak_get(mutator *t, void *subject, size_t i) {
    (void)i;
    use(wr_weak_get(t, ((fixture *)subject)->weak));
}

static void fill_source(mutator *t, const fixture *f, const wr_type *type) {
    for (size_t i = 0; i < SLOTS; i++) {
        SET(t, f->source[i], allocated(wr_alloc(t, type)));
    }
}

static void time_barriers(mutator *t, fixture *f, size_t count) {
    fill_source(t, f, &pair_type);
    f->target = new_pointers(t, SLOTS);
    time_loop(t, "set_in_young_ns", step_store, f, count);
    time_loop(t, "copy_32_to_young_ns", step_copy, f, count);
    wr_collect(t);
    time_loop(t, "set_old_in_old_ns", step_store, f, count);
    time_loop(t, "copy_32_old_to_old_ns", step_copy, f, count);
    time_loop(t, "compare_and_swap_ns", step_swap, f, count);
    fill_source(t, f, &pair_type);
    time_loop(t, "set_young_in_old_ns", step_store, f, count);
    time_loop(t, "copy_32_young_to_old_ns", step_copy, f, count);
}

static void time_roots(mutator *t, fixture *f, size_t count) {
    wr_scope scope;
    wr_scope_open(t, &scope);
    f->object = NEW(t, pair);
    f->weak = allocated(wr_weak_new(t, f->object));
    f->handle = wr_handle_new(t, f->object);
    f->persistent = wr_persistent_new(t, f->object, 0);
    time_loop(t, "frame_push_and_pop_ns", step_frame, f, count);
    time_loop(t, "scope_with_one_handle_ns", step_scope, f, count);
    time_loop(t, "handle_get_ns", step_handle_get, f, count);
    time_loop(t, "persistent_new_and_release_ns", step_persistent, f, count);
    time_loop(t, "persistent_get_ns", step_persistent_get, f, count);
    time_loop(t, "weak_get_ns", step_weak_get, f, count);
    time_loop(t, "identity_hash_fixed_ns", step_hash, f, count);
    fill_source(t, f, &movable_pair_type);
    time_loop(t, "pin_and_unpin_ns", step_pin, f, count);
    time_loop(t, "identity_hash_movable_ns", step_hash, f, count);
    wr_persistent_release(wr_thread_heap(t), f->persistent);
    wr_scope_close(t, &scope);
}

uint64_t workload(mutator *t, double scale) {
    const size_t count = scaled(2000000, scale);
    fixture f = {.source = new_pointers(t, SLOTS)};
    time_loop(t, "empty_loop_ns", step_nothing, &f, count);
    time_loop(t, "safepoint_ns", step_safepoint, &f, count);
    time_loop(t, "blocking_call_ns", step_block, &f, count);
    time_barriers(t, &f, count);
    time_roots(t, &f, count);
    return count;
}
