/* Making kinds, and the allocators that have kinds of their own. */
#include "libgc/kinds.h"

#include <stdio.h>

#include "libgc/alloc.h"
#include "libgc/descriptors.h"
#include "libgc/lists.h"
#include "libgc/objects.h"
#include "libgc/output.h"

enum { GC_KINDS_MAX = 256, GC_NAME_MAX = 32 };

#define GC_FIXED_KIND(index, label, type_flags, is_uncollectable) \
    [index] = {.type = {.ids = gc_fixed_kinds[index].ids,         \
                        .align = 1,                               \
                        .name = (label),                          \
                        .flags = TYPE_PADDED | (type_flags)},     \
               .number = (index),                                 \
               .uncollectable = (is_uncollectable),               \
               .add_size = (type_flags) == WR_CONSERVATIVE}

INTERNAL_DEFINITION struct gc_kind gc_fixed_kinds[GC_FIXED_KINDS] = {
    GC_FIXED_KIND(GC_ATOMIC, "GC_malloc_atomic", WR_UNINITIALIZED, false),
    GC_FIXED_KIND(GC_NORMAL, "GC_malloc", WR_CONSERVATIVE, false),
    GC_FIXED_KIND(GC_UNCOLLECTABLE, "GC_malloc_uncollectable", WR_CONSERVATIVE, true),
    GC_FIXED_KIND(GC_ATOMIC_UNCOLLECTABLE, "GC_malloc_atomic_uncollectable", WR_UNINITIALIZED,
                  true),
    GC_FIXED_KIND(GC_TYPED, "GC_malloc_explicitly_typed", WR_CONSERVATIVE, false),
};

/* It only grows, under the allocation lock, and is read without it. */
static struct gc_kind *_Atomic gc_numbered_kinds[GC_KINDS_MAX];
static int gc_kind_count = GC_FIXED_KINDS;

struct gc_kind *gc_kind_numbered(int number, const char *caller) {
    if ((unsigned)number < GC_FIXED_KINDS) {
        return &gc_fixed_kinds[number];
    }
    struct gc_kind *const kind = (unsigned)number < GC_KINDS_MAX ? gc_numbered_kinds[number] : NULL;
    if (!kind) {
        wr_panic("%s: there is no kind %d", caller, number);
    }
    return kind;
}

static void gc_trace_by_descriptor(void *object, wr_visitor *visitor) {
    struct slot slot;
    if (!gc_locate(object, &slot) || gc_is_freed(object)) {
        return;
    }
    const struct gc_kind *const kind = gc_kind_of(&slot);
    const size_t size = embed_size(libgc.heap, &slot);
    const size_t stride = kind->stride ? kind->stride : size;
    for (size_t at = 0; stride <= size - at; at += stride) {
        gc_descriptor_visit(visitor, (char *)object + at, stride,
                            kind->descriptor + (kind->add_size ? size : 0));
    }
}

/* A kind, with room for its name and a field for each bit of a descriptor. */
struct gc_made_kind {
    struct gc_kind kind;
    char name[GC_NAME_MAX];
    wr_field fields[];
};

/* The tracer's own loops handle the usual descriptors. The rest take a callback. */
static void gc_kind_choose_scan(struct gc_made_kind *made, uint64_t words, bool clear) {
    const struct gc_kind *const kind = &made->kind;
    wr_type *const type = &made->kind.type;
    for (; words; words &= words - 1) {
        type->size = (lowest_bit(words) + 1) * WORD_SIZE;
        made->fields[type->field_count++] =
            (wr_field){.name = "word", .offset = type->size - WORD_SIZE, .size = WORD_SIZE};
    }
    if (type->field_count > 0) {
        type->flags |= TYPE_AMBIGUOUS;
    } else if (kind->descriptor == 0 && kind->add_size) {
        type->flags |= WR_CONSERVATIVE;
    } else if (kind->descriptor != 0) {
        type->trace = gc_trace_by_descriptor;
    } else if (!clear) {
        type->flags |= WR_UNINITIALIZED;
    }
}

