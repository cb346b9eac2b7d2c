/* How the containers store what they are given, and the iterator over a row of members. */
#ifndef WINDROW_CXX_ELEMENT_HPP
#define WINDROW_CXX_ELEMENT_HPP

#include <iterator>

#include "plain.hpp"
#include "root.hpp"

namespace wr::detail {

/* A pointer goes in and out as a `T *`, and is stored as a member. */
template <class T, class = void> struct element {
    using value = T;
    using stored = T;
};

template <class T> struct element<T *, std::enable_if_t<!std::is_function_v<T>>> {
    using value = T *;
    using stored = member<T>;
};

template <class T> struct element<member<T>> : element<T *> {};

/* So is one in a pair or a tuple. */
template <class T> using stored_as = typename element<T>::stored;

template <class A, class B> struct element<std::pair<A, B>> {
    using value = std::pair<A, B>;
    using stored = std::pair<stored_as<A>, stored_as<B>>;
};

template <class... T> struct element<std::tuple<T...>> {
    using value = std::tuple<T...>;
    using stored = std::tuple<stored_as<T>...>;
};

/* A pointer to members, but for its value_type. Some algorithms, such as std::stable_sort, move
 * elements to a buffer from malloc, and there only a root keeps them alive. */
template <class Member> class member_iterator {
  public:
    using iterator_category = std::random_access_iterator_tag;
    using value_type = root<typename Member::element_type>;
    using difference_type = std::ptrdiff_t;
    using pointer = Member *;
    using reference = Member &;

    member_iterator() noexcept = default;
    explicit member_iterator(Member *place) noexcept : place_(place) {
    }
    operator member_iterator<const Member>() const noexcept {
        return member_iterator<const Member>(place_);
    }

    Member &operator*() const noexcept {
        return *place_;
    }
    Member *operator->() const noexcept {
        return place_;
    }
    Member &operator[](difference_type index) const noexcept {
        return place_[index];
    }

    member_iterator &operator+=(difference_type steps) noexcept {
        place_ += steps;
        return *this;
    }
    member_iterator &operator-=(difference_type steps) noexcept {
        return *this += -steps;
    }
    member_iterator &operator++() noexcept {
        return *this += 1;
    }
    member_iterator &operator--() noexcept {
        return *this -= 1;
    }
    member_iterator operator++(int) noexcept {
        return member_iterator(place_++);
    }
    member_iterator operator--(int) noexcept {
        return member_iterator(place_--);
    }

    friend member_iterator operator+(member_iterator from, difference_type steps) noexcept {
        return from += steps;
    }
    friend member_iterator operator+(difference_type steps, member_iterator from) noexcept {
        return from += steps;
    }
    friend member_iterator operator-(member_iterator from, difference_type steps) noexcept {
        return from -= steps;
    }

#define WR_RELATE_ITERATORS_(relation)                                             \
    friend auto operator relation(member_iterator a, member_iterator b) noexcept { \
        return a.place_ relation b.place_;                                         \
    }
    WR_RELATE_ITERATORS_(-)
    WR_RELATE_ITERATORS_(==)
    WR_RELATE_ITERATORS_(!=)
    WR_RELATE_ITERATORS_(<)
    WR_RELATE_ITERATORS_(>)
    WR_RELATE_ITERATORS_(<=)
    WR_RELATE_ITERATORS_(>=)
#undef WR_RELATE_ITERATORS_

  private:
    Member *place_ = nullptr;
};

template <class Iterator> inline constexpr bool is_member_iterator = false;
template <class Member> inline constexpr bool is_member_iterator<member_iterator<Member>> = true;

template <class Iterator>
using if_iterator = typename std::iterator_traits<Iterator>::iterator_category;

} // namespace wr::detail

/* A member and a root convert to each other, so C++20's ranges must be told what they share. */
#ifdef __cpp_concepts
template <class T, template <class> class A, template <class> class B>
struct std::basic_common_reference<wr::member<T>, wr::root<T>, A, B> {
    using type = T *;
};

template <class T, template <class> class A, template <class> class B>
struct std::basic_common_reference<wr::root<T>, wr::member<T>, A, B> {
    using type = T *;
};
#endif

#endif
