/* The heap's lock guards the shared lists, the totals, and the growth of every table of lists. */
#include "libgc/lists.h"

#include <string.h>

#include "libgc/clients.h"
#include "libgc/kinds.h"
#include "libgc/objects.h"
#include "libgc/output.h"

/* A list is measured after so many bytes are freed, and shared if it holds more than so many. */
#define GC_MEASURE_AFTER (256 * KIB)
#define GC_KEEP_MAX (64 * KIB)
#define GC_ADOPT_MAX (8 * KIB)

/* Beside the use of a block larger than this, freeing it and finding another costs nothing. */
#define GC_KEEP_LARGE_MAX (256 * KIB)

INTERNAL_DEFINITION THREAD_LOCAL struct gc_front gc_front;

/* The same for the inline GC_MALLOC, whose ids are gc_fine_id's. */
THREAD_LOCAL struct GC_wr_front GC_wr_front_1;
_Static_assert(sizeof(struct GC_wr_run) == sizeof(wr_run) &&
                   offsetof(struct GC_wr_run, limit) == offsetof(wr_run, limit) &&
                   GC_FINE_CLASSES == 16 && GC_WR_INLINE_MAX <= WR_CLEAR_MAX,
               "GC_wr_front_1 needs a new name");

static struct {
    struct gc_lists lists; /* in each, `freed` is its length */
    size_t bytes;          /* on them all; also read with PEEK */
    uint64_t settled;      /* freed, and no longer counted by any thread's list */
    uint64_t released;     /* of those, the ones that went back to the heap */
} gc_shared;

static size_t gc_cell_size(const struct gc_list *list) {
    struct slot slot;
    return gc_locate(list->first, &slot) ? embed_size(libgc.heap, &slot) : 0;
}

static struct gc_list *gc_list_reserve(struct gc_lists *set, size_t id) {
    struct gc_list *const lists =
        arena_grow(gc_arena(), set->lists, &set->count, id + 1, sizeof *lists);
    set->lists = lists ? lists : set->lists;
    return lists ? &lists[id] : NULL;
}

struct gc_list *gc_front_open(size_t id) {
    struct gc_lists *const own = &gc_self->own;
    const size_t last_fine = gc_fine_id(GC_NORMAL, GC_FINE_MAX - 1);
    const size_t highest = greatest(id, last_fine);
    if (WR_UNLIKELY(highest >= own->count)) {
        heap_lock(libgc.heap);
        gc_list_reserve(own, highest);
        heap_unlock(libgc.heap);
    }
    size_t count = 0;
    wr_run *const runs = embed_runs(gc_self->thread, highest, &count);
    count = least(count, own->count);
    gc_front = (struct gc_front){own->lists, runs, count, count > last_fine ? GC_FINE_MAX : 0};
    GC_wr_front_1 = count > last_fine
                        ? (struct GC_wr_front){(void *)runs, PEEK(&libgc.last_byte) == 0}
                        : (struct GC_wr_front){0};
    return id < count ? &own->lists[id] : NULL;
}

/* The start of a list. */
struct gc_stretch {
    struct gc_cell *last;
    size_t bytes;
};

static struct gc_stretch gc_list_measure(const struct gc_list *list, size_t size, size_t most) {
    struct gc_stretch stretch = {0};
    for (struct gc_cell *cell = list->first; cell && stretch.bytes < most; cell = cell->next) {
        stretch = (struct gc_stretch){cell, stretch.bytes + size};
    }
    return stretch;
}

static void gc_list_move(struct gc_list *from, struct gc_stretch stretch, struct gc_list *to) {
    struct gc_cell *const first = from->first;
    from->first = stretch.last->next;
    stretch.last->next = to->first;
    to->first = first;
}

static void gc_list_settle(struct gc_list *list) {
    gc_shared.settled += list->freed;
    POKE(&list->freed, 0);
}

/* Shares a list that holds more than `keep` bytes. In a critical section. */
static NOINLINE void gc_list_review(struct gc_list *list, size_t size, size_t id, size_t keep) {
    const struct gc_stretch all = gc_list_measure(list, size, SIZE_MAX);
    heap_lock(libgc.heap);
    struct gc_list *const shared = all.bytes > keep ? gc_list_reserve(&gc_shared.lists, id) : NULL;
    if (shared) {
        gc_list_move(list, all, shared);
        shared->freed += all.bytes;
        POKE(&gc_shared.bytes, gc_shared.bytes + all.bytes);
    }
    gc_list_settle(list);
    heap_unlock(libgc.heap);
}

void gc_lists_share(struct gc_lists *own) {
    critical_enter();
    for (size_t id = 0; id < own->count; id++) {
        if (own->lists[id].first) {
            gc_list_review(&own->lists[id], gc_cell_size(&own->lists[id]), id, 0);
        }
    }
    critical_leave();
}

bool gc_list_adopt(struct gc_list *list, size_t id) {
    if (id == 0 || PEEK(&gc_shared.bytes) == 0) {
        return false;
    }
    heap_lock(libgc.heap);
    if (id < gc_shared.lists.count && gc_shared.lists.lists[id].first) {
        struct gc_list *const shared = &gc_shared.lists.lists[id];
        const struct gc_stretch some = gc_list_measure(shared, gc_cell_size(shared), GC_ADOPT_MAX);
        gc_list_move(shared, some, list);
        shared->freed -= some.bytes;
        POKE(&gc_shared.bytes, gc_shared.bytes - some.bytes);
    }
    heap_unlock(libgc.heap);
    return list->first != NULL;
}

