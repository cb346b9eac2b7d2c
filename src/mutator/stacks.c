/* Registering, switching and scanning stacks. */
#include "mutator/stacks.h"

#include "mutator/world.h"
#include "os/machine.h"
#include "os/thread_records.h"

static void stack_list_init(struct stack_link *list) {
    *list = (struct stack_link){list, list};
}

void stacks_init(struct stack_lists *lists) {
    stack_list_init(&lists->active);
    stack_list_init(&lists->quiet);
    stack_list_init(&lists->unscanned);
    lists->epoch = 1;
}

static wr_stack *stack_of_link(struct stack_link *link) {
    return CONTAINER_OF(link, wr_stack, link);
}

static void stack_unlink(wr_stack *stack) {
    stack->link.next->previous = stack->link.previous;
    stack->link.previous->next = stack->link.next;
    stack_list_init(&stack->link);
}

static void stack_move(wr_stack *stack, struct stack_link *list) {
    stack_unlink(stack);
    stack->link = (struct stack_link){list->next, list};
    list->next->previous = &stack->link;
    list->next = &stack->link;
}

/* Moves all of `from` to the front of `to`. */
static void stack_list_splice(struct stack_link *from, struct stack_link *to) {
    if (from->next != from) {
        from->previous->next = to->next;
        to->next->previous = from->previous;
        to->next = from->next;
        from->next->previous = to;
        stack_list_init(from);
    }
}

/* A quiet stack's handles cannot have changed since it went quiet. */
static void stack_make_active(struct stack_lists *lists, wr_stack *stack) {
    stack->handles.old = stack->handles.count;
    stack_move(stack, &lists->active);
    stack->active_in = lists->epoch;
    lists->activations++;
}

static void stack_enrol(struct world *world, wr_stack *stack, struct os_range bounds) {
    world->stacks.count++;
    stack_list_init(&stack->link);
    stack->bounds = bounds;
    stack->stack_pointer = bounds.high;
    stack->scanned_in = world->markings;
    stack->handles.last_stamp = ++world->stacks.made << 40;
    stack_make_active(&world->stacks, stack);
}

static void stack_visit_memory(wr_visitor *visitor, struct os_range range, void *fake_stack) {
    visit_ambiguous(visitor, range);
    for (uintptr_t at = round_up(range.low, WORD_SIZE); fake_stack && at + WORD_SIZE <= range.high;
         at += WORD_SIZE) {
        struct os_range frame;
        if (os_fake_frame(fake_stack, load_foreign((const any_word *)at), &frame)) {
            visit_ambiguous(visitor, frame);
        }
    }
}

static void stack_visit_precise(wr_visitor *visitor, const wr_stack *stack, const wr_frame *frames,
                                const wr_frame *skipped, bool young_only) {
    visitor->root_kind = "frame";
    for (const wr_frame *frame = frames; frame; frame = frame->parent) {
        if (frame->element->size == 0 && frame->element->element) {
            wr_panic(
                "a frame holds values of type %s, which is an array; name the type of one element",
                frame->element->name);
        }
        if (frame != skipped) {
            visit_values(visitor, frame->slots, frame->count & ~WR_LIBRARY_FRAME_, frame->element);
        }
    }
    visitor->root_kind = "local handle";
    const struct local_handles *const handles = &stack->handles;
    for (size_t i = young_only ? handles->old : 0; visitor->exact && i < handles->count; i++) {
        visitor->exact(visitor, &handles->items[i].object, false);
    }
}

static void stack_visit_block(void *visitor, struct os_range block) {
    visit_ambiguous(visitor, block);
}

/* What a switch puts aside, other than on the stack itself. */
static void stack_visit_registers(const wr_stack *stack, wr_visitor *visitor) {
    os_each_fiber_block(stack->fiber_slots, stack_visit_block, visitor);
    const uintptr_t registers = (uintptr_t)stack->registers.words;
    stack_visit_memory(visitor,
                       (struct os_range){registers, registers + stack->registers.count * WORD_SIZE},
                       stack->fake_stack);
}

static void stack_visit_parked_words(const wr_stack *stack, wr_visitor *visitor) {
    stack_visit_registers(stack, visitor);
    stack_visit_memory(visitor, (struct os_range){stack->stack_pointer, stack->bounds.high},
                       stack->fake_stack);
}

