/* collector.h on the Boehm collector, with its parallel markers running. What libuv must keep
 * alive is held by uncollectable objects. */
#include "collector.h"

bool collector_start(uv_loop_t *loop) {
    (void)loop;
    GC_INIT();
    GC_start_mark_threads();
    return true;
}

void collector_leave_loop(void) {
}

void collector_end(void) {
}

uint64_t collector_cycles(void) {
    return GC_get_gc_no();
}

uint64_t collector_bytes_used(void) {
    return GC_get_heap_size() - GC_get_free_bytes();
}

bool collector_keep(void *handle, void *object) {
    void **const root = GC_MALLOC_UNCOLLECTABLE(sizeof *root);
    if (root) {
        *root = object;
        uv_handle_set_data(handle, root);
    }
    return root != NULL;
}

void collector_release(void *handle) {
    GC_FREE(uv_handle_get_data(handle));
}

typedef struct rooted_write {
    uv_write_t request;
    uv_buf_t buffers[2];
} rooted_write;

static void written(uv_write_t *request, int status) {
    uv_stream_t *const stream = request->handle;
    GC_FREE(request);
    collector_written(stream, status);
}

int collector_write(uv_stream_t *stream, const uv_buf_t buffers[], unsigned count) {
    rooted_write *const rooted = GC_MALLOC_UNCOLLECTABLE(sizeof *rooted);
    if (!rooted) {
        return UV_ENOMEM;
    }
    for (unsigned i = 0; i < count; i++) {
        rooted->buffers[i] = buffers[i];
    }
    const int error = uv_write(&rooted->request, stream, buffers, count, written);
    if (error) {
        GC_FREE(rooted);
    }
    return error;
}
