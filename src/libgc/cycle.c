/* To a client each pause is a collection, be it minor, full, or one step of a concurrent cycle. The
 * allocation lock is held throughout:
 *
 *  1. The start callback runs, and toggle references are refreshed.
 *  2. The world stops. Freed objects are released, and the client's hook pushes its roots.
 *  3. The engine marks. Each trace that it finishes, minor or major, is followed by steps 4 to 6,
 *     which after a minor one look only at what was registered since the last pause.
 *  4. Short links to unmarked objects are cleared.
 *  5. Finalizers that are due are queued, and all that any finalizer needs is marked.
 *  6. Long links are cleared, and links inside dead objects dropped.
 *  7. The world resumes, and disclaim procedures run.
 *
 * Finalizers run afterwards, without the lock. Clients pair the start callback with the hook, so
 * once that has run the pause is not called off for a late thread. */
#include "libgc/cycle.h"

#include <errno.h>

#include "libgc/clients.h"
#include "libgc/disclaim.h"
#include "libgc/figures.h"
#include "libgc/finalize.h"
#include "libgc/links.h"
#include "libgc/objects.h"
#include "libgc/output.h"
#include "libgc/roots.h"
#include "libgc/system.h"
#include "libgc/tuning.h"

/* Scanning less than this does not repay starting helpers for one collection. */
#define GC_WORK_FOR_PASSING_HELPERS (16 * MIB)

#define GC_SIFTING_SLICE (500 * MICROSECOND)

static struct {
    _Atomic bool running;
    bool stopped;      /* the world has been, for this collection */
    bool marking_open; /* the client has yet to hear that marking has ended */
    struct marker *marker;
} gc_cycle;

static THREAD_LOCAL bool gc_standing_in;

bool gc_is_unseen(void) {
    return !gc_self || gc_standing_in;
}

static void gc_announce(GC_EventType event) {
    const GC_on_collection_event_proc on_event = GC_get_on_collection_event();
    if (on_event && !gc_is_unseen()) {
        on_event(event);
    }
}

struct marker *gc_marker(const char *caller) {
    struct marker *const marker =
        libgc.started && embed_is_pausing(libgc.heap) ? gc_cycle.marker : NULL;
    if (!marker && caller) {
        wr_panic("%s: only the collecting thread may call this, while it marks", caller);
    }
    return marker;
}

static void gc_set_marking(bool open) {
    if (gc_cycle.marking_open != open) {
        gc_cycle.marking_open = open;
        gc_announce(open ? GC_EVENT_MARK_START : GC_EVENT_MARK_END);
    }
}

static bool gc_before_tracing(struct pause *pause) {
    gc_cycle.stopped = true;
    gc_lists_release(pause);
    gc_disclaim_release(pause);
    gc_roots_forget_pushes();
    if (pause->request.cause == WR_CAUSE_ALLOCATION) {
        gc_finalizers_spare_newest();
    }
    gc_roots_accept_pushes(true);
    if (!gc_is_unseen()) {
        gc_clients_announce(GC_EVENT_THREAD_SUSPENDED);
    }
    gc_announce(GC_EVENT_POST_STOP_WORLD);
    gc_set_marking(true);
    const bool complete = gc_roots_ask_client();
    gc_roots_accept_pushes(false);
    return complete;
}

/* A client may clear weak references of its own as marking ends, so each trace ends it. */
static void gc_after_marking(struct marker *marker) {
    gc_cycle.marker = marker;
    gc_set_marking(true);
    gc_disclaim_protect(marker);
    gc_set_marking(false);
    marker_drain(marker, NEVER);
    gc_links_clear_short(marker);
    gc_finalizers_queue(marker);
    gc_links_clear_long(marker);
    gc_disclaim_gather(marker);
    if (!embed_is_minor(marker)) {
        gc_short_links.sifting = gc_long_links.sifting = gc_finalizers.sifting = false;
    }
    gc_cycle.marker = NULL;
}

