/* The write barrier's slow path: stores into old objects.
 *
 * It has two duties. For the next minor collection, a place that gets a young value is remembered.
 * For a major cycle that is marking, the value being overwritten is shaded, so that everything that
 * was reachable when marking began is marked. Both come before the store, so a child forked in
 * between has lost nothing.
 *
 * The barrier does not ask whether a word is a pointer or tagged, and tries it as both. At worst
 * that keeps some garbage for one cycle. */
#include "mutator/barrier.h"

#include <string.h>

#include "heap/remembered.h"
#include "windrow/barrier.h"

/* Remembered places lengthen the next pause, so the pacer hears of every so many. */
enum { REMEMBERED_PER_REPORT = 4096 };

static ALWAYS_INLINE bool barrier_value_is_young(const struct space *space, wr_word value) {
    return space_is_young(space, space_decode(space, value, false)) ||
           space_is_young(space, space_decode(space, value, true));
}

static ALWAYS_INLINE void barrier_shade_value(const struct mutator *m, wr_word value) {
    const size_t plain = space_decode(m->space, value, false);
    const size_t tagged = space_decode(m->space, value, true);
    trace_shade(m->world->major, plain);
    if (tagged != plain) {
        trace_shade(m->world->major, tagged);
    }
}

static ALWAYS_INLINE void barrier_remember(struct mutator *m, size_t offset) {
    if (!remembered_has(m->space, offset)) {
        remembered_add(m->space, offset);
        if (WR_UNLIKELY(++m->remembered == REMEMBERED_PER_REPORT)) {
            m->wants_pacing = true;
            mutator_call_attention(m);
        }
    }
}

/* A callback object is dealt with as a whole, once between pauses. The lock keeps a second thread
 * from changing it while the first is still shading what it holds. */
static void barrier_announce(struct mutator *m, const struct slot *slot) {
    if (!world_is_marking(m->world)) {
        barrier_remember(m, slot->start);
    } else if (!remembered_has(m->space, slot->start)) {
        lock_acquire(&m->world->announce_lock);
        if (!remembered_has(m->space, slot->start)) {
            visit_object(&m->world->major->shader, slot);
            barrier_remember(m, slot->start);
        }
        lock_release(&m->world->announce_lock);
    }
}

/* Announces the object at `offset` and returns true, if it is of a callback type. */
static NOINLINE bool barrier_try_announce(struct mutator *m, size_t offset) {
    struct slot slot;
    if (!space_locate(m->space, offset, &slot) || slot.bin->scan != SCAN_CALLBACK) {
        return false;
    }
    barrier_announce(m, &slot);
    return true;
}

static NOINLINE void barrier_shade_word(const struct mutator *m, size_t offset) {
    barrier_shade_value(m, load_foreign((const any_word *)(m->space->base + offset)));
}

static ALWAYS_INLINE void barrier_before_store(struct mutator *m, size_t offset, wr_word value) {
    if (WR_UNLIKELY(PEEK(&m->space->has_callbacks)) && barrier_try_announce(m, offset)) {
        return;
    }
    if (world_is_marking(m->world)) {
        barrier_shade_word(m, offset);
    }
    if (barrier_value_is_young(m->space, value)) {
        barrier_remember(m, offset);
    }
}

void wr_store_slow(wr_thread *t, volatile void *location, wr_word value) {
    struct mutator *const m = mutator_of(t, "WR_SET");
    barrier_before_store(m, space_offset(m->space, location), value);
    POKE((volatile any_word *)location, value);
}

bool wr_compare_and_swap(wr_thread *t, volatile void *location, void *expected, wr_word desired) {
    struct mutator *const m = mutator_of(t, __func__);
    if (wr_needs_barrier(t, location)) {
        barrier_before_store(m, space_offset(m->space, location), desired);
    }
    return __atomic_compare_exchange_n((volatile any_word *)location, (any_word *)expected, desired,
                                       false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

/* Finds the old object that a bulk write goes to, and does all but remember its new values. False
 * if there is no need to. */
static bool barrier_before_range(struct mutator *m, const void *target, size_t size,
                                 const char *call) {
    const size_t from = space_offset(m->space, target);
    struct slot slot;
    if (size == 0 || !wr_needs_barrier(&m->thread, target) ||
        !space_locate(m->space, from, &slot)) {
        return false;
    }
    if (size > slot.start + slot_size(m->space, &slot) - from) {
        wr_panic("%s: %zu bytes at %p run past the end of an object of type %s", call, size, target,
                 slot.bin->type->name);
    }
    if (slot.bin->scan == SCAN_CALLBACK) {
        barrier_announce(m, &slot);
    }
    if (!slot.bin->layout->traced) {
        return false;
    }
    for (size_t at = round_down(from, WORD_SIZE); world_is_marking(m->world) && at < from + size;
         at += WORD_SIZE) {
        barrier_shade_word(m, at);
    }
    return true;
}

void wr_copy(wr_thread *t, void *target, const void *source, size_t size) {
    struct mutator *const m = mutator_of(t, __func__);
    if (barrier_before_range(m, target, size, __func__)) {
        const size_t from = space_offset(m->space, target);
        for (size_t at = round_up(from, WORD_SIZE) - from; at + WORD_SIZE <= size;
             at += WORD_SIZE) {
            if (barrier_value_is_young(m->space, wr_word_at((const char *)source + at))) {
                barrier_remember(m, from + at);
            }
        }
    }
    if (size > 0) {
        memmove(target, source, size);
    }
}

void wr_clear(wr_thread *t, void *target, size_t size) {
    barrier_before_range(mutator_of(t, __func__), target, size, __func__);
    if (size > 0) {
        memset(target, 0, size);
    }
}

void wr_will_write(wr_thread *t, void *object) {
    struct mutator *const m = mutator_of(t, __func__);
    struct slot slot;
    if (!space_locate(m->space, space_offset(m->space, object), &slot)) {
        return;
    }
    if (slot.bin->scan != SCAN_CALLBACK) {
        wr_panic("wr_will_write: type %s has no trace callback; use WR_SET or wr_copy",
                 slot.bin->type->name);
    }
    if (wr_needs_barrier(t, object)) {
        barrier_announce(m, &slot);
    }
}
