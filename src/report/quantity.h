/* Numbers with units, as people type them. */
#ifndef WINDROW_REPORT_QUANTITY_H
#define WINDROW_REPORT_QUANTITY_H

#include "os/compiler.h"

/* Part of a string; not terminated. */
struct text {
    const char *start;
    size_t length;
};

INTERNAL struct text text_trimmed(struct text text);

/* Removes and returns what comes before the first `separator`, or everything if there is none. */
INTERNAL struct text text_cut(struct text *rest, char separator);

/* Ignores letter case, and takes '_' and ' ' for '-'. */
INTERNAL bool text_is(struct text text, const char *word);

enum quantity_kind {
    QUANTITY_COUNT,   /* 12 */
    QUANTITY_PERCENT, /* 80, 80% */
    QUANTITY_BYTES,   /* 4096, 64M, 64 mb, 1.5GiB: every prefix is a power of 1024 */
    QUANTITY_TIME     /* 500us, 1.5 ms: in nanoseconds */
};

/* False if the text is malformed, or the value does not fit in 64 bits. */
INTERNAL bool quantity_parse(struct text text, enum quantity_kind kind, uint64_t *value);

/* A quantity written for people, to three figures: 512B, 1.25M, 310us. quantity_parse reads it. */
struct quantity_text {
    char text[32];
};

INTERNAL struct quantity_text quantity_of_bytes(uint64_t bytes);
INTERNAL struct quantity_text quantity_of_time(uint64_t nanoseconds);

#endif
