/* Requests that keep objects alive. libuv holds raw addresses, so the objects are pinned. */
#include <stdlib.h>
#include <windrow/uv.h>

/* Every libuv request and handle starts with its `data`. */
WR_STATIC_ASSERT(offsetof(uv_req_t, data) == 0 && offsetof(uv_handle_t, data) == 0,
                 "libuv's data field has moved");

wr_status wr_uv_keep(wr_thread *t, void *owner, void *object) {
    const wr_status status = wr_pin(t, object);
    if (status == WR_OK) {
        *(void **)owner = object;
    }
    return status;
}

void *wr_uv_release(wr_thread *t, void *owner) {
    void *const object = *(void **)owner;
    if (wr_unpin(t, object) != WR_OK) {
        wr_panic("wr_uv_release: the owner keeps nothing; was its data field changed?");
    }
    *(void **)owner = NULL;
    return object;
}

typedef struct request {
    union {
        uv_write_t write;
        uv_work_t work;
    } uv;
    wr_thread *thread; /* the loop's */
    wr_heap *heap;
    wr_uv_work_fn *work;
    wr_uv_done_fn *done;
    int work_status;
    void *object;
    size_t pin_count;
    const void *pins[];
} request;

static void request_free(request *r) {
    for (size_t i = 0; i < r->pin_count; i++) {
        wr_unpin(r->thread, r->pins[i]);
    }
    free(r);
}

static bool request_pin(request *r, const void *address) {
    if (wr_pin(r->thread, address) != WR_OK) {
        return false;
    }
    r->pins[r->pin_count++] = address;
    return true;
}

/* A request that has pinned `object` and `buffers`, or NULL if memory is short. */
static request *request_new(wr_thread *t, void *object, const uv_buf_t buffers[], size_t count,
                            wr_uv_done_fn *done) {
    request *const r = malloc(wr_size_of(sizeof *r, count + 1, sizeof(void *)));
    if (!r) {
        return NULL;
    }
    *r = (request){.thread = t, .heap = wr_thread_heap(t), .done = done, .object = object};
    bool pinned = request_pin(r, object);
    for (size_t i = 0; pinned && i < count; i++) {
        pinned = buffers[i].len == 0 || request_pin(r, buffers[i].base);
    }
    if (!pinned) {
        request_free(r);
        return NULL;
    }
    return r;
}

static int request_started(request *r, int error) {
    if (error) {
        request_free(r);
    }
    return error;
}

static void request_finish(request *r, int status) {
    wr_thread *const t = r->thread;
    wr_uv_done_fn *const done = r->done;
    void *const object = r->object;
    request_free(r);
    if (done) {
        done(t, object, status);
    }
}

static void after_write(uv_write_t *write, int status) {
    request_finish((request *)write, status);
}

int wr_uv_write(wr_thread *t, uv_stream_t *stream, const uv_buf_t buffers[], unsigned count,
                void *object, wr_uv_done_fn *done) {
    if (count == 0) {
        return UV_EINVAL;
    }
    request *const r = request_new(t, object, buffers, count, done);
    if (!r) {
        return UV_ENOMEM;
    }
    return request_started(r, uv_write(&r->uv.write, stream, buffers, count, after_write));
}

/* The pool's threads wait where we cannot see them, so they are attached only while they work. */
static void do_work(uv_work_t *work) {
    request *const r = (request *)work;
    wr_thread *const t = wr_attach(r->heap);
    if (!t) {
        r->work_status = UV_ENOMEM;
        return;
    }
    r->work(t, r->object);
    wr_detach(t);
}

static void after_work(uv_work_t *work, int status) {
    request *const r = (request *)work;
    request_finish(r, status ? status : r->work_status);
}

int wr_uv_queue_work(wr_thread *t, uv_loop_t *loop, void *object, wr_uv_work_fn *work,
                     wr_uv_done_fn *done) {
    if (!work) {
        return UV_EINVAL;
    }
    request *const r = request_new(t, object, NULL, 0, done);
    if (!r) {
        return UV_ENOMEM;
    }
    r->work = work;
    return request_started(r, uv_queue_work(loop, &r->uv.work, do_work, after_work));
}
