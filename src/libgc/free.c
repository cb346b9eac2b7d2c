/* The lists of freed objects. The space's lock guards the shared ones and the growth of all. */
#include "libgc/free.h"

#include "heap/poison.h"
#include "heap/segment.h"
#include "libgc/clients.h"
#include "libgc/kinds.h"
#include "libgc/objects.h"
#include "libgc/output.h"
#include "libgc/pacing.h"

enum { GC_SURPLUS_MAX = 128 * 1024 };

static struct gc_freed_lists gc_shared_lists;
static size_t gc_shared_count;    /* of those that are not empty; also read with PEEK */
static uint64_t gc_large_freed;   /* bytes, ever */
static uint64_t gc_settled_bytes; /* ever: surpluses that were reset */

/* Not an address, so that it keeps nothing alive, and unlikely to be a client's data. */
static ALWAYS_INLINE uintptr_t gc_seal_of(const struct gc_freed *object) {
    return (uintptr_t)object ^ UINT64_C(0xF4EE9D1B6C2A57E3);
}

static bool gc_freed_reserve(struct gc_freed_lists *set, size_t id) {
    struct gc_freed_list *const lists =
        arena_grow(gc_arena(), set->lists, &set->count, id + 1, sizeof *lists);
    set->lists = lists ? lists : set->lists;
    return lists != NULL;
}

static void gc_freed_settle(struct gc_freed_list *list) {
    gc_settled_bytes += (uint64_t)list->surplus;
    list->surplus = 0;
}

static void gc_freed_share(struct gc_freed_list *list, size_t id) {
    if (list->first && gc_freed_reserve(&gc_shared_lists, id)) {
        struct gc_freed_list *const shared = &gc_shared_lists.lists[id];
        if (!shared->first) {
            shared->last = list->last;
            POKE(&gc_shared_count, gc_shared_count + 1);
        }
        list->last->next = shared->first;
        shared->first = list->first;
        list->first = NULL;
    }
    gc_freed_settle(list);
}

void gc_freed_share_all(struct gc_freed_lists *own) {
    lock_acquire(&libgc.space->lock);
    for (size_t id = 0; id < own->count; id++) {
        gc_freed_share(&own->lists[id], id);
    }
    lock_release(&libgc.space->lock);
}

bool gc_freed_adopt(struct gc_freed_lists *own, size_t id) {
    if (PEEK(&gc_shared_count) == 0) {
        return false;
    }
    lock_acquire(&libgc.space->lock);
    const bool found =
        id < gc_shared_lists.count && gc_shared_lists.lists[id].first && gc_freed_reserve(own, id);
    if (found) {
        struct gc_freed_list *const shared = &gc_shared_lists.lists[id];
        gc_freed_settle(&own->lists[id]);
        own->lists[id].first = shared->first;
        own->lists[id].last = shared->last;
        shared->first = NULL;
        POKE(&gc_shared_count, gc_shared_count - 1);
    }
    lock_release(&libgc.space->lock);
    return found;
}

static void gc_release_slot(size_t start, size_t size) {
    granule_assign(libgc.space->occupied, start, false);
    granule_assign(libgc.space->white, start, false);
    if (libgc.space->poisoning) {
        poison_apply(libgc.space, start, size);
    }
}

static void gc_freed_release(const struct gc_freed_lists *set) {
    for (size_t id = 0; id < set->count; id++) {
        struct gc_freed_list *const list = &set->lists[id];
        while (list->first) {
            struct gc_freed *const object = list->first;
            if (object->seal != gc_seal_of(object)) {
                gc_abort("object %p was written to after GC_free", (void *)object);
            }
            list->first = object->next;
            object->seal = 0;
            gc_release_slot(space_offset(libgc.space, object), libgc.space->bin_table[id]->size);
        }
    }
}

void gc_freed_release_all(void) {
    for (const struct gc_client *client = gc_clients; client; client = client->next) {
        gc_freed_release(&client->freed);
    }
    gc_freed_release(&gc_shared_lists);
    POKE(&gc_shared_count, 0);
}

struct gc_free_totals gc_free_totals(void) {
    heap_lock(libgc.heap);
    struct gc_free_totals totals = {gc_large_freed, -gc_settled_bytes};
    for (const struct gc_client *client = gc_clients; client; client = client->next) {
        for (size_t id = 0; id < client->freed.count; id++) {
            const uint64_t freed = PEEK(&client->freed.lists[id].freed);
            totals.freed += freed;
            totals.reused += freed - (uint64_t)PEEK(&client->freed.lists[id].surplus);
        }
    }
    heap_unlock(libgc.heap);
    return totals;
}

static NOINLINE void gc_free_large(const struct slot *slot) {
    const size_t size = slot_size(libgc.space, slot);
    lock_acquire(&libgc.space->lock);
    gc_release_slot(slot->start, size);
    segment_file(libgc.space, slot->segment, 0);
    gc_large_freed += size;
    lock_release(&libgc.space->lock);
    GC_incr_bytes_freed(size);
}

/* If the table cannot grow, the object is left to the collector. */
static NOINLINE struct gc_client *gc_free_prepare(size_t id) {
    struct gc_client *const self = gc_enter();
    lock_acquire(&libgc.space->lock);
    const bool ready = gc_freed_reserve(&self->freed, id);
    lock_release(&libgc.space->lock);
    return ready ? self : NULL;
}

static NOINLINE void gc_free_surplus(struct gc_freed_list *list, size_t id) {
    lock_acquire(&libgc.space->lock);
    gc_freed_share(list, id);
    lock_release(&libgc.space->lock);
}

static ALWAYS_INLINE void gc_free_small(struct gc_freed *object, const struct bin *bin) {
    const struct gc_client *const self =
        WR_LIKELY(bin->id < gc_self->freed.count) ? gc_self : gc_free_prepare(bin->id);
    if (WR_UNLIKELY(!self)) {
        return;
    }
    struct gc_freed_list *const list = &self->freed.lists[bin->id];
    critical_enter();
    *object = (struct gc_freed){list->first, gc_seal_of(object)};
    list->last = list->first ? list->last : object;
    atomic_signal_fence(memory_order_seq_cst); /* for a child forked at any point */
    list->first = object;
    list->freed += bin->size;
    list->surplus += (long)bin->size;
    if (WR_UNLIKELY(list->surplus > GC_SURPLUS_MAX)) {
        gc_free_surplus(list, bin->id);
    }
    critical_leave();
}

void GC_free(void *object) {
    struct slot slot;
    if (!object) {
        return;
    }
    if (WR_UNLIKELY(!gc_locate(object, &slot) || object != libgc.space->base + slot.start)) {
        gc_abort("GC_free: %p is not the start of an allocated object", object);
    }
    if (WR_UNLIKELY(((struct gc_freed *)object)->seal == gc_seal_of(object))) {
        gc_abort("GC_free: %p has been freed already", object);
    }
    if (gc_kind_of(slot.bin)->uncollectable) {
        gc_count_uncollectable(-slot_size(libgc.space, &slot));
    }
    if (WR_LIKELY(slot.bin->size != 0)) {
        gc_free_small(object, slot.bin);
    } else {
        gc_free_large(&slot);
    }
}
