/* A buffered file for a report. It works in a pause. After a failure it drops what it is given, and
 * tells of the failure when it is closed. */
#ifndef WINDROW_REPORT_OUTPUT_H
#define WINDROW_REPORT_OUTPUT_H

#include <string.h>

#include "os/file.h"
#include "windrow/base.h"

enum { OUTPUT_PATH_MAX = 4096 };

struct output {
    struct os_file file;
    int error;
    size_t length;
    char path[OUTPUT_PATH_MAX];
    char buffer[120 * 1024];
};

/* Puts a number before a path's extension: "heap.json" becomes "heap.7.json". */
INTERNAL void output_number_path(char path[OUTPUT_PATH_MAX], unsigned number);

/* Creates a file. If another heap or process is writing to it, the name gets this process's id.
 * Returns NULL, having called wr_fail, if it cannot. */
INTERNAL struct output *output_open(const char *path);

/* Frees the output. Calls wr_fail if anything was lost. */
INTERNAL wr_status output_close(struct output *output);

/* Records that the file at `path` cannot be written, for an errno value. */
INTERNAL wr_status output_fail(const char *path, int error);

INTERNAL void output_flush(struct output *output);

/* Where the next `size` bytes, which are fewer than the buffer holds, are to be put. */
static inline char *output_reserve(struct output *output, size_t size) {
    if (WR_UNLIKELY(size > sizeof output->buffer - output->length)) {
        output_flush(output);
    }
    output->length += size;
    return &output->buffer[output->length - size];
}

static inline void output_bytes(struct output *output, const void *bytes, size_t size) {
    memcpy(output_reserve(output, size), bytes, size);
}

static inline void output_text(struct output *output, const char *text) {
    output_bytes(output, text, strlen(text));
}

/* In decimal, and then one character. */
INTERNAL void output_number(struct output *output, uint64_t number, char after);

/* A JSON string, with its quotes. Bytes that are not UTF-8 become U+FFFD. */
INTERNAL void output_quoted(struct output *output, const char *text);

#endif
