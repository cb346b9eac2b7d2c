/* Plants a leak, and finds it.
 *
 * A server opens a session for each request. Closing one should unsubscribe it from the event bus,
 * but the path that handles a timeout forgets to, so those sessions stay alive with their buffers.
 * A census says what is piling up, and a path says what holds it. To see where it was allocated, or
 * to explore the heap, run with WINDROW_OPTIONS=profile=leak.pb,snapshot=leak.heapsnapshot. */
#include <string.h>
#include <windrow.h>

enum { REQUESTS = 200000, TIMEOUT_EVERY = 100 };

typedef struct buffer {
    char bytes[4096];
} buffer;
WR_TYPE(buffer_type, buffer);

typedef struct session {
    buffer *input;
} session;
WR_TYPE(session_type, session, input);

typedef struct subscription {
    struct subscription *next;
    session *listener;
} subscription;
WR_TYPE(subscription_type, subscription, next, listener);

subscription *event_bus;

static __attribute__((noinline)) void open_session(wr_thread *t) {
    session *const opened = WR_NEW(t, session, &session_type);
    WR_SET(t, opened->input, WR_NEW(t, buffer, &buffer_type));
    subscription *const added = WR_NEW(t, subscription, &subscription_type);
    added->next = event_bus;
    added->listener = opened;
    event_bus = added;
}

static void serve(wr_thread *t, int request) {
    open_session(t);
    if (request % TIMEOUT_EVERY == 0) {
        return; /* the leak */
    }
    event_bus = event_bus->next;
}

struct suspect {
    const wr_type *type;
    size_t skip;
    const void *object;
};

static bool pick_suspect(const wr_object_info *object, void *data) {
    struct suspect *const suspect = data;
    if (object->type == suspect->type && suspect->skip-- == 0) {
        suspect->object = object->start;
    }
    return !suspect->object;
}

int main(void) {
    wr_heap *const heap = wr_heap_new(NULL);
    wr_thread *const t = wr_attach(heap);
    for (int request = 0; request < REQUESTS; request++) {
        serve(t, request);
    }

    /* Every session has ended, so the heap should be nearly empty. What fills it? */
    wr_collect(t);
    wr_print_census(t);
    wr_census_row largest;
    if (wr_census(t, &largest, 1) == 0) {
        return 1;
    }

    /* Take a typical object of that type, and ask what holds it. */
    struct suspect suspect = {largest.type, largest.objects / 2, NULL};
    wr_walk_heap(t, pick_suspect, &suspect);
    wr_print_why_alive(t, suspect.object);

    wr_path_step root;
    const bool found = wr_why_alive(t, suspect.object, &root, 1) > 0;
    wr_heap_free(heap);
    return found && largest.type == &buffer_type && strstr(root.held_by, "static variable") ? 0 : 1;
}
