/* kv_server: an HTTP key-value server with all its state in the collected heap. */
#include "collector.h"
#include "connection.h"
#include "http.h"
#include "store.h"

#include <ctype.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: kv_server [--host IPV4] [--port N] [--fill KEYS] [--fill-size BYTES]\n"
    "Serves GET, HEAD, PUT and DELETE on /keys/KEY, and GET on /stats.\n"
    "  --host, --port   where to listen: 127.0.0.1 and 8080 by default; port 0 takes a free one\n"
    "  --fill           start with the keys 0 to KEYS - 1\n"
    "  --fill-size      the length of each of their values: 1000 by default\n";

typedef struct settings {
    const char *host;
    size_t port, fill, fill_size;
} settings;

static size_t parse_number(const char *option, const char *text, size_t most) {
    char *end = NULL;
    const unsigned long long number = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || number > most) {
        (void)fprintf(stderr, "kv_server: %s needs a number from 0 to %zu\n", option, most);
        exit(2);
    }
    return number;
}

static settings parse_arguments(int argc, char **argv) {
    static const struct option options[] = {
        {"host", required_argument, NULL, 'a'}, {"port", required_argument, NULL, 'p'},
        {"fill", required_argument, NULL, 'f'}, {"fill-size", required_argument, NULL, 's'},
        {"help", no_argument, NULL, 'h'},       {0}};
    settings chosen = {.host = "127.0.0.1", .port = 8080, .fill_size = 1000};
    for (int option;
         (option = getopt_long(argc, argv, "h", options, NULL)) != -1 || optind < argc;) {
        if (option == 'a') {
            chosen.host = optarg;
        } else if (option == 'p') {
            chosen.port = parse_number("--port", optarg, UINT16_MAX);
        } else if (option == 'f') {
            chosen.fill = parse_number("--fill", optarg, UINT32_MAX);
        } else if (option == 's') {
            chosen.fill_size = parse_number("--fill-size", optarg, HTTP_MAX_BODY);
        } else {
            (void)fputs(usage, option == 'h' ? stdout : stderr);
            exit(option == 'h' ? 0 : 2);
        }
    }
    return chosen;
}

static bool fill(store *s, size_t keys, size_t size) {
    for (size_t i = 0; i < keys; i++) {
        char key[24];
        const int length = snprintf(key, sizeof key, "%zu", i);
        blob *const value = blob_new(size);
        if (!value || store_put(s, key, (size_t)length, value) == STORE_FULL) {
            (void)fprintf(stderr, "kv_server: out of memory after %zu keys\n", i);
            return false;
        }
        memset(value->bytes, 'x', size);
    }
    return true;
}

static bool listen_on(uv_tcp_t *listener, const settings *chosen) {
    struct sockaddr_in address;
    int length = sizeof address;
    int error = uv_ip4_addr(chosen->host, (int)chosen->port, &address);
    error = error ? error : uv_tcp_bind(listener, (struct sockaddr *)&address, 0);
    error = error ? error : uv_listen((uv_stream_t *)listener, SOMAXCONN, connection_accept);
    error = error ? error : uv_tcp_getsockname(listener, (struct sockaddr *)&address, &length);
    if (error) {
        (void)fprintf(stderr, "kv_server: cannot listen on %s:%zu: %s\n", chosen->host,
                      chosen->port, uv_strerror(error));
        return false;
    }
    printf("listening on http://%s:%u\n", chosen->host, ntohs(address.sin_port));
    return fflush(stdout) == 0;
}

static void on_signal(uv_signal_t *handle, int number) {
    (void)number;
    uv_stop(handle->loop);
}

static void close_handle(uv_handle_t *handle, void *unused) {
    (void)unused;
    if (!uv_is_closing(handle)) {
        uv_close(handle, NULL);
    }
}

int main(int argc, char **argv) {
    const settings chosen = parse_arguments(argc, argv);
    static store keys;
    uv_loop_t *const loop = uv_default_loop();
    if (!loop || !collector_start(loop) || !fill(&keys, chosen.fill, chosen.fill_size)) {
        return 1;
    }

    (void)signal(SIGPIPE, SIG_IGN);
    static const int stop_signals[] = {SIGINT, SIGTERM};
    uv_signal_t stoppers[2];
    for (size_t i = 0; i < 2; i++) {
        uv_signal_init(loop, &stoppers[i]);
        uv_signal_start(&stoppers[i], on_signal, stop_signals[i]);
    }
    uv_tcp_t listener = {.data = &keys};
    uv_tcp_init(loop, &listener);
    const bool listening = listen_on(&listener, &chosen);
    if (listening) {
        uv_run(loop, UV_RUN_DEFAULT);
    }

    collector_leave_loop();
    uv_walk(loop, close_handle, NULL);
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);
    collector_end();
    return listening ? 0 : 1;
}
