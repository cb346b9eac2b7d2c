/* Registering threads, finding their stacks, and letting them block or be suspended. */
#include "libgc/clients.h"

#include "libgc/objects.h"
#include "libgc/output.h"

INTERNAL_DEFINITION THREAD_LOCAL struct gc_client *gc_self;
INTERNAL_DEFINITION struct gc_client *gc_clients;

struct gc_client *gc_client_find(uintptr_t id) {
    struct gc_client *client = gc_clients;
    while (client && !((client->thread || client->joinable) && client->id == id)) {
        client = client->next;
    }
    return client;
}

/* Records are reused, with their tables of lists. One with this thread's id is its own, or was left
 * by a thread that a plain pthread_join has ended. */
static struct gc_client *gc_client_take(void) {
    struct gc_client *client = gc_client_find(os_thread_self());
    for (struct gc_client *each = gc_clients; each && !client; each = each->next) {
        client = each->thread || each->joinable ? NULL : each;
    }
    if (!client && (client = arena_alloc(gc_arena(), sizeof *client)) != NULL) {
        libgc.shared = gc_clients != NULL;
        client->next = gc_clients;
        gc_clients = client;
    }
    return client;
}

static void gc_thread_exits(void) {
    GC_unregister_my_thread();
}

/* Statistics read a record's lists without the allocation lock, so those are left as they are. */
static void gc_register_self(void) {
    const struct os_range stack = embed_own_stack(); /* before the lock, for it calls malloc */
    GC_alloc_lock();
    struct gc_client *const client = gc_client_take();
    wr_thread *const thread = stack.high ? wr_attach(libgc.heap) : NULL;
    if (!client || !thread) {
        wr_panic("GC_register_my_thread: out of memory");
    }
    embed_at_thread_exit(gc_thread_exits);
    client->thread = thread;
    client->id = os_thread_self();
    client->own_bottom = (char *)stack.high;
    client->bottom = &client->own_bottom;
    client->alternate_stack = (struct os_range){0, 0};
    client->corrected = (struct os_range){0, 0};
    client->suspended = false;
    client->result = NULL;
    gc_self = client;
    GC_alloc_unlock();
}

struct gc_client *gc_enter(void) {
    if (WR_UNLIKELY(!gc_self)) {
        GC_init();
        if (!gc_self) {
            gc_register_self();
        }
    }
    return gc_self;
}

int GC_thread_is_registered(void) {
    return gc_self != NULL;
}

int GC_register_my_thread(const struct GC_stack_base *base) {
    GC_init();
    if (GC_thread_is_registered()) {
        return GC_DUPLICATE;
    }
    gc_enter()->own_bottom = base->mem_base;
    return GC_SUCCESS;
}

int GC_unregister_my_thread(void) {
    if (GC_thread_is_registered()) {
        GC_alloc_lock();
        gc_front_close();
        gc_lists_share(&gc_self->own);
        embed_detach(gc_self->thread);
        gc_self->thread = NULL;
        gc_self = NULL;
        GC_alloc_unlock();
    }
    return GC_SUCCESS;
}

void gc_clients_start(void) {
    libgc.started = true;
    gc_register_self();
    GC_stackbottom = GC_stackbottom ? GC_stackbottom : gc_self->own_bottom;
    gc_self->bottom = &GC_stackbottom;
}

void gc_clients_forget_others(void) {
    for (struct gc_client *client = gc_clients; client; client = client->next) {
        client->thread = client == gc_self ? client->thread : NULL;
        client->joinable = client == gc_self && client->joinable;
    }
}

void gc_clients_announce(GC_EventType event) {
    const GC_on_thread_event_proc on_event = GC_get_on_thread_event();
    for (const struct gc_client *client = gc_clients; on_event && client; client = client->next) {
        if (client->thread && client != gc_self) {
            on_event(event, (void *)client->id);
        }
    }
}

/* Where a stack that holds `low` may end, for all that is known of it. */
static uintptr_t gc_guess_stack_end(const struct gc_client *client, uintptr_t low) {
    struct slot slot;
    if (os_range_holds(client->alternate_stack, low)) {
        return client->alternate_stack.high;
    }
    const uintptr_t base = embed_reservation(libgc.heap).low;
    if (gc_locate((void *)low, &slot)) {
        return (uintptr_t)embed_address(libgc.heap, &slot) + embed_size(libgc.heap, &slot);
    }
    const uintptr_t end = os_mapping_around(low).high;
    return low < base ? least(end, base) : end;
}

/* A client that names the stack it has switched to also pushes the one it left. */
static void gc_client_visit(const struct gc_client *client, wr_visitor *visitor) {
    const struct embed_thread thread = embed_describe(client->thread);
    const struct os_range own = thread.stack;
    const uintptr_t low = thread.stack_pointer;
    const uintptr_t bottom = (uintptr_t)*client->bottom;
    if (os_range_holds(own, low) || own.high == 0) { /* the second, if it was killed */
        return;
    }
    const bool named = !os_range_holds(own, bottom - 1);
    if (named && low < bottom && !os_range_holds(client->alternate_stack, low)) {
        visit_ambiguous(visitor, (struct os_range){low, bottom});
        return;
    }
    const struct os_range left = os_mapping_around((named ? bottom : own.high) - 1);
    if (!named && os_range_holds(left, low) && thread.id == os_process_id()) {
        /* The first thread's stack has grown past the limit that it started with. */
        visit_ambiguous(visitor, (struct os_range){low, own.high});
        return;
    }
    const uintptr_t end = gc_guess_stack_end(client, low);
    if (left.high == 0 || end == 0) {
        wr_panic("a thread is on a stack that it did not name with GC_set_stackbottom, and "
                 "/proc/self/maps cannot be read");
    }
    visit_ambiguous(visitor, (struct os_range){low, end});
    visit_ambiguous(visitor, named ? (struct os_range){left.low, bottom}
                                   : (struct os_range){greatest(left.low, own.low), own.high});
}

