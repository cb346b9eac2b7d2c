/* Where a program on libwindrow keeps its items. One call to a container may take many safepoints,
 * so such calls are not metered as stalls, and their pauses are metered by their events. */
#include <stdlib.h>

#include "promises/library.h"
#include "promises/meter.h"
#include "support/coroutine.h"

enum { KEY_BYTES = 16, COROUTINE_OWN_BYTES = 12 * 1024, LARGE_APART = 128 * 1024 };

/* A slot of one of the holders that lie outside the heap. */
union cell {
    void *variable;
    wr_persistent handle;
    coroutine *coroutine;
};

static _Thread_local union cell *cells;
static _Thread_local bool storing; /* what a coroutine is resumed for */

/* An ambiguous root may be the end of the array before its object, which is then alive too. Large
 * objects lie apart. */
static size_t neighbour_bytes(const struct worker *worker) {
    const struct phase *const phase = worker->phase;
    const bool ambiguous = !worker->plan->precise &&
                           (phase->holder == HOLDER_ROOTS || phase->holder == HOLDER_COROUTINES);
    return ambiguous && phase->size / phase->spread < LARGE_APART ? plan_item_bytes(phase) : 0;
}

size_t holder_slot_bytes(const struct worker *worker) {
    /* A container that has just grown holds its former storage too. For a vector that is three
     * slots for each element, and for a map four entries of 26 bytes. */
    static const size_t bytes[HOLDERS] = {[HOLDER_ARRAY] = 8,
                                          [HOLDER_ROOTS] = 64,
                                          [HOLDER_HANDLES] = 32,
                                          [HOLDER_VECTOR] = 24,
                                          [HOLDER_RAW_VECTOR] = 24,
                                          [HOLDER_MAP] = 104,
                                          [HOLDER_EPHEMERONS] = 40,
                                          [HOLDER_PINS] = 64,
                                          [HOLDER_WEAK_TABLE] = 104 + 32 + 8 + KEY_BYTES};
    return bytes[worker->phase->holder] + neighbour_bytes(worker);
}

static size_t own_bytes(const struct worker *worker) {
    const size_t holder = worker->phase->holder;
    return worker->slots * (holder == HOLDER_COROUTINES ? COROUTINE_OWN_BYTES
                            : cells                     ? sizeof *cells
                                                        : 0);
}

static void keep_on_stack(coroutine *self, void *data) {
    struct worker *const worker = data;
    struct object *kept = NULL;
    wr_frame frame;
    wr_frame_push(worker->t, &frame, (void *)&kept, 1, &wr_pointer_type);
    for (;;) {
        if (storing) {
            kept = worker->roots.item;
        } else {
            worker->roots.item = kept;
        }
        coroutine_yield(self);
    }
}

static void open_cells(struct worker *worker) {
    wr_thread *const t = worker->t;
    cells = calloc(worker->slots, sizeof *cells);
    library_check(cells != NULL);
    meter_own((ptrdiff_t)own_bytes(worker));
    for (union cell *cell = cells; cell < cells + worker->slots; cell++) {
        if (worker->phase->holder == HOLDER_ROOTS) {
            meter_variables(1);
            library_check(wr_root_add(wr_thread_heap(t), (void *)&cell->variable) == WR_OK);
        } else if (worker->phase->holder == HOLDER_HANDLES) {
            cell->handle = wr_persistent_new(t, NULL, 0);
            library_check(cell->handle.id != 0);
        } else if (worker->phase->holder == HOLDER_COROUTINES) {
            cell->coroutine = coroutine_new(t, keep_on_stack, worker);
        }
        library_poll(worker);
    }
}

void holder_open(struct worker *worker) {
    wr_thread *const t = worker->t;
    const size_t holder = worker->phase->holder;
    if (holder == HOLDER_ROOTS || holder == HOLDER_HANDLES || holder == HOLDER_PINS ||
        holder == HOLDER_COROUTINES) {
        open_cells(worker);
        return;
    }
    if (holder == HOLDER_VECTOR || holder == HOLDER_RAW_VECTOR) {
        worker->roots.table =
            wr_vec_new(t, holder == HOLDER_VECTOR ? WR_OWNED : WR_RAW, &wr_pointer_type, 0);
    } else if (holder == HOLDER_MAP) {
        worker->roots.table = wr_map_new(t, WR_BY_BITS, NULL, &wr_pointer_type);
    } else if (holder == HOLDER_WEAK_TABLE) {
        worker->roots.keys = library_pointers(worker, worker->slots);
        worker->roots.table = wr_weak_table_new(t);
    } else {
        /* The ephemerons' key lies after them. */
        worker->roots.table = library_pointers(worker, worker->slots + 1);
        void *const key = library_bytes(worker, KEY_BYTES);
        library_store(worker, (void *)((void **)worker->roots.table + worker->slots), key);
    }
    library_check(worker->roots.table != NULL);
}

