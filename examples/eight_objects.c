/* Eight objects fill a heap of 4 KiB, and four are garbage. Prints the heap before and after one
 * collection: mark-sweep leaves holes, and copying packs the survivors breadth first. */
#include <inttypes.h>
#include <stdio.h>
#include <windrow.h>

typedef struct object {
    struct object *field[2];
    char name;
    char padding[495]; /* 512 bytes in all */
} object;
WR_MOVABLE_TYPE(object_type, object, field);

enum { R, X, A, Y, B, D, S, E, COUNT };

/* R -> A <-> B, and both point at S. The cycle X <-> Y and the pair D -> E are unreachable. */
static object *build_graph(wr_thread *t) {
    object *o[COUNT];
    wr_collection_hold(wr_thread_heap(t)); /* `o` is not a root */
    for (int i = 0; i < COUNT; i++) {
        o[i] = wr_alloc(t, &object_type);
        o[i]->name = "RXAYBDSE"[i];
    }
    wr_collection_release(wr_thread_heap(t));
    WR_SET(t, o[R]->field[0], o[A]);
    WR_SET(t, o[A]->field[0], o[B]);
    WR_SET(t, o[A]->field[1], o[S]);
    WR_SET(t, o[B]->field[0], o[A]);
    WR_SET(t, o[B]->field[1], o[S]);
    WR_SET(t, o[X]->field[0], o[Y]);
    WR_SET(t, o[Y]->field[0], o[X]);
    WR_SET(t, o[D]->field[0], o[E]);
    return o[R];
}

static size_t slot_of(wr_thread *t, const object *o) {
    wr_object_info info;
    wr_inspect(t, o, &info);
    return info.slot;
}

static bool note_slot(const wr_object_info *info, void *data) {
    const object **const slots = data;
    slots[info->slot] = info->start;
    return true;
}

static void print_heap(wr_thread *t, const char *title, object *const *root) {
    const object *slots[COUNT] = {NULL};
    wr_walk_heap(t, note_slot, slots);
    printf("  %s: the root is slot %zu\n", title, slot_of(t, *root));
    for (int i = 0; i < COUNT; i++) {
        printf("    %d  %c", i, slots[i] ? slots[i]->name : '.');
        for (int j = 0; slots[i] && j < 2 && slots[i]->field[j]; j++) {
            const object *const target = slots[i]->field[j];
            printf("  -> %zu (%c)", slot_of(t, target), target->name);
        }
        printf("\n");
    }
}

static int show(const char *options) {
    wr_heap *const heap = wr_heap_new(options);
    if (!heap) {
        return 1;
    }
    wr_thread *const t = wr_attach(heap);
    object *root = build_graph(t);
    wr_root_add(heap, &root);

    printf("%s\n", options);
    print_heap(t, "before", &root);
    wr_collect(t);
    print_heap(t, "after", &root);
    printf("  %" PRIu64 " bytes live, %" PRIu64 " copied\n\n", wr_bytes_used(heap),
           wr_bytes_copied(heap));
    wr_heap_free(heap);
    return 0;
}

int main(void) {
    return show("collector=mark-sweep,roots=precise,limit=4K") ||
           show("collector=copying,roots=precise,limit=4K");
}
