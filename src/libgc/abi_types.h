/* The types and constants that Boehm's headers compile into clients. */
#ifndef WINDROW_LIBGC_ABI_TYPES_H
#define WINDROW_LIBGC_ABI_TYPES_H

typedef unsigned long GC_word;

enum { GC_SUCCESS, GC_DUPLICATE, GC_NO_MEMORY, GC_UNIMPLEMENTED, GC_NOT_FOUND };
enum { GC_TIME_UNLIMITED = 999999 };

typedef enum {
    GC_EVENT_START,
    GC_EVENT_MARK_START,
    GC_EVENT_MARK_END,
    GC_EVENT_RECLAIM_START,
    GC_EVENT_RECLAIM_END,
    GC_EVENT_END,
    GC_EVENT_PRE_STOP_WORLD,
    GC_EVENT_POST_STOP_WORLD,
    GC_EVENT_PRE_START_WORLD,
    GC_EVENT_POST_START_WORLD,
    GC_EVENT_THREAD_SUSPENDED,
    GC_EVENT_THREAD_UNSUSPENDED
} GC_EventType;

typedef enum { GC_TOGGLE_REF_DROP, GC_TOGGLE_REF_STRONG, GC_TOGGLE_REF_WEAK } GC_ToggleRefStatus;

/* The low two bits of a descriptor say what the rest is. */
enum {
    GC_DS_LENGTH,     /* the bytes to scan */
    GC_DS_BITMAP,     /* a bit for each word, the first word's highest */
    GC_DS_PROC,       /* a mark procedure's index, under its argument */
    GC_DS_PER_OBJECT, /* where the real descriptor is: in the object, or if negative in its class */
    GC_DS_TAGS = 3,
    GC_DS_TAG_BITS = 2,
    GC_INDIR_PER_OBJ_BIAS = 16,
    GC_LOG_MAX_MARK_PROCS = 6,
    GC_MAX_MARK_PROCS = 1 << GC_LOG_MAX_MARK_PROCS,
    GC_RESERVED_MARK_PROCS = 8
};

/* Clients only pass pointers to this along. Here one is a wr_visitor. */
struct GC_ms_entry;

struct GC_stack_base {
    void *mem_base;
};

struct GC_timeval_s {
    unsigned long tv_ms, tv_nsec;
};

struct GC_finalizer_closure {
    void (*proc)(void *object, void *data);
    void *cd;
};

struct GC_prof_stats_s {
    GC_word heapsize_full, free_bytes_full, unmapped_bytes;
    GC_word bytes_allocd_since_gc, allocd_bytes_before_gc;
    GC_word non_gc_bytes, gc_no, markers_m1;
    GC_word bytes_reclaimed_since_gc, reclaimed_bytes_before_gc;
    GC_word expl_freed_bytes_since_gc, obtained_from_os_bytes;
};

#endif
