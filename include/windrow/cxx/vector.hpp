/* wr::vector, a growable array in the heap. */
#ifndef WINDROW_CXX_VECTOR_HPP
#define WINDROW_CXX_VECTOR_HPP

#include <algorithm>
#include <initializer_list>

#include "../vector.h"
#include "element.hpp"
#include "make.hpp"

namespace wr {

/* It has the calls of std::vector, and copies as that does. It is a wr::member that leads to a
 * wr_vec, so it may lie where a member may, and is trivially destructible.
 *
 * Elements must be trivially destructible too, and are moved by copying their bytes when the vector
 * grows. A `T *` is stored as a wr::member<T>, and references are to that. Growth leaves old
 * references and iterators out of date, but never dangling. */
template <class T> class vector {
    using stored = typename detail::element<T>::stored;
    template <class Stored>
    using iterator_of =
        std::conditional_t<detail::is_member<stored>, detail::member_iterator<Stored>, Stored *>;

  public:
    using value_type = typename detail::element<T>::value;
    using size_type = size_t;
    using difference_type = std::ptrdiff_t;
    using reference = stored &;
    using const_reference = const stored &;
    using iterator = iterator_of<stored>;
    using const_iterator = iterator_of<const stored>;
    using reverse_iterator = std::reverse_iterator<iterator>;
    using const_reverse_iterator = std::reverse_iterator<const_iterator>;

    constexpr vector() noexcept = default;
    explicit vector(size_t count) {
        resize(count);
    }
    vector(size_t count, const value_type &value) {
        resize(count, value);
    }
    template <class Iterator, class = detail::if_iterator<Iterator>>
    vector(Iterator first, Iterator last) {
        append(first, last);
    }
    vector(std::initializer_list<value_type> values) : vector(values.begin(), values.end()) {
    }
    vector(const vector &other) : vector(other.begin(), other.end()) {
    }
    vector(vector &&other) noexcept : core_(other.core_) {
        other.core_ = nullptr;
    }

    vector &operator=(vector other) noexcept {
        core_ = other.core_;
        return *this;
    }
    template <class... Arguments> void assign(const Arguments &...arguments) {
        *this = vector(arguments...);
    }
    void assign(std::initializer_list<value_type> values) {
        *this = values;
    }
    void swap(vector &other) noexcept {
        wr_vec *const mine = core_;
        core_ = other.core_;
        other.core_ = mine;
    }

    size_t size() const noexcept {
        const wr_vec *const vec = core();
        return vec ? vec->length : 0;
    }
    size_t capacity() const noexcept {
        const wr_vec *const vec = core();
        return vec ? vec->capacity : 0;
    }
    bool empty() const noexcept {
        return size() == 0;
    }

    /* clang-format off */
    stored *data() noexcept { return elements(); }
    const stored *data() const noexcept { return elements(); }
    stored &operator[](size_t index) noexcept { return present()[index]; }
    const stored &operator[](size_t index) const noexcept { return present()[index]; }
    stored &at(size_t index) { return checked_at(index); }
    const stored &at(size_t index) const { return checked_at(index); }
    stored &front() noexcept { return *present(); }
    const stored &front() const noexcept { return *present(); }
    stored &back() noexcept { return present()[size() - 1]; }
    const stored &back() const noexcept { return present()[size() - 1]; }

    iterator begin() noexcept { return iterator(elements()); }
    iterator end() noexcept { return iterator(elements() + size()); }
    const_iterator begin() const noexcept { return const_iterator(elements()); }
    const_iterator end() const noexcept { return const_iterator(elements() + size()); }
    const_iterator cbegin() const noexcept { return begin(); }
    const_iterator cend() const noexcept { return end(); }
    reverse_iterator rbegin() noexcept { return reverse_iterator(end()); }
    reverse_iterator rend() noexcept { return reverse_iterator(begin()); }
    const_reverse_iterator rbegin() const noexcept { return const_reverse_iterator(end()); }
    const_reverse_iterator rend() const noexcept { return const_reverse_iterator(begin()); }

    void push_back(const value_type &value) { emplace_back(value); }
    void push_back(value_type &&value) { emplace_back(std::move(value)); }
    void pop_back() { truncate(size() - 1); }
    void clear() { truncate(0); }
    /* clang-format on */

    void shrink_to_fit() {
        *this = vector(std::make_move_iterator(data()), std::make_move_iterator(data() + size()));
    }

    void reserve(size_t count) {
        if (count > capacity()) {
            grow(count - size());
        }
    }

    template <class... Arguments> stored &emplace_back(Arguments &&...arguments) {
        wr_vec *vec = core();
        if (WR_UNLIKELY(!vec || vec->length == vec->capacity)) {
            vec = grow(1);
        }
        const size_t length = vec->length;
        stored *const made = detail::construct<stored>(vec->data + length * sizeof(stored),
                                                       std::forward<Arguments>(arguments)...);
        vec->length = length + 1;
        return *made;
    }

    void resize(size_t count, const value_type &value) {
        resize_with(count, value);
    }
    void resize(size_t count) {
        resize_with(count);
    }

    template <class... Arguments> iterator emplace(const_iterator place, Arguments &&...arguments) {
        return insert_by(place, [&] { emplace_back(std::forward<Arguments>(arguments)...); });
    }
    iterator insert(const_iterator place, value_type value) {
        return emplace(place, std::move(value));
    }
    iterator insert(const_iterator place, size_t count, const value_type &value) {
        return insert_by(place, [&] { resize(wr_size_of(size(), count, 1), value); });
    }
    template <class Iterator, class = detail::if_iterator<Iterator>>
    iterator insert(const_iterator place, Iterator first, Iterator last) {
        return insert_by(place, [&] { append(first, last); });
    }
    iterator insert(const_iterator place, std::initializer_list<value_type> values) {
        return insert(place, values.begin(), values.end());
    }

    iterator erase(const_iterator first, const_iterator last) {
        stored *const start = data();
        stored *const gap = start + (first - cbegin());
        if (first != last) {
            truncate(
                static_cast<size_t>(std::move(gap + (last - first), start + size(), gap) - start));
        }
        return iterator(gap);
    }
    iterator erase(const_iterator place) {
        return erase(place, place + 1);
    }

    friend bool operator==(const vector &a, const vector &b) {
        return std::equal(a.begin(), a.end(), b.begin(), b.end());
    }
    friend bool operator!=(const vector &a, const vector &b) {
        return !(a == b);
    }
    friend bool operator<(const vector &a, const vector &b) {
        return std::lexicographical_compare(a.begin(), a.end(), b.begin(), b.end());
    }
    /* clang-format off */
    friend bool operator>(const vector &a, const vector &b) { return b < a; }
    friend bool operator<=(const vector &a, const vector &b) { return !(b < a); }
    friend bool operator>=(const vector &a, const vector &b) { return !(a < b); }
    /* clang-format on */

  private:
    wr_vec *core() const noexcept {
        return core_.operator->();
    }
    stored *present() const noexcept {
        return reinterpret_cast<stored *>(core()->data);
    }
    stored *elements() const noexcept {
        return core_ ? present() : nullptr;
    }

    stored &checked_at(size_t index) const {
        if (index >= size()) {
            detail::check_status(
                wr_fail(WR_OUT_OF_RANGE, "wr::vector::at: index %zu of %zu", index, size()));
        }
        return present()[index];
    }

    WR_NO_INLINE_ wr_vec *grow(size_t more) {
        static_assert(std::is_trivially_destructible_v<stored>,
                      "the elements of a wr::vector must be trivially destructible; store pointers "
                      "from wr::make, or use std::vector for wr::root and wr::weak");
        static constexpr wr_type own = detail::describe<stored, detail::role::element, vector>();
        wr_vec *vec = core();
        if (vec) {
            detail::check_status(wr_vec_reserve(detail::thread_at(vec), vec, more));
        } else {
            const wr_type *const type = detail::is_member<stored> ? &wr_pointer_type : &own;
            core_ = vec =
                detail::checked(wr_vec_new(detail::thread_at(this), WR_OWNED, type, more));
            vec->escaped = true;
        }
        return vec;
    }

    template <class... Value> void resize_with(size_t count, const Value &...value) {
        truncate(count);
        reserve(count);
        if constexpr (sizeof...(Value) == 0 && detail::is_member<stored>) {
            if (count > size()) {
                core()->length = count; /* all beyond the length is null already */
            }
        }
        for (size_t length = size(); length < count; length++) {
            emplace_back(value...);
        }
    }

    void truncate(size_t length) {
        if (length < size()) {
            wr_vec_truncate(detail::thread_at(core()), core(), length);
        }
    }

    template <class Iterator> void append(Iterator first, Iterator last) {
        if constexpr (std::is_base_of_v<std::forward_iterator_tag, detail::if_iterator<Iterator>>) {
            reserve(size() + static_cast<size_t>(std::distance(first, last)));
        }
        for (; first != last; ++first) {
            emplace_back(*first);
        }
    }

    /* `add` puts the new elements at the end. */
    template <class Add> iterator insert_by(const_iterator place, Add add) {
        const difference_type index = place - cbegin();
        const auto length = static_cast<difference_type>(size());
        add();
        std::rotate(begin() + index, begin() + length, end());
        return begin() + index;
    }

    member<wr_vec> core_;
    WR_MEMBERS(core_);
};

} // namespace wr

#endif
