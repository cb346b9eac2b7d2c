/* Typed allocation. Each descriptor has a kind, and the tracer's own loops scan its bins.
 *
 * But a bin takes a segment however few objects it has, and a runtime may have thousands of
 * descriptors. So beyond the first few bins a kind has to earn one, and the heap to be large enough
 * for it. Until then its objects share the slots of gc_mixed_kind, which take a callback. */
#include "libgc/typed.h"

#include "libgc/alloc.h"
#include "libgc/descriptors.h"
#include "libgc/lists.h"
#include "libgc/objects.h"
#include "libgc/output.h"

enum {
    GC_TYPED_BUCKETS = 4096,
    GC_MIXED_MAX = 4096, /* a larger object fills much of a segment by itself */
    GC_FREE_BINS = 64,
    GC_EARNING_BYTES = 256 * KIB,
    GC_HEAP_PER_BIN = 128 * KIB
};

/* It only grows, under the allocation lock, and is read without it. */
static struct gc_kind *_Atomic gc_typed_kinds[GC_TYPED_BUCKETS];
static size_t gc_typed_bins;

static any_word *gc_mixed_descriptor(const struct slot *slot) {
    return (any_word *)((char *)embed_address(libgc.heap, slot) + gc_room(slot));
}

/* Until its descriptor is stored an object has 0 for one, which names no word. */
static void gc_trace_mixed(void *object, wr_visitor *visitor) {
    struct slot slot;
    if (gc_locate(object, &slot) && !gc_is_freed(object)) {
        gc_descriptor_visit(visitor, object, gc_room(&slot),
                            load_foreign(gc_mixed_descriptor(&slot)));
    }
}

INTERNAL_DEFINITION struct gc_kind gc_mixed_kind = {.type = {.ids = gc_mixed_kind.ids,
                                                             .align = 1,
                                                             .name = "GC_malloc_explicitly_typed",
                                                             .trace = gc_trace_mixed,
                                                             .flags = TYPE_PADDED},
                                                    .number = GC_TYPED};

static struct gc_kind *_Atomic *gc_typed_bucket(GC_descr descriptor, size_t stride) {
    return &gc_typed_kinds[scramble(descriptor + stride) % GC_TYPED_BUCKETS];
}

static struct gc_kind *gc_typed_find(struct gc_kind *kind, GC_descr descriptor, size_t stride) {
    while (kind && (kind->descriptor != descriptor || kind->stride != stride)) {
        kind = kind->next_typed;
    }
    return kind;
}

/* Threads that race here lose a count, or spend a bin too many. */
static bool gc_earns_bin(struct gc_kind *kind, size_t size) {
    if (size > GC_MIXED_MAX || kind->stride != 0) {
        return true;
    }
    const size_t bytes = PEEK(&kind->mixed_bytes) + size;
    const size_t bins = PEEK(&gc_typed_bins);
    const bool earned =
        bins < GC_FREE_BINS || (bytes >= GC_EARNING_BYTES &&
                                bins < 2 * GC_FREE_BINS + embed_held(libgc.heap) / GC_HEAP_PER_BIN);
    POKE(&kind->mixed_bytes, earned ? 0 : bytes);
    if (earned) {
        POKE(&gc_typed_bins, bins + 1);
    }
    return earned;
}

static void *gc_allocate_mixed(GC_descr descriptor, size_t size) {
    struct slot slot;
    void *const object = gc_allocate(&gc_mixed_kind, size + WORD_SIZE);
    /* What the client's callback gives for want of memory may be anything. */
    if (gc_locate(object, &slot) && gc_kind_of(&slot) == &gc_mixed_kind) {
        POKE(gc_mixed_descriptor(&slot), descriptor);
    }
    return object;
}

const struct gc_kind *gc_own_kind(const struct slot *slot) {
    if (gc_kind_of(slot) != &gc_mixed_kind) {
        return gc_kind_of(slot);
    }
    const GC_descr descriptor = *gc_mixed_descriptor(slot);
    return gc_typed_find(*gc_typed_bucket(descriptor, 0), descriptor, 0);
}

static void *gc_allocate_typed(size_t size, GC_descr descriptor, size_t stride) {
    struct gc_kind *_Atomic *const bucket = gc_typed_bucket(descriptor, stride);
    struct gc_kind *kind = gc_typed_find(*bucket, descriptor, stride);
    if (WR_UNLIKELY(!kind)) {
        GC_alloc_lock();
        const struct gc_kind model = {
            .number = GC_TYPED, .descriptor = descriptor, .stride = stride};
        kind = gc_typed_find(*bucket, descriptor, stride);
        if (!kind && (kind = gc_kind_new(&model, true)) != NULL) {
            kind->next_typed = *bucket;
            *bucket = kind;
        }
        GC_alloc_unlock();
    }
    if (WR_UNLIKELY(!kind)) {
        return GC_get_oom_fn()(size);
    }
    return gc_has_bin(kind, size) || gc_earns_bin(kind, size) ? gc_allocate(kind, size)
                                                              : gc_allocate_mixed(descriptor, size);
}

void *GC_malloc_explicitly_typed(size_t size, GC_descr descriptor) {
    return gc_allocate_typed(size, descriptor, 0);
}

void *GC_calloc_explicitly_typed(size_t count, size_t size, GC_descr descriptor) {
    if (size % WORD_SIZE != 0 && count > 1 && descriptor != 0) {
        wr_panic("GC_calloc_explicitly_typed: elements of %zu bytes cannot hold aligned pointers",
                 size);
    }
    return gc_allocate_typed(wr_size_of(0, count, size), descriptor,
                             count > 1 && descriptor != 0 ? size : 0);
}
