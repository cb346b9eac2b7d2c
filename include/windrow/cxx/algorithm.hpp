/* Makes std::stable_sort, std::stable_partition and std::inplace_merge safe for collected objects.
 *
 * The standard library's move elements to a buffer from operator new, where nothing keeps their
 * objects alive. The overloads here are more specialised, so calls that follow this header get
 * them. Where the collector scans the elements, they run the library's algorithm on indices
 * instead, and then swap the elements into that order.
 *
 * On a wr::vector of pointers these three, and those that copy, rotate or sort, work on bare
 * addresses, and so pay for the barrier once instead of at each step. */
#ifndef WINDROW_CXX_ALGORITHM_HPP
#define WINDROW_CXX_ALGORITHM_HPP

#include <algorithm>
#include <functional>
#include <iterator>
#include <memory>
#include <vector>

#include "element.hpp"
#include "rows.hpp"

namespace wr::detail {

template <class Iterator> using reference_of = typename std::iterator_traits<Iterator>::reference;

/* The iterator of std::vector<bool> gives no reference. */
template <class Iterator>
inline constexpr bool may_move_pointers =
    std::is_lvalue_reference_v<reference_of<Iterator>> &&
    !is_pointer_free<std::remove_reference_t<reference_of<Iterator>>>;

template <class Iterator, class Result = void>
using if_moves_pointers = std::enable_if_t<may_move_pointers<Iterator>, Result>;

/* For a short range, asking would cost more than it could save. */
template <class Iterator> bool needs_indices(Iterator first, Iterator last) {
    return std::distance(first, last) < 64 || wr_is_scanned(std::addressof(*first));
}

/* An order for the elements of a range, which stay where they are until it is applied. */
template <class Iterator> class permutation {
  public:
    permutation(Iterator first, Iterator last) {
        places_.reserve(static_cast<size_t>(std::distance(first, last)));
        order_.reserve(places_.capacity());
        for (; first != last; ++first) {
            order_.push_back(places_.size());
            places_.push_back(std::addressof(*first));
        }
    }

    size_t *begin() noexcept {
        return order_.data();
    }
    size_t *end() noexcept {
        return order_.data() + order_.size();
    }

    /* A function of elements, as one of their indices. */
    template <class Function> auto by_index(Function &function) const {
        return [places = places_.data(), &function](auto... index) {
            return static_cast<bool>(function(*places[index]...));
        };
    }

    void apply() {
        for (size_t start = 0; start < order_.size(); start++) {
            size_t at = start;
            for (size_t from = 0; (from = std::exchange(order_[at], at)) != start && from != at;) {
                std::iter_swap(places_[at], places_[from]);
                at = from;
            }
        }
    }

  private:
    std::vector<std::remove_reference_t<reference_of<Iterator>> *> places_;
    std::vector<size_t> order_;
};

/* Reads as a member does, for one whose object something else keeps alive. */
template <class T> struct bare_member {
    using element_type = T;
    using wr_pointer_ = T *;

    T *get() const noexcept {
        return address;
    }
    operator T *() const noexcept {
        return address;
    }
    T *operator->() const noexcept {
        return address;
    }
    std::add_lvalue_reference_t<T> operator*() const noexcept {
        return *address;
    }

    T *address;
};

/* Runs `algorithm(first, last, function)` on a copy of a row of members, and copies that back.
 * The algorithm may hide addresses from the collector, so a second copy holds their objects. */
template <class T, class Function, class Algorithm>
void reorder_members(member_iterator<member<T>> first, member_iterator<member<T>> last,
                     Function &function, Algorithm algorithm) {
    if (first == last) {
        return;
    }
    const auto count = static_cast<size_t>(last - first);
    const size_t size = count * sizeof(void *);
    const row_copy kept(&*first, size);
    void *few[SHORT_ROW / sizeof(void *)];
    const std::unique_ptr<void *[]> many(size > SHORT_ROW ? new void *[count] : nullptr);
    void **const addresses = many ? many.get() : few;
    wr_element_move(addresses, kept.data(), size);
    const auto call = [&function](auto &&...each) { return static_cast<bool>(function(each...)); };
    algorithm(addresses, addresses + count, [call](auto... address) {
        return call(bare_member<T>{static_cast<T *>(address)}...);
    });
    wr_copy(thread_at(&*first), &*first, addresses, size);
}

/* Merges a few members into many, with a search and one move for each. */
template <class T, class Less>
void merge_few(member<T> *first, member<T> *middle, member<T> *last, Less &less) {
    const row_copy few(middle, static_cast<size_t>(last - middle) * sizeof(void *));
    const auto goes_before = [&less](bare_member<T> a, const member<T> &other) {
        bare_member<T> b = {other.get()};
        return static_cast<bool>(less(a, b));
    };
    for (auto left = static_cast<size_t>(last - middle); left > 0; left--) {
        const wr_word word = wr_word_at(static_cast<const wr_word *>(few.data()) + left - 1);
        const bare_member<T> next = {reinterpret_cast<T *>(word)};
        member<T> *const place = std::upper_bound(first, middle, next, goes_before);
        copy_row(place + left, place, static_cast<size_t>(middle - place));
        place[left - 1] = next.get();
        middle = place;
    }
}

/* With its template arguments spelled out, a call gets the library's own function. */

template <class Iterator, class Less> void sort_stably(Iterator first, Iterator last, Less less) {
    if constexpr (is_member_iterator<Iterator>) {
        reorder_members(first, last, less, [](void **from, void **to, auto by) {
            std::stable_sort<void **, decltype(by)>(from, to, by);
        });
    } else if (!needs_indices(first, last)) {
        std::stable_sort<Iterator, Less>(first, last, std::move(less));
    } else {
        permutation order(first, last);
        std::stable_sort(order.begin(), order.end(), order.by_index(less));
        order.apply();
    }
}

template <class Iterator, class Less>
void merge_halves(Iterator first, Iterator middle, Iterator last, Less less) {
    if constexpr (is_member_iterator<Iterator>) {
        if (middle != last && last - middle <= (middle - first) / 32) {
            return merge_few(&*first, &*middle, last.operator->(), less);
        }
        reorder_members(first, last, less, [&](void **from, void **to, auto by) {
            std::inplace_merge<void **, decltype(by)>(from, from + (middle - first), to, by);
        });
    } else if (!needs_indices(first, last)) {
        std::inplace_merge<Iterator, Less>(first, middle, last, std::move(less));
    } else {
        permutation order(first, last);
        std::inplace_merge(order.begin(), order.begin() + std::distance(first, middle), order.end(),
                           order.by_index(less));
        order.apply();
    }
}

template <class Iterator, class Test>
Iterator partition_stably(Iterator first, Iterator last, Test test) {
    std::ptrdiff_t passed = 0;
    if constexpr (is_member_iterator<Iterator>) {
        reorder_members(first, last, test, [&](void **from, void **to, auto by) {
            passed = std::stable_partition<void **, decltype(by)>(from, to, by) - from;
        });
    } else if (!needs_indices(first, last)) {
        return std::stable_partition<Iterator, Test>(first, last, std::move(test));
    } else {
        permutation order(first, last);
        passed =
            std::stable_partition(order.begin(), order.end(), order.by_index(test)) - order.begin();
        order.apply();
    }
    return std::next(first, passed);
}

template <class T> using members = member_iterator<member<T>>;

template <class Member, class T>
using if_same_members = std::enable_if_t<std::is_same_v<const Member, const member<T>>, members<T>>;

/* Returns the end of the target, which may overlap the source in either direction. */
template <class Source, class T> members<T> copy_members(Source first, Source last, members<T> to) {
    copy_row(to.operator->(), first.operator->(), static_cast<size_t>(last - first));
    return to + (last - first);
}

} // namespace wr::detail

