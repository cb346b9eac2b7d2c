/* Allocation takes a slot from the thread's run, which is safe anywhere. Once the run is empty,
 * cells that the thread has freed come before the next run. A pause releases those, so taking one
 * needs a critical section. */
#include "libgc/alloc.h"

#include <errno.h>
#include <string.h>

#include "libgc/clients.h"
#include "libgc/cycle.h"
#include "libgc/objects.h"
#include "libgc/output.h"
#include "libgc/roots.h"
#include "libgc/settings.h"
#include "libgc/typed.h"

enum { GC_BATCH = 4096 }; /* bytes in a client's chain */

/* A request, in the engine's terms. */
struct gc_request {
    size_t size;
    uint32_t size_class; /* 0 for a large object */
    bool unlisted;       /* freed cells are not to be used */
};

static ALWAYS_INLINE struct gc_request gc_request_for(size_t last_byte) {
    if (last_byte >= WR_SMALL_MAX) {
        return (struct gc_request){.size = least(last_byte, SIZE_MAX - 1) + 1};
    }
    const wr_size_class class = wr_size_class_of(last_byte);
    return (struct gc_request){.size = class.size, .size_class = (uint32_t) class.index};
}

static ALWAYS_INLINE size_t gc_last_byte(size_t size) {
    return size ? size + PEEK(&libgc.last_byte) : 0;
}

/* The engine may collect, and tries all that it can before it returns NULL. */
static void *gc_try_allocate(struct gc_client *self, const struct gc_kind *kind,
                             struct gc_request request) {
    critical_enter();
    if (WR_UNLIKELY(embed_has_put_off(libgc.heap)) && !GC_is_disabled()) {
        embed_charge(libgc.heap, self->thread, 0);
    }
    wr_safepoint(self->thread);
    const size_t id = request.unlisted ? 0 : PEEK(&kind->ids[request.size_class]);
    struct gc_list *const list = gc_front_open(id);
    void *object = request.size_class == 0 ? gc_take_large(kind, request.size)
                   : list && (list->first || gc_list_adopt(list, id)) ? gc_list_pop(list)
                                                                      : NULL;
    if (!object) {
        object = wr_alloc_slow(self->thread, &kind->type, request.size_class, request.size);
    }
    gc_front_open(id); /* the table of runs may have moved */
    critical_leave();
    return object;
}

/* Finalizers that run after one collection may let the next free more. */
static void *gc_allocate_running(const struct gc_kind *kind, struct gc_request request) {
    void *const object = gc_try_allocate(gc_self, kind, request);
    return gc_catch_up() && !object ? gc_try_allocate(gc_self, kind, request) : object;
}

/* Crystal's hook for other roots allocates, if a collection comes before its first fibre. */
static COLD void *gc_allocate_in_pause(const struct gc_kind *kind, size_t size) {
    void *const object = embed_allocate_in_pause(libgc.heap, &kind->type, size);
    if (object && gc_roots_are_accepted()) {
        gc_roots_set_marked(object, true);
    }
    return object;
}

struct gc_blocked_order {
    const struct gc_kind *kind;
    struct gc_request request;
};

static void *gc_allocate_unblocked(void *data) {
    const struct gc_blocked_order *const order = data;
    return gc_allocate_running(order->kind, order->request);
}

/* Collects and runs finalizers as need be. NULL if there is no room even so. */
static NOINLINE void *gc_allocate_with_effort(const struct gc_kind *kind,
                                              struct gc_request request) {
    gc_enter();
    if (WR_LIKELY(embed_is_running())) {
        return gc_allocate_running(kind, request);
    }
    if (embed_is_pausing(libgc.heap)) {
        return gc_allocate_in_pause(kind, request.size);
    }
    return GC_call_with_gc_active(gc_allocate_unblocked, &(struct gc_blocked_order){kind, request});
}

static NOINLINE void *gc_allocate_or_give_up(size_t size, size_t last_byte,
                                             const struct gc_kind *kind) {
    void *const object = gc_allocate_with_effort(kind, gc_request_for(last_byte));
    if (object) {
        return object;
    }
    gc_warn("GC Warning: out of memory: no room for %lu bytes\n", size);
    if (GC_get_oom_fn() == gc_give_up && critical_depth == 0) {
        observe_exhaustion(libgc.heap, size);
    }
    errno = ENOMEM;
    return GC_get_oom_fn()(size);
}

/* A pause scans the frames below this one, so they start from zeros. One stale word there that
 * points at a dead node of a queue would keep every node that has been added since. */
static NOINLINE void *gc_allocate_slowly(size_t size, size_t last_byte,
                                         const struct gc_kind *kind) {
    os_scrub_stack();
    return gc_allocate_or_give_up(size, last_byte, kind);
}

static NOINLINE void *gc_allocate_advancing(size_t size, size_t last_byte,
                                            const struct gc_kind *kind, wr_run *run) {
    const size_t slot_size = gc_request_for(last_byte).size;
    void *object = NULL;
    critical_enter();
    if (embed_advance(gc_self->thread, run) && (object = wr_run_take(run, slot_size))) {
        wr_slot_clear(object, &kind->type, slot_size);
    }
    critical_leave();
    return object ? object : gc_allocate_slowly(size, last_byte, kind);
}

