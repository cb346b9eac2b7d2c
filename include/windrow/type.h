/* Types: how the collector finds the pointers in an object. */
#ifndef WINDROW_TYPE_H
#define WINDROW_TYPE_H

#include "base.h"
#include "type_macros.h"

WR_BEGIN_DECLS

/* Type flags. */
enum {
    WR_MOVABLE = 1,          /* objects may move at any safepoint */
    WR_CONSERVATIVE = 2,     /* any word may be a pointer; the heap then moves nothing */
    WR_CONCURRENT_TRACE = 4, /* the trace callback may run while the program changes the object */
    WR_UNINITIALIZED = 8     /* new objects are not zeroed; only for types with nothing to trace */
};

/* One traced word, or an array of them. */
typedef struct wr_field {
    const char *name;
    size_t offset;
    size_t size;
    bool tagged; /* tagged words, not pointers */
} wr_field;

/* Reports each reference that `object` holds to wr_visit or wr_visit_tagged. It may run on any
 * thread, more than once in a collection, and on an object that is still all zeros. It may not
 * call anything else in the library, nor read other movable objects before visiting them. */
typedef void wr_trace_fn(void *object, wr_visitor *visitor);

/* Releases what a dead object holds outside the heap. It may not follow traced fields or take a
 * wr_thread. It runs exactly once: on a helper thread, or in wr_collect, wr_compact, wr_yield,
 * wr_park, wr_heap_free or an explicit-mode wr_safepoint. It never runs in allocation, so a program
 * without helpers must make one of those calls now and then. */
typedef void wr_destructor_fn(void *object);

enum { WR_TYPE_IDS = 74 };

struct wr_type {
    uint32_t *ids; /* WR_TYPE_IDS run indices, filled in on first use */
    size_t size;
    size_t align; /* a power of two, at most 2 MiB */
    const char *name;
    const wr_field *fields;
    size_t field_count;
    const wr_type *element; /* if set, repeats from tail_offset to the object's end */
    size_t tail_offset;
    wr_trace_fn *trace; /* if set, takes the place of fields and element */
    wr_destructor_fn *destructor;
    unsigned flags;
};

/* WR_TYPE(name, T, fields...) defines `static const wr_type name` for the struct T, at file
 * scope. It lists up to 32 traced fields. Each is a pointer or an array of pointers or, written
 * WR_TAGGED(field), a tagged word or an array of them. */
#define WR_TYPE(name, ...) WR_TYPE_WITH(name, 0, NULL, __VA_ARGS__)
#define WR_MOVABLE_TYPE(name, ...) WR_TYPE_WITH(name, WR_MOVABLE, NULL, __VA_ARGS__)
#define WR_TAGGED(field) (field)

/* WR_TYPE_WITH(name, flags, destructor, T, fields...) adds flags and a destructor, or NULL. */
#define WR_TYPE_WITH(name, flags, destructor, ...) \
    WR_TYPE_(static, name, flags, NULL, destructor, NULL, 0, __VA_ARGS__)

/* WR_TAIL_TYPE(name, flags, destructor, tail, element, T, fields...) is for a struct that ends in
 * the flexible array `tail`, each of whose elements is laid out as the type at `element`. */
#define WR_TAIL_TYPE(...) WR_TAIL_TYPE_(static, __VA_ARGS__)

/* A type whose objects describe themselves through `trace`. */
#define WR_CALLBACK_TYPE(name, flags, trace, destructor, T) \
    WR_TYPE_(static, name, flags, trace, destructor, NULL, 0, T)

/* For one type shared by several files: WR_DECLARE_TYPE(name) in a header, and in one file that
 * includes it a definition, with the arguments of WR_TYPE_WITH, WR_TAIL_TYPE or WR_CALLBACK_TYPE.
 */
#define WR_DECLARE_TYPE(name) extern const wr_type name
#define WR_DEFINE_TYPE(name, flags, destructor, ...) \
    WR_TYPE_(, name, flags, NULL, destructor, NULL, 0, __VA_ARGS__)
#define WR_DEFINE_TAIL_TYPE(...) WR_TAIL_TYPE_(, __VA_ARGS__)
#define WR_DEFINE_CALLBACK_TYPE(name, flags, trace, destructor, T) \
    WR_TYPE_(, name, flags, trace, destructor, NULL, 0, T)

/* One pointer and one tagged word, as elements of tails, arrays and frames. */
WR_API extern const wr_type wr_pointer_type;
WR_API extern const wr_type wr_tagged_type;

/* The types behind wr_alloc_pointers, wr_alloc_bytes and their kin. */
WR_API extern const wr_type wr_pointer_array_type;
WR_API extern const wr_type wr_tagged_array_type;
WR_API extern const wr_type wr_bytes_type;
WR_API extern const wr_type wr_uninit_bytes_type;
WR_API extern const wr_type wr_conservative_type;

/* Makes a type at run time from `description`, whose `ids` is ignored and whose `align` may be 0.
 * Names and fields are copied; `element` must outlive the heap. The type belongs to `heap` and is
 * freed with it. Returns NULL if the description is not valid or memory is short. */
WR_API const wr_type *wr_type_new(wr_heap *heap, const wr_type *description);

/* The type of `tail_offset` bytes of plain data, which may be none, and then an array of `element`,
 * for wr_alloc_tail. `flags` is 0 or WR_MOVABLE. Equal arguments give the same type. Fails like
 * wr_type_new. */
WR_API const wr_type *wr_tail_type(wr_heap *heap, const wr_type *element, size_t tail_offset,
                                   unsigned flags);

/* From a trace or root callback: reports the address of one pointer, or of one tagged word. The
 * collector rewrites it if the object moves. */
WR_API void wr_visit(wr_visitor *visitor, void *pointer_address);
WR_API void wr_visit_tagged(wr_visitor *visitor, void *word_address);

WR_END_DECLS

#endif
