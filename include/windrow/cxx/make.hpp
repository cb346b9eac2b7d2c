/* wr::make, and the types that it gives the collector for C++ classes. */
#ifndef WINDROW_CXX_MAKE_HPP
#define WINDROW_CXX_MAKE_HPP

#include <string_view>

#include "../alloc.h"
#include "../weak.h"
#include "listing.hpp"

namespace wr {
namespace detail {

/* The compiler's own text for a function names its template argument, with no need of RTTI. */
template <class T> constexpr auto name_text() noexcept {
#if defined(_MSC_VER) && !defined(__clang__)
    constexpr std::string_view whole = __FUNCSIG__, before = "name_text<", after = ">(";
#else
    constexpr std::string_view whole = __PRETTY_FUNCTION__, before = "T = ", after = "]";
#endif
    constexpr size_t start = whole.find(before) + before.size();
    std::array<char, whole.rfind(after) - start + 1> text = {};
    for (size_t i = 0; i + 1 < text.size(); i++) {
        text[i] = whole[start + i];
    }
    return text;
}

template <class T> inline constexpr auto name_of = name_text<T>();

/* An object with a destructor is followed by a byte that says whether its constructor finished. */
template <class T> inline constexpr bool has_destructor = !std::is_trivially_destructible_v<T>;

template <class T> bool &is_finished(void *slot) noexcept {
    return *reinterpret_cast<bool *>(static_cast<char *>(slot) + sizeof(T));
}

template <class T> void destroy_now(void *object) noexcept {
    static_cast<T *>(object)->~T();
}

template <class T> void destroy_if_finished(void *slot) noexcept {
    if (is_finished<T>(slot)) {
        wr_current_destroy(slot, sizeof(T), destroy_now<T>);
    }
}

template <class T> void finalize(wr_thread *t, void *object, void * /* data */) noexcept {
    destroy_now<T>(object);
    wr_current_finalized(t);
}

/* The ways in which one class is given to the collector. */
enum class role { unlisted, listed, finalized, element };

template <class T, role> inline uint32_t type_ids[WR_TYPE_IDS];

template <class T, role as, class Named = T> constexpr wr_type describe() noexcept {
    constexpr bool destroys = has_destructor<T> && (as == role::unlisted || as == role::listed);
    wr_type type = {};
    type.ids = type_ids<Named, as>;
    type.size = sizeof(T) + (destroys ? alignof(T) : 0);
    type.align = alignof(T);
    type.name = name_of<Named>.data();
    if constexpr (destroys) {
        type.destructor = destroy_if_finished<T>;
    }
    if (as != role::listed && !is_pointer_free<T>) {
        type.flags = unsigned{WR_CONSERVATIVE} | (is_listed<T> ? 0 : unsigned{WR_OVERLAID});
    }
    return type;
}

/* The listed one lacks its fields, but has the ids of the one that list_from makes. */
template <class T, role as> inline constexpr wr_type type_of = describe<T, as>();

template <class T> inline constexpr bool is_precise = is_listed<T> && !is_pointer_free<T>;
template <class T> inline std::atomic<const wr_type *> listed_type{nullptr};

/* Checking slows every constructor that runs meanwhile, so it soon becomes rare. */
template <class T> bool is_time_to_check() noexcept {
    static std::atomic<unsigned> occasions{0};
    const unsigned earlier = occasions.fetch_add(1, std::memory_order_relaxed);
    return earlier < 16 || earlier % 64 == 0;
}

template <class T> WR_ATTRIBUTES_(cold) WR_NO_INLINE_ inline void list_from(const T &object) {
    static const wr_type type = [&] {
        wr_type listed = type_of<T, role::listed>;
        lister counter(&object, nullptr);
        counter.add(object);
        auto *const fields = new wr_field[counter.count()]();
        lister(&object, fields).add(object);
        listed.fields = fields;
        listed.field_count = counter.count();
        return listed;
    }();
    listed_type<T> = &type;
}

/* The members of an aggregate that get no argument are meant to take their defaults. */
#ifdef __GNUC__
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#endif
template <class T, class... Arguments>
WR_FORCE_INLINE_ T *construct(void *place, Arguments &&...arguments) {
    if constexpr (std::is_aggregate_v<T> && !std::is_constructible_v<T, Arguments...>) {
        return ::new (place) T{std::forward<Arguments>(arguments)...};
    } else {
        return ::new (place) T(std::forward<Arguments>(arguments)...);
    }
}
#ifdef __GNUC__
#pragma GCC diagnostic pop
#endif

/* Makes an object that the fast path cannot. The first object of a listed class is scanned
 * conservatively, and supplies the list; the list is checked on some later ones. Under barrier=none
 * a destructor may have to walk the standard containers, so it runs as a finalizer. */
template <class T> class slow_making {
  public:
    WR_NO_INLINE_ slow_making() : thread_(thread_at()) {
        if constexpr (has_destructor<T>) {
            finalized_ = wr_allows_plain_stores(wr_thread_heap(thread_));
            if (finalized_) {
                run_finalizers(thread_);
            }
            type_ = finalized_ ? &type_of<T, role::finalized> : type_;
        }
        if constexpr (is_precise<T>) {
            const wr_type *const listed = finalized_ ? nullptr : listed_type<T>.load();
            type_ = listed ? listed : type_;
            listed_ = listed != nullptr;
            checking_ = listed_ && is_time_to_check<T>();
        }
        slot = checked(wr_alloc(thread_, type_));
        if (checking_) {
            wr_member_checking(true);
        }
    }
    slow_making(const slow_making &) = delete;
    slow_making &operator=(const slow_making &) = delete;
    ~slow_making() {
        if (checking_) {
            wr_member_checking(false);
        }
    }

    WR_NO_INLINE_ T *finish(T *object) {
        if constexpr (has_destructor<T>) {
            if (!finalized_) {
                is_finished<T>(slot) = true;
            } else if (!wr_finalizer_new(thread_, object, finalize<T>, nullptr)) {
                destroy_now<T>(object);
                throw_failure();
            }
        }
        if constexpr (is_precise<T>) {
            if (!listed_) {
                list_from(*object);
            }
        }
        return object;
    }

    void *slot = nullptr;

  private:
    wr_thread *thread_;
    const wr_type *type_ = &type_of<T, role::unlisted>;
    bool finalized_ = false, listed_ = false, checking_ = false;
};

template <class T, class... Arguments> WR_FORCE_INLINE_ T *make(Arguments &&...arguments) {
    constexpr const wr_type *type = &type_of < T, is_precise<T> ? role::listed : role::unlisted > ;
    constexpr size_t size = (type->size + WR_GRANULE - 1) / WR_GRANULE * WR_GRANULE;
    if constexpr (has_destructor<T>) {
        if (WR_LIKELY(wr_current.unweighed > 0)) {
            wr_current.unweighed--;
        } else {
            wr_current_weigh(thread_at());
        }
    }
    void *slot = wr_try_slot(wr_current.thread, type, 0, size);
    if (WR_UNLIKELY(!slot)) {
        slow_making<T> making;
        return making.finish(construct<T>(making.slot, std::forward<Arguments>(arguments)...));
    }
    wr_slot_clear(slot, type, size);
    if constexpr (!is_listed<T> && size <= WR_CLEAR_MAX) {
        /* A compiler drops stores that come before a constructor. Stale pointers would then stay in
         * whatever that leaves uninitialised, and be scanned. */
        WR_KEEP_STORES_(slot, size);
    }
    if constexpr (size <= WR_SMALL_MAX && !is_pointer_free<T>) {
        wr_current.fresh = reinterpret_cast<uintptr_t>(slot);
        wr_current.fresh_words = sizeof(T) / sizeof(void *);
    }
    T *const object = construct<T>(slot, std::forward<Arguments>(arguments)...);
    if constexpr (has_destructor<T>) {
        is_finished<T>(slot) = true;
    }
    return object;
}

} // namespace detail

/* A new collected `T(arguments...)`, or for an aggregate `T{arguments...}`, in the thread's current
 * heap. The constructor may allocate, collect and throw. If it finishes, the destructor runs once,
 * on any thread, some time after the object becomes unreachable. Never `delete` the result. */
template <class T, class... Arguments> WR_FORCE_INLINE_ T *make(Arguments &&...arguments) {
    static_assert(std::is_object_v<T> && !std::is_array_v<T>,
                  "wr::make makes one object; use std::array or wr::vector for more");
    static_assert(alignof(T) <= 2 << 20, "a collected object can be aligned to at most 2 MiB");
    return detail::make<std::remove_cv_t<T>>(std::forward<Arguments>(arguments)...);
}

} // namespace wr

#endif
