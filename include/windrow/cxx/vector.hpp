/* wr::vector, a growable array in the heap. */
#ifndef WINDROW_CXX_VECTOR_HPP
#define WINDROW_CXX_VECTOR_HPP

#include <algorithm>
#include <initializer_list>

#include "../vector.h"
#include "element.hpp"
#include "heap.hpp"
#include "make.hpp"
#include "rows.hpp"

namespace wr {

/* It has the calls of std::vector, and copies as that does. It is a wr::member that leads to a
 * wr_vec, so it may lie where a member may, and is trivially destructible.
 *
 * Elements must be trivially destructible too, and are moved by copying their bytes when the vector
 * grows. A `T *` is stored as a wr::member<T>, in a pair or a tuple too, and references are to
 * that. Those to any other element that shows a plain pointer are const. Growth leaves old
 * references and iterators out of date, but never dangling. */
template <class T> class vector {
    using stored = detail::stored_as<T>;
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
    vector(const vector &other) {
        append(other.begin(), other.end());
    }
    vector(vector &&other) noexcept : core_(other.core_) {
        other.core_ = nullptr;
    }

    vector &operator=(vector &&other) noexcept {
        wr_vec *const taken = other.core_;
        other.core_ = nullptr;
        core_ = taken;
        return *this;
    }
    /* NOLINTNEXTLINE(bugprone-unhandled-self-assignment,cert-oop54-cpp) */
    vector &operator=(const vector &other) {
        if (copies_as_bytes<const_iterator>() && core_ && other.size() <= capacity()) {
            detail::copy_row(present(), other.elements(), other.size());
            truncate(other.size());
            core()->length = other.size();
        } else {
            *this = vector(other);
        }
        return *this;
    }
    template <class... Arguments> void assign(const Arguments &...arguments) {
        *this = vector(arguments...);
    }
    void assign(std::initializer_list<value_type> values) {
        *this = vector(values);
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
    auto *data() noexcept { return lend(elements()); }
    const stored *data() const noexcept { return elements(); }
    auto &operator[](size_t index) noexcept { return lend(present())[index]; }
    const stored &operator[](size_t index) const noexcept { return present()[index]; }
    auto &at(size_t index) { return *lend(checked_at(index)); }
    const stored &at(size_t index) const { return *checked_at(index); }
    auto &front() noexcept { return *lend(present()); }
    const stored &front() const noexcept { return *present(); }
    auto &back() noexcept { return *lend(last()); }
    const stored &back() const noexcept { return *last(); }

    auto begin() noexcept { return iterator_of<detail::lent<stored>>(elements()); }
    auto end() noexcept { return begin() + static_cast<difference_type>(size()); }
    const_iterator begin() const noexcept { return const_iterator(elements()); }
    const_iterator end() const noexcept { return const_iterator(elements() + size()); }
    const_iterator cbegin() const noexcept { return begin(); }
    const_iterator cend() const noexcept { return end(); }
    auto rbegin() noexcept { return std::make_reverse_iterator(end()); }
    auto rend() noexcept { return std::make_reverse_iterator(begin()); }
    const_reverse_iterator rbegin() const noexcept { return const_reverse_iterator(end()); }
    const_reverse_iterator rend() const noexcept { return const_reverse_iterator(begin()); }

    WR_FORCE_INLINE_ void push_back(const value_type &value) { emplace_back(value); }
    WR_FORCE_INLINE_ void push_back(value_type &&value) { emplace_back(std::move(value)); }
    void clear() { truncate(0); }
    /* clang-format on */

    WR_FORCE_INLINE_ void pop_back() {
        wr_vec *const vec = core();
        stored *const place = reinterpret_cast<stored *>(vec->data) + --vec->length;
        if constexpr (detail::is_member<stored>) {
            *place = nullptr;
        } else if constexpr (!detail::is_pointer_free<stored>) {
            wr_clear(detail::thread_at(place), place, sizeof(stored));
        }
    }

    void shrink_to_fit() {
        stored *const start = elements();
        *this = vector(std::make_move_iterator(start), std::make_move_iterator(start + size()));
    }

    void reserve(size_t count) {
        if (count > capacity()) {
            grow(count - size());
        }
    }

    template <class... Arguments> WR_FORCE_INLINE_ auto &emplace_back(Arguments &&...arguments) {
        wr_vec *vec = core();
        if (WR_UNLIKELY(!vec || vec->length == vec->capacity)) {
            vec = grow(1);
        }
        const size_t length = vec->length;
        stored *const place = reinterpret_cast<stored *>(vec->data) + length;
        if constexpr (std::is_pointer_v<value_type> && detail::is_member<stored>) {
            *place = value_type{std::forward<Arguments>(arguments)...};
        } else if constexpr (detail::is_listed<stored>) {
            detail::construct<stored>(place, std::forward<Arguments>(arguments)...);
        } else {
            construct_unlisted(place, std::forward<Arguments>(arguments)...);
        }
        vec->length = length + 1;
        return *lend(place);
    }

    void resize(size_t count, const value_type &value) {
        resize_with(count, value);
    }
    void resize(size_t count) {
        resize_with(count);
    }

    template <class... Arguments> auto emplace(const_iterator place, Arguments &&...arguments) {
        return insert_by(place, [&] { emplace_back(std::forward<Arguments>(arguments)...); });
    }
    auto insert(const_iterator place, value_type value) {
        return emplace(place, std::move(value));
    }
    auto insert(const_iterator place, size_t count, const value_type &value) {
        return insert_by(place, [&] { resize(wr_size_of(size(), count, 1), value); });
    }
    template <class Iterator, class = detail::if_iterator<Iterator>>
    auto insert(const_iterator place, Iterator first, Iterator last) {
        return insert_by(place, [&] { append(first, last); });
    }
    auto insert(const_iterator place, std::initializer_list<value_type> values) {
        return insert(place, values.begin(), values.end());
    }

    auto erase(const_iterator first, const_iterator last) {
        const difference_type index = first - cbegin();
        const auto count = static_cast<size_t>(last - first);
        if (count > 0) {
            stored *const gap = present() + index;
            detail::copy_row(gap, gap + count, static_cast<size_t>(cend() - last));
            count == 1 ? pop_back() : truncate(size() - count);
        }
        return begin() + index;
    }
    auto erase(const_iterator place) {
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
    stored *last() const noexcept {
        const wr_vec *const vec = core();
        return reinterpret_cast<stored *>(vec->data) + vec->length - 1;
    }
    stored *elements() const noexcept {
        return core_ ? present() : nullptr;
    }

    /* Its type is deduced, as are those of its callers, because T may still be incomplete. */
    static auto *lend(stored *place) noexcept {
        return static_cast<detail::lent<stored> *>(place);
    }

    template <class Iterator> static constexpr bool copies_as_bytes() noexcept {
        return (std::is_same_v<Iterator, iterator> || std::is_same_v<Iterator, const_iterator>)&&(
            detail::is_member<stored> || std::is_trivially_copyable_v<stored>);
    }

    /* The element may hold plain pointers, so it is made on the stack and copied with the barrier.
     * Whatever it allocates belongs in the vector's heap. */
    template <class... Arguments>
    static void construct_unlisted(stored *place, Arguments &&...arguments) {
        wr_thread *const t = detail::thread_at(place);
        std::optional<use_heap> scope;
        if (!std::is_trivially_copyable_v<stored> && WR_UNLIKELY(t != thread())) {
            scope.emplace(wr_thread_heap(t));
        }
        alignas(stored) char made[sizeof(stored)] = {};
        WR_KEEP_STORES_(made, sizeof(stored));
        detail::construct<stored>(made, std::forward<Arguments>(arguments)...);
        wr_element_store(t, place, made, sizeof made, true);
    }

    stored *checked_at(size_t index) const {
        if (index >= size()) {
            detail::check_status(
                wr_fail(WR_OUT_OF_RANGE, "wr::vector::at: index %zu of %zu", index, size()));
        }
        return present() + index;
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
        const size_t length = size();
        if (length == count) {
            return;
        }
        if constexpr (sizeof...(Value) == 0 && detail::is_member<stored>) {
            core()->length = count; /* all beyond the length is null already */
        } else if constexpr (detail::is_pointer_free<stored> && std::is_trivial_v<stored>) {
            std::uninitialized_fill_n(present() + length, count - length, stored(value...));
            core()->length = count;
        } else {
            for (size_t i = length; i < count; i++) {
                emplace_back(value...);
            }
        }
    }

    void truncate(size_t length) {
        if (length >= size()) {
            return;
        }
        if constexpr (detail::is_pointer_free<stored>) {
            core()->length = length;
        } else {
            wr_vec_truncate(detail::thread_at(core()), core(), length);
        }
    }

    template <class Iterator> void append(Iterator first, Iterator last) {
        if constexpr (std::is_base_of_v<std::forward_iterator_tag, detail::if_iterator<Iterator>>) {
            reserve(size() + static_cast<size_t>(std::distance(first, last)));
        }
        if constexpr (copies_as_bytes<Iterator>()) {
            if (const auto count = static_cast<size_t>(last - first)) {
                detail::copy_row(present() + size(), std::addressof(*first), count);
                core()->length += count;
            }
        } else {
            for (; first != last; ++first) {
                emplace_back(*first);
            }
        }
    }

    /* `add` puts the new elements at the end. */
    template <class Add> auto insert_by(const_iterator place, Add add) {
        const difference_type index = place - cbegin();
        const size_t length = size();
        add();
        stored *const start = elements();
        detail::rotate_row(start + index, start + length, start + size());
        return begin() + index;
    }

    member<wr_vec> core_;
    WR_MEMBERS(core_);
};

} // namespace wr

#endif
