/* Moves rows of elements within the heap as bytes, with one barrier for each row. */
#ifndef WINDROW_CXX_ROWS_HPP
#define WINDROW_CXX_ROWS_HPP

#include <algorithm>
#include <memory>

#include "../alloc.h"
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

/* Rows of up to this many bytes are copied to the stack. */
inline constexpr size_t SHORT_ROW = 1024;

/* A copy of some bytes of the heap that is scanned conservatively. While it lasts, all that it
 * refers to stays alive and in place. */
class row_copy {
  public:
    row_copy(const void *source, size_t size) {
        wr_thread *const t = thread_at(source);
        if (size <= SHORT_ROW) {
            wr_element_move(short_, source, size);
        } else {
            data_ = checked(wr_alloc_conservative(t, size));
            wr_copy(t, data_, source, size);
        }
        WR_HOLD_UNTIL_HERE_(data_);
    }
    row_copy(const row_copy &) = delete;
    row_copy &operator=(const row_copy &) = delete;
    ~row_copy() {
        WR_HOLD_UNTIL_HERE_(data_);
    }

    const void *data() const noexcept {
        return data_;
    }

  private:
    alignas(void *) char short_[SHORT_ROW];
    void *data_ = short_;
};

/* std::rotate. The shorter side waits in a copy while the longer one moves. */
template <class T> void rotate_row(T *first, T *middle, T *last) {
    const auto left = static_cast<size_t>(middle - first);
    const auto right = static_cast<size_t>(last - middle);
    if (left == 0 || right == 0) {
        return;
    }
    if constexpr (is_pointer_free<T>) {
        std::rotate(first, middle, last);
    } else if (left <= right) {
        const row_copy shorter(first, left * sizeof(T));
        copy_row(first, middle, right);
        wr_copy(thread_at(first), first + right, shorter.data(), left * sizeof(T));
    } else {
        const row_copy shorter(middle, right * sizeof(T));
        copy_row(first + right, first, left);
        wr_copy(thread_at(first), first, shorter.data(), right * sizeof(T));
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