static void gc_before_resuming(void) {
    gc_roots_accept_pushes(true);
    gc_set_marking(false);
    gc_roots_accept_pushes(false);
    gc_links_age();
    gc_table_age(&gc_finalizers);
    POKE(&GC_gc_no, GC_gc_no + 1);
    gc_announce(GC_EVENT_PRE_START_WORLD);
}

/* A client with one thread may need to stay that way, so its helpers last for one collection. */
static bool gc_pause(struct request request) {
    const bool passing = !libgc.threaded && !gc_is_unseen() && request.what == WR_REQUEST_FULL &&
                         embed_figures(libgc.heap).work >= GC_WORK_FOR_PASSING_HELPERS;
    if (passing) {
        wr_helpers_allow(libgc.heap);
    }
    if (!gc_is_unseen()) { /* a handler may have come in the middle of an allocation */
        gc_front_close();
    }
    const bool collected = pause_collect(libgc.heap, request);
    if (passing) {
        wr_helpers_stop(libgc.heap);
    }
    return collected;
}

static bool gc_run_cycle(struct request request) {
    const uint64_t start = os_now();
    const GC_start_callback_proc on_start = gc_is_unseen() ? NULL : GC_get_start_callback();
    gc_announce(GC_EVENT_START);
    if (on_start) {
        on_start();
    }
    gc_toggles_refresh();
    gc_apply_pointer_rule();
    gc_announce(GC_EVENT_PRE_STOP_WORLD);
    gc_cycle.stopped = false;
    request.deferrable &= !on_start;
    bool collected = gc_pause(request);
    while (on_start && !gc_cycle.stopped && !embed_is_needless(libgc.heap, request)) {
        os_yield();
        collected = gc_pause(request);
    }
    if (gc_cycle.stopped && !gc_is_unseen()) {
        gc_clients_announce(GC_EVENT_THREAD_UNSUSPENDED);
    }
    gc_announce(GC_EVENT_POST_START_WORLD);

    gc_announce(GC_EVENT_RECLAIM_START);
    if (!gc_is_unseen()) {
        gc_finalizers_announce();
    }
    gc_disclaim_run();
    if (collected) {
        gc_tuning_after_collection();
        gc_figures_close_cycle(os_now() - start);
    }
    gc_announce(GC_EVENT_RECLAIM_END);
    gc_announce(GC_EVENT_END);
    return collected;
}

static bool gc_sift_some(void) {
    return gc_finalizers_sift() || gc_links_sift();
}

/* A slice of sifting takes the place of a routine pause that might end a marking. */
static bool gc_sift_instead(struct request request) {
    const bool routine = request.what != WR_REQUEST_FULL && !request.outrun &&
                         request.cause != WR_CAUSE_REQUEST && request.cause != WR_CAUSE_EXHAUSTION;
    if (!routine || !embed_awaits_remark(libgc.heap) || !gc_sift_some()) {
        return false;
    }
    for (const uint64_t end = os_now() + GC_SIFTING_SLICE; os_now() < end && gc_sift_some();) {
    }
    return true;
}

/* Under the allocation lock. `should_stop` may be NULL. */
static bool gc_collect(struct request request, GC_stop_func should_stop) {
    if (GC_is_disabled() || gc_cycle.running || embed_is_needless(libgc.heap, request) ||
        (should_stop && should_stop())) {
        return false;
    }
    if (gc_sift_instead(request)) {
        return true;
    }
    const int saved = errno;
    const int cancel_state = os_forbid_cancel();
    gc_cycle.running = true; /* either GC_disable sees this, or its count is seen here */
    const bool collected = !GC_is_disabled() && gc_run_cycle(request);
    gc_cycle.running = false;
    os_restore_cancel(cancel_state);
    errno = saved;
    return collected;
}

bool gc_can_collect_unseen(void) {
    return !gc_roots_need_client() && !GC_get_toggleref_func() && !GC_get_await_finalize_proc() &&
           !gc_disclaim_is_in_use();
}

static bool gc_collect_unseen(struct request request) {
    if (!gc_try_lock()) {
        return false;
    }
    const bool collected = gc_can_collect_unseen() && gc_collect(request, NULL);
    gc_unlock();
    return collected;
}

