/* Finalizers, disappearing links and disclaim procedures. */
#include "harness.h"

typedef struct cell {
    struct cell *next;
    uintptr_t value;
} cell;

typedef void register_fn(void *, GC_finalization_proc, void *, GC_finalization_proc *, void **);

enum { INTACT = 0x5EED };
static size_t firsts, seconds;

#define assert_most(count) assert_in_range(count, MANY * 9 / 10, MANY)
#define assert_few(count) assert_in_range(count, 0, MANY / 10)

static cell *new_cell(cell *next) {
    cell *const made = GC_NEW(cell);
    *made = (cell){next, INTACT};
    return made;
}

static void count(void *object, void *counter) {
    const cell *const dead = object;
    assert_int_equal(dead->value, INTACT);
    assert_true(!dead->next || dead->next->value == INTACT);
    ++*(size_t *)counter;
}

typedef enum shape { CHAIN, CYCLE, SELF } shape;

/* Makes pairs of finalizable garbage in which the first points at the second. */
static NOINLINE void make_pairs(shape form, register_fn *for_first, register_fn *for_second) {
    GC_disable();
    for (size_t i = 0; i < MANY; i++) {
        cell *const second = new_cell(NULL);
        cell *const first = new_cell(second);
        second->next = form == CYCLE ? first : form == SELF ? second : NULL;
        for_first(first, count, &firsts, NULL, NULL);
        for_second(second, count, &seconds, NULL, NULL);
    }
    GC_enable();
}

static void assert_firsts_then_seconds(void) {
    collect();
    assert_most(firsts);
    assert_int_equal(seconds, 0);
    collect();
    collect();
    assert_most(seconds);
}

TEST(plain_finalizers_run_in_topological_order) {
    make_pairs(CHAIN, GC_register_finalizer, GC_register_finalizer);
    assert_firsts_then_seconds();
}

static size_t warnings;

static void count_warning(char *message, GC_word argument) {
    warnings += argument && strstr(message, "cycle");
}

TEST(plain_finalizers_in_a_cycle_never_run) {
    GC_set_warn_proc(count_warning);
    make_pairs(CYCLE, GC_register_finalizer, GC_register_finalizer);
    collect();
    collect();
    assert_int_equal(firsts + seconds, 0);
    assert_true(warnings > 0);
}

TEST(ignore_self_is_topological_but_for_self_pointers) {
    make_pairs(SELF, GC_register_finalizer_ignore_self, GC_register_finalizer_ignore_self);
    assert_firsts_then_seconds();
}

TEST(no_order_finalizes_cycles_at_once) {
    make_pairs(CYCLE, GC_register_finalizer_no_order, GC_register_finalizer_no_order);
    collect();
    assert_most(firsts);
    assert_most(seconds);
}

TEST(unreachable_waits_for_unordered_finalizers) {
    make_pairs(CHAIN, GC_register_finalizer_no_order, GC_register_finalizer_unreachable);
    assert_firsts_then_seconds();
}

TEST(registering_again_returns_the_previous_finalizer) {
    cell *const object = new_cell(NULL);
    GC_finalization_proc function = count;
    void *data = &data;
    GC_register_finalizer(object, count, &firsts, &function, &data);
    assert_true(!function && !data);
    GC_register_finalizer_no_order(object, count, &seconds, &function, &data);
    assert_true(function == count && data == &firsts);
    GC_register_finalizer(object, NULL, NULL, &function, &data);
    assert_true(function == count && data == &seconds);
    GC_register_finalizer(object, NULL, NULL, &function, &data);
    assert_true(!function && !data);
    for (int i = 0; i < 2; i++) {
        GC_register_finalizer(&firsts, count, &firsts, &function, &data);
        assert_true(!function && !data);
    }
}

static void check_data(void *object, void *data) {
    count(data, &firsts);
    count(object, &seconds);
}

static NOINLINE void make_with_data(void) {
    for (size_t i = 0; i < MANY; i++) {
        cell *const object = new_cell(watch(new_cell(NULL)));
        GC_register_finalizer_no_order(object, check_data, watch(new_cell(NULL)), NULL, NULL);
    }
}

static size_t notices, awaited;

static void notice(void) {
    notices++;
}

static void await(void *object) {
    awaited += object != NULL;
}

TEST(on_demand_finalizers_wait_with_all_that_they_need) {
    GC_set_finalize_on_demand(1);
    GC_set_finalizer_notifier(notice);
    GC_set_await_finalize_proc(await);
    make_with_data();
    assert_watched_live();
    churn((size_t)8 * MIB);
    assert_int_equal(firsts, 0);
    assert_in_range(notices, 1, GC_get_gc_no());
    assert_true(GC_should_invoke_finalizers());
    assert_int_equal(GC_invoke_finalizers(), awaited);
    assert_most(firsts);
    assert_false(GC_should_invoke_finalizers());
    assert_watched_die();
}