static NOINLINE void *gc_allocate_past_run(size_t size, size_t last_byte,
                                           const struct gc_kind *kind, size_t id) {
    struct gc_list *const list = &gc_front.lists[id];
    critical_enter();
    void *const cell = list->first ? gc_list_pop(list) : NULL;
    critical_leave();
    return cell ? cell : gc_allocate_advancing(size, last_byte, kind, &gc_front.runs[id]);
}

/* `size` is what the client asked for. The slot is cleared as one of the type `like` would be,
 * which the compiler may know more of. */
static ALWAYS_INLINE void *gc_allocate_from(size_t id, const struct gc_kind *kind,
                                            const wr_type *like, size_t last_byte, size_t size) {
    const size_t slot_size = gc_request_for(last_byte).size;
    void *const object = wr_run_take(&gc_front.runs[id], slot_size);
    if (!object) {
        return gc_allocate_past_run(size, last_byte, kind, id);
    }
    wr_slot_clear(object, like, slot_size);
    return object;
}

static ALWAYS_INLINE void *gc_allocate_as(const struct gc_kind *kind, size_t last_byte,
                                          size_t size) {
    const size_t id = PEEK(&kind->ids[gc_request_for(last_byte).size_class]);
    return WR_LIKELY(id < gc_front.count) ? gc_allocate_from(id, kind, &kind->type, last_byte, size)
                                          : gc_allocate_slowly(size, last_byte, kind);
}

/* Ids are given out in order, and nothing else in this library has asked for one yet. */
void gc_allocation_start(void) {
    for (size_t number = GC_ATOMIC; number <= GC_NORMAL; number++) {
        for (size_t last_byte = 0; last_byte < GC_FINE_MAX; last_byte += GRANULE) {
            if (type_id(&gc_fixed_kinds[number].type, gc_request_for(last_byte).size_class) !=
                gc_fine_id(number, last_byte)) {
                wr_panic("GC_init: cannot reserve the first type ids");
            }
        }
    }
}

NOINLINE void *gc_allocate(const struct gc_kind *kind, size_t size) {
    if (WR_UNLIKELY(!libgc.started)) {
        GC_init();
    }
    const size_t last_byte = kind->uncollectable ? excess(size, 1) : gc_last_byte(size);
    void *const object = gc_allocate_as(kind, last_byte, size);
    if (kind->uncollectable && object) {
        const struct gc_request request = gc_request_for(last_byte);
        gc_count_uncollectable(request.size_class ? request.size : round_up(request.size, UNIT));
    }
    return object;
}

bool gc_has_bin(const struct gc_kind *kind, size_t size) {
    return PEEK(&kind->ids[gc_request_for(gc_last_byte(size)).size_class]) != 0;
}

static ALWAYS_INLINE void *gc_allocate_plain(size_t number, size_t size) {
    const struct gc_kind *const kind = &gc_fixed_kinds[number];
    const size_t last_byte = size + PEEK(&libgc.last_byte);
    if (WR_LIKELY(last_byte < gc_front.fine_max)) {
        if (last_byte >= GC_FINE_MAX) {
            __builtin_unreachable();
        }
        return gc_allocate_from(gc_fine_id(number, last_byte), kind,
                                number == GC_ATOMIC ? &wr_uninit_bytes_type : &wr_conservative_type,
                                last_byte, size);
    }
    return gc_allocate(kind, size);
}

void *GC_malloc(size_t size) {
    return gc_allocate_plain(GC_NORMAL, size);
}

void *GC_malloc_atomic(size_t size) {
    return gc_allocate_plain(GC_ATOMIC, size);
}

void *GC_malloc_uncollectable(size_t size) {
    return gc_allocate(&gc_fixed_kinds[GC_UNCOLLECTABLE], size);
}

void *GC_malloc_atomic_uncollectable(size_t size) {
    return gc_allocate(&gc_fixed_kinds[GC_ATOMIC_UNCOLLECTABLE], size);
}

void *GC_generic_malloc(size_t size, int kind) {
    return gc_allocate(gc_kind_numbered(kind, __func__), size);
}

size_t GC_get_size_map_at(int size) {
    GC_init();
    return size < 0 || size >= WR_SMALL_MAX ? SIZE_MAX
                                            : gc_request_for(gc_last_byte((size_t)size)).size;
}

/* In a critical section: links to `last` what the run has ready, up to `*room` bytes. Returns the
 * new last slot. The run is copied so that it can stay in registers. */
static void **gc_chain_extend(void **last, wr_run *run, const wr_type *type, size_t size,
                              size_t *room) {
    wr_run rest = *run;
    size_t left = *room;
    for (void *slot = NULL; left >= size && (slot = wr_run_take(&rest, size)) != NULL;
         left -= size) {
        wr_slot_clear(slot, type, size);
        last = *last = slot;
    }
    run->cursor = rest.cursor;
    run->scattered = rest.scattered;
    *room = left;
    return last;
}

