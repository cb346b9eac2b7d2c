/* An object with a finalizer is in the table until a collection finds it dead, and then in the
 * queue until some thread takes it. */
#include "libgc/finalize.h"

#include <string.h>

#include "libgc/clients.h"
#include "libgc/objects.h"
#include "libgc/output.h"
#include "libgc/roots.h"
#include "libgc/tuning.h"

/* What a dead object's finalizer waits for. */
enum gc_order {
    GC_TOPOLOGICAL,
    GC_IGNORE_SELF,
    GC_UNORDERED,  /* and what it refers to does not wait for it */
    GC_UNREACHABLE /* waits even for unordered finalizers */
};

INTERNAL_DEFINITION struct gc_table gc_finalizers;

static struct {
    struct gc_entry *entries;
    size_t head, announced, tail, capacity;
    bool has_young;       /* entries that no pause put there */
    bool passed_over;     /* in this pause, a dead object has been left in the table */
    _Atomic bool waiting; /* whether head and tail differ */
    _Atomic GC_word notified;
    const void *held_by_cycle;
} gc_queue;

/* This thread's latest run of finalizers that nobody asked for. All zeros once that has ended. */
static THREAD_LOCAL struct gc_finalizing {
    uintptr_t frame;
    GC_word patience, until; /* in collections */
} gc_finalizing;

/* ECL registers tagged pointers, so `object` need not be a start. */
static bool gc_finalizer_replace(void *object, struct gc_entry *wanted) {
    const bool adding = wanted->function && GC_base(object);
    struct gc_entry *const entry =
        adding ? gc_table_ensure(&gc_finalizers, object) : gc_table_find(&gc_finalizers, object);
    if (adding && !entry) {
        return false;
    }
    const struct gc_entry former = entry ? *entry : (struct gc_entry){0};
    if (adding) {
        entry->function = wanted->function;
        entry->value = wanted->value;
        entry->order = wanted->order;
        gc_tuning_note_entry(gc_finalizers.count - gc_finalizers.old);
    } else if (entry) {
        gc_table_remove(&gc_finalizers, entry);
    }
    *wanted = former;
    return true;
}

static void gc_finalizer_register(void *object, GC_finalization_proc function, void *data,
                                  GC_finalization_proc *old_function, void **old_data,
                                  enum gc_order order) {
    struct gc_entry entry = {.function = function, .value = data, .order = order};
    GC_alloc_lock();
    const bool replaced = gc_finalizer_replace(object, &entry);
    if (replaced && old_function) {
        *old_function = entry.function;
    }
    if (replaced && old_data) {
        *old_data = entry.value;
    }
    GC_alloc_unlock();
    if (!replaced) {
        gc_warn("GC Warning: out of memory: object %#lx gets no finalizer\n", (GC_word)object);
    }
}

void GC_register_finalizer(void *object, GC_finalization_proc function, void *data,
                           GC_finalization_proc *old_function, void **old_data) {
    gc_finalizer_register(object, function, data, old_function, old_data, GC_TOPOLOGICAL);
}

void GC_register_finalizer_ignore_self(void *object, GC_finalization_proc function, void *data,
                                       GC_finalization_proc *old_function, void **old_data) {
    gc_finalizer_register(object, function, data, old_function, old_data, GC_IGNORE_SELF);
}

void GC_register_finalizer_no_order(void *object, GC_finalization_proc function, void *data,
                                    GC_finalization_proc *old_function, void **old_data) {
    gc_finalizer_register(object, function, data, old_function, old_data, GC_UNORDERED);
}

void GC_register_finalizer_unreachable(void *object, GC_finalization_proc function, void *data,
                                       GC_finalization_proc *old_function, void **old_data) {
    gc_finalizer_register(object, function, data, old_function, old_data, GC_UNREACHABLE);
}

