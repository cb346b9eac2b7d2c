/* Finds the classes that hold a plain pointer, so that containers lend them only for reading. */
#ifndef WINDROW_CXX_PLAIN_HPP
#define WINDROW_CXX_PLAIN_HPP

#include <cstdlib>
#include <optional>
#include <string_view>
#include <tuple>
#include <variant>

#include "listing.hpp"

namespace wr::detail {

template <class T> constexpr bool find_plain_pointer() noexcept;

/* Whether a plain pointer can be seen in a T. Those of a class with constructors cannot. */
template <class T> inline constexpr bool shows_plain_pointer = find_plain_pointer<T>();

template <class T> inline constexpr bool shows_plain_pointer<const T> = shows_plain_pointer<T>;
template <class... T>
inline constexpr bool shows_plain_pointer<std::basic_string_view<T...>> = true;
template <class T>
inline constexpr bool shows_plain_pointer<std::optional<T>> = shows_plain_pointer<T>;
template <class A, class B>
inline constexpr bool shows_plain_pointer<std::pair<A, B>> =
    shows_plain_pointer<A> || shows_plain_pointer<B>;
template <class... T>
inline constexpr bool shows_plain_pointer<std::tuple<T...>> = (shows_plain_pointer<T> || ...);
template <class... T>
inline constexpr bool shows_plain_pointer<std::variant<T...>> = (shows_plain_pointer<T> || ...);

/* The fields of an aggregate are found by asking what could initialise them. None of these is ever
 * made. A field that takes `no_field`, as std::any does, takes anything. */
struct no_field {};

template <size_t> struct any_field {
    template <class T> operator T() const {
        std::abort();
    }
};

struct plain_field {
    template <class T, std::enable_if_t<shows_plain_pointer<T>, bool> = true> operator T() const {
        std::abort();
    }
};

#ifdef __GNUC__
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#endif
template <class T, class Field, size_t... before>
auto takes(std::index_sequence<before...>)
    -> decltype(void(T{any_field<before>()..., Field()}), std::true_type());
template <class T, class Field> std::false_type takes(...);
#ifdef __GNUC__
#pragma GCC diagnostic pop
#endif

template <class T, class Field, size_t index>
inline constexpr bool takes_at =
    decltype(takes<T, Field>(std::make_index_sequence<index>()))::value;

/* An array counts as a field for each element, and the time to compile grows as the square. */
inline constexpr size_t FIELDS_SEARCHED = 64;

template <class T, size_t index = 0> constexpr bool find_plain_field() noexcept {
    if constexpr (index == FIELDS_SEARCHED || index >= sizeof(T)) {
        return false;
    } else if constexpr (takes_at<T, plain_field, index> && !takes_at<T, no_field, index>) {
        return true;
    } else if constexpr (takes_at<T, any_field<0>, index>) {
        return find_plain_field<T, index + 1>();
    } else {
        return false;
    }
}

template <class T> constexpr bool find_plain_pointer() noexcept {
    if constexpr (std::is_pointer_v<T>) {
        return !std::is_function_v<std::remove_pointer_t<T>>;
    } else if constexpr (std::is_class_v<T> && std::is_aggregate_v<T> && !is_listed<T>) {
        return find_plain_field<T>();
    } else {
        return false;
    }
}

/* What a container lends an element as. A store through a reference would miss the barrier. */
template <class T> using lent = std::conditional_t<shows_plain_pointer<T>, const T, T>;

} // namespace wr::detail

#endif