static void stack_visit_parked(const struct world *world, const wr_stack *stack,
                               wr_visitor *visitor, bool young_only) {
    if (!world->precise_roots) {
        visitor->root_kind = "parked stack";
        stack_visit_parked_words(stack, visitor);
    }
    stack_visit_precise(visitor, stack, stack->frames, NULL, young_only);
}

static bool stack_holds(struct os_range bounds, uintptr_t address) {
    return os_range_holds(bounds, address) || os_stack_has_grown(bounds, address);
}

/* Frames are left dangling between a longjmp and wr_frame_unwind. */
bool stack_can_be_scanned(const struct mutator *m, uintptr_t stack_pointer) {
    const uintptr_t frame = (uintptr_t)m->thread.frames;
    if (os_range_holds(m->host->signal_stack, stack_pointer)) {
        return true;
    }
    return stack_holds(m->stack->bounds, stack_pointer)
               ? frame >= stack_pointer || !os_range_holds(m->stack->bounds, frame)
               : stack_holds(m->left_stack, stack_pointer);
}

/* Somewhere on a signal stack is the stack pointer of the code that the signal interrupted. Returns
 * the lowest that it can be, if that code was within `bounds`, less what a leaf may use below it.
 */
static uintptr_t stack_find_interrupted(struct os_range handlers, struct os_range bounds) {
    enum { RED_ZONE = 128 };
    uintptr_t lowest = bounds.high;
    for (uintptr_t at = round_up(handlers.low, WORD_SIZE); at + WORD_SIZE <= handlers.high;
         at += WORD_SIZE) {
        const uintptr_t word = load_foreign((const any_word *)at);
        if (os_range_holds(bounds, word)) {
            lowest = least(lowest, greatest(bounds.low, word - RED_ZONE));
        }
    }
    return lowest;
}

/* An interrupted thread may be half way through a switch: still on the stack that it has parked, or
 * on the next one but without its registers. */
void stack_visit_words(const struct mutator *m, wr_visitor *visitor) {
    const struct host *const host = m->host;
    const wr_stack *const stack = m->stack;
    struct os_range used = {host->stack_pointer, stack->bounds.high};
    if (m->interrupted) {
        stack_visit_memory(visitor, host->registers, NULL);
        stack_visit_registers(stack, visitor);
    }
    if (m->interrupted && os_range_holds(host->signal_stack, used.low) &&
        !m->world->stop_anywhere) {
        const struct os_range handlers = {used.low, host->signal_stack.high};
        stack_visit_memory(visitor, handlers, host->fake_stack);
        used.low = least(stack_find_interrupted(handlers, stack->bounds), stack->stack_pointer);
    } else if (!stack_holds(stack->bounds, used.low)) {
        if (m->world->stop_anywhere) {
            return;
        }
        if (!m->interrupted) {
            wr_panic("thread %d is running on a stack that the collector does not know; use "
                     "wr_stack_new and wr_stack_switch",
                     host->id);
        }
        stack_visit_memory(visitor, (struct os_range){used.low, m->left_stack.high},
                           host->fake_stack);
        used.low = stack->stack_pointer;
    }
    stack_visit_memory(visitor, used, host->fake_stack);
}

void stack_visit_running(const struct mutator *m, wr_visitor *visitor, bool young_only) {
    visitor->root_thread = m->host->id;
    if (!m->world->precise_roots && !mutator_is_left(m)) {
        visitor->root_kind = "stack";
        stack_visit_words(m, visitor);
    }
    stack_visit_precise(visitor, m->stack, m->thread.frames,
                        young_only && m->frozen.old ? m->frozen.frame : NULL, young_only);
    visitor->root_thread = 0;
}

/* Parked stacks are visited in steps of about this many bytes. */
#define STACKS_STEP (32 * KIB)

/* The bytes that a parked stack counts for in a step. Starts to fetch the next in the list too. */
static size_t stack_step_to(const wr_stack *stack, const struct stack_link *list) {
    enum { OVERHEAD = 1024 };
    if (stack->link.next != list) {
        __builtin_prefetch((const void *)stack_of_link(stack->link.next)->stack_pointer);
        __builtin_prefetch(stack->link.next->next);
    }
    return OVERHEAD + excess(stack->bounds.high, stack->stack_pointer);
}

