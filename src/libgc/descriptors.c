/* Making and obeying descriptors. Every word that one names is only a possible pointer. */
#include "libgc/descriptors.h"

#include <string.h>

#include "libgc/libgc.h"
#include "libgc/output.h"

enum {
    GC_SHORT_BITMAP = WORD_BITS - GC_DS_TAG_BITS,
    GC_PROC_SHIFT = GC_DS_TAG_BITS + GC_LOG_MAX_MARK_PROCS,

    /* The procedure whose argument is the address of a gc_long_bitmap. */
    GC_LONG_BITMAP_PROC = GC_MAX_MARK_PROCS - 1
};

struct gc_long_bitmap {
    size_t length;
    uint64_t bits[];
};

static _Atomic GC_mark_proc gc_mark_procedures[GC_LONG_BITMAP_PROC];
static _Atomic unsigned gc_next_procedure = GC_RESERVED_MARK_PROCS;

void gc_set_mark_procedure(unsigned index, GC_mark_proc procedure, const char *caller) {
    if (index >= COUNT_OF(gc_mark_procedures)) {
        wr_panic("%s: mark procedures are numbered up to %d", caller, GC_LONG_BITMAP_PROC - 1);
    }
    gc_mark_procedures[index] = procedure;
}

unsigned GC_new_proc(GC_mark_proc procedure) {
    const unsigned index = gc_next_procedure++;
    gc_set_mark_procedure(index, procedure, __func__);
    return index;
}

unsigned GC_new_proc_inner(GC_mark_proc procedure) {
    return GC_new_proc(procedure);
}

static uint64_t gc_reversed(uint64_t bits) {
    uint64_t reversed = 0;
    for (; bits; bits &= bits - 1) {
        reversed |= bit_mask(WORD_BITS - 1 - lowest_bit(bits));
    }
    return reversed;
}

GC_descr GC_make_descriptor(const GC_word *bitmap, size_t length) {
    GC_init();
    while (length > 0 && !bit_test(bitmap, length - 1)) {
        length--;
    }
    if (length <= GC_SHORT_BITMAP) {
        return length ? gc_reversed(bitmap[0] & low_bits(length)) | GC_DS_BITMAP : 0;
    }
    const size_t bytes = round_up(length, WORD_BITS) / 8;
    struct gc_long_bitmap *const copy = arena_alloc(gc_arena(), sizeof *copy + bytes);
    if (!copy) {
        return length * WORD_SIZE | GC_DS_LENGTH;
    }
    copy->length = length;
    memcpy(copy->bits, bitmap, bytes);
    return (uintptr_t)copy << GC_PROC_SHIFT | GC_LONG_BITMAP_PROC << GC_DS_TAG_BITS | GC_DS_PROC;
}

uint64_t gc_descriptor_words(GC_word descriptor) {
    const size_t words = descriptor / WORD_SIZE;
    switch (descriptor & GC_DS_TAGS) {
    case GC_DS_LENGTH:
        return words > 0 && words <= WORD_BITS ? low_bits(words) : 0;
    case GC_DS_BITMAP:
        return gc_reversed(descriptor & ~(GC_word)GC_DS_TAGS);
    default:
        return 0;
    }
}

static void gc_visit_bitmap(wr_visitor *visitor, const any_word *words, const uint64_t *bits,
                            size_t count) {
    for (size_t i = 0; (i = bits_find(bits, i, count, true)) < count; i++) {
        visit_conservative(visitor, load_foreign(&words[i]), &words[i]);
    }
}

/* The highest bit stands for the first word. */
static void gc_visit_short_bitmap(wr_visitor *visitor, const any_word *words, uint64_t bits,
                                  size_t count) {
    for (; bits; bits &= bits - 1) {
        const size_t i = WORD_BITS - 1 - lowest_bit(bits);
        if (i < count && load_foreign(&words[i]) != 0) {
            visit_conservative(visitor, load_foreign(&words[i]), &words[i]);
        }
    }
}

static void gc_call_procedure(wr_visitor *visitor, void *object, size_t size, GC_word descriptor) {
    const size_t index = (descriptor >> GC_DS_TAG_BITS) % GC_MAX_MARK_PROCS;
    const GC_word argument = descriptor >> GC_PROC_SHIFT;
    if (index == GC_LONG_BITMAP_PROC) {
        const struct gc_long_bitmap *const bitmap = (const struct gc_long_bitmap *)argument;
        gc_visit_bitmap(visitor, object, bitmap->bits, least(bitmap->length, size / WORD_SIZE));
        return;
    }
    const GC_mark_proc procedure = gc_mark_procedures[index];
    if (!procedure) {
        wr_panic("a descriptor names mark procedure %zu, which GC_new_proc never gave out", index);
    }
    procedure(object, (struct GC_ms_entry *)visitor, (struct GC_ms_entry *)(visitor + 1), argument);
}

/* An object whose first word is still null has no class yet, and no pointers. */
static GC_word gc_descriptor_in(const void *object, GC_word descriptor) {
    const GC_word offset = descriptor & ~(GC_word)GC_DS_TAGS;
    if ((long)descriptor >= 0) {
        return load_foreign((const any_word *)((uintptr_t)object + offset));
    }
    const uintptr_t class = load_foreign(object);
    return class ? load_foreign((const any_word *)(class - offset - GC_INDIR_PER_OBJ_BIAS)) : 0;
}

void gc_descriptor_visit(wr_visitor *visitor, void *object, size_t size, GC_word descriptor) {
    while ((descriptor & GC_DS_TAGS) == GC_DS_PER_OBJECT) {
        descriptor = gc_descriptor_in(object, descriptor);
    }
    if ((descriptor & GC_DS_TAGS) == GC_DS_LENGTH) {
        const uintptr_t low = (uintptr_t)object;
        visit_conservative_range(visitor, (struct os_range){low, low + least(descriptor, size)});
    } else if ((descriptor & GC_DS_TAGS) == GC_DS_BITMAP) {
        gc_visit_short_bitmap(visitor, object, descriptor & ~(GC_word)GC_DS_TAGS, size / WORD_SIZE);
    } else {
        gc_call_procedure(visitor, object, size, descriptor);
    }
}

struct GC_ms_entry *GC_mark_and_push(void *object, struct GC_ms_entry *top,
                                     struct GC_ms_entry *limit, void **source) {
    (void)limit;
    (void)source;
    visit_conservative((wr_visitor *)top, (uintptr_t)object, NULL);
    return top;
}
