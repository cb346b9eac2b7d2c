/* A connection is a collected object, with its libuv handles inside it. Nothing here frees
 * anything: the handles keep it alive until they are closed, and a write keeps what it sends. */
#include "connection.h"

#include "collector.h"
#include "http.h"
#include "store.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    INPUT_SIZE = 2 * HTTP_MAX_HEAD,
    MAX_WRITES = 16,     /* a client with this many responses unread must wait */
    IDLE_MS = 60 * 1000, /* one that is silent for two of these is dropped */
    MAX_RESPONSE_HEAD = 192
};

typedef enum stage {
    READING_HEAD,
    READING_BODY,
    DISCARDING, /* the last response is on its way; closing now could lose it */
    ENDED       /* the client has sent all that it will */
} stage;

typedef struct connection {
    uv_tcp_t tcp;
    uv_timer_t timer;
    uv_shutdown_t shutdown;
    store *store;
    stage stage;
    bool active;     /* since the timer last fired */
    unsigned writes; /* under way */
    char *input;     /* bytes from `start` to `end` have come and are not yet used */
    size_t start, end;
    blob *body;
    size_t received; /* of the body */
    http_request request;
} connection;

TYPE(connection_type, connection, input, body);

static uv_stream_t *stream_of(connection *c) {
    return (uv_stream_t *)&c->tcp;
}

static bool is_open(const connection *c) {
    return !uv_is_closing((const uv_handle_t *)&c->tcp);
}

static void release_handle(uv_handle_t *handle) {
    collector_release(handle);
}

static void close_connection(connection *c) {
    if (is_open(c)) {
        uv_close((uv_handle_t *)&c->tcp, release_handle);
        uv_close((uv_handle_t *)&c->timer, release_handle);
    }
}

/* Responses */

static void send_buffers(connection *c, const uv_buf_t buffers[], unsigned count) {
    if (collector_write(stream_of(c), buffers, count) == 0) {
        c->writes++;
    } else {
        close_connection(c);
    }
}

/* Sends what the socket takes at once from the stack, and copies only a head that must wait. */
static void send_response(connection *c, char *head, size_t head_length, blob *body) {
    uv_buf_t buffers[] = {{head, head_length},
                          {body ? body->bytes : NULL, body ? body->length : 0}};
    const int result = uv_try_write(stream_of(c), buffers, 2);
    size_t sent = result > 0 ? (size_t)result : 0;
    for (size_t i = 0; i < 2 && sent > 0; i++) {
        const size_t part = sent < buffers[i].len ? sent : buffers[i].len;
        buffers[i] = (uv_buf_t){buffers[i].base + part, buffers[i].len - part};
        sent -= part;
    }
    if (buffers[0].len + buffers[1].len == 0) {
        return;
    }
    char *const copy = NEW_BYTES(head_length);
    if (!copy) {
        close_connection(c);
        return;
    }
    buffers[0].base = memcpy(copy, buffers[0].base, buffers[0].len);
    send_buffers(c, buffers, 2);
}

static void respond(connection *c, const char *status, const char *fields, blob *body) {
    const char *const closing = c->request.keep_alive ? "" : "Connection: close\r\n";
    char head[MAX_RESPONSE_HEAD];
    const int length = snprintf(head, sizeof head, "HTTP/1.1 %s\r\n%s%sContent-Length: %zu\r\n\r\n",
                                status, fields, closing, body ? body->length : 0);
    send_response(c, head, (size_t)length, c->request.method == HTTP_HEAD ? NULL : body);
    c->stage = c->request.keep_alive ? READING_HEAD : DISCARDING;
    if (c->stage == DISCARDING && uv_shutdown(&c->shutdown, stream_of(c), NULL) != 0) {
        close_connection(c);
    }
}

/* After a refusal there is no telling where the next request starts. */
static void refuse(connection *c, const char *status) {
    c->request.keep_alive = false;
    respond(c, status, "", NULL);
}

static const char no_room[] = "507 Insufficient Storage";
static const char not_found[] = "404 Not Found";
static const char not_allowed[] = "405 Method Not Allowed";

static void serve_stats(connection *c) {
    enum { MAX_STATS = 160 };
    blob *const text = blob_new(MAX_STATS);
    if (!text) {
        respond(c, no_room, "", NULL);
        return;
    }
    text->length = (size_t)snprintf(text->bytes, MAX_STATS,
                                    "{\"keys\":%zu,\"value_bytes\":%zu,\"heap_bytes\":%" PRIu64
                                    ",\"collections\":%" PRIu64 "}\n",
                                    c->store->keys, c->store->bytes, collector_bytes_used(),
                                    collector_cycles());
    respond(c, "200 OK", "Content-Type: application/json\r\n", text);
}

static void serve_key(connection *c, const char *key, size_t length, blob *body) {
    static const char *const after_put[] = {
        [STORE_ADDED] = "201 Created", [STORE_REPLACED] = "200 OK", [STORE_FULL] = no_room};
    switch (c->request.method) {
    case HTTP_GET:
    case HTTP_HEAD:
        body = store_get(c->store, key, length);
        respond(c, body ? "200 OK" : not_found, "Content-Type: application/octet-stream\r\n", body);
        break;
    case HTTP_PUT:
        respond(c, body ? after_put[store_put(c->store, key, length, body)] : no_room, "", NULL);
        break;
    case HTTP_DELETE:
        respond(c, store_delete(c->store, key, length) ? "200 OK" : not_found, "", NULL);
        break;
    default:
        respond(c, not_allowed, "Allow: GET, HEAD, PUT, DELETE\r\n", NULL);
    }
}

