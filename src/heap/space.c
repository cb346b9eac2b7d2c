/* Making a space, sharing its lock, and counting its objects. */
#include "heap/space.h"

#include "heap/root_survey.h"
#include "os/checker.h"
#include "os/memory.h"

void space_configure(struct space *space, const struct options *options) {
    space->watchable = options->no_barrier;
    space->generational = options->collector == COLLECTOR_GENERATIONAL;
    space->stressed = options->stress.kind != STRESS_OFF && options->collector != COLLECTOR_NONE;
    space->poisoning =
        options->verify || space->stressed || os_under_address_sanitizer() || os_under_valgrind();
}

bool space_init(struct space *space, size_t span) {
    lock_init(&space->lock, LOCK_SPACE);
    if (!reservation_init(space, span)) {
        return false;
    }
    space->page_units = greatest(os_page_size() / UNIT, 1);
    space->tags = (struct tag_rule){0, 0, ~(wr_word)0};
    space->displacement_max = SIZE_MAX;
    space->root_pages.space = space;
    space->extent = UNIT;
    os_checker_resize_root(space->base, 0, UNIT);
    space->limit = space->resident_max = SIZE_MAX;
    space->sweep.stale = SWEEP_STAMP_FIRST;
    arena_init(&space->arena);
    return true;
}

void space_destroy(struct space *space) {
    os_checker_resize_root(space->base, space->extent, 0);
    os_checker_permit(space->base, space->extent);
    root_survey_release(&space->root_pages);
    os_watch_close(&space->written.watch);
    arena_destroy(&space->arena);
    os_unmap(space->reservation.start, space->reservation.size);
}

bool space_step_out(struct space *space) {
    if (space->exclusive) {
        return false;
    }
    space->stepped_out++;
    critical_enter();
    lock_release(&space->lock);
    return true;
}

void space_step_in(struct space *space, bool out) {
    if (out) {
        lock_acquire(&space->lock);
        critical_leave();
        space->stepped_out--;
    }
}

void space_yield(struct space *space) {
    critical_enter();
    lock_release(&space->lock);
    os_yield();
    lock_acquire(&space->lock);
    critical_leave();
}

void space_begin_exclusive(struct space *space) {
    space->exclusive = true;
    while (space->stepped_out > 0) {
        space_yield(space);
    }
}

void space_end_exclusive(struct space *space) {
    space->exclusive = false;
}

void space_count_promotion(struct space *space, struct amount survivors) {
    space->retired_bytes += space->gauges.young_bytes;
    space->young_objects = 0;
    space->old_objects += survivors.objects;
    POKE(&space->gauges.old_bytes, space->gauges.old_bytes + survivors.bytes);
    POKE(&space->gauges.young_bytes, 0);
}

void space_count_marking(struct space *space, struct amount condemned, struct amount marked) {
    space->old_objects += marked.objects - condemned.objects;
    POKE(&space->gauges.old_bytes, space->gauges.old_bytes + marked.bytes - condemned.bytes);
    POKE(&space->gauges.live_bytes, marked.bytes);
}

void space_count_free(struct space *space, const struct slot *slot) {
    const size_t size = slot_size(space, slot);
    if (space_is_young(space, slot->start)) {
        const uint64_t bytes = least(size, space->gauges.young_bytes);
        space->young_objects = excess(space->young_objects, 1);
        space->retired_bytes += bytes;
        POKE(&space->gauges.young_bytes, space->gauges.young_bytes - bytes);
    } else {
        space->old_objects = excess(space->old_objects, 1);
        POKE(&space->gauges.old_bytes, excess(space->gauges.old_bytes, size));
    }
}