void *gc_take_large(const struct gc_kind *kind, size_t size) {
    const size_t id = PEEK(&kind->ids[CLASS_LARGE]);
    struct gc_list *const list = id < gc_front.count ? &gc_front.lists[id] : NULL;
    if (!list || !list->first || size > GC_KEEP_LARGE_MAX ||
        gc_cell_size(list) != round_up(size, UNIT)) {
        return NULL;
    }
    void *const object = gc_list_pop(list);
    if (!(kind->type.flags & WR_UNINITIALIZED)) {
        memset(object, 0, round_up(size, UNIT));
    }
    if (list->freed > GC_MEASURE_AFTER) {
        gc_list_review(list, size, id, SIZE_MAX);
    }
    return object;
}

static void gc_list_release(struct pause *pause, struct gc_list *list, size_t id) {
    size_t bytes = 0;
    for (struct gc_cell *cell = list->first, *previous = NULL; cell;) {
        struct slot slot;
        if (!gc_is_start(cell, &slot) || embed_id(&slot) != id) {
            wr_panic("object %p was written to after GC_free", (void *)previous);
        }
        previous = cell;
        cell = cell->next;
        previous->seal = 0;
        bytes += embed_size(libgc.heap, &slot);
        embed_release(pause, &slot);
    }
    list->first = NULL;
    gc_shared.released += least(bytes, list->freed);
}

void gc_lists_release(struct pause *pause) {
    for (const struct gc_client *client = gc_clients; client; client = client->next) {
        for (size_t id = 0; id < client->own.count; id++) {
            gc_list_release(pause, &client->own.lists[id], id);
            gc_list_settle(&client->own.lists[id]);
        }
    }
    for (size_t id = 0; id < gc_shared.lists.count; id++) {
        gc_list_release(pause, &gc_shared.lists.lists[id], id);
        gc_shared.lists.lists[id].freed = 0;
    }
    POKE(&gc_shared.bytes, 0);
}

uint64_t gc_bytes_reused(void) {
    return excess(gc_shared.settled, gc_shared.released + gc_shared.bytes);
}

struct gc_free_totals gc_free_totals(void) {
    struct gc_free_totals totals = {gc_shared.settled, gc_shared.bytes};
    for (const struct gc_client *client = gc_clients; client; client = client->next) {
        for (size_t id = 0; id < client->own.count; id++) {
            const uint64_t freed = PEEK(&client->own.lists[id].freed);
            totals.freed += freed;
            totals.listed += freed;
        }
    }
    return totals;
}

static ALWAYS_INLINE void gc_cell_clear(struct gc_cell *cell, size_t size) {
    enum { INLINE_MAX = 4 * GRANULE };
    if (size > INLINE_MAX) {
        memset(cell, 0, size);
    } else if (size > GRANULE) {
        const size_t half = INLINE_MAX / 2;
        memset(cell, 0, half);
        memset((char *)cell + size - half, 0, half);
    }
}

static ALWAYS_INLINE void gc_list_push(struct gc_list *list, struct gc_cell *cell, size_t size) {
    *cell = (struct gc_cell){list->first, gc_seal_of(cell)};
    atomic_signal_fence(memory_order_seq_cst); /* for a child forked at any point */
    list->first = cell;
    POKE(&list->freed, list->freed + size);
}

static ALWAYS_INLINE void gc_free_small(struct gc_list *list, struct gc_cell *cell,
                                        const struct slot *slot) {
    const size_t size = embed_size(libgc.heap, slot);
    if (!(embed_type(slot)->flags & WR_UNINITIALIZED)) {
        gc_cell_clear(cell, size);
    }
    critical_enter();
    gc_list_push(list, cell, size);
    if (WR_UNLIKELY(list->freed > GC_MEASURE_AFTER)) {
        gc_list_review(list, size, embed_id(slot), GC_KEEP_MAX);
        gc_front_close(); /* a thread that reuses all it frees must still reach a safepoint */
    }
    critical_leave();
}

/* If the thread's table cannot grow, the object is left to the collector. */
static void *gc_free_running(void *object) {
    struct slot slot;
    embed_poll(gc_self->thread);
    if (!gc_locate(object, &slot)) {
        return NULL;
    }
    const size_t size = embed_size(libgc.heap, &slot);
    const bool large = embed_is_large(&slot);
    critical_enter();
    struct gc_list *const list = gc_front_open(embed_id(&slot));
    const bool kept = list && !list->first && size <= GC_KEEP_LARGE_MAX;
    if (large && !kept && embed_free_large(libgc.heap, &slot)) {
        heap_lock(libgc.heap);
        gc_shared.settled += size;
        gc_shared.released += size;
        heap_unlock(libgc.heap);
    } else if (list) {
        large ? gc_list_push(list, object, size) : gc_free_small(list, object, &slot);
    }
    critical_leave();
    return NULL;
}

/* In a pause too, the object is left to the collector. */
static NOINLINE void gc_free_slowly(void *object) {
    gc_enter();
    if (embed_is_running()) {
        gc_free_running(object);
    } else if (!embed_is_pausing(libgc.heap)) {
        GC_call_with_gc_active(gc_free_running, object);
    }
}

void GC_free(void *object) {
    struct slot slot;
    if (!object) {
        return;
    }
    if (WR_UNLIKELY(!gc_is_start(object, &slot))) {
        wr_panic("GC_free: %p is not the start of an allocated object", object);
    }
    if (WR_UNLIKELY(gc_is_freed(object))) {
        wr_panic("GC_free: %p has been freed already", object);
    }
    if (gc_kind_of(&slot)->uncollectable) {
        gc_count_uncollectable(-embed_size(libgc.heap, &slot));
    }
    if (WR_LIKELY(embed_id(&slot) < gc_front.count && !embed_is_large(&slot))) {
        gc_free_small(&gc_front.lists[embed_id(&slot)], object, &slot);
    } else {
        gc_free_slowly(object);
    }
}
