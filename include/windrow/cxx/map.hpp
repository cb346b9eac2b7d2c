/* wr::map, a hash map in the heap. */
#ifndef WINDROW_CXX_MAP_HPP
#define WINDROW_CXX_MAP_HPP

#include <algorithm>
#include <initializer_list>
#include <tuple>

#include "../map.h"
#include "element.hpp"
#include "make.hpp"
#include "rows.hpp"

namespace wr {

/* It has the calls of std::unordered_map but for buckets, copies as that does, and iterates in the
 * order that keys were added. It is a wr::member that leads to a wr_map, so it may lie where a
 * member may, and is trivially destructible.
 *
 * Each entry is a collected object, so keys and values may be of any class, and an erased one is
 * destroyed when it is collected. A `T *` is stored as a wr::member<T>, and values are lent as a
 * wr::vector's elements are. Only erasing an entry spoils iterators and references to it. `Hash`
 * and `Equal` have no state, and may throw. */
template <class K, class V, class Hash = std::hash<K>, class Equal = std::equal_to<K>> class map {
    /* A key never changes, so one that is a pair or a tuple can stay as `Hash` expects it. */
    using stored_key = std::conditional_t<std::is_pointer_v<K>, detail::stored_as<K>, K>;
    using stored_value = detail::stored_as<V>;

  public:
    using key_type = typename detail::element<K>::value;
    using mapped_type = typename detail::element<V>::value;
    using value_type = std::pair<const stored_key, stored_value>;
    using size_type = size_t;

    template <class Entry> class basic_iterator {
      public:
        using iterator_category = std::forward_iterator_tag;
        using value_type = map::value_type;
        using difference_type = std::ptrdiff_t;
        using pointer = Entry *;
        using reference = Entry &;

        basic_iterator() noexcept = default;
        operator basic_iterator<const Entry>() const noexcept {
            return {cursor_, entry_};
        }

        auto &operator*() const noexcept {
            return *lend(entry_);
        }
        auto *operator->() const noexcept {
            return lend(entry_);
        }

        /* The cursor is out of date after a lookup, and after a key has been added. */
        WR_FORCE_INLINE_ basic_iterator &operator++() {
            if (WR_UNLIKELY(cursor_.version != WR_MAP_FRONT_(cursor_.map)->version)) {
                wr_map_iter found = cursor_; /* so that the cursor can stay in registers */
                wr_map_seek(detail::thread_at(found.map), &found, word_of(entry_->first));
                cursor_ = found;
            }
            wr_word next = 0;
            wr_map_next(&cursor_, nullptr, &next);
            entry_ = reinterpret_cast<Entry *>(next);
            return *this;
        }
        basic_iterator operator++(int) {
            const basic_iterator before = *this;
            ++*this;
            return before;
        }

        friend bool operator==(const basic_iterator &a, const basic_iterator &b) noexcept {
            return a.entry_ == b.entry_;
        }
        friend bool operator!=(const basic_iterator &a, const basic_iterator &b) noexcept {
            return a.entry_ != b.entry_;
        }

      private:
        friend map;
        template <class> friend class basic_iterator;

        basic_iterator(wr_map_iter cursor, Entry *entry) noexcept : cursor_(cursor), entry_(entry) {
        }

        wr_map_iter cursor_ = {};
        Entry *entry_ = nullptr;
    };

    using iterator = basic_iterator<value_type>;
    using const_iterator = basic_iterator<const value_type>;

    constexpr map() noexcept = default;
    template <class Iterator, class = detail::if_iterator<Iterator>>
    map(Iterator first, Iterator last) {
        insert(first, last);
    }
    map(std::initializer_list<value_type> entries) : map(entries.begin(), entries.end()) {
    }
    map(const map &other) : map(other.begin(), other.end()) {
    }
    map(map &&other) noexcept : core_(other.core_) {
        other.core_ = nullptr;
    }
    map &operator=(map other) noexcept {
        core_ = other.core_;
        return *this;
    }
    void swap(map &other) noexcept {
        wr_map *const mine = core_;
        core_ = other.core_;
        other.core_ = mine;
    }

    /* clang-format off */
    size_t size() const noexcept { return core_ ? wr_map_count(core()) : 0; }
    bool empty() const noexcept { return size() == 0; }
    void clear() noexcept { core_ = nullptr; }

    iterator begin() { return first_entry(); }
    iterator end() noexcept { return {}; }
    const_iterator begin() const { return first_entry(); }
    const_iterator end() const noexcept { return {}; }
    const_iterator cbegin() const { return begin(); }
    const_iterator cend() const noexcept { return {}; }

    iterator find(const key_type &key) { return iterator_at(look_up(key)); }
    const_iterator find(const key_type &key) const { return iterator_at(look_up(key)); }
    bool contains(const key_type &key) const { return look_up(key) != nullptr; }
    size_t count(const key_type &key) const { return contains(key); }
    auto &at(const key_type &key) { return lend(checked_at(key))->second; }
    const stored_value &at(const key_type &key) const { return checked_at(key)->second; }
    auto &operator[](const key_type &key) { return try_emplace(key).first->second; }
    /* clang-format on */

    void reserve(size_t count) {
        if (count > size()) {
            wr_map *const table = made_core();
            detail::check_status(wr_map_reserve(detail::thread_at(table), table, count - size()));
        }
    }

    template <class... Arguments>
    std::pair<iterator, bool> try_emplace(const key_type &key, Arguments &&...arguments) {
        if (value_type *const found = look_up(key)) {
            return {iterator_at(found), false};
        }
        wr_map *const table = made_core();
        wr_thread *const t = detail::thread_at(table);
        if (t != detail::thread_at()) {
            wr_panic("a key was added to a wr::map whose heap is not the current one");
        }
        auto *const entry =
            make<value_type>(std::piecewise_construct, std::forward_as_tuple(key),
                             std::forward_as_tuple(std::forward<Arguments>(arguments)...));
        detail::check_status(
            wr_map_put(t, table, word_of(entry->first), reinterpret_cast<wr_word>(entry)));
        return {iterator_at(entry), true};
    }
    template <class Value> std::pair<iterator, bool> emplace(const key_type &key, Value &&value) {
        return try_emplace(key, std::forward<Value>(value));
    }
    template <class Entry = value_type> std::pair<iterator, bool> insert(Entry &&entry) {
        return try_emplace(entry.first, std::forward<Entry>(entry).second);
    }
    iterator insert(const_iterator /* hint */, value_type entry) {
        return insert(std::move(entry)).first;
    }
    template <class Entry> std::pair<iterator, bool> emplace(Entry &&entry) {
        return insert(std::forward<Entry>(entry));
    }
    template <class Iterator, class = detail::if_iterator<Iterator>>
    void insert(Iterator first, Iterator last) {
        for (; first != last; ++first) {
            insert(*first);
        }
    }
    void insert(std::initializer_list<value_type> entries) {
        insert(entries.begin(), entries.end());
    }
    template <class Value>
    std::pair<iterator, bool> insert_or_assign(const key_type &key, Value &&value) {
        value_type *const found = look_up(key);
        if (!found) {
            return try_emplace(key, std::forward<Value>(value));
        }
        if constexpr (detail::is_listed<stored_value>) {
            found->second = std::forward<Value>(value);
        } else {
            stored_value made(std::forward<Value>(value));
            detail::assign_with_barrier(found->second, made);
        }
        return {iterator_at(found), false};
    }

    size_t erase(const key_type &key) {
        return core_ && wr_map_remove(detail::thread_at(core()), core(), word_of(key), nullptr);
    }
    iterator erase(const_iterator place) {
        const const_iterator next = std::next(place);
        erase(place->first);
        return {next.cursor_, const_cast<value_type *>(next.entry_)};
    }
    iterator erase(iterator place) {
        return erase(const_iterator(place));
    }
    iterator erase(const_iterator first, const_iterator last) {
        while (first != last) {
            first = erase(first);
        }
        return {last.cursor_, const_cast<value_type *>(last.entry_)};
    }

    std::pair<iterator, iterator> equal_range(const key_type &key) {
        const iterator found = find(key);
        return {found, found == end() ? found : std::next(found)};
    }
    std::pair<const_iterator, const_iterator> equal_range(const key_type &key) const {
        return const_cast<map *>(this)->equal_range(key);
    }

    friend bool operator==(const map &a, const map &b) {
        return a.size() == b.size() &&
               std::all_of(a.begin(), a.end(), [&](const value_type &entry) {
                   const value_type *const other = b.look_up(entry.first);
                   return other && other->second == entry.second;
               });
    }
    friend bool operator!=(const map &a, const map &b) {
        return !(a == b);
    }

  private:
    /* An integer or a pointer is the C map's key as it stands. Any other key is given by address.
     */
    static constexpr bool by_word =
        (std::is_integral_v<K> || std::is_enum_v<K> || detail::is_member<stored_key>)&&sizeof(K) <=
            sizeof(wr_word) &&
        std::is_same_v<Hash, std::hash<K>> && std::is_same_v<Equal, std::equal_to<K>>;

    static wr_word word_of(const key_type &key) noexcept {
        if constexpr (detail::is_member<stored_key>) {
            return reinterpret_cast<wr_word>(key);
        } else if constexpr (by_word) {
            return static_cast<wr_word>(key);
        } else {
            return reinterpret_cast<wr_word>(std::addressof(key));
        }
    }

    static decltype(auto) key_of(wr_word word) noexcept {
        if constexpr (detail::is_member<stored_key>) {
            return reinterpret_cast<key_type>(word);
        } else {
            return *reinterpret_cast<const key_type *>(word);
        }
    }

    static wr_map *new_core(wr_thread *t) {
        if constexpr (!by_word) {
            return wr_map_new_custom(
                t, &wr_pointer_type, &wr_pointer_type,
                [](wr_thread *, wr_word key, void *) -> uint64_t { return Hash()(key_of(key)); },
                [](wr_thread *, wr_word a, wr_word b, void *) -> bool {
                    return Equal()(key_of(a), key_of(b));
                },
                nullptr);
        } else if constexpr (detail::is_member<stored_key>) {
            return wr_map_new(t, WR_BY_IDENTITY, &wr_pointer_type, &wr_pointer_type);
        } else {
            return wr_map_new(t, WR_BY_BITS, nullptr, &wr_pointer_type);
        }
    }

    wr_map *core() const noexcept {
        return core_.operator->();
    }
    wr_map *made_core() {
        if (!core_) {
            core_ = detail::checked(new_core(detail::thread_at(this)));
        }
        return core();
    }

    value_type *look_up(const key_type &key) const {
        wr_word entry = 0;
        if (const wr_map *const table = core()) {
            wr_map_get(detail::thread_at(table), table, word_of(key), &entry);
        }
        return reinterpret_cast<value_type *>(entry);
    }

    template <class Entry> static auto *lend(Entry *entry) noexcept {
        using lent =
            std::conditional_t<detail::shows_plain_pointer<stored_value>, const Entry, Entry>;
        return static_cast<lent *>(entry);
    }

    value_type *checked_at(const key_type &key) const {
        value_type *const entry = look_up(key);
        if (!entry) {
            detail::check_status(wr_fail(WR_NOT_FOUND, "wr::map::at: the key is not there"));
        }
        return entry;
    }

    iterator first_entry() const {
        return core_ ? ++iterator(wr_map_iterate(core()), nullptr) : iterator();
    }

    /* No map has this version, so the cursor finds its place when it is first moved. */
    iterator iterator_at(value_type *entry) const noexcept {
        return {{core(), 0, UINT64_MAX, WR_OK}, entry};
    }

    member<wr_map> core_;
    WR_MEMBERS(core_);
};

} // namespace wr

#endif
