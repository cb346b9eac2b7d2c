/* Roots that are too many for one pause to read: a registered table of several pages, thousands of
 * local handles, and a long array that a container is copying. Each card has one holder at a time,
 * and they change places while floods start cycles. */
#include <stdlib.h>

#include "model/shadow.h"

enum { CARDS = 40, PLACES = 2 * CARDS, ROW_WORDS = 256, HANDLES_APART = 160, ROUNDS_MAX = 48 };

typedef struct row {
    void *card;
    wr_word plain[ROW_WORDS - 1];
} row;
WR_TYPE(row_type, row, card);

typedef struct deck {
    row *table;
    wr_handle handles[CARDS];
    size_t numbers[PLACES]; /* of the cards in the table, and then of those in handles */
} deck;

static void *deck_get(const actor *a, const deck *d, size_t place) {
    void *const card =
        place < CARDS ? d->table[place].card : wr_handle_get(a->t, d->handles[place - CARDS]);
    REQUIRE(d->numbers[place] == (card ? flotsam_number(a, card) : 0), NULL,
            "a card was freed while a root held it");
    return card;
}

static void deck_set(const actor *a, deck *d, size_t place, void *card, size_t number) {
    d->numbers[place] = number;
    if (place < CARDS) {
        d->table[place].card = card;
    } else {
        wr_handle_set(a->t, d->handles[place - CARDS], card);
    }
}

static void deck_swap(const actor *a, deck *d, size_t one, size_t other) {
    void *const card = deck_get(a, d, one);
    const size_t number = d->numbers[one];
    deck_set(a, d, one, deck_get(a, d, other), d->numbers[other]);
    deck_set(a, d, other, card, number);
}

/* Only the call keeps the table's cards alive, so no pause may come before it. */
static void deck_pass_through_array(const actor *a, deck *d) {
    row *const loose = calloc(CARDS, sizeof *loose);
    REQUIRE(loose, NULL, "out of memory");
    for (size_t i = 0; i < CARDS; i++) {
        loose[i].card = deck_get(a, d, i);
        d->table[i].card = NULL;
    }
    const wr_array *const array = wr_array_from(a->t, &row_type, loose, CARDS, 0);
    REQUIRE(array || a->world->may_exhaust, NULL, "%s", wr_last_error());
    const row *const rows = array ? wr_array_data(array) : loose;
    for (size_t i = 0; i < CARDS; i++) {
        d->table[i].card = rows[i].card;
    }
    free(loose);
}

static void deck_deal(actor *a, deck *d) {
    for (size_t i = 0; i < (size_t)CARDS * HANDLES_APART; i++) {
        d->handles[i / HANDLES_APART] = wr_handle_new(a->t, NULL);
        REQUIRE(d->handles[i / HANDLES_APART].stamp, NULL, "%s", wr_last_error());
    }
    for (size_t place = 0; place < PLACES; place++) {
        void *const card = flotsam_new(a, place + 1, 0);
        deck_set(a, d, place, card, card ? place + 1 : 0);
    }
}

/* Only a cycle that allocation causes has its roots read ahead. */
static void promote_garbage(actor *a, wr_handle filler) {
    wr_handle_set(a->t, filler, flotsam_new(a, 1, (size_t)WR_SMALL_MAX << choose(a, 5)));
    one_in(a, 8) ? (void)wr_collect_slice(a->t) : wr_collect_minor(a->t);
}

void step_shuffle(actor *a) {
    const wr_type *const element = one_in(a, 2) ? &row_type : &wr_pointer_type;
    const size_t count = CARDS * sizeof(row) / element->size;
    deck d = {.table = calloc(CARDS, sizeof(row))};
    REQUIRE(d.table && wr_root_add_range(a->world->heap, d.table, count, element) == WR_OK, NULL,
            "out of memory");
    wr_scope scope;
    wr_scope_open(a->t, &scope);
    deck_deal(a, &d);
    const wr_handle filler = wr_handle_new(a->t, NULL);
    for (size_t left = choose(a, ROUNDS_MAX); left > 0; left--) {
        one_in(a, 4) ? step_flood(a) : promote_garbage(a, filler);
        for (size_t swaps = choose(a, CARDS); swaps > 0; swaps--) {
            deck_swap(a, &d, choose(a, PLACES), choose(a, PLACES));
        }
        if (!a->world->signals && one_in(a, 4)) {
            deck_pass_through_array(a, &d);
        }
    }
    for (size_t place = 0; place < PLACES; place++) {
        deck_get(a, &d, place);
    }
    wr_scope_close(a->t, &scope);
    wr_root_remove_range(a->world->heap, d.table, count, element);
    free(d.table);
}
