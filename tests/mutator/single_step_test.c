/* The inline paths, with a collection between each two of their instructions.
 *
 * The processor traps after every instruction. At a chosen one the trap's handler waits while a
 * second thread collects, and then does the worst that another thread can. */
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <ucontext.h>

#include "os/thread.h"
#include "support/fixture.h"

enum { HOLDER, LOOT, GIFT, CHAIN }; /* the fixture's roots */
enum { GIFT_KEY = 1001, OLD_KEY, NEW_KEY, INTRUDER_KEY };

/* A callback object whose second word is a reference only when the first says so. */
typedef struct variant {
    size_t is_reference;
    void *word;
} variant;

static void trace_variant(void *object, wr_visitor *visitor) {
    variant *const v = object;
    if (v->is_reference) {
        wr_visit(visitor, &v->word);
    }
}

static uint32_t variant_ids[WR_TYPE_IDS];
static const wr_type variant_type = {.ids = variant_ids,
                                     .name = "variant",
                                     .size = sizeof(variant),
                                     .align = _Alignof(variant),
                                     .trace = trace_variant};

typedef struct scene {
    void (*prepare)(fixture *f);
    void (*stepped)(fixture *f);
    void (*intrude)(fixture *f, wr_thread *t);
    void (*check)(fixture *f);
} scene;

static struct {
    fixture *f;
    const scene *scene;
    size_t steps, first, last; /* instructions so far, and those that get a collection */
    sem_t asked, done;
    atomic_bool over;
} stage;

static void await(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0) {
    }
}

static void *await_request(void *unused) {
    await(&stage.asked);
    return unused;
}

static void *intruder_main(void *unused) {
    wr_thread *const t = wr_attach(stage.f->heap);
    while (wr_blocking_call(t, await_request, NULL), !stage.over) {
        stage.scene->intrude(stage.f, t);
        scrub_stack();
        sem_post(&stage.done);
    }
    return unused;
}

#if defined(__x86_64__)
enum { TRAP_FLAG = 0x100 };

/* Traps are slow, so they end once the last collection has come. */
static void on_trap(int number, siginfo_t *info, void *context) {
    (void)number;
    (void)info;
    if (critical_depth != 0 || stage.steps++ < stage.first) {
        return;
    }
    sem_post(&stage.asked);
    await(&stage.done);
    if (stage.steps > stage.last) {
        ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
    }
}

static void catch_traps(void) {
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
}

/* The flags go through the stack, clear of the red zone. */
static ALWAYS_INLINE void set_stepping(bool on) {
    __asm__ volatile("lea -128(%%rsp), %%rsp; pushfq; andq %0, (%%rsp); orq %1, (%%rsp); popfq;"
                     "lea 128(%%rsp), %%rsp"
                     :
                     : "i"(~TRAP_FLAG), "r"(on ? (long)TRAP_FLAG : 0)
                     : "memory", "cc");
}
#else
static void catch_traps(void) {
    skip();
}

static void set_stepping(bool on) {
    (void)on;
}
#endif

static NOINLINE void step_through(fixture *f) {
    set_stepping(true);
    stage.scene->stepped(f);
    set_stepping(false);
}

/* Returns how many instructions there were. */
static size_t play(fixture *f, size_t first, size_t last) {
    for (size_t i = 0; i <= CHAIN; i++) {
        f->roots[i] = NULL;
    }
    stage.scene->prepare(f);
    scrub_stack();
    stage.steps = 0;
    stage.first = first;
    stage.last = last;
    step_through(f);
    f->roots[GIFT] = NULL;
    scrub_stack();
    wr_collect_minor(f->t);
    finish_cycle(f);
    stage.scene->check(f);
    return stage.steps;
}

static void play_at_every_instruction(fixture *f, const scene *s) {
    if (process_is_instrumented()) {
        skip();
    }
    stage.f = f;
    stage.scene = s;
    stage.over = false;
    sem_init(&stage.asked, 0, 0);
    sem_init(&stage.done, 0, 0);
    catch_traps();
    const pthread_t intruder = thread_start(intruder_main, NULL);
    const size_t steps = play(f, SIZE_MAX, 0);
    assert_in_range(steps, 10, 2000);
    for (size_t i = 0; i < steps; i++) {
        play(f, i, i + i % 2);
    }
    play(f, 0, steps);
    stage.over = true;
    sem_post(&stage.asked);
    thread_wait(f->t, intruder);
}

static void *volatile *root(fixture *f, size_t index) {
    return &f->roots[index];
}

/* Allocation. The intruder takes any slot that the pause freed, and offers a young object. */

static void prepare_row(fixture *f) {
    f->roots[HOLDER] = cell_new(f->t, &cell_type, 0);
    wr_collect(f->t);
    cell_new(f->t, &cell_type, 0);
}

static void prepare_scattered(fixture *f) {
    list_build(f->t, &f->roots[CHAIN], &cell_type, 3000);
    for (cell *c = f->roots[CHAIN]; c && c->next; c = c->next) {
        WR_SET(f->t, c->next, c->next->next);
    }
    f->roots[HOLDER] = f->roots[CHAIN];
    wr_collect(f->t);
    while (__builtin_popcountll(f->t->runs[cell_type.ids[0]].scattered) < 2) {
        cell_new(f->t, &cell_type, 0);
    }
}

static NOINLINE void allocate_and_fill(fixture *f) {
    cell *const c = wr_alloc(f->t, &cell_type);
    c->key = NEW_KEY;
    c->item = *root(f, GIFT);
    WR_SET(f->t, ((cell *)f->roots[HOLDER])->item, c);
}

