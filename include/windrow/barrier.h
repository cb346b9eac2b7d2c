/* The write barrier. Every store to a traced word goes through one of these, null and tagged
 * integers included. The one exception is filling in the object just allocated, before the thread
 * next calls the library or the operating system. None of them is a safepoint, and none fails.
 * A location may be anywhere: in `t`'s heap, on a stack, or in static or malloc memory. */
#ifndef WINDROW_BARRIER_H
#define WINDROW_BARRIER_H

#include "thread.h"

WR_BEGIN_DECLS

/* The bit in one of the thread's maps for an offset below `t->span`. */
WR_INLINE bool wr_offset_is_in(const uint64_t *map, uintptr_t offset) {
    /* Relaxed: a live object's bit is cleared only while this thread is stopped, and one that has
     * just been set may be missed. */
    return WR_LOAD_RELAXED_(uint64_t, &map[offset >> 10]) >> (offset >> 4 & 63) & 1;
}

WR_INLINE bool wr_offset_is_young(const wr_thread *t, uintptr_t offset) {
    return wr_offset_is_in(t->young, offset);
}

/* Whether `location` is in an old object, the only place where a plain store may not do. */
WR_INLINE bool wr_needs_barrier(const wr_thread *t, const volatile void *location) {
    /* Relaxed, here and for `log_all`: they change only while this thread is stopped, which may be
     * anywhere. Volatile keeps the load after the allocation of the value to be stored. */
    const uintptr_t offset = (uintptr_t)location - t->base;
    return WR_LIKELY(offset < WR_LOAD_RELAXED_(size_t, (const volatile size_t *)&t->span)) &&
           WR_UNLIKELY(!wr_offset_is_young(t, offset));
}

/* Whether `value` is young, and `location`, which is in an old object, not yet remembered. */
WR_INLINE bool wr_must_remember(const wr_thread *t, const volatile void *location, wr_word value) {
    const uintptr_t offset = (value & t->address_mask) - t->base;
    return offset < t->span && wr_offset_is_young(t, offset) &&
           !wr_offset_is_in(t->remembered, (uintptr_t)location - t->base);
}

/* Whether the collector must hear that `value` is being stored at `location`. */
WR_INLINE bool wr_store_matters(const wr_thread *t, const volatile void *location, wr_word value) {
    if (WR_IS_CONSTANT_(value) && value == 0) {
        return WR_UNLIKELY(WR_LOAD_RELAXED_(bool, (const volatile bool *)&t->log_all)) &&
               wr_needs_barrier(t, location);
    }
    return wr_needs_barrier(t, location) &&
           (WR_LOAD_RELAXED_(bool, &t->log_all) || wr_must_remember(t, location, value));
}

/* The out-of-line half of the barrier: `value` is about to be stored in an old object. */
WR_API void wr_log_store(wr_thread *t, const volatile void *location, wr_word value);

/* The same, and then the store, with release ordering. For generated code. */
WR_API void wr_store_slow(wr_thread *t, volatile void *location, wr_word value);

/* The barrier for a store that the caller makes next, through the address that this returns. A
 * pause that comes in between finds that address in a register, and does the barrier's work again.
 */
WR_INLINE void *wr_before_store(wr_thread *t, const volatile void *location, wr_word value) {
    void *place = (void *)(uintptr_t)location;
    WR_HOLD_IN_ORDER_(place, value);
    if (wr_store_matters(t, place, value)) {
        wr_log_store(t, place, value);
    }
    return place;
}

/* `location = value`, with the barrier. An _Atomic location keeps its ordering. Evaluates each
 * argument once, the value first. The location is one word wide, and its expression must not
 * allocate. */
#define WR_SET(t, location, value)                                                    \
    do {                                                                              \
        WR_VALUE_TYPE_(location) wr_value_ = (value);                                 \
        WR_STATIC_ASSERT(sizeof(WR_TYPEOF_(location)) == sizeof(wr_word),             \
                         "WR_SET needs a word-sized location");                       \
        wr_thread *const wr_thread_ = (t);                                            \
        *(WR_TYPEOF_(location) *)wr_before_store(wr_thread_, &(location),             \
                                                 wr_word_at(&wr_value_)) = wr_value_; \
    } while (0)

/* The type of what a location holds, without _Atomic or volatile. */
#ifdef __cplusplus
extern "C++" {
template <class T> auto wr_value_of_(const volatile T &atomic, int) -> decltype(atomic.load());
template <class T> T wr_value_of_(const volatile T &plain, ...);
}
#define WR_VALUE_TYPE_(location) decltype(wr_value_of_(location, 0))
#else
#define WR_VALUE_TYPE_(location) __typeof__(((void)0, (location)))
#endif

/* The bits of the word-sized value at `address`. */
WR_INLINE wr_word wr_word_at(const volatile void *address) {
    wr_word word = 0;
    WR_MEMORY_(memcpy)(&word, (const void *)(uintptr_t)address, sizeof word);
    return word;
}