/* The overloads for the iterators `I`, whose template parameters follow. */
#define WR_OVERLOAD_ALGORITHMS_(I, ...)                                                    \
    template <class Less, __VA_ARGS__>                                                     \
    wr::detail::if_moves_pointers<I> stable_sort(I first, I last, Less less) {             \
        wr::detail::sort_stably(first, last, std::move(less));                             \
    }                                                                                      \
    template <__VA_ARGS__> wr::detail::if_moves_pointers<I> stable_sort(I first, I last) { \
        wr::detail::sort_stably(first, last, std::less<>());                               \
    }                                                                                      \
    template <class Less, __VA_ARGS__>                                                     \
    wr::detail::if_moves_pointers<I> inplace_merge(I first, I middle, I last, Less less) { \
        wr::detail::merge_halves(first, middle, last, std::move(less));                    \
    }                                                                                      \
    template <__VA_ARGS__>                                                                 \
    wr::detail::if_moves_pointers<I> inplace_merge(I first, I middle, I last) {            \
        wr::detail::merge_halves(first, middle, last, std::less<>());                      \
    }                                                                                      \
    template <class Test, __VA_ARGS__>                                                     \
    wr::detail::if_moves_pointers<I, I> stable_partition(I first, I last, Test test) {     \
        return wr::detail::partition_stably(first, last, std::move(test));                 \
    }

