/* Moves rows of elements within the heap as bytes, with one barrier for each row. */
#ifndef WINDROW_CXX_ROWS_HPP
#define WINDROW_CXX_ROWS_HPP

#include <memory>

#include "../collect.h"
#include "../element.h"
#include "listing.hpp"

namespace wr::detail {

/* memmove, to elements in the heap. */
template <class T> void copy_row(T *target, const T *source, size_t count) {
    if (count == 0) {
        return;
    }
    if constexpr (is_pointer_free<T>) {
        wr_element_move(target, source, count * sizeof(T));
    } else {
        wr_copy(thread_at(target), target, source, count * sizeof(T));
    }
}

/* A copy of some bytes of the heap, to be put back in another order or place. A short one lies on
 * the stack. A long one is not scanned, so until `put_back` the heap must keep all that it refers
 * to. */
class row_copy {
  public:
    row_copy(const void *source, size_t size)
        : size_(size), long_(size > sizeof short_ ? new char[size] : nullptr) {
        wr_element_move(data(), source, size);
    }

    void *data() noexcept {
        return long_ ? long_.get() : short_;
    }

    /* `make_way` may overwrite the original first. */
    template <class MakeWay> void put_back(void *target, MakeWay make_way) {
        wr_thread *const t = thread_at(target);
        if (long_) {
            wr_collection_hold(wr_thread_heap(t));
        }
        make_way();
        wr_copy(t, target, data(), size_);
        if (long_) {
            wr_collection_release(wr_thread_heap(t));
        }
    }

  private:
    size_t size_;
    std::unique_ptr<char[]> long_;
    alignas(void *) char short_[1024];
};

/* std::rotate. The shorter side waits in a copy while the longer one moves. */
template <class T> void rotate_row(T *first, T *middle, T *last) {
    const auto left = static_cast<size_t>(middle - first);
    const auto right = static_cast<size_t>(last - middle);
    if (left == 0 || right == 0) {
        return;
    }
    if (left <= right) {
        row_copy(first, left * sizeof(T)).put_back(first + right, [&] {
            copy_row(first, middle, right);
        });
    } else {
        row_copy(middle, right * sizeof(T)).put_back(first, [&] {
            copy_row(first + right, first, left);
        });
    }
}

/* `target = std::move(source)`, for a class that may hold plain pointers. Until the barrier has
 * seen the words of both, copies on the stack keep their objects alive. */
template <class T> void assign_with_barrier(T &target, T &source) {
    char *const start = static_cast<char *>(untyped(std::addressof(target)));
    const auto store_again = [start] {
        for (size_t at = 0; alignof(T) >= alignof(wr_word) && at < sizeof(T);
             at += sizeof(wr_word)) {
            wr_store(thread_at(start), start + at, wr_word_at(start + at));
        }
    };
    alignas(wr_word) char kept[2][sizeof(T)];
    wr_element_move(kept[0], start, sizeof(T));
    wr_element_move(kept[1], untyped(std::addressof(source)), sizeof(T));
    WR_HOLD_UNTIL_HERE_(kept);
    store_again();
    target = std::move(source);
    store_again();
    WR_HOLD_UNTIL_HERE_(kept);
}

} // namespace wr::detail

#endif
