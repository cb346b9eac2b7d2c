/* Fixed arrays: a wr_array, padding up to the elements' alignment, and the elements. */
#include "containers/elements.h"

static wr_array *array_make(wr_thread *t, const wr_type *element, size_t length, unsigned flags,
                            const char *call) {
    if ((flags & ~(unsigned)WR_MOVABLE) != 0) {
        wr_fail(WR_BAD_ARGUMENT, "%s: the flags must be 0 or WR_MOVABLE", call);
        return NULL;
    }
    const size_t offset = greatest(sizeof(wr_array), element->align);
    const wr_type *const type = element_array_type(t, element, offset, flags);
    wr_array *const array =
        type ? wr_alloc_sized(t, type, wr_size_of(offset, length, element->size)) : NULL;
    if (!array) {
        container_blame(call);
        return NULL;
    }
    array->length = length;
    array->element_size = (uint32_t)element->size;
    array->offset = (uint16_t)offset;
    array->traced = element_is_traced(element);
    return array;
}

wr_array *wr_array_new(wr_thread *t, const wr_type *element, size_t length, unsigned flags) {
    if (element_check(element, __func__) != WR_OK) {
        return NULL;
    }
    return array_make(t, element, length, flags, __func__);
}

wr_array *wr_array_from(wr_thread *t, const wr_type *element, const void *items, size_t length,
                        unsigned flags) {
    if (element_check(element, __func__) != WR_OK ||
        items_check(items, length, element, __func__) != WR_OK) {
        return NULL;
    }
    wr_array *array = NULL;
    WR_ROOT(t, array);
    struct held_items held;
    items_hold(t, &held, items, length, element);
    array = array_make(t, element, length, flags, __func__);
    if (array) {
        array = array_fill(t, array, held.items);
    }
    items_let_go(t, &held);
    return array;
}

void *wr_array_plain_data(wr_array *array) {
    if (array->traced) {
        wr_fail(WR_BAD_ARGUMENT, "%s: the elements are traced; write them with wr_array_set",
                __func__);
        return NULL;
    }
    return (char *)array + array->offset;
}

wr_status wr_array_refuse(const wr_array *array, size_t index, const char *call) {
    return wr_fail(WR_OUT_OF_RANGE, "%s: index %zu is out of range for length %zu", call, index,
                   array->length);
}

wr_status wr_array_get(const wr_array *array, size_t index, void *out) {
    if (index >= array->length) {
        return wr_array_refuse(array, index, __func__);
    }
    if (out) {
        wr_element_move(out, wr_array_at_sized(array, index, array->element_size),
                        array->element_size);
    }
    return WR_OK;
}

wr_status wr_array_set(wr_thread *t, wr_array *array, size_t index, const void *item) {
    if (!item) {
        return wr_fail(WR_BAD_ARGUMENT, "%s: the address of the element is null", __func__);
    }
    return wr_array_set_sized(t, array, index, item, array->element_size);
}
