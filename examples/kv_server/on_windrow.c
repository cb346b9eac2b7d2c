/* collector.h on Windrow. */
#include "collector.h"

#include <stdio.h>
#include <windrow/uv.h>

wr_thread *loop_thread;
static wr_heap *heap;
static wr_uv *loop_link;

bool collector_start(uv_loop_t *loop) {
    heap = wr_heap_new(NULL);
    if (!heap) {
        return false;
    }
    loop_thread = wr_attach(heap);
    loop_link = loop_thread ? wr_uv_attach(loop_thread, loop) : NULL;
    if (!loop_link) {
        (void)fprintf(stderr, "kv_server: %s\n", wr_last_error());
    }
    return loop_link != NULL;
}

void collector_leave_loop(void) {
    wr_uv_detach(loop_link);
}

void collector_end(void) {
    wr_heap_free(heap);
}

uint64_t collector_cycles(void) {
    return wr_collections(heap);
}

uint64_t collector_bytes_used(void) {
    return wr_bytes_used(heap);
}

bool collector_keep(void *handle, void *object) {
    return wr_uv_keep(loop_thread, handle, object) == WR_OK;
}

void collector_release(void *handle) {
    wr_uv_release(loop_thread, handle);
}

static void written(wr_thread *t, void *stream, int status) {
    (void)t;
    collector_written(stream, status);
}

int collector_write(uv_stream_t *stream, const uv_buf_t buffers[], unsigned count) {
    return wr_uv_write(loop_thread, stream, buffers, count, stream, written);
}