static void serve(connection *c, blob *body) {
    static const char keys[] = "/keys/";
    static const char stats[] = "/stats";
    const http_request *const r = &c->request;
    if (r->path_length > strlen(keys) && memcmp(r->path, keys, strlen(keys)) == 0) {
        serve_key(c, r->path + strlen(keys), r->path_length - strlen(keys), body);
    } else if (r->path_length != strlen(stats) || memcmp(r->path, stats, strlen(stats)) != 0) {
        respond(c, not_found, "", NULL);
    } else if (r->method == HTTP_GET || r->method == HTTP_HEAD) {
        serve_stats(c);
    } else {
        respond(c, not_allowed, "Allow: GET, HEAD\r\n", NULL);
    }
}

/* Requests. Each step returns false when it needs more input. */

static bool read_head(connection *c) {
    while (c->start < c->end && (c->input[c->start] == '\r' || c->input[c->start] == '\n')) {
        c->start++;
    }
    const char *const text = c->input + c->start;
    const size_t available = c->end - c->start;
    const size_t length =
        http_head_length(text, available < HTTP_MAX_HEAD ? available : HTTP_MAX_HEAD);
    if (length == 0 && available < HTTP_MAX_HEAD) {
        return false;
    }
    const char *const refusal =
        length ? http_parse(text, length, &c->request) : "431 Request Header Fields Too Large";
    if (refusal) {
        refuse(c, refusal);
        return true;
    }
    c->start += length;
    c->stage = READING_BODY;
    c->received = 0;
    /* Without a blob the body is skipped: it is not wanted, or there is no room for it. */
    SET(c->body, c->request.method == HTTP_PUT ? blob_new(c->request.body_length) : NULL);
    if (c->request.expects_continue) {
        char go_on[] = "HTTP/1.1 100 Continue\r\n\r\n";
        send_response(c, go_on, strlen(go_on), NULL);
    }
    return true;
}

static bool read_body(connection *c) {
    const size_t wanted = c->request.body_length - c->received;
    const size_t length = c->end - c->start < wanted ? c->end - c->start : wanted;
    blob *const body = c->body;
    if (body) {
        memcpy(body->bytes + c->received, c->input + c->start, length);
    }
    c->start += length;
    c->received += length;
    if (length < wanted) {
        return false;
    }
    SET(c->body, NULL);
    serve(c, body);
    return true;
}

static void read_requests(connection *c) {
    while (is_open(c) && c->writes < MAX_WRITES && c->stage <= READING_BODY &&
           (c->stage == READING_HEAD ? read_head(c) : read_body(c))) {
    }
    if (c->stage == DISCARDING) {
        c->start = c->end;
    }
    if (c->writes >= MAX_WRITES) {
        uv_read_stop(stream_of(c));
    }
}

/* libuv's callbacks */

static void lend_input(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
    (void)suggested;
    connection *const c = (connection *)handle;
    memmove(c->input, c->input + c->start, c->end - c->start);
    c->end -= c->start;
    c->start = 0;
    *buffer = (uv_buf_t){c->input + c->end, INPUT_SIZE - c->end};
}

static void on_input(uv_stream_t *stream, ssize_t length, const uv_buf_t *buffer) {
    (void)buffer;
    connection *const c = (connection *)stream;
    if (length >= 0) {
        c->active |= c->stage != DISCARDING;
        c->end += (size_t)length;
        read_requests(c);
    } else if (length == UV_EOF && c->writes > 0) {
        c->stage = ENDED;
    } else {
        close_connection(c);
    }
}

void collector_written(uv_stream_t *stream, int status) {
    connection *const c = (connection *)stream;
    const bool was_waiting = c->writes-- == MAX_WRITES;
    c->active = true;
    if (status != 0 || (c->stage == ENDED && c->writes == 0)) {
        close_connection(c);
    } else if (was_waiting && is_open(c)) {
        uv_read_start(stream, lend_input, on_input);
        read_requests(c);
    }
}

static void on_timer(uv_timer_t *timer) {
    connection *const c = (connection *)((char *)timer - offsetof(connection, timer));
    if (!c->active) {
        close_connection(c);
    }
    c->active = false;
}

static connection *connection_new(uv_loop_t *loop) {
    connection *const c = NEW(connection_type, sizeof *c);
    if (!c) {
        return NULL;
    }
    SET(c->input, NEW_BYTES(INPUT_SIZE));
    if (!c->input || !collector_keep(&c->tcp, c)) {
        return NULL;
    }
    if (!collector_keep(&c->timer, c)) {
        collector_release(&c->tcp);
        return NULL;
    }
    uv_tcp_init(loop, &c->tcp);
    uv_timer_init(loop, &c->timer);
    return c;
}

static void free_handle(uv_handle_t *handle) {
    free(handle);
}

/* A listener stops until its client is accepted, so even a full heap must accept it to close it. */
static void turn_away(uv_stream_t *listener) {
    uv_tcp_t *const tcp = malloc(sizeof *tcp);
    if (!tcp) {
        uv_stop(listener->loop);
        return;
    }
    uv_tcp_init(listener->loop, tcp);
    uv_accept(listener, (uv_stream_t *)tcp);
    uv_close((uv_handle_t *)tcp, free_handle);
}

void connection_accept(uv_stream_t *listener, int status) {
    if (status != 0) {
        return;
    }
    connection *const c = connection_new(listener->loop);
    if (!c) {
        turn_away(listener);
        return;
    }
    c->store = listener->data;
    if (uv_accept(listener, stream_of(c)) != 0 || uv_tcp_nodelay(&c->tcp, 1) != 0 ||
        uv_read_start(stream_of(c), lend_input, on_input) != 0 ||
        uv_timer_start(&c->timer, on_timer, IDLE_MS, IDLE_MS) != 0) {
        close_connection(c);
    }
}