static void collect_and_offer(fixture *f, wr_thread *t) {
    wr_collect_minor(t);
    for (size_t i = 0; i < 64; i++) {
        cell_new(t, &cell_type, INTRUDER_KEY);
    }
    f->roots[GIFT] = cell_new(t, &cell_type, GIFT_KEY);
    cell_new(t, &cell_type, INTRUDER_KEY); /* the last object stays in its registers */
}

static void check_new_cell(fixture *f) {
    const cell *const c = ((const cell *)f->roots[HOLDER])->item;
    assert_cell(f->t, c, NEW_KEY);
    assert_null(c->next);
    if (c->item) {
        assert_cell(f->t, c->item, GIFT_KEY);
    }
}

static void an_object_is_taken_from_a_row_and_filled_in(fixture *f) {
    play_at_every_instruction(
        f, &(scene){prepare_row, allocate_and_fill, collect_and_offer, check_new_cell});
}

static void an_object_is_taken_from_scattered_slots_and_filled_in(fixture *f) {
    play_at_every_instruction(
        f, &(scene){prepare_scattered, allocate_and_fill, collect_and_offer, check_new_cell});
}

/* The barrier. The intruder begins marking, and takes the value that is about to be overwritten. */

static NOINLINE void prepare_holder(fixture *f) {
    wr_collect(f->t);
    cell *const holder = f->roots[HOLDER] = cell_new(f->t, &cell_type, 0);
    WR_SET(f->t, holder->item, cell_new(f->t, &cell_type, OLD_KEY));
    wr_collect_minor(f->t);
}

static NOINLINE void prepare_holder_and_gift(fixture *f) {
    prepare_holder(f);
    f->roots[GIFT] = cell_new(f->t, &cell_type, GIFT_KEY);
}

static NOINLINE void overwrite(fixture *f) {
    WR_SET(f->t, ((cell *)f->roots[HOLDER])->item, *root(f, GIFT));
}

static NOINLINE void overwrite_with_null(fixture *f) {
    WR_SET(f->t, ((cell *)f->roots[HOLDER])->item, NULL);
}

static NOINLINE void overwrite_by_function(fixture *f) {
    wr_store(f->t, &((cell *)f->roots[HOLDER])->item, (wr_word)*root(f, GIFT));
}

static void begin_marking_and_steal(fixture *f, wr_thread *t) {
    if (wr_current_phase(f->heap) == WR_PHASE_MARKING) {
        wr_collect_minor(t);
        return;
    }
    while (wr_current_phase(f->heap) != WR_PHASE_MARKING) {
        wr_collect_slice(t);
    }
    f->roots[LOOT] = ((const cell *)f->roots[HOLDER])->item;
}

static void check_both_values(fixture *f) {
    const cell *const stored = ((const cell *)f->roots[HOLDER])->item;
    if (stored) {
        assert_cell(f->t, stored, GIFT_KEY);
    }
    if (f->roots[LOOT] && f->roots[LOOT] != stored) {
        assert_cell(f->t, f->roots[LOOT], OLD_KEY);
    }
}

static void a_store_that_needs_no_slow_path_hides_nothing_from_marking(fixture *f) {
    play_at_every_instruction(
        f, &(scene){prepare_holder, overwrite, begin_marking_and_steal, check_both_values});
}

static void a_store_that_takes_the_slow_path_hides_nothing_from_marking(fixture *f) {
    play_at_every_instruction(f, &(scene){prepare_holder_and_gift, overwrite,
                                          begin_marking_and_steal, check_both_values});
}

static void the_other_forms_of_store_hide_nothing_from_marking(fixture *f) {
    play_at_every_instruction(f, &(scene){prepare_holder, overwrite_with_null,
                                          begin_marking_and_steal, check_both_values});
    play_at_every_instruction(f, &(scene){prepare_holder, overwrite_by_function,
                                          begin_marking_and_steal, check_both_values});
}

/* An announced object. */

static NOINLINE void prepare_variant(fixture *f) {
    f->roots[HOLDER] = wr_alloc(f->t, &variant_type);
    wr_collect(f->t);
}

static NOINLINE void announce_and_change(fixture *f) {
    wr_will_write(f->t, f->roots[HOLDER]);
    volatile variant *const v = *root(f, HOLDER);
    v->is_reference = true;
    v->word = *root(f, GIFT);
}

static void check_variant(fixture *f) {
    const variant *const v = f->roots[HOLDER];
    if (v->word) {
        assert_cell(f->t, v->word, GIFT_KEY);
    }
}

static void an_announced_object_may_be_changed_until_the_next_safepoint(fixture *f) {
    play_at_every_instruction(
        f, &(scene){prepare_variant, announce_and_change, collect_and_offer, check_variant});
}

int main(void) {
    static const char options[] = "workers=0,verify";
    const struct CMUnitTest tests[] = {
        test_with(an_object_is_taken_from_a_row_and_filled_in, options),
        test_with(an_object_is_taken_from_scattered_slots_and_filled_in, options),
        test_with(a_store_that_needs_no_slow_path_hides_nothing_from_marking, options),
        test_with(a_store_that_takes_the_slow_path_hides_nothing_from_marking, options),
        test_with(the_other_forms_of_store_hide_nothing_from_marking, "workers=0"),
        test_with(an_announced_object_may_be_changed_until_the_next_safepoint, options),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
