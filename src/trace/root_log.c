/* Writing the log, sharing that work, and replaying it. */
#include "trace/root_log.h"

/* Set in an entry that is known to be a reference. Any other is an ambiguous root. */
#define ROOT_EXACT (~(SIZE_MAX >> 1))

/* Ambiguous words are filtered this many at a time. Each may be read in two ways. */
enum { ROOT_BATCH = 2 * OS_VECTOR_BLOCK, ROOT_AHEAD = 8 * ROOT_BATCH };

static struct root_log *root_log_of(wr_visitor *visitor) {
    return CONTAINER_OF(visitor, struct root_log, visitor);
}

static void root_log_show(wr_visitor *visitor, size_t entry) {
    if (entry & ROOT_EXACT) {
        wr_word word = (wr_word)visitor->space->base + (entry & ~ROOT_EXACT);
        visit_exact(visitor, &word, false);
    } else {
        visit_ambiguous_offset(visitor, entry, NULL);
    }
}

void root_log_close(struct root_log *log) {
    if (log->block) {
        trace_add_roots(log->trace, log->block);
        log->block = NULL;
    }
}

static NOINLINE void root_log_start_block(struct root_log *log) {
    root_log_close(log);
    log->block = arena_alloc(&log->trace->space->arena, sizeof *log->block);
}

/* The analyzer cannot tell how many entries the filter below has written.
 * NOLINTBEGIN(clang-analyzer-core.*) */
static ALWAYS_INLINE void root_log_add(struct root_log *log, const size_t *entries, size_t count) {
    if (WR_UNLIKELY(!log->block || log->block->count + count > ROOT_BLOCK_ENTRIES)) {
        root_log_start_block(log);
    }
    struct root_block *const block = log->block;
    if (WR_UNLIKELY(!block)) {
        log->overflowed = true;
        for (size_t i = 0; i < count && !log->ahead; i++) {
            root_log_show(&log->trace->shader, entries[i]);
        }
        return;
    }
    size_t *const to = &block->entries[block->count];
    for (size_t i = 0; i < count; i++) {
        to[i] = entries[i];
    }
    block->count += count;
}

static void root_log_exact(wr_visitor *visitor, any_word *word, bool tagged) {
    const struct space *const space = visitor->space;
    const size_t offset = space_decode(space, load_foreign(word), tagged);
    if (visitor->young_only ? space_is_young(space, offset) : offset < PEEK(&space->extent)) {
        root_log_add(root_log_of(visitor), &(size_t){offset | ROOT_EXACT}, 1);
    }
}

static void root_log_pin(wr_visitor *visitor, const struct slot *slot, const any_word *word) {
    (void)word;
    root_log_add(root_log_of(visitor), &(size_t){slot->start | ROOT_EXACT}, 1);
}

/* Stores from `out` on the offsets of the words that pass the filter, and returns the end. */
static ALWAYS_INLINE size_t *root_log_filter(const struct word_filter *filter, size_t *out,
                                             const any_word *words, size_t count, bool tagged,
                                             bool vectors) {
    size_t i = 0;
    for (; vectors && i + OS_VECTOR_WORDS <= count; i += OS_VECTOR_WORDS) {
        out =
            os_filter_words(filter, out, &words[i], tagged ? 0 : UINT8_MAX, tagged ? UINT8_MAX : 0);
    }
    for (; i < count; i++) {
        *out =
            word_offset((const char *)filter->base, &filter->tags, load_foreign(&words[i]), tagged);
        out += *out < filter->extent;
    }
    return out;
}

/* For offsets that are one too low: keeps those that should lie in a young object or just past one,
 * and returns how many. Most roots are nowhere near one, which is far quicker to find out. */
static ALWAYS_INLINE size_t root_log_keep_young(const uint64_t *young, size_t *offsets,
                                                size_t count) {
    uint64_t nearby = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        nearby |= PEEK(&young[offsets[i] / BITMAP_WORD_SPAN]) |
                  PEEK(&young[(offsets[i] + 1) / BITMAP_WORD_SPAN]);
    }
    size_t kept = 0;
    for (size_t i = 0; nearby && i < count; i++) {
        const size_t offset = offsets[kept] = offsets[i];
        kept += (size_t)granule_test(young, offset) | granule_test(young, offset + 1);
    }
    return kept;
}

/* The filter starts at the second byte of the heap, since nothing lies at the first and no object
 * ends there. Most static data holds no pointer at all, and is passed over a batch at a time. */