static bool stack_visit_list(const struct world *world, const struct stack_link *list,
                             wr_visitor *visitor, bool young_only, uint64_t deadline) {
    size_t bytes = 0;
    for (struct stack_link *link = list->next; link != list; link = link->next) {
        if (bytes >= STACKS_STEP && os_now() >= deadline) {
            return false;
        }
        const wr_stack *const stack = stack_of_link(link);
        if (!stack->running) {
            bytes = bytes % STACKS_STEP + stack_step_to(stack, list);
            stack_visit_parked(world, stack, visitor, young_only);
        }
    }
    return true;
}

bool stacks_visit_active(const struct world *world, wr_visitor *visitor, bool young_only,
                         uint64_t deadline) {
    return stack_visit_list(world, &world->stacks.active, visitor, young_only, deadline);
}

void stacks_visit_quiet(const struct world *world, wr_visitor *visitor) {
    stack_visit_list(world, &world->stacks.quiet, visitor, false, NEVER);
    stack_visit_list(world, &world->stacks.unscanned, visitor, false, NEVER);
}

/* A thread that was interrupted after wr_stack_will_write may still write to the stacks that it
 * named, so then those stay active. With no barrier all do. */
void stacks_age(struct world *world) {
    struct stack_lists *const lists = &world->stacks;
    if (world->no_barrier) {
        return;
    }
    const uint64_t ended = lists->epoch++;
    bool writes_are_open = false;
    struct stack_link aging;
    stack_list_init(&aging);
    stack_list_splice(&lists->active, &aging);
    lists->activations = 0;
    for (const struct mutator *m = world->mutators; m; m = m->next) {
        writes_are_open |= m->open_writes.stacks;
    }
    for (struct stack_link *link = aging.next; writes_are_open && link != &aging;) {
        wr_stack *const stack = stack_of_link(link);
        link = link->next;
        if (stack->announced_in == ended) {
            stack->announced_in = lists->epoch;
            stack_make_active(lists, stack);
        }
    }
    stack_list_splice(&aging, &lists->quiet);
    for (struct mutator *m = world->mutators; m; m = m->next) {
        stack_make_active(lists, m->stack);
        m->frozen.old = true;
    }
}

void stacks_begin_marking(struct world *world) {
    struct stack_lists *const lists = &world->stacks;
    for (struct mutator *m = world->mutators; m; m = m->next) {
        frozen_begin_marking(&m->frozen);
        struct local_handles *const handles = &m->stack->handles;
        const bool later =
            handles->count > HANDLES_STEP && m->stack == &m->own_stack && !world->no_barrier;
        handles->old = later ? handles->count : 0;
        handles->unshaded = handles->old;
        m->stack->scanned_in = world->markings;
    }
    stack_list_splice(&lists->quiet, &lists->unscanned);
}

/* Gives the major cycle its look at a parked stack, if it is still owed one. */
static void stack_shade(const struct world *world, wr_stack *stack) {
    if (world_is_marking(world) && stack->scanned_in != world->markings) {
        stack_visit_parked(world, stack, &world->major->shader, false);
    }
    stack->scanned_in = world->markings;
}

bool stacks_shade_next(struct world *world) {
    struct stack_lists *const lists = &world->stacks;
    size_t bytes = 0;
    while (bytes < STACKS_STEP && lists->unscanned.next != &lists->unscanned) {
        wr_stack *const stack = stack_of_link(lists->unscanned.next);
        bytes += stack_step_to(stack, &lists->unscanned);
        stack_shade(world, stack);
        stack_move(stack, &lists->quiet);
    }
    return bytes != 0;
}

static COLD void stack_activate(struct world *world, wr_stack *stack) {
    lock_acquire(&world->space->lock);
    if (stack->active_in != world->stacks.epoch) {
        stack_shade(world, stack);
        stack_make_active(&world->stacks, stack);
    }
    lock_release(&world->space->lock);
}

/* Needs the space's lock. */
static void stack_retire(struct world *world, wr_stack *stack) {
    world->stacks.count--;
    while (handles_shade_some(world, &stack->handles)) {
    }
    stack_unlink(stack);
    arena_free(&world->space->arena, stack->handles.items,
               stack->handles.capacity * sizeof(struct local_handle));
}

void stack_adopt_own(struct mutator *m) {
    m->stack = &m->own_stack;
    m->stack->running = true;
    stack_enrol(m->world, m->stack, m->host->stack);
}

void stack_forget_frames(struct mutator *m) {
    m->thread.frames = NULL;
    m->own_stack.frames = NULL;
    m->stack->handles.scope = NULL;
}