/* A concurrent marking finds the data of old entries when it sifts them, or else as it ends. */
void gc_finalizers_visit(wr_visitor *visitor, enum root_set set) {
    const bool young_only = roots_are_young(set);
    const bool old_too =
        set == ROOTS_ALL || (set == ROOTS_SNAPSHOT && embed_is_remarking(libgc.heap) &&
                             !gc_table_is_sifted(&gc_finalizers));
    for (size_t i = old_too ? 0 : gc_finalizers.old; i < gc_finalizers.count; i++) {
        embed_visit(visitor, gc_finalizers.entries[i].value);
    }
    for (size_t i = gc_queue.head; (!young_only || gc_queue.has_young) && i < gc_queue.tail; i++) {
        embed_visit(visitor, gc_queue.entries[i].key);
        embed_visit(visitor, gc_queue.entries[i].value);
    }
}

void gc_finalizers_spare_newest(void) {
    enum { MANY = 32 };
    if (gc_finalizers.count >= gc_finalizers.old + MANY) {
        gc_roots_set_marked(gc_finalizers.entries[gc_finalizers.count - 1].key, true);
    }
}

static bool gc_finalizer_is_settled(const struct gc_entry *entry) {
    embed_shade(libgc.heap, entry->value);
    return !embed_is_unmarked(libgc.heap, entry->key);
}

bool gc_finalizers_sift(void) {
    return gc_table_sift(&gc_finalizers, gc_finalizer_is_settled);
}

/* It keeps room for every finalizer that could be queued. */
static void gc_queue_compact(void) {
    if (gc_queue.head > 0) {
        gc_queue.announced = excess(gc_queue.announced, gc_queue.head);
        gc_queue.tail -= gc_queue.head;
        memmove(gc_queue.entries, gc_queue.entries + gc_queue.head,
                gc_queue.tail * sizeof *gc_queue.entries);
        gc_queue.head = 0;
    }
    gc_queue.entries = arena_shrink(gc_arena(), gc_queue.entries, &gc_queue.capacity,
                                    gc_queue.tail + gc_finalizers.count, sizeof *gc_queue.entries);
}

/* Returns whether the entry must stay in the table, because memory is short. */
static bool gc_queue_refuses(const struct marker *marker, struct gc_entry *entry) {
    (void)marker;
    struct gc_entry *const entries = arena_grow(gc_arena(), gc_queue.entries, &gc_queue.capacity,
                                                gc_queue.tail + 1, sizeof *entries);
    if (entries) {
        gc_queue.entries = entries;
        entries[gc_queue.tail++] = *entry;
        gc_queue.waiting = true;
    }
    gc_queue.passed_over |= !entries;
    return !entries;
}

/* A finalizer goes with an object that was freed. */
static bool gc_finalizer_stays(const struct marker *marker, struct gc_entry *entry) {
    return !embed_is_dead(marker, entry->key) ||
           (GC_base(entry->key) && gc_queue_refuses(marker, entry));
}

static bool gc_finalizer_stays_for_now(const struct marker *marker, struct gc_entry *entry) {
    if (entry->order != GC_UNREACHABLE) {
        return gc_finalizer_stays(marker, entry);
    }
    gc_queue.passed_over |= embed_is_dead(marker, entry->key);
    return true;
}

/* Marks what dead objects with ordered finalizers refer to. Returns one of them, or NULL. */
static const void *gc_mark_successors(struct marker *marker) {
    const void *ordered = NULL;
    for (size_t i = gc_table_first(&gc_finalizers, marker); i < gc_finalizers.count; i++) {
        const struct gc_entry *const entry = &gc_finalizers.entries[i];
        if (entry->order != GC_UNORDERED && embed_is_dead(marker, entry->key)) {
            embed_visit_contents(embed_visitor(marker), entry->key, entry->order == GC_IGNORE_SELF);
            ordered = entry->order == GC_UNREACHABLE ? ordered : entry->key;
        }
    }
    marker_drain(marker, NEVER);
    return ordered;
}

/* Marks the objects queued since `first`, and any that the queue refused. */
static void gc_mark_finalizable(struct marker *marker, size_t first, bool except_unreachable) {
    for (size_t i = first; i < gc_queue.tail; i++) {
        embed_visit(embed_visitor(marker), gc_queue.entries[i].key);
    }
    for (size_t i = gc_table_first(&gc_finalizers, marker);
         gc_queue.passed_over && i < gc_finalizers.count; i++) {
        const struct gc_entry *const entry = &gc_finalizers.entries[i];
        if (!(except_unreachable && entry->order == GC_UNREACHABLE) &&
            embed_is_dead(marker, entry->key)) {
            embed_visit(embed_visitor(marker), entry->key);
        }
    }
    marker_drain(marker, NEVER);
}