static ALWAYS_INLINE void root_log_batches(struct root_log *log, const any_word *word,
                                           const any_word *end, bool vectors) {
    const struct space *const space = log->visitor.space;
    const struct word_filter filter = {(uintptr_t)space->base + 1, PEEK(&space->extent),
                                       space->tags};
    const bool tags = filter.tags.address != ~(wr_word)0;
    size_t offsets[2 * ROOT_BATCH + OS_VECTOR_WORDS];
    for (size_t count = 0; word < end; word += count) {
        count = least((size_t)(end - word), ROOT_BATCH);
        if (end - word > ROOT_AHEAD) {
            os_prefetch_words(word + ROOT_AHEAD, ROOT_BATCH);
        }
        if (vectors && !tags && count == ROOT_BATCH &&
            !os_block_points_in(&filter, word, ~(wr_word)0) &&
            !os_block_points_in(&filter, word + OS_VECTOR_BLOCK, ~(wr_word)0)) {
            continue;
        }
        size_t *top = root_log_filter(&filter, offsets, word, count, false, vectors);
        top = tags ? root_log_filter(&filter, top, word, count, true, vectors) : top;
        size_t found = (size_t)(top - offsets);
        found = log->visitor.young_only ? root_log_keep_young(space->young, offsets, found) : found;
        for (size_t i = 0; i < found; i++) {
            offsets[i]++;
        }
        if (found != 0) {
            root_log_add(log, offsets, found);
        }
    }
}

/* NOLINTEND(clang-analyzer-core.*) */

static OS_VECTOR_CODE NOINLINE void
root_log_words_with_vectors(wr_visitor *visitor, const any_word *from, const any_word *to) {
    root_log_batches(root_log_of(visitor), from, to, true);
}

static void root_log_words_portably(wr_visitor *visitor, const any_word *from, const any_word *to) {
    root_log_batches(root_log_of(visitor), from, to, false);
}

static void root_log_take_pieces(struct root_log *log, const struct visit_job *job) {
    for (size_t piece = 0; (piece = log->trace->root_share.next_piece++) < job->pieces;) {
        job->visit(&log->visitor, job->roots, piece);
    }
}

/* A member counts itself and then reads `job`; the owner clears `job` and then reads the count. */
static void root_log_share(wr_visitor *visitor, const struct visit_job *job) {
    struct root_log *const log = root_log_of(visitor);
    struct root_share *const share = &log->trace->root_share;
    if (atomic_flag_test_and_set(&share->taken)) {
        for (size_t piece = 0; piece < job->pieces; piece++) {
            job->visit(visitor, job->roots, piece);
        }
        return;
    }
    share->next_piece = 0;
    share->job = job;
    log->trace->recruit(log->trace, NEVER);
    root_log_take_pieces(log, job);
    share->job = NULL;
    while (share->members != 0) {
        os_yield();
    }
    atomic_flag_clear(&share->taken);
}

void root_log_assist(struct trace *trace) {
    struct root_share *const share = &trace->root_share;
    if (WR_LIKELY(!share->job)) {
        return;
    }
    share->members++;
    const struct visit_job *const job = share->job;
    if (job) {
        struct root_log log;
        root_log_open(&log, trace);
        log.visitor.pages = &trace->space->root_pages;
        root_log_take_pieces(&log, job);
        root_log_close(&log);
    }
    share->members--;
}

void root_log_open(struct root_log *log, struct trace *trace) {
    *log = (struct root_log){.visitor = {.space = trace->space,
                                         .exact = root_log_exact,
                                         .pin = root_log_pin,
                                         .words = os_has_vectors() ? root_log_words_with_vectors
                                                                   : root_log_words_portably,
                                         .share = root_log_share,
                                         .young_only = trace->generation == MINOR},
                             .trace = trace};
}

static bool root_log_consume(const struct trace *trace, struct root_block *block,
                             wr_visitor *visitor) {
    if (!block) {
        return false;
    }
    for (size_t i = 0; i < block->count; i++) {
        __builtin_prefetch(&trace->space->units[(block->entries[i] & ~ROOT_EXACT) / UNIT]);
    }
    for (size_t i = 0; i < block->count; i++) {
        root_log_show(visitor, block->entries[i]);
    }
    arena_free(&trace->space->arena, block, sizeof *block);
    return true;
}

void root_log_discard(struct trace *trace) {
    for (struct root_block *block = NULL; (block = trace_take_roots(trace)) != NULL;) {
        arena_free(&trace->space->arena, block, sizeof *block);
    }
}

void root_log_close_into(struct root_log *log, wr_visitor *visitor) {
    root_log_consume(log->trace, log->block, visitor);
    log->block = NULL;
}

bool root_log_replay(struct trace *trace, wr_visitor *visitor) {
    return root_log_consume(trace, trace_take_roots(trace), visitor);
}