static void stack_abandon(wr_stack *stack) {
    stack->running = false;
    stack->frames = NULL;
    stack->stack_pointer = stack->bounds.high;
    stack->fiber_slots = 0;
}

/* A coroutine that the thread was running can never be resumed, so nothing on it is a root. */
void stack_drop_own(struct mutator *m) {
    while (frozen_shade_some(m)) {
    }
    m->frozen.frame = NULL;
    stack_abandon(m->stack);
    stack_shade(m->world, &m->own_stack);
    stack_retire(m->world, &m->own_stack);
}

void stack_replace_lost(struct mutator *m) {
    stack_forget_frames(m);
    m->frozen.unshaded = 0;
    stack_abandon(&m->own_stack);
    stack_drop_own(m);
    m->own_stack = (wr_stack){0};
    stack_adopt_own(m);
}

wr_stack *wr_stack_new(wr_thread *t, void *memory, size_t size) {
    const struct mutator *const m = mutator_of(t, __func__);
    if (!memory || size == 0 || size > UINTPTR_MAX - (uintptr_t)memory) {
        wr_fail(WR_BAD_ARGUMENT, "wr_stack_new: %zu bytes at %p are not a stack", size, memory);
        return NULL;
    }
    wr_stack *const stack = arena_alloc(&m->space->arena, sizeof *stack);
    if (!stack) {
        wr_fail(WR_NO_MEMORY, "wr_stack_new: out of memory");
        return NULL;
    }
    lock_acquire(&m->space->lock);
    stack_enrol(m->world, stack, (struct os_range){(uintptr_t)memory, (uintptr_t)memory + size});
    lock_release(&m->space->lock);
    return stack;
}

void wr_stack_free(wr_thread *t, wr_stack *stack) {
    const struct mutator *const m = mutator_of(t, __func__);
    if (!stack) {
        return;
    }
    if (stack->running || stack == &m->own_stack) {
        wr_panic("wr_stack_free: the stack is running, or is the thread's own");
    }
    lock_acquire(&m->space->lock);
    stack_shade(m->world, stack);
    stack_retire(m->world, stack);
    lock_release(&m->space->lock);
    arena_free(&m->space->arena, stack, sizeof *stack);
}

void wr_stack_will_write(wr_thread *t, wr_stack *stack) {
    struct mutator *const m = mutator_of(t, __func__);
    critical_enter();
    m->open_writes.stacks = true;
    POKE(&stack->announced_in, m->world->stacks.epoch);
    if (stack->active_in != m->world->stacks.epoch) {
        stack_activate(m->world, stack);
    }
    critical_leave();
}

/* Ends the caller's critical section. */
static NOINLINE wr_stack *stack_switch(struct mutator *m, wr_stack *next, uintptr_t stack_pointer) {
    wr_stack *const parked = m->stack;
    next = next ? next : &m->own_stack;
    if (next->running && next != parked) {
        wr_panic("wr_stack_switch: the stack is running on another thread");
    }
    if (WR_UNLIKELY(next->active_in != m->world->stacks.epoch)) {
        stack_activate(m->world, next);
    }
    if (WR_UNLIKELY(!m->world->precise_roots && !stack_holds(parked->bounds, stack_pointer))) {
        wr_panic("wr_stack_switch: the thread is not on the stack that it last switched to");
    }
    parked->stack_pointer = stack_pointer;
    parked->fake_stack = os_fake_stack();
    parked->fiber_slots = os_fiber_slots(parked == &m->own_stack);
    parked->frames = m->thread.frames;
    parked->running = false;
    next->running = true;
    m->thread.frames = next->frames;
    m->left_stack = parked->bounds;
    m->stack = next;
    critical_leave();
    return parked;
}

__attribute__((noinline, no_sanitize("address"))) wr_stack *
wr_stack_switch_from(wr_thread *t, wr_stack *next, const void *frame_end) {
    struct mutator *const m = mutator_of(t, "wr_stack_switch");
    critical_enter();
    const uintptr_t caller = (uintptr_t)__builtin_dwarf_cfa();
    const uintptr_t high =
        least(greatest((uintptr_t)frame_end, caller + 2 * OS_PROLOGUE_WORDS * WORD_SIZE),
              greatest(m->stack->bounds.high, caller));
    return stack_switch(m, next, OS_SAVE_CALLER(&m->stack->registers, high));
}
