/* Parses the head of an HTTP/1.x request. */
#ifndef KV_HTTP_H
#define KV_HTTP_H

#include <stdbool.h>
#include <stddef.h>

enum { HTTP_MAX_HEAD = 8192, HTTP_MAX_PATH = 1024, HTTP_MAX_BODY = 16 << 20 };

typedef enum http_method { HTTP_OTHER, HTTP_GET, HTTP_HEAD, HTTP_PUT, HTTP_DELETE } http_method;

typedef struct http_request {
    http_method method;
    bool keep_alive;
    bool expects_continue;
    size_t body_length;
    size_t path_length;
    char path[HTTP_MAX_PATH]; /* decoded, and without the query */
} http_request;

/* The length of the head that `text` starts with, or 0 if it has not all come. */
size_t http_head_length(const char *text, size_t length);

/* Returns NULL, or the status with which to refuse the request, such as "400 Bad Request". */
const char *http_parse(const char *head, size_t length, http_request *request);

#endif
