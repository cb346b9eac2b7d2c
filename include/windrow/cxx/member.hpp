/* wr::member, the pointer that lies inside a collected object. */
#ifndef WINDROW_CXX_MEMBER_HPP
#define WINDROW_CXX_MEMBER_HPP

#include <functional>

#include "../barrier.h"
#include "base.hpp"

namespace wr {
namespace detail {

/* Filling in the object that wr::make has just allocated needs no barrier. */
WR_FORCE_INLINE_ bool is_fresh(const void *location) noexcept {
    return WR_LIKELY(word_index(wr_current.fresh, location) < wr_current.fresh_words);
}

/* The thread whose barrier a store to a member needs, or null. */
WR_FORCE_INLINE_ wr_thread *thread_for_store(const void *location, const void *value) noexcept {
    return WR_LIKELY(is_in_current_heap(location)) ? wr_current.thread
                                                   : wr_member_reach(location, value);
}

template <class T> WR_FORCE_INLINE_ void store(T *&location, T *value) noexcept {
    if (WR_LIKELY(is_in_current_heap(&location))) {
        WR_SET(wr_current.thread, location, value);
    } else if (wr_thread *const t = wr_member_reach(&location, untyped(value))) {
        wr_store_slow(t, &location, reinterpret_cast<wr_word>(value));
    } else {
        location = value;
    }
}

WR_NO_INLINE_ inline void initialize_anywhere(void *location, void *value) noexcept {
    if (wr_thread *const t = thread_for_store(location, value)) {
        wr_store(t, location, reinterpret_cast<wr_word>(value));
    } else {
        WR_MEMORY_(memcpy)(location, &value, sizeof value);
    }
}

/* It is a call so that constructors stay small, and are inlined into wr::make. The usual case, in
 * which the constructor has made other objects meanwhile, needs no frame. */
WR_NO_INLINE_ inline void initialize(void *location, void *value) noexcept {
    WR_HOLD_IN_ORDER_(location, value);
    if (WR_LIKELY(is_in_current_heap(location) && !wr_needs_barrier(wr_current.thread, location))) {
        WR_MEMORY_(memcpy)(location, &value, sizeof value);
    } else {
        initialize_anywhere(location, value);
    }
}

/* `value` has just been read, by a load that the compiler may not move past this. */
template <class T> WR_FORCE_INLINE_ T *after_read(T *value, bool follow) noexcept {
    return is_watched() ? static_cast<T *>(wr_member_read(untyped(value), follow)) : value;
}

WR_FORCE_INLINE_ constexpr void after_null(const void *location) noexcept {
    if (!__builtin_is_constant_evaluated() && !is_fresh(location) && is_watched()) {
        wr_member_made(location);
    }
}

} // namespace detail

/* A pointer with the write barrier, as large as a `T *` and trivially destructible. It may lie in a
 * collected object, or in a local, static or thread-local variable. Anywhere else, as in memory
 * from `new`, giving it a collected object stops the program with a message. */
template <class T> class member {
  public:
    using element_type = T;
    using wr_pointer_ = T *;

    WR_FORCE_INLINE_ constexpr member() noexcept : pointer_(nullptr) {
        detail::after_null(this);
    }
    WR_FORCE_INLINE_ constexpr member(std::nullptr_t) noexcept : member() {
    }
    WR_FORCE_INLINE_ member(T *value) noexcept {
        if (detail::is_fresh(this)) {
            pointer_ = value;
        } else {
            detail::initialize(this, detail::untyped(value));
        }
    }
    WR_FORCE_INLINE_ member(const member &other) noexcept : member(other.get()) {
    }
    template <class Other, detail::if_points_to<Other, T> = true>
    member(const Other &other) noexcept : member(static_cast<T *>(other.get())) {
    }

    WR_FORCE_INLINE_ member &operator=(T *value) noexcept {
        detail::store(pointer_, value);
        return *this;
    }
    /* NOLINTNEXTLINE(bugprone-unhandled-self-assignment,cert-oop54-cpp) */
    WR_FORCE_INLINE_ member &operator=(const member &other) noexcept {
        return *this = other.get();
    }
    template <class Other, detail::if_points_to<Other, T> = true>
    member &operator=(const Other &other) noexcept {
        return *this = static_cast<T *>(other.get());
    }

    WR_FORCE_INLINE_ T *get() const noexcept {
        return read(false);
    }
    WR_FORCE_INLINE_ operator T *() const noexcept {
        return read(false);
    }
    WR_FORCE_INLINE_ T *operator->() const noexcept {
        return read(true);
    }
    WR_FORCE_INLINE_ std::add_lvalue_reference_t<T> operator*() const noexcept {
        return *read(true);
    }
    explicit operator bool() const noexcept {
        return pointer_ != nullptr;
    }

  private:
    WR_FORCE_INLINE_ T *read(bool follow) const noexcept {
        /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): the barrier has set it */
        return detail::after_read<T>(static_cast<T *const volatile &>(pointer_), follow);
    }

    T *pointer_;
};

template <class T> member(T *) -> member<T>;

} // namespace wr

template <class T> struct std::hash<wr::member<T>> : std::hash<T *> {};

#endif
