/* A waiter sets the awaited bit and then reads the key's condemned bit; a claimer clears that bit
 * and then reads the awaited one. With more than one tracer all four are sequentially consistent,
 * so a wake is never missed. */
#include "trace/ephemerons.h"

#include "os/memory.h"
#include "trace/trace.h"

/* The most of a list that is scanned in one step, and that is walked to join it to another. */
enum { EPHEMERONS_SCAN_MAX = 1024, EPHEMERONS_JOIN_MAX = 16 };

/* A bucket for every one or two ephemerons, of those that fit in `bytes`. */
static size_t ephemerons_buckets_for(const struct space *space, size_t bytes) {
    const size_t all = space->ephemerons ? space->ephemerons->units * UNIT : 0;
    const size_t slots = least(all, bytes) / sizeof(struct wr_ephemeron);
    return slots ? least(power_of_two_above(slots),
                         power_of_two_above(space->span / BITMAP_WORD_SPAN)) /
                       2
                 : 0;
}

void ephemerons_begin(struct ephemeron_table *table, const struct space *space, bool in_steps) {
    table->count =
        ephemerons_buckets_for(space, in_steps ? SIZE_MAX : space->gauges.young_bytes + UNIT);
    table->resident = greatest(table->resident, table->count);
    table->in_steps = in_steps;
}

bool ephemerons_release_some(struct ephemeron_table *table, const struct space *space) {
    enum { STEP = 64 * KIB }; /* buckets */
    if (table->resident <= greatest(ephemerons_buckets_for(space, SIZE_MAX), STEP)) {
        return false;
    }
    table->resident -= STEP;
    os_discard((void *)&table->buckets[table->resident], STEP * sizeof(void *));
    return true;
}

/* The heap is cut into stretches of a granule for each bucket, and each stretch maps onto the table
 * with its own rotation. Keys in one stretch never collide, and neighbours share cache lines. */
static struct wr_ephemeron **ephemeron_bucket(const struct ephemeron_table *table, size_t key) {
    const size_t granule = key / GRANULE;
    const size_t mask = table->count - 1;
    return &table->buckets[(scramble(granule & ~mask) + granule) & mask];
}

/* The two traces may share a word of this bitmap. */
static void ephemeron_set_awaited(const struct space *space, size_t key, bool awaited) {
    uint64_t *const word = &space->tracing.awaited[key / BITMAP_WORD_SPAN];
    if (awaited) {
        __atomic_fetch_or(word, bit_mask(key / GRANULE), __ATOMIC_SEQ_CST);
    } else {
        __atomic_fetch_and(word, ~bit_mask(key / GRANULE), __ATOMIC_SEQ_CST);
    }
}

static void ephemeron_reset(struct wr_ephemeron *ephemeron) {
    ephemeron->next = NULL;
    POKE(&ephemeron->awaits, 0);
}

/* Whoever claims the head of the list again will scan it all. */
static COLD void ephemerons_postpone(struct trace *trace, const struct wr_ephemeron *list) {
    trace_put_back(trace, space_offset(trace->space, list), 0);
}

struct wr_ephemeron *ephemerons_wake(struct trace *trace, size_t key, struct wr_ephemeron *list) {
    ephemeron_set_awaited(trace->space, key, false);
    struct wr_ephemeron *const woken =
        __atomic_exchange_n(ephemeron_bucket(&trace->ephemerons, key), NULL, __ATOMIC_SEQ_CST);
    if (!woken || !list) {
        return woken ? woken : list;
    }
    struct wr_ephemeron *last = woken;
    for (size_t count = 1; last->next; last = last->next, count++) {
        if (count == EPHEMERONS_JOIN_MAX && trace->ephemerons.in_steps) {
            ephemerons_postpone(trace, woken);
            return list;
        }
    }
    last->next = list;
    return woken;
}

/* Returns false if the key has been claimed meanwhile, perhaps by a tracer that saw no waiter. */
static bool ephemeron_wait(const struct trace *trace, struct wr_ephemeron *ephemeron, size_t key) {
    struct wr_ephemeron **const bucket = ephemeron_bucket(&trace->ephemerons, key);
    POKE(&ephemeron->awaits, key);
    ephemeron->next = PEEK(bucket);
    while (!__atomic_compare_exchange_n(bucket, &ephemeron->next, ephemeron, true, __ATOMIC_SEQ_CST,
                                        __ATOMIC_SEQ_CST)) {
    }
    ephemeron_set_awaited(trace->space, key, true);
    return __atomic_load_n(&trace->condemned[key / BITMAP_WORD_SPAN], __ATOMIC_SEQ_CST) &
           bit_mask(key / GRANULE);
}

size_t ephemerons_scan(struct trace *trace, struct wr_ephemeron *list, wr_visitor *visitor) {
    size_t count = 0;
    for (; list; count++) {
        if (count == EPHEMERONS_SCAN_MAX && trace->ephemerons.in_steps) {
            ephemerons_postpone(trace, list);
            break;
        }
        struct wr_ephemeron *const ephemeron = list;
        list = ephemeron->next;
        struct slot key;
        if (!trace_condemns(trace, space_decode(trace->space, ephemeron->key, false), &key) ||
            trace_survivor(trace, ephemeron->key, false) != 0) {
            if (ephemeron->awaits != 0) {
                ephemeron_reset(ephemeron);
            }
            visit_exact(visitor, &ephemeron->value, false);
        } else if (!ephemeron_wait(trace, ephemeron, key.start)) {
            list = ephemerons_wake(trace, key.start, list);
        }
    }
    return count;
}

void ephemeron_forget(struct trace *trace, struct wr_ephemeron *ephemeron) {
    struct slot slot;
    /* A minor collection meets old ephemerons too, which may be waiting in the major's table. */
    const size_t key = PEEK(&ephemeron->awaits);
    if (key != 0 && (trace->generation == MAJOR || trace_condemns(trace, key, &slot))) {
        *ephemeron_bucket(&trace->ephemerons, key) = NULL;
        ephemeron_set_awaited(trace->space, key, false);
        ephemeron_reset(ephemeron);
    }
}
