/* See http.h. Lines may end in CRLF or LF. Bodies need a Content-Length. */
#include "http.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static const char bad_request[] = "400 Bad Request";

typedef struct span {
    const char *at;
    size_t length;
} span;

/* Takes the text before the first `separator` out of `rest`, or all of it. */
static span take_until(span *rest, char separator) {
    const char *const found = memchr(rest->at, separator, rest->length);
    const span taken = {rest->at, found ? (size_t)(found - rest->at) : rest->length};
    const size_t used = taken.length + (found != NULL);
    *rest = (span){rest->at + used, rest->length - used};
    return taken;
}

static span take_line(span *rest) {
    span line = take_until(rest, '\n');
    line.length -= line.length > 0 && line.at[line.length - 1] == '\r';
    return line;
}

static span trimmed(span text) {
    while (text.length > 0 && isblank((unsigned char)text.at[0])) {
        text = (span){text.at + 1, text.length - 1};
    }
    while (text.length > 0 && isblank((unsigned char)text.at[text.length - 1])) {
        text.length--;
    }
    return text;
}

/* Whether `text` is `word`, in either case. */
static bool is(span text, const char *word) {
    return text.length == strlen(word) && strncasecmp(text.at, word, text.length) == 0;
}

size_t http_head_length(const char *text, size_t length) {
    span rest = {text, length};
    while (rest.length > 0) {
        if (take_line(&rest).length == 0 && rest.at[-1] == '\n') {
            return length - rest.length;
        }
    }
    return 0;
}

static int hex_digit(char c) {
    if (!isxdigit((unsigned char)c)) {
        return -1;
    }
    return isdigit((unsigned char)c) ? c - '0' : tolower((unsigned char)c) - 'a' + 10;
}

static const char *parse_path(span target, http_request *request) {
    const span path = take_until(&target, '?');
    request->path_length = 0;
    for (size_t i = 0; i < path.length; i++) {
        char c = path.at[i];
        if (c == '%') {
            if (i + 2 >= path.length || hex_digit(path.at[i + 1]) < 0 ||
                hex_digit(path.at[i + 2]) < 0) {
                return bad_request;
            }
            c = (char)(hex_digit(path.at[i + 1]) * 16 + hex_digit(path.at[i + 2]));
            i += 2;
        }
        if (request->path_length == HTTP_MAX_PATH) {
            return "414 URI Too Long";
        }
        request->path[request->path_length++] = c;
    }
    return path.length > 0 && path.at[0] == '/' ? NULL : bad_request;
}

static const char *parse_request_line(span line, http_request *request) {
    static const char *const methods[] = {"", "GET", "HEAD", "PUT", "DELETE"};
    const span method = take_until(&line, ' ');
    const span target = take_until(&line, ' ');
    for (http_method m = HTTP_GET; m <= HTTP_DELETE; m++) {
        request->method = is(method, methods[m]) ? m : request->method;
    }
    request->keep_alive = is(line, "HTTP/1.1");
    return request->keep_alive || is(line, "HTTP/1.0") ? parse_path(target, request) : bad_request;
}

static const char *parse_length(span digits, size_t *length) {
    for (size_t i = 0; i < digits.length; i++) {
        if (!isdigit((unsigned char)digits.at[i])) {
            return bad_request;
        }
        *length = *length * 10 + (size_t)(digits.at[i] - '0');
        if (*length > HTTP_MAX_BODY) {
            return "413 Content Too Large";
        }
    }
    return digits.length > 0 ? NULL : bad_request;
}

static const char *parse_field(span line, http_request *request, bool *has_length) {
    const size_t line_length = line.length;
    const span name = take_until(&line, ':');
    span content = trimmed(line);
    if (name.length == 0 || name.length == line_length || trimmed(name).length != name.length) {
        return bad_request;
    }
    if (is(name, "Content-Length")) {
        const bool repeated = *has_length;
        *has_length = true;
        return repeated ? bad_request : parse_length(content, &request->body_length);
    }
    if (is(name, "Transfer-Encoding")) {
        return "411 Length Required";
    }
    request->expects_continue |= is(name, "Expect") && is(content, "100-continue");
    while (is(name, "Connection") && content.length > 0) {
        request->keep_alive &= !is(trimmed(take_until(&content, ',')), "close");
    }
    return NULL;
}

const char *http_parse(const char *head, size_t length, http_request *request) {
    request->method = HTTP_OTHER;
    request->expects_continue = false;
    request->body_length = 0;
    span rest = {head, length};
    bool has_length = false;
    const char *refusal = parse_request_line(take_line(&rest), request);
    for (span line = take_line(&rest); !refusal && line.length > 0; line = take_line(&rest)) {
        refusal = parse_field(line, request, &has_length);
    }
    return refusal;
}
