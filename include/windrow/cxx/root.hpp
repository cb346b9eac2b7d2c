/* wr::root, the pointer that may lie anywhere. */
#ifndef WINDROW_CXX_ROOT_HPP
#define WINDROW_CXX_ROOT_HPP

#include <functional>

#include "member.hpp"

namespace wr {

/* Keeps its object alive from anywhere: standard containers, exceptions, lambdas, coroutine frames,
 * other threads. One inside a collected object does too, so a cycle through it is never collected.
 * Making or assigning one may throw std::bad_alloc. A root that has been moved from is null. */
template <class T> class root {
  public:
    using element_type = T;
    using wr_pointer_ = T *;

    constexpr root() noexcept = default;
    constexpr root(std::nullptr_t) noexcept {
    }
    root(T *object) {
        reset(object);
    }
    root(const root &other) {
        reset(other.object_);
    }
    root(root &&other) noexcept {
        *this = std::move(other);
    }
    template <class Other, detail::if_points_to<Other, T> = true> root(const Other &other) {
        reset(other.get());
    }
    ~root() {
        if (has_handle()) {
            wr_persistent_release(anchor_.heap, anchor_.handle);
        }
        static_cast<T *volatile &>(object_) = nullptr; /* or a dead frame would keep it */
    }

    /* NOLINTNEXTLINE(bugprone-unhandled-self-assignment,cert-oop54-cpp) */
    root &operator=(const root &other) {
        reset(other.object_);
        return *this;
    }

    /* A handle is good anywhere. An anchor without one has to be set again in its new place. */
    root &operator=(root &&other) noexcept {
        if (this == &other) {
            return *this;
        }
        if (other.has_handle()) {
            std::swap(anchor_, other.anchor_);
            object_ = other.object_;
        } else {
            reset(other.object_);
        }
        other.reset();
        return *this;
    }

    void reset(T *object = nullptr) {
        if (object || has_handle()) {
            detail::check_status(wr_anchor_set(&anchor_, detail::untyped(object), 0));
        }
        object_ = object;
    }

    T *get() const noexcept {
        return WR_UNLIKELY(wr_current.words == 0)
                   ? static_cast<T *>(wr_anchor_read(detail::untyped(object_)))
                   : object_;
    }
    operator T *() const noexcept {
        return get();
    }
    T *operator->() const noexcept {
        return get();
    }
    std::add_lvalue_reference_t<T> operator*() const noexcept {
        return *get();
    }

  private:
    bool has_handle() const noexcept {
        return anchor_.handle.id != 0;
    }

    T *object_ = nullptr;
    wr_anchor anchor_ = {};
};

template <class T> root(T *) -> root<T>;
template <class T> root(member<T>) -> root<T>;

} // namespace wr

template <class T> struct std::hash<wr::root<T>> : std::hash<T *> {};

#endif
