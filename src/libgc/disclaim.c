/* Procedures run with the world going, since they may call malloc or free.
 *
 * A small object that one lets go of waits for the next pause to release it. Were it reused
 * meanwhile, that would not count as allocation, and the heap would grow in every cycle. */
#include "libgc/disclaim.h"

#include "libgc/kinds.h"
#include "libgc/lists.h"
#include "libgc/objects.h"
#include "libgc/output.h"

INTERNAL_DEFINITION const void *gc_disclaiming;

static struct {
    bool in_use;
    _Atomic int finalized_kind;
    void **dead;
    size_t count, capacity;
    size_t done; /* how many of those, at the front, have been let go of */
} gc_disclaim;

static void gc_disclaim_register(struct gc_kind *kind, GC_disclaim_proc procedure, bool from_all) {
    kind->disclaim = procedure;
    kind->mark_from_all = from_all;
    gc_disclaim.in_use = true;
    embed_read_dead(libgc.heap, &kind->type);
}

bool gc_disclaim_is_in_use(void) {
    return gc_disclaim.in_use;
}

void GC_register_disclaim_proc(int kind, GC_disclaim_proc procedure, int mark_from_all) {
    GC_alloc_lock();
    gc_disclaim_register(gc_kind_numbered(kind, __func__), procedure, mark_from_all);
    GC_alloc_unlock();
}

static bool gc_type_is_disclaimed(const wr_type *type) {
    return gc_kind_of_type(type)->disclaim != NULL;
}

static bool gc_type_marks_from_all(const wr_type *type) {
    return gc_type_is_disclaimed(type) && gc_kind_of_type(type)->mark_from_all;
}

void gc_disclaim_protect(struct marker *marker) {
    if (gc_disclaim.in_use) {
        embed_visit_dead_contents(marker, gc_type_marks_from_all);
        marker_drain(marker, NEVER);
    }
}

/* If the list cannot grow, the object waits for the next collection. */
static void gc_disclaim_list(void *unused, const struct slot *slot) {
    (void)unused;
    void **const dead = arena_grow(gc_arena(), gc_disclaim.dead, &gc_disclaim.capacity,
                                   gc_disclaim.count + 1, sizeof *dead);
    if (dead) {
        gc_disclaim.dead = dead;
        dead[gc_disclaim.count++] = embed_address(libgc.heap, slot);
    }
}

/* A pause may make several markings, and the last would list again what the others did. */
void gc_disclaim_gather(struct marker *marker) {
    gc_disclaim.count = 0;
    if (gc_disclaim.in_use) {
        embed_keep_dead(marker, gc_type_is_disclaimed, gc_disclaim_list);
    }
}

void gc_disclaim_run(void) {
    for (size_t i = gc_disclaim.done; i < gc_disclaim.count; i++) {
        void *const object = gc_disclaim.dead[i];
        struct slot slot;
        gc_disclaiming = object;
        if (!gc_is_start(object, &slot) || gc_is_freed(object) ||
            gc_kind_of(&slot)->disclaim(object) != 0 || !gc_disclaiming) {
            continue;
        }
        if (embed_is_large(&slot)) {
            GC_free(object);
        } else {
            *(struct gc_cell *)object = (struct gc_cell){NULL, gc_seal_of(object)};
            gc_disclaim.dead[gc_disclaim.done++] = object;
        }
    }
    gc_disclaim.count = gc_disclaim.done;
    gc_disclaiming = NULL;
}

void gc_disclaim_release(struct pause *pause) {
    for (size_t i = 0; i < gc_disclaim.done; i++) {
        struct slot slot;
        if (gc_locate(gc_disclaim.dead[i], &slot)) {
            ((struct gc_cell *)gc_disclaim.dead[i])->seal = 0;
            embed_release(pause, &slot);
        }
    }
    gc_disclaim.count = gc_disclaim.done = 0;
}

/* A finalized object starts with the address of its closure. */
static int gc_run_closure(void *object) {
    const struct GC_finalizer_closure **const header = object;
    if (*header) {
        (*header)->proc(header + 1, (*header)->cd);
    }
    return 0;
}

void GC_init_finalized_malloc(void) {
    GC_alloc_lock();
    if (gc_disclaim.finalized_kind == 0) {
        const int kind = (int)GC_new_kind_inner(NULL, GC_DS_LENGTH, true, true);
        gc_disclaim_register(gc_kind_numbered(kind, __func__), gc_run_closure, true);
        gc_disclaim.finalized_kind = kind;
    }
    GC_alloc_unlock();
}

void *GC_finalized_malloc(size_t size, const struct GC_finalizer_closure *closure) {
    if (gc_disclaim.finalized_kind == 0) {
        wr_panic("GC_finalized_malloc: GC_init_finalized_malloc has not been called");
    }
    const struct GC_finalizer_closure **const header =
        GC_generic_malloc(wr_size_of(WORD_SIZE, size, 1), gc_disclaim.finalized_kind);
    if (!header) {
        return NULL;
    }
    *header = closure;
    return header + 1;
}