/* The overloads of std::copy and std::copy_backward, or of the two that move. */
#define WR_OVERLOAD_COPIES_(forward, backward)                                       \
    template <class M, class T>                                                      \
    wr::detail::if_same_members<M, T> forward(wr::detail::member_iterator<M> first,  \
                                              wr::detail::member_iterator<M> last,   \
                                              wr::detail::members<T> to) {           \
        return wr::detail::copy_members(first, last, to);                            \
    }                                                                                \
    template <class M, class T>                                                      \
    wr::detail::if_same_members<M, T> backward(wr::detail::member_iterator<M> first, \
                                               wr::detail::member_iterator<M> last,  \
                                               wr::detail::members<T> end) {         \
        wr::detail::copy_members(first, last, end - (last - first));                 \
        return end - (last - first);                                                 \
    }

#define WR_DEQUE_ITERATOR_ Iterator<T, P, R, M, D, block>

/* NOLINTBEGIN(cert-dcl58-cpp): the algorithms offer no other way in */
namespace std {

WR_OVERLOAD_ALGORITHMS_(T *, class T)
WR_OVERLOAD_ALGORITHMS_(Iterator<Parts...>, template <class...> class Iterator, class... Parts)
/* In libc++ the iterator of a deque has a parameter that is no type. */
WR_OVERLOAD_ALGORITHMS_(WR_DEQUE_ITERATOR_,
                        template <class, class, class, class, class E, E> class Iterator, class T,
                        class P, class R, class M, class D, D block)

WR_OVERLOAD_COPIES_(copy, copy_backward)
WR_OVERLOAD_COPIES_(move, move_backward)

template <class T>
wr::detail::members<T> rotate(wr::detail::members<T> first, wr::detail::members<T> middle,
                              wr::detail::members<T> last) {
    wr::detail::rotate_row(first.operator->(), middle.operator->(), last.operator->());
    return first + (last - middle);
}

template <class T, class Less>
void sort(wr::detail::members<T> first, wr::detail::members<T> last, Less less) {
    wr::detail::reorder_members(first, last, less,
                                [](void **from, void **to, auto by) { std::sort(from, to, by); });
}

template <class T> void sort(wr::detail::members<T> first, wr::detail::members<T> last) {
    std::sort(first, last, std::less<T *>());
}

} // namespace std

#undef WR_DEQUE_ITERATOR_
#undef WR_OVERLOAD_COPIES_
#undef WR_OVERLOAD_ALGORITHMS_

/* The algorithms in std::ranges cannot be overloaded. Those of libstdc++ work in place, though more
 * slowly, when they are given no buffer. */
#if defined(__GLIBCXX__) && defined(__cpp_lib_ranges)
namespace wr::detail {

template <class T> struct buffer_seed {
    T &operator*() const noexcept {
        return *place;
    }
    T *place;
};

} // namespace wr::detail

template <std::bidirectional_iterator Iterator, class T>
requires wr::detail::may_move_pointers<Iterator> &&
    std::is_same_v<std::iter_reference_t<Iterator>, T &> class std::_Temporary_buffer<Iterator, T>
    : public std::_Temporary_buffer<wr::detail::buffer_seed<T>, T> {
  public:
    _Temporary_buffer(Iterator seed, std::ptrdiff_t length)
        : _Temporary_buffer<wr::detail::buffer_seed<T>, T>(
              {std::addressof(*seed)}, wr_is_scanned(std::addressof(*seed)) ? 0 : length) {
        this->_M_original_len = length;
    }
};
#endif
/* NOLINTEND(cert-dcl58-cpp) */

#endif