/* Follows an object that the thread has just been given with more like it. */
static void gc_chain_more(void **last, const struct gc_kind *kind, struct gc_request request) {
    const size_t id = PEEK(&kind->ids[request.size_class]);
    size_t count = 0;
    wr_run *const run = &embed_runs(gc_self->thread, id, &count)[id];
    size_t room = GC_BATCH - request.size;
    do {
        last = gc_chain_extend(last, run, &kind->type, request.size, &room);
    } while (room >= request.size && embed_advance(gc_self->thread, run));
    *last = NULL;
}

static void gc_allocate_chain(const struct gc_kind *kind, size_t last_byte, void **result) {
    struct gc_request request = gc_request_for(last_byte);
    request.unlisted = true;
    os_scrub_stack();
    void **const first = gc_allocate_with_effort(kind, request);
    critical_enter();
    if (first) {
        *first = NULL;
        if (kind->uncollectable) {
            gc_count_uncollectable(GC_size(first));
        } else if (request.size < GC_BATCH && embed_is_running()) {
            gc_chain_more(first, kind, request);
        }
    }
    *result = first;
    critical_leave();
}

void GC_generic_malloc_many(size_t size, int kind, void **result) {
    gc_allocate_chain(gc_kind_numbered(kind, __func__), excess(size, 1), result);
}

void *GC_malloc_many(size_t size) {
    void *chain = NULL;
    GC_init();
    gc_allocate_chain(&gc_fixed_kinds[GC_NORMAL], gc_last_byte(size), &chain);
    return chain;
}

/* Segments start on a unit, so slots whose size is a multiple of the alignment are aligned. */
void *GC_memalign(size_t align, size_t size) {
    GC_init();
    if (align > UNIT) {
        gc_warn("GC Warning: GC_memalign: an alignment of %lu is more than 4096\n", align);
        return GC_get_oom_fn()(size);
    }
    const size_t last_byte = gc_last_byte(size) | (power_of_two_above(align) - 1);
    return gc_allocate_as(&gc_fixed_kinds[GC_NORMAL], last_byte, size);
}

int GC_posix_memalign(void **result, size_t align, size_t size) {
    if (align < sizeof(void *) || (align & (align - 1)) != 0) {
        return EINVAL;
    }
    void *const object = GC_memalign(align, size);
    if (object) {
        *result = object;
    }
    return object ? 0 : ENOMEM;
}

/* Writes only to the pages that need it, since the others may take no memory yet. */
static void gc_clear_lazily(char *start, size_t size) {
    for (size_t step = 0; size > 0; start += step, size -= step) {
        step = least(size, UNIT - (uintptr_t)start % UNIT);
        if (start[0] != 0 || memcmp(start, start + 1, step - 1) != 0) {
            memset(start, 0, step);
        }
    }
}

static bool gc_grow_in_place(void *object, size_t room, size_t size) {
    if (room <= WR_SMALL_MAX || size - room >= WR_EXTEND_MAX) {
        return false;
    }
    wr_thread *const thread = gc_enter()->thread;
    return embed_is_running() && wr_extend(thread, object, gc_last_byte(size) + 1);
}

void *GC_realloc(void *object, size_t size) {
    struct slot slot;
    if (!object) {
        return GC_malloc(size);
    }
    if (!gc_is_start(object, &slot)) {
        wr_panic("GC_realloc: %p is not the start of an allocated object", object);
    }
    const struct gc_kind *const kind = gc_own_kind(&slot);
    const size_t room = gc_room(&slot);
    if (size > 0 && gc_last_byte(size) < room && (size >= room / 2 || room == GRANULE)) {
        if (!(kind->type.flags & WR_UNINITIALIZED)) {
            gc_clear_lazily((char *)object + size, room - size);
        }
        return object;
    }
    /* A large buffer that grows in small steps is given room for the next few. */
    const size_t ample =
        room > WR_SMALL_MAX && size >= room ? greatest(size, room + room / 8) : size;
    const bool plain = !kind->uncollectable && !kind->type.trace;
    if (plain && size >= room && gc_grow_in_place(object, room, size)) {
        return object;
    }
    void *moved = ample > size && plain
                      ? gc_allocate_with_effort(kind, gc_request_for(gc_last_byte(ample)))
                      : NULL;
    moved = moved || size == 0 ? moved : gc_allocate(kind, size);
    if (moved) {
        memcpy(moved, object, least(size, room));
    }
    if (moved || size == 0) {
        GC_free(object);
    }
    return moved;
}

char *GC_strndup(const char *text, size_t most) {
    const size_t length = strnlen(text, most);
    char *const copy = GC_malloc_atomic(length + 1);
    if (copy) {
        memcpy(copy, text, length);
        copy[length] = '\0';
    }
    return copy;
}

char *GC_strdup(const char *text) {
    return text ? GC_strndup(text, strlen(text)) : NULL;
}
