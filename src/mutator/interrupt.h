/* Stopping a thread that does not stop itself. by_signal/ and by_suspension/ each do it one way,
 * and a system is built with one of them. */
#ifndef WINDROW_MUTATOR_INTERRUPT_H
#define WINDROW_MUTATOR_INTERRUPT_H

#include "mutator/world.h"

/* For the calling thread, before it first attaches and again in a forked child. */
INTERNAL void interrupt_prepare(void);

/* Under the world's lock, in a stop. The thread stops soon unless it is somewhere that does not
 * allow that, or with `only_if_waiting` is running; so try again until it has. Returns true if it
 * will then count as stopped for the rest of a wait, in later stops too. */
INTERNAL bool interrupt_thread(struct host *host, bool only_if_waiting);

/* Once a stop or a detention has ended: lets the thread go on, unless another still holds it. */
INTERNAL void interrupt_release(struct host *host);

#endif