struct gc_kind *gc_kind_new(const struct gc_kind *model, bool clear) {
    const uint64_t words =
        model->add_size || model->stride ? 0 : gc_descriptor_words(model->descriptor);
    struct gc_made_kind *const made =
        arena_alloc(gc_arena(), sizeof *made + count_bits(words) * sizeof(wr_field));
    if (!made) {
        return NULL;
    }
    (void)snprintf(made->name, sizeof made->name, "GC kind %d", model->number);
    made->kind = (struct gc_kind){.type = {.ids = made->kind.ids,
                                           .align = 1,
                                           .name = model->number == GC_TYPED
                                                       ? gc_fixed_kinds[GC_TYPED].type.name
                                                       : made->name,
                                           .fields = made->fields,
                                           .flags = TYPE_PADDED},
                                  .number = model->number,
                                  .descriptor = model->descriptor,
                                  .add_size = model->add_size,
                                  .stride = model->stride};
    gc_kind_choose_scan(made, words, clear);
    return &made->kind;
}

/* Clients hand these back to GC_new_kind, and nothing else. */
void **GC_new_free_list_inner(void) {
    return (void **)GC_arrays;
}

void **GC_new_free_list(void) {
    return GC_new_free_list_inner();
}

unsigned GC_new_kind_inner(void **free_list, GC_word descriptor, int add_size, int clear) {
    (void)free_list;
    GC_init();
    if (gc_kind_count == GC_KINDS_MAX) {
        wr_panic("GC_new_kind: a program may have %d kinds", GC_KINDS_MAX);
    }
    const struct gc_kind model = {
        .number = gc_kind_count, .descriptor = descriptor, .add_size = add_size};
    gc_numbered_kinds[model.number] = gc_kind_new(&model, clear);
    if (!gc_numbered_kinds[model.number]) {
        wr_panic("GC_new_kind: out of memory");
    }
    return (unsigned)gc_kind_count++;
}

unsigned GC_new_kind(void **free_list, GC_word descriptor, int add_size, int clear) {
    GC_alloc_lock();
    const unsigned number = GC_new_kind_inner(free_list, descriptor, add_size, clear);
    GC_alloc_unlock();
    return number;
}

static struct gc_kind *gc_kind_make_uncollectable(struct gc_kind *kind) {
    GC_alloc_lock();
    struct gc_kind *form = kind->uncollectable_form;
    if (!form && (form = gc_kind_new(kind, true)) != NULL) {
        form->uncollectable = true;
        kind->uncollectable_form = form;
    }
    GC_alloc_unlock();
    return form;
}

void *GC_generic_malloc_uncollectable(size_t size, int number) {
    struct gc_kind *const kind = gc_kind_numbered(number, __func__);
    const struct gc_kind *form = kind->uncollectable ? kind : kind->uncollectable_form;
    form = form ? form : gc_kind_make_uncollectable(kind);
    return form ? gc_allocate(form, size) : GC_get_oom_fn()(size);
}

void GC_init_gcj_malloc(int index, void *procedure) {
    /* The descriptor is the second word of the structure that the object's first word points at. */
    const GC_word in_class = -(GC_word)(WORD_SIZE + GC_INDIR_PER_OBJ_BIAS) | GC_DS_PER_OBJECT;
    GC_alloc_lock();
    if (GC_gcj_kind == 0) {
        gc_set_mark_procedure((unsigned)index, (GC_mark_proc)(uintptr_t)procedure, __func__);
        GC_gcj_kind = GC_gcj_debug_kind = (int)GC_new_kind_inner(NULL, in_class, false, true);
    }
    GC_alloc_unlock();
}

void *GC_gcj_malloc(size_t size, void *vtable) {
    if (GC_gcj_kind == 0) {
        wr_panic("GC_gcj_malloc: GC_init_gcj_malloc has not been called");
    }
    void **const object = GC_generic_malloc(size, GC_gcj_kind);
    if (object) {
        *object = vtable;
    }
    return object;
}
