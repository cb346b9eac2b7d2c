/* Boehm's statistics, worked out from the engine's, and the dumps. Clients ask from inside their
 * callbacks, so the calls that the stock collector leaves unlocked take no allocation lock here. */
#include "libgc/figures.h"

#include <string.h>

#include "libgc/finalize.h"
#include "libgc/links.h"
#include "libgc/lists.h"
#include "libgc/objects.h"
#include "libgc/tuning.h"

static struct {
    uint64_t allocated_before, freed_before; /* the latest collection */
    uint64_t total;                          /* the most that was ever seen to be allocated */
    uint64_t reclaimed_before, reclaimed_last;
    uint64_t obtained; /* the largest size that has been reported */
    _Atomic uint64_t announced_size;
    uint64_t collecting_ns;
    bool timing;
} gc_figures;

/* Under the heap's lock. A pause takes back what threads have not used of their runs, which must
 * not show as a fall. */
static uint64_t gc_total(void) {
    return gc_figures.total =
               greatest(gc_figures.total, embed_allocated(libgc.heap) + gc_bytes_reused());
}

void gc_figures_close_cycle(uint64_t nanoseconds) {
    const uint64_t reclaimed = embed_reclaimed(libgc.heap);
    heap_lock(libgc.heap);
    const uint64_t kept = embed_occupied(libgc.heap);
    gc_figures.freed_before = gc_free_totals().freed;
    gc_figures.reclaimed_before += gc_figures.reclaimed_last;
    gc_figures.reclaimed_last = reclaimed - gc_figures.reclaimed_before;
    gc_figures.allocated_before = gc_total();
    heap_unlock(libgc.heap);
    gc_figures.collecting_ns += gc_figures.timing ? nanoseconds : 0;
    if (libgc.print_stats) {
        GC_log_printf("GC #%zu: %ju us, %ju KiB kept, %ju KiB reclaimed, heap %zu KiB\n", GC_gc_no,
                      (uintmax_t)(nanoseconds / MICROSECOND), (uintmax_t)(kept / KIB),
                      (uintmax_t)(gc_figures.reclaimed_last / KIB), GC_get_heap_size() / KIB);
    }
}

void GC_start_performance_measurement(void) {
    gc_figures.timing = true;
}

unsigned long GC_get_full_gc_total_time(void) {
    return gc_figures.collecting_ns / MILLISECOND;
}

/* Memory that is in use or still resident, or what the client asked for if that is more. */
size_t GC_get_heap_size(void) {
    return libgc.started ? greatest(embed_held(libgc.heap), gc_expanded_size()) : 0;
}

void gc_figures_report_size(void) {
    const GC_on_heap_resize_proc on_resize = GC_get_on_heap_resize();
    if (on_resize && GC_get_heap_size() != gc_figures.announced_size) {
        GC_alloc_lock();
        const size_t size = GC_get_heap_size();
        gc_figures.announced_size = size;
        on_resize(size);
        GC_alloc_unlock();
    }
}

static struct GC_prof_stats_s gc_stats(void) {
    if (!libgc.started) {
        return (struct GC_prof_stats_s){0};
    }
    heap_lock(libgc.heap);
    const struct gc_free_totals totals = gc_free_totals();
    const uint64_t size = GC_get_heap_size();
    const uint64_t used = excess(embed_occupied(libgc.heap), totals.listed);
    gc_figures.obtained = greatest(gc_figures.obtained, greatest(size, embed_extent(libgc.heap)));
    const struct GC_prof_stats_s stats = {
        .heapsize_full = gc_figures.obtained,
        .free_bytes_full = gc_figures.obtained - least(used, size),
        .unmapped_bytes = gc_figures.obtained - size,
        .bytes_allocd_since_gc = gc_total() - gc_figures.allocated_before,
        .allocd_bytes_before_gc = gc_figures.allocated_before,
        .non_gc_bytes = GC_get_non_gc_bytes(),
        .gc_no = GC_get_gc_no(),
        .markers_m1 = (GC_word)GC_get_parallel(),
        .bytes_reclaimed_since_gc = gc_figures.reclaimed_last,
        .reclaimed_bytes_before_gc = gc_figures.reclaimed_before,
        .expl_freed_bytes_since_gc = excess(totals.freed, gc_figures.freed_before),
        .obtained_from_os_bytes = gc_figures.obtained,
    };
    heap_unlock(libgc.heap);
    return stats;
}

