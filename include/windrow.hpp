/* Windrow for C++17. docs/cxx.md is the manual.
 *
 *     struct node {
 *         wr::member<node> next;
 *         wr::vector<node *> children;
 *     };
 *
 *     node *n = wr::make<node>();
 *     n->next = wr::make<node>();
 *
 * A pointer to a collected object is a plain `T *` in a local or static variable, a wr::member
 * inside a collected object, and a wr::root anywhere else. Any thread may use any of this, and
 * attaches itself. A collection may come at any moment, and moves none of these objects. Whatever
 * allocates throws std::bad_alloc when memory runs out. */
#ifndef WINDROW_HPP
#define WINDROW_HPP

#if __cplusplus < 201703L && !(defined(_MSVC_LANG) && _MSVC_LANG >= 201703L)
#error "<windrow.hpp> needs C++17: compile with -std=c++17 or later"
#endif

#include "windrow.h"

#include "windrow/cxx/algorithm.hpp"
#include "windrow/cxx/allocator.hpp"
#include "windrow/cxx/atomic.hpp"
#include "windrow/cxx/heap.hpp"
#include "windrow/cxx/make.hpp"
#include "windrow/cxx/map.hpp"
#include "windrow/cxx/member.hpp"
#include "windrow/cxx/root.hpp"
#include "windrow/cxx/string.hpp"
#include "windrow/cxx/vector.hpp"
#include "windrow/cxx/weak.hpp"

#endif