void gc_clients_correct(void) {
    const GC_sp_corrector_proc correct = GC_get_sp_corrector();
    for (struct gc_client *client = gc_clients; client; client = client->next) {
        client->corrected = (struct os_range){0, 0};
        if (correct && client->thread && embed_describe(client->thread).stack.high != 0) {
            const uintptr_t captured = embed_describe(client->thread).stack_pointer;
            const uintptr_t bottom = (uintptr_t)*client->bottom;
            void *low = (void *)captured;
            correct(&low, (void *)client->id);
            /* A corrector may name the limit of a stack that has yet to grow that far. */
            if ((uintptr_t)low != captured) {
                client->corrected = (struct os_range){
                    greatest((uintptr_t)low, os_mapping_around(bottom - 1).low), bottom};
            }
        }
    }
}

void gc_clients_visit(wr_visitor *visitor) {
    for (const struct gc_client *client = gc_clients; client; client = client->next) {
        if (client->thread) {
            embed_name_roots(visitor, "stack", embed_describe(client->thread).id);
            gc_client_visit(client, visitor);
            visit_ambiguous(visitor, client->corrected);
        }
    }
    embed_name_roots(visitor, "result of a thread", 0);
    for (const struct gc_client *client = gc_clients; client; client = client->next) {
        embed_visit(visitor, client->joinable ? client->result : NULL);
    }
}

void GC_register_altstack(void *stack, GC_word size, void *alternate, GC_word alternate_size) {
    (void)stack;
    (void)size;
    struct gc_client *const self = gc_enter();
    GC_alloc_lock();
    self->alternate_stack =
        (struct os_range){(uintptr_t)alternate, (uintptr_t)alternate + alternate_size};
    GC_alloc_unlock();
}

int GC_get_stack_base(struct GC_stack_base *base) {
    base->mem_base = (void *)embed_own_stack().high;
    return base->mem_base ? GC_SUCCESS : GC_UNIMPLEMENTED;
}

void *GC_call_with_stack_base(GC_stack_base_func function, void *data) {
    struct GC_stack_base base = {__builtin_frame_address(0)};
    void *const result = function(&base, data);
    wr_keep_alive(&base);
    return result;
}

void *GC_get_my_stackbottom(struct GC_stack_base *base) {
    struct gc_client *const self = gc_enter();
    base->mem_base = *self->bottom;
    return self;
}

/* The caller has the lock, and may be the hook that pushes other roots. */
void GC_set_stackbottom(void *thread, const struct GC_stack_base *base) {
    const struct gc_client *const client = thread || !libgc.started ? thread : gc_enter();
    *(client ? client->bottom : &GC_stackbottom) = base->mem_base;
}

void *GC_do_blocking(GC_fn_type function, void *data) {
    wr_thread *const thread = gc_enter()->thread;
    gc_front_close();
    os_scrub_stack(); /* every pause during the call scans the frames below */
    return wr_blocking_call(thread, function, data);
}

void *GC_call_with_gc_active(GC_fn_type function, void *data) {
    wr_thread *const thread = gc_enter()->thread;
    void *const result = wr_unblocked_call(thread, function, data);
    gc_front_close();
    return result;
}

static void gc_do_nothing(wr_heap *heap, void *unused) {
    (void)heap;
    (void)unused;
}

/* Says who is to stay stopped: threads that are suspended, or with `all` every other thread. */
static void gc_detain(bool all) {
    for (const struct gc_client *client = gc_clients; client; client = client->next) {
        if (client->thread && client != gc_self) {
            embed_detain(client->thread, all || client->suspended);
        }
    }
}

/* Stops the world for a moment, after which those who are detained do not go on. */
static void gc_enforce_detention(void) {
    pause_inspect(libgc.heap, gc_do_nothing, NULL);
}

void GC_stop_world_external(void) {
    GC_alloc_lock();
    gc_detain(true);
    gc_enforce_detention();
}

void GC_start_world_external(void) {
    gc_detain(false);
    GC_alloc_unlock();
}

void gc_set_suspended(uintptr_t id, bool suspended) {
    GC_alloc_lock();
    struct gc_client *const client = gc_client_find(id);
    if (client) {
        client->suspended = suspended;
    }
    if (client && client->thread) {
        gc_detain(false);
        if (suspended) {
            gc_enforce_detention();
        }
        embed_detain(client->thread, suspended);
    }
    GC_alloc_unlock();
    if (client == gc_self) {
        host_park();
    }
}

void GC_start_mark_threads(void) {
    GC_init();
    if (!atomic_exchange(&libgc.threaded, true)) {
        wr_helpers_allow(libgc.heap);
    }
    POKE(&GC_parallel, (int)embed_parallelism(libgc.heap));
}

void GC_allow_register_threads(void) {
    GC_start_mark_threads();
}