void gc_finalizers_queue(struct marker *marker) {
    gc_queue.has_young = gc_queue.passed_over = false;
    if (!embed_is_minor(marker) || gc_queue.head > gc_queue.tail / 2) {
        gc_queue_compact();
    }
    const size_t first = gc_queue.tail;
    const uint64_t marked = embed_marked(marker);
    const void *const ordered = gc_mark_successors(marker);
    gc_table_filter(&gc_finalizers, marker, gc_finalizer_stays_for_now);
    gc_mark_finalizable(marker, first, true);

    if (gc_queue.passed_over) {
        const size_t second = gc_queue.tail;
        gc_table_filter(&gc_finalizers, marker, gc_finalizer_stays);
        gc_mark_finalizable(marker, second, false);
    }
    embed_finalizers_queued(marker, gc_queue.tail - first, embed_marked(marker) - marked);

    /* If every ordered finalizer waits for another, they wait in a circle. */
    gc_queue.held_by_cycle = gc_queue.tail == first ? ordered : NULL;
}

void gc_finalizers_announce(void) {
    const GC_await_finalize_proc on_queued = GC_get_await_finalize_proc();
    for (size_t i = gc_queue.announced; on_queued && i < gc_queue.tail; i++) {
        on_queued(gc_queue.entries[i].key);
    }
    gc_queue.announced = gc_queue.tail;
    if (gc_queue.held_by_cycle) {
        gc_warn("GC Warning: a finalization cycle keeps object %#lx from being finalized\n",
                (GC_word)gc_queue.held_by_cycle);
        gc_queue.held_by_cycle = NULL;
    }
}

int GC_should_invoke_finalizers(void) {
    return gc_queue.waiting;
}

/* The thread is registered, so that its stack holds the object once the queue does not. */
static NOINLINE bool gc_finalize_one(void) {
    gc_enter();
    GC_alloc_lock();
    const struct gc_entry entry =
        gc_queue.waiting ? gc_queue.entries[gc_queue.head++] : (struct gc_entry){0};
    gc_queue.waiting = gc_queue.head != gc_queue.tail;
    embed_finalizer_taken(libgc.heap, GC_get_finalize_on_demand(), !gc_queue.waiting);
    GC_alloc_unlock();
    if (entry.function) {
        entry.function(entry.key, entry.value);
    }
    return entry.function != NULL;
}

int GC_invoke_finalizers(void) {
    int count = 0;
    while (gc_queue.waiting) {
        count += gc_finalize_one();
    }
    if (count > 0) {
        embed_finalizers_returned(libgc.heap);
    }
    return count;
}

bool gc_finalizers_notify(void) {
    if (!gc_queue.waiting) {
        return false;
    }
    if (GC_get_finalize_on_demand()) {
        const GC_finalizer_notifier_proc notifier = GC_get_finalizer_notifier();
        const GC_word number = GC_get_gc_no();
        if (notifier && atomic_exchange(&gc_queue.notified, number) != number) {
            notifier();
        }
        return false;
    }
    /* Finalizers that allocate should not nest. But a deeper frame may also mean that one jumped
     * out, so it is turned away only for some collections, and for more each time. */
    const uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    const bool deeper = frame < gc_finalizing.frame;
    if (deeper && GC_get_gc_no() < gc_finalizing.until) {
        return false;
    }
    const GC_word patience = deeper ? 2 * gc_finalizing.patience : 4;
    gc_finalizing = (struct gc_finalizing){frame, patience, GC_get_gc_no() + patience};
    const int count = GC_invoke_finalizers();
    gc_finalizing = (struct gc_finalizing){0};
    return count > 0;
}

void GC_finalize_all(void) {
    do {
        GC_alloc_lock();
        gc_queue_compact();
        gc_table_filter(&gc_finalizers, NULL, gc_queue_refuses);
        gc_queue.has_young = true;
        gc_queue.announced = gc_queue.tail;
        GC_alloc_unlock();
    } while (GC_invoke_finalizers() > 0);
}
