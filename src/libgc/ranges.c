/* A treap, ordered by start. A node's priority is a hash of its start, so depth and recursion are
 * logarithmic. */
#include "libgc/ranges.h"

#include "libgc/libgc.h"

struct gc_ranges {
    struct os_range range;
    uintptr_t reach; /* no range in this subtree ends later */
    struct gc_ranges *below, *above;
};

/* NOLINTBEGIN(misc-no-recursion) */

static bool gc_ranges_outranks(uintptr_t start, const struct gc_ranges *other) {
    return scramble(start) > scramble(other->range.low);
}

static struct gc_ranges *gc_ranges_updated(struct gc_ranges *node) {
    node->reach = greatest(node->range.high, greatest(node->below ? node->below->reach : 0,
                                                      node->above ? node->above->reach : 0));
    return node;
}

static struct gc_ranges *gc_ranges_join(struct gc_ranges *below, struct gc_ranges *above) {
    if (!below || !above) {
        return below ? below : above;
    }
    if (gc_ranges_outranks(below->range.low, above)) {
        below->above = gc_ranges_join(below->above, above);
        return gc_ranges_updated(below);
    }
    above->below = gc_ranges_join(below, above->below);
    return gc_ranges_updated(above);
}

static void gc_ranges_split(struct gc_ranges *set, uintptr_t start, struct gc_ranges **below,
                            struct gc_ranges **above) {
    if (!set) {
        *below = *above = NULL;
    } else if (set->range.low < start) {
        gc_ranges_split(set->above, start, &set->above, above);
        *below = gc_ranges_updated(set);
    } else {
        gc_ranges_split(set->below, start, below, &set->below);
        *above = gc_ranges_updated(set);
    }
}

bool gc_ranges_add(struct gc_ranges **set, struct os_range range) {
    struct gc_ranges *node = *set;
    if (!node || gc_ranges_outranks(range.low, node)) {
        node = arena_alloc(gc_arena(), sizeof *node);
        if (!node) {
            return false;
        }
        node->range = range;
        gc_ranges_split(*set, range.low, &node->below, &node->above);
    } else if (range.low == node->range.low) {
        node->range.high = greatest(node->range.high, range.high);
    } else if (!gc_ranges_add(range.low < node->range.low ? &node->below : &node->above, range)) {
        return false;
    }
    *set = gc_ranges_updated(node);
    return true;
}

void gc_ranges_remove(struct gc_ranges **set, struct os_range region) {
    struct gc_ranges *const node = *set;
    if (!node) {
        return;
    }
    if (region.low < node->range.low) {
        gc_ranges_remove(&node->below, region);
    }
    if (region.high > node->range.low) {
        gc_ranges_remove(&node->above, region);
    }
    if (region.low <= node->range.low && node->range.high <= region.high) {
        *set = gc_ranges_join(node->below, node->above);
        arena_free(gc_arena(), node, sizeof *node);
    } else {
        gc_ranges_updated(node);
    }
}

void gc_ranges_each(const struct gc_ranges *set, struct os_range region, os_range_fn *function,
                    void *argument) {
    for (; set && set->reach > region.low; set = set->above) {
        gc_ranges_each(set->below, region, function, argument);
        if (set->range.low >= region.high) {
            return;
        }
        if (set->range.high > region.low) {
            function(argument, set->range);
        }
    }
}

/* NOLINTEND(misc-no-recursion) */
