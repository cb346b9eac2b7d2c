/* Questions about objects, the rule for what counts as a pointer, and the checks of pointers. */
#include "libgc/objects.h"

#include "libgc/cycle.h"
#include "libgc/disclaim.h"
#include "libgc/lists.h"
#include "libgc/output.h"
#include "libgc/roots.h"

void *GC_base(void *pointer) {
    struct slot slot;
    return gc_locate(pointer, &slot) ? embed_address(libgc.heap, &slot) : NULL;
}

int GC_is_heap_ptr(const void *pointer) {
    return libgc.heap && embed_holds(libgc.heap, pointer);
}

size_t GC_size(const void *object) {
    struct slot slot;
    return libgc.heap && embed_locate_any(libgc.heap, object, &slot) ? gc_room(&slot) : 0;
}

int GC_get_kind_and_size(const void *object, size_t *size) {
    struct slot slot;
    if (!gc_locate(object, &slot)) {
        wr_panic("GC_get_kind_and_size: %p is not in an allocated object", object);
    }
    if (size) {
        *size = gc_room(&slot);
    }
    return gc_kind_of(&slot)->number;
}

static size_t gc_displacement_max(void) {
    return GC_all_interior_pointers ? SIZE_MAX : libgc.displacement;
}

void gc_apply_pointer_rule(void) {
    POKE(&libgc.last_byte, GC_all_interior_pointers ? 0 : SIZE_MAX);
    gc_front_close();
    embed_set_displacement(libgc.heap, gc_displacement_max());
}

int GC_get_all_interior_pointers(void) {
    return GC_all_interior_pointers;
}

void GC_set_all_interior_pointers(int wanted) {
    GC_all_interior_pointers = wanted != 0;
    if (libgc.started) {
        GC_alloc_lock();
        gc_apply_pointer_rule();
        GC_alloc_unlock();
    }
}

/* This does not start the library, since clients call it among their first settings. */
void GC_register_displacement(size_t offset) {
    const bool started = libgc.started;
    if (started) {
        GC_alloc_lock();
    }
    libgc.displacement = greatest(libgc.displacement, offset);
    if (started) {
        gc_apply_pointer_rule();
        GC_alloc_unlock();
    }
}

static void gc_print_different(void *first, void *second) {
    wr_panic("GC_same_obj: %p and %p are not in the same object", first, second);
}

static void gc_print_displaced(void *pointer) {
    wr_panic("GC_is_valid_displacement: %p would not keep its object alive", pointer);
}

static void gc_print_invisible(void *pointer) {
    wr_panic("GC_is_visible: a pointer stored at %p would not be seen", pointer);
}

void (*GC_same_obj_print_proc)(void *, void *) = gc_print_different;
void (*GC_is_valid_displacement_print_proc)(void *) = gc_print_displaced;
void (*GC_is_visible_print_proc)(void *) = gc_print_invisible;

void *GC_same_obj(void *first, void *second) {
    if (GC_base(first) != GC_base(second)) {
        GC_same_obj_print_proc(first, second);
    }
    return first;
}

void *GC_is_valid_displacement(void *pointer) {
    const char *const base = GC_base(pointer);
    if (base ? round_down((size_t)((char *)pointer - base), GRANULE) > gc_displacement_max()
             : GC_is_heap_ptr(pointer)) {
        GC_is_valid_displacement_print_proc(pointer);
    }
    return pointer;
}

/* Threaded builds of the stock collector check nothing more, and Guile relies on that. */
void *GC_is_visible(void *pointer) {
    if ((uintptr_t)pointer % WORD_SIZE != 0) {
        GC_is_visible_print_proc(pointer);
    }
    return pointer;
}

void *GC_pre_incr(void **pointer, ptrdiff_t bytes) {
    *pointer = GC_is_valid_displacement(GC_same_obj((char *)*pointer + bytes, *pointer));
    return *pointer;
}

void *GC_post_incr(void **pointer, ptrdiff_t bytes) {
    void *const before = *pointer;
    GC_pre_incr(pointer, bytes);
    return before;
}

int GC_is_marked(const void *object) {
    if (!libgc.started || object == gc_disclaiming) {
        return 0;
    }
    return gc_roots_are_accepted() ? gc_roots_is_marked(object)
                                   : embed_is_marked(libgc.heap, gc_marker(NULL), object);
}

static void gc_set_marked(const void *object, bool marked, const char *caller) {
    struct slot slot;
    if (!gc_locate(object, &slot)) {
        return;
    }
    if (gc_roots_are_accepted()) {
        gc_roots_set_marked(embed_address(libgc.heap, &slot), marked);
    } else if (GC_is_marked(object) != marked) {
        embed_set_marked(gc_marker(caller), &slot, marked);
        if (marked) {
            embed_visit_contents(embed_visitor(gc_marker(caller)), object, true);
        }
    }
}

void GC_set_mark_bit(const void *object) {
    if (object == gc_disclaiming) {
        gc_disclaiming = NULL;
    } else {
        gc_set_marked(object, true, __func__);
    }
}

void GC_clear_mark_bit(const void *object) {
    gc_set_marked(object, false, __func__);
}

struct gc_enumeration {
    GC_reachable_object_proc function;
    void *data;
};

static bool gc_any_type(const wr_type *type) {
    return type != NULL;
}

static void gc_enumerate_one(void *argument, const struct slot *slot) {
    const struct gc_enumeration *const enumeration = argument;
    void *const object = embed_address(libgc.heap, slot);
    if (GC_is_marked(object) && !gc_is_freed(object)) {
        enumeration->function(object, gc_room(slot), enumeration->data);
    }
}

static void gc_enumerate(wr_heap *heap, void *enumeration) {
    embed_each_object(heap, gc_any_type, false, gc_enumerate_one, enumeration);
}

/* Other threads allocate without the lock, so they are stopped. */
void GC_enumerate_reachable_objects_inner(GC_reachable_object_proc function, void *data) {
    struct gc_enumeration enumeration = {function, data};
    GC_init();
    if (embed_is_pausing(libgc.heap)) {
        gc_enumerate(libgc.heap, &enumeration);
    } else {
        gc_front_close();
        pause_inspect(libgc.heap, gc_enumerate, &enumeration);
    }
}
