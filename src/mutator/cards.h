/* The barrier for parts of objects: slots of callback objects, long copies and fibers.
 *
 * A card is a few slots of a callback object, or a row of words of any other. A thread remembers a
 * card as a whole, and keeps a cache of those that it has, which every pause empties. Everything
 * here is for the thread itself, in a critical section, unless it says otherwise. */
#ifndef WINDROW_MUTATOR_CARDS_H
#define WINDROW_MUTATOR_CARDS_H

#include "heap/visit.h"

struct mutator;

enum { CARD_SLOTS = 8, CARD_WORDS = 2048 };

/* A long copy lets pauses in between pieces of this size. */
enum { BULK_PIECE = CARD_WORDS * WORD_SIZE };

/* Remembers the card that holds a slot of the callback object at `start`. */
INTERNAL void cards_remember_slot(struct mutator *m, size_t start, size_t index);

/* For the audit: remembers an empty part of a callback object. A whole card would hide from the
 * verifier a young value that was stored beside this one with no barrier. */
INTERNAL void cards_note_store(struct mutator *m, size_t start);

/* Does the barrier's work for any store to a card of an object that has a layout, until the next
 * pause. That pays only once so many words have been written there, so it may decline and return
 * false; with SIZE_MAX `words` it never does. */
INTERNAL bool cards_cover(struct mutator *m, const struct slot *slot, size_t card, size_t words);

/* Whether the thread has shaded all that the callback object at `start` held, in this marking. If
 * not, it is about to. */
INTERNAL bool cards_shaded_before(struct mutator *m, size_t start);

/* These two are also for a thread that is stopped or gone. The second empties the cache. */
INTERNAL void cards_flush(struct mutator *m);
INTERNAL void cards_forget(struct mutator *m);

#endif
