/* What the program's threads owe the collector as they allocate: a pause, a slice, or nothing. */
#ifndef WINDROW_COLLECT_DUTY_H
#define WINDROW_COLLECT_DUTY_H

#include "mutator/world.h"

/* Does whatever is due before the thread takes `coming` more bytes. If this is not to be a
 * `safepoint`, what needs one is left for the next. */
INTERNAL void duty_pay(struct mutator *m, uint64_t coming, bool safepoint);

/* Counts one allocation under `stress`. */
INTERNAL void duty_pay_stress(struct mutator *m, bool safepoint);

/* One slice of waiting work. With `start`, begins a major cycle if none is under way. Returns true
 * if a cycle is unfinished or, without `start`, if this thread could do more at once. */
INTERNAL bool duty_volunteer(struct mutator *m, bool start);

/* Sweeps until the deadline. True if there was anything to sweep. */
INTERNAL bool duty_sweep(struct space *space, uint64_t deadline);

/* For an allocation of `size` bytes that found no room. Frees what it can, trying harder with each
 * `attempt` from 0. False if there is no point in trying again. */
INTERNAL bool duty_make_room(struct mutator *m, uint64_t size, unsigned attempt);

/* Gives the pacer the heap's options. Under the space's lock. */
INTERNAL void duty_configure(wr_heap *heap);

/* For a face that collects itself: how much it means to allocate before it next does. The engine
 * keeps that much memory ready. */
INTERNAL void duty_impose_headroom(wr_heap *heap, uint64_t bytes);

#endif