size_t GC_get_prof_stats(struct GC_prof_stats_s *stats, size_t size) {
    const struct GC_prof_stats_s known = gc_stats();
    memset(stats, 0xFF, size);
    memcpy(stats, &known, least(size, sizeof known));
    return least(size, sizeof known);
}

size_t GC_get_prof_stats_unsafe(struct GC_prof_stats_s *stats, size_t size) {
    return GC_get_prof_stats(stats, size);
}

static void gc_store_figure(GC_word *place, GC_word value) {
    if (place) {
        *place = value;
    }
}

void GC_get_heap_usage_safe(GC_word *heap, GC_word *free_bytes, GC_word *unmapped,
                            GC_word *since_collection, GC_word *total) {
    const struct GC_prof_stats_s stats = gc_stats();
    gc_store_figure(heap, stats.heapsize_full - stats.unmapped_bytes);
    gc_store_figure(free_bytes, stats.free_bytes_full - stats.unmapped_bytes);
    gc_store_figure(unmapped, stats.unmapped_bytes);
    gc_store_figure(since_collection, stats.bytes_allocd_since_gc);
    gc_store_figure(total, stats.allocd_bytes_before_gc + stats.bytes_allocd_since_gc);
}

size_t GC_get_free_bytes(void) {
    const struct GC_prof_stats_s stats = gc_stats();
    return stats.free_bytes_full - stats.unmapped_bytes;
}

size_t GC_get_memory_use(void) {
    const struct GC_prof_stats_s stats = gc_stats();
    return stats.heapsize_full - stats.free_bytes_full;
}

/* Runtimes ask this around every call that they measure, so it leaves the other figures alone. */
static size_t gc_allocated(bool since_collection) {
    if (!libgc.started) {
        return 0;
    }
    heap_lock(libgc.heap);
    const uint64_t bytes = gc_total() - (since_collection ? gc_figures.allocated_before : 0);
    heap_unlock(libgc.heap);
    return bytes;
}

size_t GC_get_total_bytes(void) {
    return gc_allocated(false);
}

size_t GC_get_unmapped_bytes(void) {
    return gc_stats().unmapped_bytes;
}

size_t GC_get_bytes_since_gc(void) {
    return gc_allocated(true);
}

size_t GC_get_expl_freed_bytes_since_gc(void) {
    return gc_stats().expl_freed_bytes_since_gc;
}

size_t GC_get_obtained_from_os_bytes(void) {
    return gc_stats().obtained_from_os_bytes;
}

static void gc_dump_segment(const struct slot *first, size_t slots) {
    GC_printf("%p: %zu slots for %s of %zu\n", embed_address(libgc.heap, first), slots,
              embed_type(first)->name, embed_size(libgc.heap, first));
}

void GC_dump_regions(void) {
    GC_init();
    embed_each_segment(libgc.heap, gc_dump_segment);
}

void GC_dump_named(const char *name) {
    GC_init();
    GC_printf("Heap %s after %zu collections: %zu bytes, %zu in use\n", name ? name : "dump",
              GC_get_gc_no(), GC_get_heap_size(), GC_get_memory_use());
    GC_dump_regions();
}

void GC_dump(void) {
    GC_dump_named(NULL);
}

static void gc_dump_table(const struct gc_table *table, const char *title, const char *value) {
    GC_printf("%s: %zu\n", title, table->count);
    for (size_t i = 0; i < table->count; i++) {
        GC_printf("  %p, %s %p\n", table->entries[i].key, value, table->entries[i].value);
    }
}

void GC_dump_finalization(void) {
    GC_alloc_lock();
    gc_dump_table(&gc_short_links, "Disappearing links", "to");
    gc_dump_table(&gc_long_links, "Long links", "to");
    gc_dump_table(&gc_finalizers, "Objects with finalizers", "with data");
    GC_alloc_unlock();
}