TEST(allocation_runs_finalizers) {
    make_with_data();
    scrub_stack();
    churn((size_t)32 * MIB);
    assert_most(firsts);
}

static void register_again(void *object, void *data) {
    count(object, data);
    ((cell *)object)->next = new_cell(NULL);
    GC_register_finalizer(object, count, &seconds, NULL, NULL);
}

static NOINLINE void make_resurrecting(void) {
    for (size_t i = 0; i < MANY; i++) {
        GC_register_finalizer(new_cell(NULL), register_again, &firsts, NULL, NULL);
    }
}

TEST(finalizers_allocate_and_register_again) {
    make_resurrecting();
    for (int i = 0; i < 4; i++) {
        collect();
    }
    assert_most(firsts);
    assert_most(seconds);
}

static void jump_out(void *object, void *target) {
    (void)object;
    longjmp(*(jmp_buf *)target, 1);
}

static NOINLINE void make_jumping(jmp_buf *target) {
    for (size_t i = 0; i < MANY; i++) {
        GC_register_finalizer(new_cell(NULL), jump_out, target, NULL, NULL);
    }
}

TEST(a_finalizer_that_jumps_out_does_not_end_finalization) {
    static jmp_buf target;
    static int jumps;
    make_jumping(&target);
    if (setjmp(target) != 0) {
        jumps++;
    }
    if (jumps == 0) {
        GC_gcollect();
    }
    if (jumps == 1) {
        churn((size_t)64 * MIB); /* from deeper in the stack */
    }
    assert_int_equal(jumps, 2);
}

TEST(finalize_all_runs_those_of_live_objects) {
    cell *const object = new_cell(NULL);
    GC_register_finalizer(object, register_again, &firsts, NULL, NULL);
    GC_finalize_all();
    assert_true(firsts == 1 && seconds == 1);
    GC_reachable_here(object);
}

static size_t count_null(void *const *links) {
    size_t nulls = 0;
    for (size_t i = 0; i < MANY; i++) {
        nulls += !links[i];
    }
    return nulls;
}

static NOINLINE void make_linked(void **shorts, void **longs) {
    for (size_t i = 0; i < MANY; i++) {
        shorts[i] = longs[i] = new_cell(NULL);
        GC_general_register_disappearing_link(&shorts[i], shorts[i]);
        GC_register_long_link(&longs[i], longs[i]);
        GC_register_finalizer_no_order(shorts[i], count, &firsts, NULL, NULL);
    }
}

TEST(short_links_clear_before_finalization_and_long_ones_after) {
    GC_set_finalize_on_demand(1);
    void **const shorts = GC_malloc_atomic(MANY * sizeof *shorts);
    void **const longs = GC_malloc_atomic(MANY * sizeof *longs);
    make_linked(shorts, longs);
    collect();
    assert_most(count_null(shorts));
    assert_int_equal(count_null(longs), 0);
    GC_invoke_finalizers();
    collect();
    assert_most(count_null(longs));
}

static NOINLINE void register_and_move(void **from, void **to) {
    for (size_t i = 0; i < MANY; i++) {
        from[i] = to[i] = new_cell(NULL);
        assert_int_equal(GC_move_disappearing_link(&from[i], &to[i]), GC_NOT_FOUND);
        assert_int_equal(GC_general_register_disappearing_link(&from[i], to), GC_SUCCESS);
        assert_int_equal(GC_general_register_disappearing_link(&from[i], to[i]), GC_DUPLICATE);
        assert_int_equal(GC_move_disappearing_link(&from[i], &from[i]), GC_SUCCESS);
        assert_true(i == 0 || GC_move_disappearing_link(&from[i], &to[i - 1]) == GC_DUPLICATE);
        assert_int_equal(GC_move_long_link(&from[i], &to[i]), GC_NOT_FOUND);
        assert_int_equal(GC_move_disappearing_link(&from[i], &to[i]), GC_SUCCESS);
        assert_false(GC_unregister_disappearing_link(&from[i]));
    }
}

TEST(links_move_and_take_the_latest_target) {
    void **const from = GC_malloc_atomic(MANY * sizeof *from);
    void **const to = GC_malloc_atomic(MANY * sizeof *to);
    GC_disable();
    register_and_move(from, to);
    GC_enable();
    assert_true(GC_unregister_disappearing_link(&to[7]));
    collect();
    assert_non_null(to[7]);
    assert_int_equal(count_null(from), 0);
    assert_most(count_null(to));
}

