/* A waiter sets the awaited bit and then reads the key's condemned bit; a claimer clears that bit
 * and then reads the awaited one. With more than one tracer all four are sequentially consistent,
 * so a wake is never missed. */
#include "trace/ephemerons.h"

#include "trace/trace.h"

void ephemerons_init(struct ephemeron_table *table, void *memory) {
    lock_init(&table->lock, LOCK_EPHEMERONS);
    table->buckets = memory;
}

void ephemerons_begin(struct ephemeron_table *table, const struct space *space) {
    const size_t slots =
        space->ephemerons ? space->ephemerons->units * UNIT / sizeof(struct wr_ephemeron) : 0;
    const size_t room = power_of_two_above(space->span / BITMAP_WORD_SPAN) / 2;
    table->count = slots ? least(power_of_two_above(slots), room) : 0;
}

/* Keys that lie close together get buckets that do too. */
static struct wr_ephemeron **ephemeron_bucket(const struct ephemeron_table *table, size_t key) {
    return &table->buckets[(scramble(key / UNIT) + key / GRANULE) & (table->count - 1)];
}

/* The two traces may share a word of this bitmap. */
static void ephemeron_set_awaited(const struct space *space, size_t key, bool awaited) {
    uint64_t *const word = &space->awaited[key / BITMAP_WORD_SPAN];
    if (awaited) {
        __atomic_fetch_or(word, bit_mask(key / GRANULE), __ATOMIC_SEQ_CST);
    } else {
        __atomic_fetch_and(word, ~bit_mask(key / GRANULE), __ATOMIC_SEQ_CST);
    }
}

void ephemerons_wake(struct trace *trace, size_t key, wr_visitor *visitor) {
    struct ephemeron_table *const table = &trace->ephemerons;
    lock_acquire(&table->lock);
    ephemeron_set_awaited(trace->space, key, false);
    for (struct wr_ephemeron **link = ephemeron_bucket(table, key); *link;) {
        struct wr_ephemeron *const ephemeron = *link;
        if (ephemeron->awaits == key) {
            *link = ephemeron->next;
            ephemeron->awaits = 0;
            visit_exact(visitor, &ephemeron->value, false);
        } else {
            link = &ephemeron->next;
        }
    }
    lock_release(&table->lock);
}

void ephemeron_scan(struct trace *trace, struct wr_ephemeron *ephemeron, wr_visitor *visitor) {
    const struct space *const space = trace->space;
    struct slot key;
    if (!trace_condemns(trace, space_decode(space, ephemeron->key, false), &key) ||
        trace_survivor(trace, ephemeron->key, false) != 0) {
        visit_exact(visitor, &ephemeron->value, false);
        return;
    }
    struct ephemeron_table *const table = &trace->ephemerons;
    lock_acquire(&table->lock);
    if (ephemeron->awaits == 0) { /* two tracers may both scan one object */
        struct wr_ephemeron **const bucket = ephemeron_bucket(table, key.start);
        ephemeron->awaits = key.start;
        ephemeron->next = *bucket;
        *bucket = ephemeron;
        ephemeron_set_awaited(space, key.start, true);
    }
    lock_release(&table->lock);
    if (!(__atomic_load_n(&trace->condemned[key.start / BITMAP_WORD_SPAN], __ATOMIC_SEQ_CST) &
          bit_mask(key.start / GRANULE))) {
        ephemerons_wake(trace, key.start, &trace->shader);
    }
}

void ephemeron_forget(struct trace *trace, struct wr_ephemeron *ephemeron) {
    struct slot slot;
    /* A minor collection meets old ephemerons too, which may be waiting in the major's table. */
    const size_t key = PEEK(&ephemeron->awaits);
    if (key != 0 && (trace->generation == MAJOR || trace_condemns(trace, key, &slot))) {
        *ephemeron_bucket(&trace->ephemerons, key) = NULL;
        ephemeron_set_awaited(trace->space, key, false);
        ephemeron->awaits = 0;
    }
}
