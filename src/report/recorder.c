/* Totals, the latest cycles, the distribution of pauses, and delivery of events. */
#include "report/recorder.h"

#include "os/machine.h"
#include "os/probe.h"

static const char *recorder_name(const char *const *names, size_t count, unsigned index) {
    return index < count ? names[index] : "unknown";
}

const char *wr_cycle_kind_name(wr_cycle_kind kind) {
    static const char *const names[] = {"minor", "major", "full"};
    return recorder_name(names, COUNT_OF(names), kind);
}

const char *wr_cause_name(wr_cause cause) {
    static const char *const names[] = {"allocation", "request", "policy",
                                        "exhaustion", "idle",    "stress"};
    return recorder_name(names, COUNT_OF(names), cause);
}

const char *wr_fallback_name(wr_fallback fallback) {
    static const char *const names[] = {"none",      "outrun",    "exhausted",
                                        "requested", "untracked", "rescued"};
    return recorder_name(names, COUNT_OF(names), fallback);
}

const char *wr_step_name(wr_step step) {
    static const char *const names[] = {"stop", "roots", "mark", "weak", "sweep"};
    return recorder_name(names, COUNT_OF(names), step);
}

void recorder_init(struct recorder *recorder, const struct gauges *gauges) {
    lock_init(&recorder->lock, LOCK_RECORDER);
    recorder->gauges = gauges;
    recorder->start_ns = os_now();
}

void recorder_listen(struct recorder *recorder, enum listener_role role, wr_event_fn *function,
                     void *data) {
    lock_acquire(&recorder->lock);
    recorder->listeners[role] = (struct listener){function, data};
    lock_release(&recorder->lock);
}

/* Needs the lock. A pause fills in a cycle's figures without it, so until the cycle ends listeners
 * see only what identifies it. */
static void recorder_deliver(const struct recorder *recorder, const struct listener *listener,
                             wr_event event) {
    const wr_cycle identity = {.id = event.cycle->id,
                               .kind = event.cycle->kind,
                               .cause = event.cycle->cause,
                               .fallback = event.cycle->fallback,
                               .start_ns = event.cycle->start_ns};
    if (event.begin || event.span != WR_SPAN_CYCLE) {
        event.cycle = &identity;
    }
    const struct gauges *const gauges = recorder->gauges;
    event.heap_bytes = PEEK(&gauges->heap_bytes);
    event.used_bytes = PEEK(&gauges->old_bytes) + PEEK(&gauges->young_bytes);
    event.live_bytes = PEEK(&gauges->live_bytes);
    const int cancel_state = os_forbid_cancel();
    listener->function(&event, listener->data);
    os_restore_cancel(cancel_state);
}

static void recorder_emit(const struct recorder *recorder, wr_event event) {
    const wr_cycle *const cycle = event.cycle;
    if (event.begin) {
        event.start_ns = event.time_ns;
        OS_PROBE(begin, event.span, event.step, cycle->id, cycle->kind, cycle->cause,
                 cycle->fallback);
    } else {
        OS_PROBE(end, event.span, event.step, cycle->id, cycle->kind, cycle->cause,
                 cycle->fallback);
    }
    for (enum listener_role role = 0; role < LISTENERS; role++) {
        if (recorder->listeners[role].function) {
            recorder_deliver(recorder, &recorder->listeners[role], event);
        }
    }
}

void recorder_begin_cycle(struct recorder *recorder, wr_cycle *cycle, wr_cycle_kind kind,
                          wr_cause cause, uint64_t now) {
    lock_acquire(&recorder->lock);
    *cycle =
        (wr_cycle){.id = ++recorder->cycles_begun, .kind = kind, .cause = cause, .start_ns = now};
    recorder_emit(recorder,
                  (wr_event){.span = WR_SPAN_CYCLE, .begin = true, .time_ns = now, .cycle = cycle});
    lock_release(&recorder->lock);
}

