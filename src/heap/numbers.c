/* Until the first snapshot a new movable object may inherit a dead one's number, which does a hash
 * no harm. */
#include "heap/numbers.h"

#include "heap/space.h"

uint32_t number_of_movable(struct space *space, const struct slot *slot) {
    if (!PEEK(&slot->bin->hashed)) {
        POKE(&slot->bin->hashed, true);
    }
    uint32_t *const side = &space->hashes[slot->start / GRANULE];
    uint32_t number = __atomic_load_n(side, __ATOMIC_SEQ_CST);
    while (number == 0) {
        const uint32_t fresh = ++space->numbers.given;
        if (__atomic_compare_exchange_n(side, &number, fresh, false, __ATOMIC_SEQ_CST,
                                        __ATOMIC_SEQ_CST)) {
            number = fresh;
        }
    }
    return number;
}

size_t numbers_bytes(const struct space *space) {
    size_t units = 0;
    for (const struct bin *bin = space_can_move(space) ? space->bins : NULL; bin; bin = bin->next) {
        units += PEEK(&bin->hashed) && bin->size != 0 ? bin->units : 0;
    }
    return units * (UNIT / GRANULE * sizeof *space->hashes);
}

void numbers_forget(struct space *space, const struct slot *slot, size_t word, uint64_t dead) {
    if (word < space->numbers.latest.words) {
        space->numbers.latest.alive[word] &= ~dead;
    }
    for (; dead && PEEK(&slot->bin->hashed); dead &= dead - 1) {
        uint32_t *const side = &space->hashes[lowest_offset(word, dead) / GRANULE];
        if (*side != 0) {
            *side = 0;
        }
    }
}

void numbers_begin(struct number_pass *pass, struct space *space, size_t words) {
    uint64_t *const seen = arena_alloc(&space->arena, 2 * words * sizeof *seen);
    *pass = (struct number_pass){
        .space = space,
        .next = {.seen = seen, .alive = seen ? seen + words : NULL, .words = words},
        .failed = !seen};
}

/* The number that the latest snapshot gave the object at `granule`, or 0. */
static uint32_t numbers_recall(struct number_pass *pass, size_t granule) {
    const struct numbering *const latest = &pass->space->numbers.latest;
    if (granule / WORD_BITS >= latest->words || !bit_test(latest->alive, granule)) {
        return 0;
    }
    while ((pass->position = bits_find(latest->seen, pass->position, granule, true)) < granule) {
        pass->position++;
        pass->used++;
    }
    while (pass->used >= latest->runs[pass->run].count) {
        pass->used -= latest->runs[pass->run++].count;
    }
    return latest->runs[pass->run].first + (uint32_t)pass->used;
}

static bool numbering_add(struct numbering *numbering, struct arena *arena, size_t granule,
                          uint32_t number) {
    const size_t count = numbering->run_count;
    if (count == 0 ||
        numbering->runs[count - 1].first + numbering->runs[count - 1].count != number) {
        struct number_run *const runs =
            arena_grow(arena, numbering->runs, &numbering->run_capacity, count + 1, sizeof *runs);
        if (!runs) {
            return false;
        }
        numbering->runs = runs;
        runs[numbering->run_count++] = (struct number_run){number, 0};
    }
    numbering->runs[numbering->run_count - 1].count++;
    bit_assign(numbering->seen, granule, true);
    bit_assign(numbering->alive, granule, true);
    return true;
}

uint32_t numbers_next(struct number_pass *pass, const struct slot *slot) {
    struct space *const space = pass->space;
    if (slot->bin->flags & WR_MOVABLE) {
        return number_of_movable(space, slot);
    }
    uint32_t number = numbers_recall(pass, slot->start / GRANULE);
    number = number != 0 ? number : ++space->numbers.given;
    pass->failed =
        pass->failed || !numbering_add(&pass->next, &space->arena, slot->start / GRANULE, number);
    return number;
}

bool numbers_end(struct number_pass *pass, bool complete) {
    struct space *const space = pass->space;
    const bool kept = complete && !pass->failed;
    const struct numbering spent = kept ? space->numbers.latest : pass->next;
    if (kept) {
        space->numbers.latest = pass->next;
    }
    arena_free(&space->arena, spent.seen, 2 * spent.words * sizeof *spent.seen);
    arena_free(&space->arena, spent.runs, spent.run_capacity * sizeof *spent.runs);
    return kept;
}