struct embed_rest gc_work_unseen(uint64_t ns) {
    gc_standing_in = true;
    const struct embed_rest rest = embed_stand_in(gc_self->thread, ns);
    gc_standing_in = false;
    return rest;
}

static bool gc_collect_for_policy(struct request request) {
    if (gc_is_unseen()) {
        return gc_collect_unseen(request);
    }
    if (gc_holds_lock()) {
        return false;
    }
    GC_alloc_lock();
    const bool collected =
        gc_collect(request, request.cause == WR_CAUSE_EXHAUSTION ? NULL : GC_get_stop_func());
    GC_alloc_unlock();
    return collected;
}

INTERNAL_DEFINITION const struct embedder gc_embedder = {
    .tuning = gc_tuning,
    .collect = gc_collect_for_policy,
    .lock = GC_alloc_lock,
    .unlock = GC_alloc_unlock,
    .before_tracing = gc_before_tracing,
    .after_marking = gc_after_marking,
    .before_resuming = gc_before_resuming,
    .roots = {.visit = gc_roots_visit, .wants_data = gc_roots_want_data},
};

bool gc_catch_up(void) {
    if (gc_holds_lock()) {
        return false;
    }
    gc_system_put_off_idling();
    gc_deliver_messages();
    gc_figures_report_size();
    return gc_finalizers_notify();
}

static NOINLINE bool gc_collect_now(wr_request what, GC_stop_func should_stop, bool unmap) {
    gc_enter();
    GC_alloc_lock();
    const bool collected =
        gc_collect((struct request){.what = what, .cause = WR_CAUSE_REQUEST}, should_stop);
    if (collected && what == WR_REQUEST_FULL) {
        embed_reclaim(libgc.heap, unmap);
    }
    GC_alloc_unlock();
    gc_catch_up();
    return collected;
}

/* The frames that the pause will scan start from zeros, and not from the client's dead ones. */
static bool gc_collect_fully(GC_stop_func should_stop, bool unmap) {
    os_scrub_stack();
    return gc_collect_now(WR_REQUEST_FULL, should_stop, unmap);
}

int GC_try_to_collect(GC_stop_func should_stop) {
    return gc_collect_fully(should_stop, GC_get_force_unmap_on_gcollect());
}

void GC_gcollect(void) {
    GC_try_to_collect(GC_get_stop_func());
}

void GC_gcollect_and_unmap(void) {
    gc_collect_fully(NULL, true);
}

void GC_start_incremental_collection(void) {
    if (GC_is_incremental_mode()) {
        gc_collect_now(WR_REQUEST_MAJOR, GC_get_stop_func(), false);
    }
}

static void *gc_work_running(void *more) {
    *(bool *)more = embed_work(gc_self->thread);
    return NULL;
}

int GC_collect_a_little(void) {
    bool more = false;
    gc_enter();
    if (!gc_holds_lock() && !GC_is_disabled()) {
        GC_call_with_gc_active(gc_work_running, &more);
        gc_catch_up();
    }
    return more;
}

/* A collection that was put off waits for an allocation that may collect. Only those are sent to
 * the slow path, for a program may make all of its own with collection disabled. */
void GC_disable(void) {
    __atomic_fetch_add(&GC_dont_gc, 1, __ATOMIC_SEQ_CST);
    if (gc_cycle.running) { /* the lock is held until that collection is over */
        GC_alloc_lock();
        GC_alloc_unlock();
    }
    if (gc_front.count == 0 && gc_self && gc_self->thread && embed_is_running()) {
        critical_enter();
        gc_front_open(0);
        critical_leave();
    }
}

void GC_enable(void) {
    if (__atomic_sub_fetch(&GC_dont_gc, 1, __ATOMIC_SEQ_CST) == 0 && libgc.started &&
        embed_has_put_off(libgc.heap)) {
        gc_front_close();
    }
}

int GC_is_disabled(void) {
    return __atomic_load_n(&GC_dont_gc, __ATOMIC_SEQ_CST) != 0;
}