void holder_close(struct worker *worker) {
    wr_thread *const t = worker->t;
    const size_t holder = worker->phase->holder;
    for (size_t slot = 0; slot < worker->slots; slot++) {
        if (holder == HOLDER_ROOTS) {
            library_check(wr_root_remove(wr_thread_heap(t), (void *)&cells[slot].variable) ==
                          WR_OK);
            meter_variables(-1);
        } else if (holder == HOLDER_HANDLES) {
            wr_persistent_release(wr_thread_heap(t), cells[slot].handle);
        } else if (holder == HOLDER_PINS) {
            library_check(wr_unpin(t, cells[slot].variable) == WR_OK);
        } else if (holder == HOLDER_COROUTINES) {
            coroutine_free(t, cells[slot].coroutine);
        } else if (holder == HOLDER_ARRAY || holder == HOLDER_EPHEMERONS) {
            library_store(worker, (void *)((void **)worker->roots.table + slot), NULL);
        } else if (holder == HOLDER_WEAK_TABLE) {
            library_store(worker, (void *)((void **)worker->roots.keys + slot), NULL);
        } else if (holder == HOLDER_MAP) {
            wr_map_remove(t, worker->roots.table, slot, NULL);
        } else {
            wr_vec_pop(t, worker->roots.table, NULL);
        }
        wr_safepoint(t);
    }
    meter_own(-(ptrdiff_t)own_bytes(worker));
    free(cells);
    cells = NULL;
    worker->roots.table = worker->roots.keys = NULL;
}

void holder_get(struct worker *worker, size_t slot) {
    wr_thread *const t = worker->t;
    void *const table = worker->roots.table;
    void *item = NULL;
    wr_word word = 0;
    switch (worker->phase->holder) {
    case HOLDER_ARRAY:
        item = ((void **)table)[slot];
        break;
    case HOLDER_ROOTS:
    case HOLDER_PINS:
        item = cells[slot].variable;
        break;
    case HOLDER_HANDLES:
        item = wr_persistent_get(t, cells[slot].handle);
        break;
    case HOLDER_MAP:
        wr_map_get(t, table, slot, &word);
        item = (void *)word;
        break;
    case HOLDER_WEAK_TABLE:
        item = wr_weak_table_get(t, table, ((void **)worker->roots.keys)[slot]);
        break;
    case HOLDER_EPHEMERONS:
        item = wr_ephemeron_value(t, ((wr_ephemeron **)table)[slot]);
        break;
    case HOLDER_COROUTINES:
        storing = false;
        coroutine_resume(t, cells[slot].coroutine);
        return;
    default:
        library_check(wr_vec_get(table, slot, (void *)&item) == WR_OK);
    }
    worker->roots.item = item;
}

static void set_in_weak_table(struct worker *worker, size_t slot) {
    void *const key = library_bytes(worker, KEY_BYTES);
    library_store(worker, (void *)((void **)worker->roots.keys + slot), key);
    library_check(wr_weak_table_put(worker->t, worker->roots.table, key, worker->roots.item) ==
                  WR_OK);
}

static void set_ephemeron(struct worker *worker, size_t slot) {
    void **const table = (void **)worker->roots.table;
    meter_enter();
    wr_ephemeron *const made =
        wr_ephemeron_new(worker->t, table[worker->slots], worker->roots.item);
    meter_leave(0);
    library_check(made != NULL);
    library_store(worker, (void *)&table[slot], made);
}

static void set_in_vector(struct worker *worker, size_t slot) {
    wr_vec *const vec = worker->roots.table;
    void *item = worker->roots.item;
    if (slot == wr_vec_capacity(vec)) {
        library_note_request(worker, 2 * slot * sizeof item);
    }
    library_check((slot == wr_vec_length(vec)
                       ? wr_vec_push(worker->t, vec, (void *)&item)
                       : wr_vec_set(worker->t, vec, slot, (void *)&item)) == WR_OK);
}

void holder_set(struct worker *worker, size_t slot) {
    wr_thread *const t = worker->t;
    void *const table = worker->roots.table;
    void *item = worker->roots.item;
    switch (worker->phase->holder) {
    case HOLDER_ARRAY:
        library_store(worker, (void *)((void **)table + slot), item);
        break;
    case HOLDER_ROOTS:
        cells[slot].variable = item;
        break;
    case HOLDER_PINS:
        library_check(wr_pin(t, item) == WR_OK && wr_unpin(t, cells[slot].variable) == WR_OK);
        cells[slot].variable = item;
        break;
    case HOLDER_HANDLES:
        library_check(wr_persistent_set(t, cells[slot].handle, item) == WR_OK);
        break;
    case HOLDER_MAP:
        wr_map_remove(t, table, slot, NULL); /* so that the table is rebuilt now and then */
        library_check(wr_map_put(t, table, slot, (wr_word)item) == WR_OK);
        break;
    case HOLDER_WEAK_TABLE:
        set_in_weak_table(worker, slot);
        break;
    case HOLDER_EPHEMERONS:
        set_ephemeron(worker, slot);
        break;
    case HOLDER_COROUTINES:
        storing = true;
        coroutine_resume(t, cells[slot].coroutine);
        break;
    default:
        set_in_vector(worker, slot);
    }
}
