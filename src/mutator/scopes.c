/* Handle scopes. A stack's local handles are one array, and a scope is where its part begins. Each
 * handle gets a fresh stamp, by which a stale one is told from its slot's present holder. */
#include <string.h>

#include "mutator/barrier.h"

static struct local_handles *scope_handles(wr_thread *t, const char *call) {
    return &mutator_of(t, call)->stack->handles;
}

static struct local_handle *scope_resolve(const struct local_handles *handles, wr_handle handle,
                                          const char *call) {
    if (WR_UNLIKELY(handle.index >= handles->count ||
                    handles->items[handle.index].stamp != handle.stamp)) {
        wr_panic("%s: %s", call,
                 handle.stamp == 0
                     ? "the handle is the one that a failed call returns"
                     : "the handle is from a closed scope, or from another thread or stack");
    }
    return &handles->items[handle.index];
}

void wr_scope_open(wr_thread *t, wr_scope *scope) {
    struct local_handles *const handles = scope_handles(t, __func__);
    *scope = (wr_scope){handles->scope, handles->count, false};
    handles->scope = scope;
}

bool handles_shade_some(const struct world *world, struct local_handles *handles) {
    const size_t to = handles->unshaded;
    const size_t from = excess(to, HANDLES_STEP);
    for (size_t i = from; i < to; i++) {
        barrier_drop(world, PEEK(&handles->items[i].object));
    }
    if (to > 0) {
        handles->unshaded = from;
    }
    return to > 0;
}

bool stacks_shade_handles(const struct world *world) {
    struct mutator *m = world->mutators;
    while (m && !handles_shade_some(world, &m->own_stack.handles) && !frozen_shade_some(m)) {
        m = m->next;
    }
    return m != NULL;
}

size_t stacks_young_handles(const struct world *world) {
    size_t count = 0;
    for (const struct mutator *m = world->mutators; m; m = m->next) {
        count += m->stack->handles.count - m->stack->handles.old + frozen_young_words(&m->frozen);
    }
    return count;
}

/* In a critical section, which it leaves between steps. */
static COLD void scope_shade(const struct mutator *m, struct local_handles *handles, size_t first) {
    while (handles->unshaded > first) {
        lock_acquire(&m->space->lock);
        handles_shade_some(m->world, handles);
        lock_release_fairly(&m->space->lock);
        critical_leave();
        critical_enter();
    }
}

/* Copying a long array takes milliseconds, so other threads can have the lock meanwhile. A pause
 * may rewrite the handles, and has to wait or be called off. */
static COLD bool scope_resize(struct space *space, struct local_handles *handles, size_t capacity) {
    struct local_handle *const old = handles->items;
    const size_t old_size = handles->capacity * sizeof *old;
    struct local_handle *const items = arena_alloc(&space->arena, capacity * sizeof *items);
    if (!items) {
        return false;
    }
    critical_enter();
    if (old) {
        memcpy(items, old, handles->count * sizeof *items);
    }
    lock_acquire(&space->lock);
    handles->items = items;
    handles->capacity = capacity;
    lock_release(&space->lock);
    critical_leave();
    arena_free(&space->arena, old, old_size);
    return true;
}

static void scope_drop(wr_thread *t, struct local_handles *handles, const wr_scope *scope) {
    critical_enter();
    if (WR_UNLIKELY(handles->unshaded > scope->first)) {
        scope_shade(mutator_of(t, __func__), handles, scope->first);
    }
    handles->scope = scope->parent;
    handles->count = scope->first;
    handles->old = least(handles->old, scope->first);
    critical_leave();
    if (WR_UNLIKELY(arena_is_sparse(handles->capacity, handles->count, sizeof *handles->items))) {
        scope_resize(mutator_of(t, __func__)->space, handles,
                     power_of_two_above(greatest(2 * handles->count, 16)));
    }
}

void wr_scope_close(wr_thread *t, wr_scope *scope) {
    struct local_handles *const handles = scope_handles(t, __func__);
    if (handles->scope != scope) {
        wr_panic("wr_scope_close: unbalanced scopes: this is not the innermost scope");
    }
    scope_drop(t, handles, scope);
}

void wr_scope_unwind(wr_thread *t, wr_scope *scope) {
    struct local_handles *const handles = scope_handles(t, __func__);
    if (!handles->scope || scope->first > handles->count) {
        wr_panic("wr_scope_unwind: the scope is not open");
    }
    scope_drop(t, handles, scope);
}

wr_handle wr_scope_escape(wr_thread *t, wr_scope *scope, wr_handle handle) {
    const wr_word object = scope_resolve(scope_handles(t, __func__), handle, __func__)->object;
    wr_scope_close(t, scope);
    return wr_handle_new(t, (void *)object);
}

void wr_scope_seal(wr_thread *t) {
    wr_scope *const scope = scope_handles(t, __func__)->scope;
    if (!scope) {
        wr_panic("wr_scope_seal: no scope is open");
    }
    scope->sealed = true;
}

static COLD bool scope_make_room(const struct mutator *m, struct local_handles *handles) {
    if (!handles->scope) {
        wr_panic("wr_handle_new: no scope is open");
    }
    if (handles->scope->sealed) {
        wr_fail(WR_SEALED, "wr_handle_new: the innermost scope is sealed");
        return false;
    }
    const bool grown = scope_resize(m->space, handles, greatest(2 * handles->capacity, 16));
    if (!grown) {
        wr_fail(WR_NO_MEMORY, "wr_handle_new: out of memory");
    }
    return grown;
}

wr_handle wr_handle_new(wr_thread *t, void *object) {
    const struct mutator *const m = mutator_of(t, __func__);
    struct local_handles *const handles = &m->stack->handles;
    if ((!handles->scope || handles->scope->sealed || handles->count == handles->capacity) &&
        !scope_make_room(m, handles)) {
        return (wr_handle){0, 0};
    }
    critical_enter();
    handles->items[handles->count] = (struct local_handle){(wr_word)object, ++handles->last_stamp};
    const wr_handle handle = {handles->count++, handles->last_stamp};
    critical_leave();
    return handle;
}

void *wr_handle_get(wr_thread *t, wr_handle handle) {
    return (void *)scope_resolve(scope_handles(t, __func__), handle, __func__)->object;
}

void wr_handle_set(wr_thread *t, wr_handle handle, void *object) {
    struct local_handles *const handles = scope_handles(t, __func__);
    struct local_handle *const item = scope_resolve(handles, handle, __func__);
    critical_enter();
    if (WR_UNLIKELY(handle.index < handles->unshaded)) {
        barrier_drop(mutator_of(t, __func__)->world, item->object);
    }
    POKE(&item->object, (wr_word)object);
    handles->old = least(handles->old, handle.index);
    critical_leave();
}