static NOINLINE void make_holders(uintptr_t *links, const void *target) {
    for (size_t i = 0; i < MANY; i++) {
        void **const link = GC_malloc_atomic(16);
        GC_general_register_disappearing_link(link, target);
        links[i] = hide_pointer(link);
    }
}

TEST(a_link_goes_with_the_object_that_holds_it) {
    static uintptr_t links[MANY];
    void *const target = new_cell(NULL);
    make_holders(links, target);
    collect();
    size_t registered = 0;
    for (size_t i = 0; i < MANY; i++) {
        registered += (size_t)GC_unregister_disappearing_link(reveal_pointer(links[i]));
    }
    assert_few(registered);
    GC_reachable_here(target);
}

static void register_and_unlink(void *object, GC_finalization_proc function, void *data,
                                GC_finalization_proc *old_function, void **old_data) {
    GC_register_finalizer(object, function, data, old_function, old_data);
    assert_int_equal(GC_register_disappearing_link((void **)&((cell *)object)->next), GC_SUCCESS);
}

TEST(a_link_in_its_own_object_breaks_a_cycle) {
    make_pairs(CYCLE, GC_register_finalizer, register_and_unlink);
    assert_firsts_then_seconds();
}

static NOINLINE void make_finalized(void) {
    struct GC_finalizer_closure *const closure = GC_NEW(struct GC_finalizer_closure);
    *closure = (struct GC_finalizer_closure){count, &firsts};
    for (size_t i = 0; i < MANY; i++) {
        cell *const object = GC_finalized_malloc(sizeof *object, closure);
        assert_ptr_equal(GC_base(object), (void **)object - 1);
        *object = (cell){new_cell(NULL), INTACT};
    }
}

TEST(finalized_objects_run_their_closure_once) {
    GC_init_finalized_malloc();
    make_finalized();
    for (int i = 0; i < 4; i++) {
        collect();
        churn(MIB);
    }
    assert_most(firsts);
}

static bool refusing = true;

static int disclaim(void *object) {
    cell *const dead = object;
    if (dead->value != INTACT) {
        return 0;
    }
    count(dead, refusing ? &firsts : &seconds);
    dead->value = refusing ? INTACT : 0;
    return refusing;
}

static NOINLINE void make_of_kind(int kind) {
    for (size_t i = 0; i < MANY; i++) {
        cell *const object = GC_generic_malloc(sizeof *object, kind);
        *object = (cell){new_cell(NULL), INTACT};
    }
}

TEST(a_disclaim_procedure_can_refuse) {
    GC_init();
    const int kind = (int)GC_new_kind(GC_new_free_list(), GC_DS_LENGTH, 1, 1);
    GC_register_disclaim_proc(kind, disclaim, 1);
    make_of_kind(kind);
    collect();
    collect();
    assert_true(firsts >= MANY * 9 / 10);
    churn((size_t)4 * MIB);
    refusing = false;
    collect();
    collect();
    assert_most(seconds);
}

static void count_tagged(void *object, void *count) {
    *(size_t *)count += (uintptr_t)object % 16 == 1;
}

TEST(a_tagged_pointer_can_have_a_finalizer) {
    static size_t count;
    for (size_t i = 0; i < MANY; i++) {
        GC_register_finalizer_no_order((char *)GC_malloc(8) + 1, count_tagged, &count, NULL, NULL);
    }
    collect();
    assert_in_range(count, MANY * 9 / 10, MANY);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ABI_TEST(a_tagged_pointer_can_have_a_finalizer),
        ABI_TEST(plain_finalizers_run_in_topological_order),
        ABI_TEST(plain_finalizers_in_a_cycle_never_run),
        ABI_TEST(ignore_self_is_topological_but_for_self_pointers),
        ABI_TEST(no_order_finalizes_cycles_at_once),
        ABI_TEST(unreachable_waits_for_unordered_finalizers),
        ABI_TEST(registering_again_returns_the_previous_finalizer),
        ABI_TEST(on_demand_finalizers_wait_with_all_that_they_need),
        ABI_TEST(allocation_runs_finalizers),
        WINDROW_TEST(finalizers_allocate_and_register_again),
        WINDROW_TEST(a_finalizer_that_jumps_out_does_not_end_finalization),
        ABI_TEST(finalize_all_runs_those_of_live_objects),
        ABI_TEST(short_links_clear_before_finalization_and_long_ones_after),
        ABI_TEST(links_move_and_take_the_latest_target),
        ABI_TEST(a_link_goes_with_the_object_that_holds_it),
        ABI_TEST(a_link_in_its_own_object_breaks_a_cycle),
        ABI_TEST(finalized_objects_run_their_closure_once),
        WINDROW_TEST(a_disclaim_procedure_can_refuse),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
