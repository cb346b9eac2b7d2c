/* Calls that are other names for plainer ones. Debugging objects have no header and are not
 * checked, and a pointer into any page of an object counts. */
#include "libgc/abi.h"

#define UNREAD __attribute__((unused))

void *GC_malloc_stubborn(size_t size) {
    return GC_malloc(size);
}

void *GC_malloc_ignore_off_page(size_t size) {
    return GC_malloc(size);
}

void *GC_malloc_atomic_ignore_off_page(size_t size) {
    return GC_malloc_atomic(size);
}

void *GC_malloc_kind(size_t size, int kind) {
    return GC_generic_malloc(size, kind);
}

void *GC_malloc_kind_global(size_t size, int kind) {
    return GC_generic_malloc(size, kind);
}

void *GC_generic_malloc_ignore_off_page(size_t size, int kind) {
    return GC_generic_malloc(size, kind);
}

void *GC_generic_or_special_malloc(size_t size, int kind) {
    return GC_generic_malloc(size, kind);
}

void *GC_malloc_explicitly_typed_ignore_off_page(size_t size, GC_descr descriptor) {
    return GC_malloc_explicitly_typed(size, descriptor);
}

void *GC_gcj_malloc_ignore_off_page(size_t size, void *vtable) {
    return GC_gcj_malloc(size, vtable);
}

void *GC_debug_malloc(size_t size, UNREAD const char *file, UNREAD int line) {
    return GC_malloc(size);
}

void *GC_debug_malloc_atomic(size_t size, UNREAD const char *file, UNREAD int line) {
    return GC_malloc_atomic(size);
}

void *GC_debug_malloc_uncollectable(size_t size, UNREAD const char *file, UNREAD int line) {
    return GC_malloc_uncollectable(size);
}

void *GC_debug_malloc_atomic_uncollectable(size_t size, UNREAD const char *file, UNREAD int line) {
    return GC_malloc_atomic_uncollectable(size);
}

void *GC_debug_malloc_stubborn(size_t size, UNREAD const char *file, UNREAD int line) {
    return GC_malloc(size);
}

void *GC_debug_malloc_ignore_off_page(size_t size, UNREAD const char *file, UNREAD int line) {
    return GC_malloc(size);
}

void *GC_debug_malloc_atomic_ignore_off_page(size_t size, UNREAD const char *file,
                                             UNREAD int line) {
    return GC_malloc_atomic(size);
}

void *GC_debug_generic_or_special_malloc(size_t size, int kind, UNREAD const char *file,
                                         UNREAD int line) {
    return GC_generic_malloc(size, kind);
}

void *GC_debug_gcj_malloc(size_t size, void *vtable, UNREAD const char *file, UNREAD int line) {
    return GC_gcj_malloc(size, vtable);
}

void *GC_debug_realloc(void *object, size_t size, UNREAD const char *file, UNREAD int line) {
    return GC_realloc(object, size);
}

char *GC_debug_strdup(const char *text, UNREAD const char *file, UNREAD int line) {
    return GC_strdup(text);
}

char *GC_debug_strndup(const char *text, size_t most, UNREAD const char *file, UNREAD int line) {
    return GC_strndup(text, most);
}

void *GC_debug_malloc_replacement(size_t size) {
    return GC_malloc(size);
}

void *GC_debug_realloc_replacement(void *object, size_t size) {
    return GC_realloc(object, size);
}

void GC_debug_free(void *object) {
    GC_free(object);
}

void GC_debug_register_displacement(size_t offset) {
    GC_register_displacement(offset);
}

void GC_debug_register_finalizer(void *object, GC_finalization_proc function, void *data,
                                 GC_finalization_proc *old_function, void **old_data) {
    GC_register_finalizer(object, function, data, old_function, old_data);
}

void GC_debug_register_finalizer_ignore_self(void *object, GC_finalization_proc function,
                                             void *data, GC_finalization_proc *old_function,
                                             void **old_data) {
    GC_register_finalizer_ignore_self(object, function, data, old_function, old_data);
}

void GC_debug_register_finalizer_no_order(void *object, GC_finalization_proc function, void *data,
                                          GC_finalization_proc *old_function, void **old_data) {
    GC_register_finalizer_no_order(object, function, data, old_function, old_data);
}

void GC_debug_register_finalizer_unreachable(void *object, GC_finalization_proc function,
                                             void *data, GC_finalization_proc *old_function,
                                             void **old_data) {
    GC_register_finalizer_unreachable(object, function, data, old_function, old_data);
}

size_t GC_get_debug_header_size(void) {
    return 0;
}

void GC_ptr_store_and_dirty(void *slot, const void *value) {
    *(const void **)slot = value;
}

void GC_debug_ptr_store_and_dirty(void *slot, const void *value) {
    GC_ptr_store_and_dirty(slot, value);
}
