/* Nothing is decided here: the settings only bound or scale what the policy would do anyway. */
#include "libgc/tuning.h"

#include <stdio.h>

#include "libgc/clients.h"
#include "libgc/cycle.h"
#include "libgc/finalize.h"
#include "libgc/links.h"
#include "libgc/settings.h"

/* Programs count on starting up without a collection: Crystal's callbacks are not ready for one,
 * and Nix, which has expanded the heap, leaves objects unrooted. */
#define GC_STRESS_GRACE (4 * KIB)
#define GC_STRESS_GRACE_EXPANDED (256 * KIB)

#define GC_HEADROOM_LEAST (256 * KIB)

/* A thread may add this much to the bytes allocated before it has to ask the policy. */
#define GC_UNPAID_MAX (32 * KIB)

static struct {
    _Atomic uint64_t expanded, limit;
    _Atomic uint64_t headroom_max; /* set while finalizers are dense, or false pointers */
    _Atomic uint64_t tables_ns;
} gc_sizes;

void gc_tuning_start(uint64_t initial_size, uint64_t limit) {
    gc_sizes.limit = limit ? limit : gc_sizes.limit;
    gc_sizes.expanded = least(initial_size, gc_sizes.limit ? gc_sizes.limit : UINT64_MAX);
}

struct tuning gc_tuning(void) {
    enum { STRESS_THINNING = 32, DEFAULT_FULL_FREQUENCY = 19 };
    const bool incremental = PEEK(&gc_settings.incremental);
    const int full_frequency = GC_get_full_freq();
    const uint64_t scale = (GC_get_dont_expand() ? 25 : 100) * (uint64_t)GC_DEFAULT_DIVISOR /
                           greatest(GC_get_free_space_divisor(), 1);
    return (struct tuning){
        .growth_scale = greatest(scale, 1),
        .heap_min = gc_sizes.expanded,
        .headroom_min = least(GC_get_min_bytes_allocd(), UINT64_MAX / 4),
        .headroom_max = gc_sizes.headroom_max,
        .limit = gc_sizes.limit,
        .bytes_per_helper = 2 * MIB,
        .stress_from = gc_sizes.expanded ? GC_STRESS_GRACE_EXPANDED : GC_STRESS_GRACE,
        .stress_thinning = STRESS_THINNING,
        .retries = GC_get_max_retries(),
        .pauses_per_cycle = incremental && full_frequency != DEFAULT_FULL_FREQUENCY
                                ? (uint64_t)(unsigned)full_frequency + 1
                                : 0,
        .worker_delay = libgc.threaded || !gc_is_unseen() ? SECOND : 0,
        .tables_ns = gc_sizes.tables_ns,
        .held = GC_is_disabled() || GC_get_disable_automatic_collection(),
        .tracks = incremental,
    };
}

uint64_t gc_expanded_size(void) {
    return gc_sizes.expanded;
}

void GC_set_max_heap_size(GC_word bytes) {
    gc_sizes.limit = bytes;
    if (libgc.started) {
        pacing_retune(libgc.heap);
    }
}

int GC_expand_hp(size_t bytes) {
    GC_alloc_lock();
    const uint64_t size = GC_get_heap_size();
    const bool fits = bytes <= excess(embed_figures(libgc.heap).limit, size);
    gc_sizes.expanded = fits ? size + bytes : gc_sizes.expanded;
    GC_alloc_unlock();
    return fits;
}

void GC_incr_bytes_allocd(size_t bytes) {
    static THREAD_LOCAL uint64_t unpaid;
    wr_thread *const thread = gc_enter()->thread;
    const uint64_t charge = least(bytes, UINT64_MAX >> 16);
    unpaid += charge;
    const bool due = unpaid >= GC_UNPAID_MAX;
    embed_charge(libgc.heap, due ? thread : NULL, (int64_t)charge);
    if (due) {
        unpaid = 0;
        gc_front_close();
    }
}

void GC_incr_bytes_freed(size_t bytes) {
    GC_init();
    embed_charge(libgc.heap, NULL, -(int64_t)least(bytes, UINT64_MAX >> 16));
}

/* Tables are on average half full. Finalizers often stand for something scarcer than memory, so
 * where they are dense the heap is kept small. */
void gc_tuning_note_entry(size_t finalizers) {
    enum { MANY_FINALIZERS = 500 };
    embed_charge(libgc.heap, NULL, 2 * sizeof(struct gc_entry));
    if (finalizers == MANY_FINALIZERS &&
        GC_get_bytes_since_gc() / finalizers < GC_get_allocd_bytes_per_finalizer()) {
        gc_sizes.headroom_max = greatest(embed_figures(libgc.heap).live, GC_HEADROOM_LEAST);
    }
}

/* Among false pointers too the heap is kept small, since they hit more of a larger one. */
void gc_tuning_after_collection(void) {
    enum { LINK_NS = 8, FINALIZER_NS = 12 };
    const uint64_t entries_ns =
        (gc_short_links.count + gc_long_links.count) * LINK_NS + gc_finalizers.count * FINALIZER_NS;
    gc_sizes.tables_ns = round_down(entries_ns, 1 << 18); /* each change makes a new plan */
    gc_sizes.headroom_max =
        embed_has_false_pointers(libgc.heap)
            ? greatest(embed_figures(libgc.heap).work / 2, GC_HEADROOM_LEAST / 2)
            : 0;
}

/* Finding the written pages takes some time, however short the limit. */
static void gc_apply_time_limit(void) {
    const uint64_t milliseconds = GC_get_time_limit();
    char option[48];
    (void)snprintf(option, sizeof option, "pause=%juus",
                   (uintmax_t)clamped(least(milliseconds, GC_TIME_UNLIMITED) * MILLISECOND +
                                          PEEK(&gc_settings.time_limit_ns),
                                      MILLISECOND / 2, 60 * SECOND) /
                       MICROSECOND);
    if (PEEK(&gc_settings.incremental) && milliseconds != GC_TIME_UNLIMITED) {
        wr_configure(libgc.heap, option);
    }
}

unsigned long GC_get_time_limit(void) {
    return PEEK(&GC_time_limit);
}

void GC_set_time_limit(unsigned long milliseconds) {
    POKE(&GC_time_limit, milliseconds);
    gc_apply_time_limit();
}

struct GC_timeval_s GC_get_time_limit_tv(void) {
    return (struct GC_timeval_s){GC_get_time_limit(), PEEK(&gc_settings.time_limit_ns)};
}

void GC_set_time_limit_tv(struct GC_timeval_s limit) {
    POKE(&gc_settings.time_limit_ns, limit.tv_nsec);
    GC_set_time_limit(limit.tv_ms);
}

void GC_enable_incremental(void) {
    GC_alloc_lock();
    POKE(&gc_settings.incremental, true);
    gc_apply_time_limit();
    gc_front_close();
    embed_track(libgc.heap);
    GC_alloc_unlock();
}

int GC_is_incremental_mode(void) {
    return libgc.started && embed_is_tracking(libgc.heap);
}

/* System calls can write to a watched page like any other. */
int GC_incremental_protection_needs(void) {
    return GC_PROTECTS_NONE;
}
