/* One way of managing memory for the C++ workloads, chosen by a macro. Each defines:
 *
 *   object, data         base classes, for classes with pointers and without
 *   MEMBERS(...)         lists a class's pointers
 *   field<T>, local<T>   a pointer in an object, and one in a variable
 *   array<T>             a row of fields
 *   make<T>(...)         a new object
 *
 * The collectors also define dictionary<T>, a hash map from numbers to fields, and collect(). */
#ifndef BENCH_MANAGED_HPP
#define BENCH_MANAGED_HPP

#include <type_traits>
#include <utility>

#if defined(BENCH_BOEHM_CXX)
#define GC_INCLUDE_NEW
#define GC_THREADS
#include <gc/gc_allocator.h>
#include <gc_cpp.h>
#include <unordered_map>
#include <vector>

#define MEMBERS(...) static_assert(true)
struct object : gc {};
struct data : gc {};
template <class T> using field = T *;
template <class T> using local = T *;
template <class T> using array = std::vector<T *, gc_allocator<T *>>;
template <class T>
using dictionary = std::unordered_map<size_t, T *, std::hash<size_t>, std::equal_to<>,
                                      gc_allocator<std::pair<const size_t, T *>>>;

inline void collect() {
    GC_gcollect();
}

template <class T, class... Arguments> T *make(Arguments &&...arguments) {
    return new (std::is_base_of_v<data, T> ? PointerFreeGC : UseGC)
        T(std::forward<Arguments>(arguments)...);
}

#elif defined(BENCH_MAKE_SHARED)
#include <memory>
#include <vector>

#define MEMBERS(...) static_assert(true)
struct object {};
struct data {};
template <class T> using field = std::shared_ptr<T>;
template <class T> using local = std::shared_ptr<T>;
template <class T> using array = std::vector<std::shared_ptr<T>>;

template <class T, class... Arguments> local<T> make(Arguments &&...arguments) {
    return std::make_shared<T>(std::forward<Arguments>(arguments)...);
}

#else
#include <windrow.hpp>

#ifdef BENCH_LISTED
#define MEMBERS WR_MEMBERS
#else
#define MEMBERS(...) static_assert(true)
#endif
struct object {};
struct data {};
template <class T> using field = wr::member<T>;
template <class T> using local = T *;
template <class T> using array = wr::vector<T *>;
template <class T> using dictionary = wr::map<size_t, T *>;
using wr::collect;
using wr::make;
#endif

/* The C workloads' command line and backend. Those here give the same checksums. */
extern "C" {
#include "support/workload.h"
}

/* The object behind any of those, for a while in which something else keeps it alive. */
template <class Pointer> auto *peek(const Pointer &pointer) {
    if constexpr (std::is_pointer_v<Pointer>) {
        return pointer;
    } else {
        return pointer.get();
    }
}

#endif