void recorder_end_cycle(struct recorder *recorder, wr_cycle *cycle, uint64_t now) {
    lock_acquire(&recorder->lock);
    wr_stats *const totals = &recorder->totals;
    cycle->end_ns = now;
    recorder->recent[totals->collections % WR_RECENT_CYCLES] = *cycle;
    POKE(&totals->collections, totals->collections + 1);
    totals->minor_collections += cycle->kind == WR_CYCLE_MINOR;
    totals->major_collections += cycle->kind != WR_CYCLE_MINOR;
    totals->fallbacks += cycle->fallback != WR_FALLBACK_NONE;
    totals->objects_marked += cycle->objects_marked;
    totals->bytes_marked += cycle->bytes_marked;
    totals->objects_reclaimed += cycle->objects_reclaimed;
    totals->bytes_reclaimed += cycle->bytes_reclaimed;
    POKE(&totals->bytes_copied, totals->bytes_copied + cycle->bytes_copied);
    recorder_emit(recorder, (wr_event){.span = WR_SPAN_CYCLE,
                                       .start_ns = cycle->start_ns,
                                       .time_ns = now,
                                       .cycle = cycle});
    lock_release(&recorder->lock);
}

static void cycle_add_pause(wr_cycle *cycle, uint64_t length) {
    cycle->pauses++;
    cycle->pause_ns += length;
    cycle->max_pause_ns = greatest(cycle->max_pause_ns, length);
}

struct span recorder_begin_span(struct recorder *recorder, wr_span kind, wr_step step,
                                wr_cycle *cycle, uint64_t now) {
    lock_acquire(&recorder->lock);
    const struct span span = {kind, step, cycle, cycle->id, now};
    recorder_emit(
        recorder,
        (wr_event){.span = kind, .begin = true, .step = step, .time_ns = now, .cycle = cycle});
    lock_release(&recorder->lock);
    return span;
}

void recorder_end_span(struct recorder *recorder, const struct span *span, uint64_t now) {
    const uint64_t length = now - span->start;
    lock_acquire(&recorder->lock);
    wr_cycle outlived = {.id = span->cycle_id, .kind = WR_CYCLE_MAJOR};
    wr_cycle *const cycle = span->cycle->id == span->cycle_id ? span->cycle : &outlived;
    if (span->kind == WR_SPAN_PAUSE) {
        cycle_add_pause(cycle, length);
        distribution_add(&recorder->pauses, length);
    } else {
        cycle->step_ns[span->step] += length;
    }
    recorder_emit(recorder, (wr_event){.span = span->kind,
                                       .step = span->step,
                                       .start_ns = span->start,
                                       .time_ns = now,
                                       .cycle = cycle});
    lock_release(&recorder->lock);
}

void recorder_share_pause(struct recorder *recorder, wr_cycle *cycle, uint64_t length) {
    lock_acquire(&recorder->lock);
    cycle_add_pause(cycle, length);
    lock_release(&recorder->lock);
}

void recorder_count_slice(struct recorder *recorder, wr_cycle *cycle, uint64_t length) {
    lock_acquire(&recorder->lock);
    cycle->slices++;
    recorder->totals.slices++;
    recorder->totals.slice_ns += length;
    lock_release(&recorder->lock);
}

uint64_t recorder_step_time(struct recorder *recorder, const wr_cycle *cycle, wr_step step) {
    lock_acquire(&recorder->lock);
    const uint64_t time = cycle->step_ns[step];
    lock_release(&recorder->lock);
    return time;
}

void recorder_set_fallback(struct recorder *recorder, wr_cycle *cycle, wr_fallback reason) {
    lock_acquire(&recorder->lock);
    cycle->fallback = reason;
    lock_release(&recorder->lock);
}

wr_stats recorder_totals(struct recorder *recorder) {
    lock_acquire(&recorder->lock);
    wr_stats totals = recorder->totals;
    totals.pauses = recorder->pauses.count;
    totals.pause_ns = recorder->pauses.sum;
    totals.max_pause_ns = recorder->pauses.longest;
    lock_release(&recorder->lock);
    totals.stalls = recorder->stalls.count;
    totals.stall_ns = recorder->stalls.sum;
    totals.max_stall_ns = recorder->stalls.longest;
    return totals;
}

size_t recorder_recent(struct recorder *recorder, wr_cycle *cycles, size_t most) {
    lock_acquire(&recorder->lock);
    const uint64_t finished = recorder->totals.collections;
    const size_t count = least(least(most, finished), WR_RECENT_CYCLES);
    for (size_t i = 0; i < count; i++) {
        cycles[i] = recorder->recent[(finished - count + i) % WR_RECENT_CYCLES];
    }
    lock_release(&recorder->lock);
    return count;
}