/* WR_SET as a function. */
WR_INLINE void wr_store(wr_thread *t, void *location, wr_word value) {
    typedef wr_word WR_ATTRIBUTES_(may_alias, aligned(1)) wr_any_word_;
    WR_HOLD_IN_ORDER_(location, value); /* as in wr_before_store, but this needs no frame */
    if (wr_store_matters(t, location, value)) {
        wr_store_slow(t, location, value);
    } else {
        *(wr_any_word_ *)location = value;
    }
}

/* WR_SET as an atomic store with release ordering, and as a sequentially consistent exchange that
 * returns what the location held. The location need not be _Atomic. */
WR_INLINE void wr_store_release(wr_thread *t, volatile void *location, wr_word value) {
    typedef wr_word WR_ATTRIBUTES_(may_alias) wr_any_word_;
    /* Release: pairs with whatever acquire the program reads the word with. */
    WR_STORE_RELEASE_((wr_any_word_ *)wr_before_store(t, location, value), value);
}

WR_INLINE wr_word wr_exchange(wr_thread *t, volatile void *location, wr_word value) {
    typedef wr_word WR_ATTRIBUTES_(may_alias) wr_any_word_;
    return WR_EXCHANGE_((wr_any_word_ *)wr_before_store(t, location, value), value);
}

/* The same two, type-checked: `old = WR_EXCHANGE(t, stack->top, node)`. */
#define WR_SET_RELEASE(t, location, value)                                \
    do {                                                                  \
        WR_VALUE_TYPE_(location) wr_value_ = (value);                     \
        WR_STATIC_ASSERT(sizeof(WR_TYPEOF_(location)) == sizeof(wr_word), \
                         "WR_SET_RELEASE needs a word-sized location");   \
        wr_store_release((t), &(location), wr_word_at(&wr_value_));       \
    } while (0)

#define WR_EXCHANGE(t, location, value)                                                \
    __extension__({                                                                    \
        WR_VALUE_TYPE_(location) wr_value_ = (value);                                  \
        WR_STATIC_ASSERT(sizeof(WR_TYPEOF_(location)) == sizeof(wr_word),              \
                         "WR_EXCHANGE needs a word-sized location");                   \
        const wr_word wr_old_ = wr_exchange((t), &(location), wr_word_at(&wr_value_)); \
        WR_MEMORY_(memcpy)((void *)&wr_value_, &wr_old_, sizeof wr_old_);              \
        wr_value_;                                                                     \
    })

/* memmove, and memset to zero, with the barrier. The target lies within one object, or outside
 * the heap, and may mix traced words with plain data. */
WR_API void wr_copy(wr_thread *t, void *target, const void *source, size_t size);
WR_API void wr_clear(wr_thread *t, void *target, size_t size);

/* A strong, sequentially consistent compare-and-swap with the barrier. `expected` points at a
 * word-sized value; on failure it receives what `location` holds. */
WR_API bool wr_compare_and_swap(wr_thread *t, volatile void *location, void *expected,
                                wr_word desired);

/* wr_compare_and_swap, type-checked: WR_CAS(t, node->next, &expected, desired). */
#define WR_CAS(t, location, expected, desired)                                       \
    __extension__({                                                                  \
        WR_VALUE_TYPE_(location) wr_desired_ = (desired);                            \
        WR_STATIC_ASSERT(sizeof(WR_TYPEOF_(location)) == sizeof(wr_word),            \
                         "WR_CAS needs a word-sized location");                      \
        (void)sizeof(*(expected) == wr_desired_);                                    \
        wr_compare_and_swap((t), &(location), (expected), wr_word_at(&wr_desired_)); \
    })

/* Announces changes to an object of a callback type. Until the thread's next safepoint it may
 * change, with plain stores, anything that the callback reads, inside the object or not. It may
 * run that callback, so call it before taking any lock that the callback takes. */
WR_API void wr_will_write(wr_thread *t, void *object);

/* The out-of-line half of the next call. */
WR_API void wr_log_slot(wr_thread *t, const void *object, size_t index, const void *old,
                        const void *value);

/* The same for one slot, as wr_visit_slots numbers them, at a cost that does not grow with the
 * object. The slot refers to `old` and is about to refer to `value`; either is NULL if it is no
 * reference. The stores come next, and the slot may be a new one at the end. For what the callback
 * reports every time, any index will do. Renumbering slots needs wr_will_write. */
WR_INLINE void wr_will_write_slot(wr_thread *t, const void *object, size_t index, const void *old,
                                  const void *value) {
    t->slot_object = object; /* for a pause that comes before the stores */
    t->slot_index = index;
    WR_COMPILER_FENCE_();
    if (wr_store_matters(t, object, (wr_word)value)) {
        wr_log_slot(t, object, index, old, value);
    }
}

/* A fiber is an object that holds a VM's stack of values. From wr_fiber_resume until wr_fiber_park
 * this thread may change it with plain stores, across safepoints too; it is pinned, and every pause
 * reads the whole of it. Parked, it is an ordinary object. A thread may have several running, and
 * no other thread may have the same. Resuming fails with WR_NO_MEMORY. */
WR_API wr_status wr_fiber_resume(wr_thread *t, void *fiber);
WR_API void wr_fiber_park(wr_thread *t, void *fiber);

WR_END_DECLS

#endif
