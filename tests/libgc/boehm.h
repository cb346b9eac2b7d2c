/* Boehm's installed headers, as a threaded client includes them. */
#ifndef LIBGC_BOEHM_H
#define LIBGC_BOEHM_H

#define GC_THREADS
#define GC_NO_THREAD_REDIRECTS
#define GC_ATTR_DEPRECATED

#include <gc/gc.h>
#include <gc/gc_disclaim.h>
#include <gc/gc_gcj.h>
#include <gc/gc_inline.h>
#include <gc/gc_mark.h>
#include <gc/gc_typed.h>
#include <gc/javaxfc.h>

/* Exported, though no header declares them. */
extern GC_push_other_roots_proc GC_push_other_roots;
void GC_incr_bytes_allocd(size_t bytes);

#endif
