/* A server's requests: each builds a JSON-like document of strings and growing arrays, and renders
 * it by concatenation. One document in eight goes into a cache. Sizes vary from 16 bytes to KiBs.
 */
#include "support/workload.h"

#include <string.h>

/* A string, which has `text`, or an array, which has `items`. */
typedef struct value {
    char *text;
    struct value **items;
    uint32_t length, capacity;
} value;
OBJECT_TYPE(value, TRACED(text), TRACED(items));

/* A string whose characters the caller fills in. */
static value *new_string(mutator *t, uint32_t length) {
    char *const text = new_bytes(t, length);
    return MAKE(t, value, text, NULL, length, 0);
}

static value *new_array(mutator *t) {
    value *const array = NEW(t, value);
    *array = (value){NULL, NULL, 0, 0};
    return array;
}

static void push(mutator *t, value *array, value *item) {
    if (array->length == array->capacity) {
        ROOT(t, array);
        ROOT(t, item);
        array->capacity = array->capacity ? 2 * array->capacity : 2;
        value **const items = new_pointers(t, array->capacity);
        UNROOT(t, item);
        UNROOT(t, array);
        if (array->length > 0) {
            copy_pointers(t, items, array->items, array->length);
            release(array->items);
        }
        SET(t, array->items, items);
    }
    SET(t, array->items[array->length], item);
    array->length++;
}

static void release_value(value *whole) {
    if (FREES && whole) {
        for (uint32_t i = 0; whole->items && i < whole->length; i++) {
            release_value(whole->items[i]);
        }
        release(whole->items ? (void *)whole->items : whole->text);
        release(whole);
    }
}

static value *generate(mutator *t, int depth, uint64_t *random) {
    const uint64_t bits = random_next(random);
    if (depth == 0 || bits % 4 == 0) {
        value *const string = new_string(t, 3 + (uint32_t)(bits >> 8) % 60);
        memset(string->text, 'a' + (int)((bits >> 16) % 26), string->length);
        return string;
    }
    value *array = new_array(t);
    ROOT(t, array);
    for (uint64_t i = 1 + (bits >> 8) % 12; i > 0; i--) {
        value *const item = generate(t, depth - 1, random);
        push(t, array, item);
    }
    UNROOT(t, array);
    return array;
}

/* The strings in `parts`, of which there is at least one, as "[a,b,c]". */
static value *join(mutator *t, const value *parts) {
    uint32_t length = 1;
    for (uint32_t i = 0; i < parts->length; i++) {
        length += parts->items[i]->length + 1;
    }
    ROOT(t, parts);
    value *const joined = new_string(t, length);
    UNROOT(t, parts);
    char *end = joined->text;
    for (uint32_t i = 0; i < parts->length; i++) {
        *end = i == 0 ? '[' : ',';
        end = mempcpy(end + 1, parts->items[i]->text, parts->items[i]->length);
    }
    *end = ']';
    return joined;
}

static value *render(mutator *t, const value *whole) {
    value *result = NULL;
    ROOT(t, whole);
    if (whole->text) {
        result = new_string(t, whole->length + 2);
        memcpy(result->text + 1, whole->text, whole->length);
        result->text[0] = result->text[whole->length + 1] = '"';
    } else {
        value *parts = new_array(t);
        ROOT(t, parts);
        for (uint32_t i = 0; i < whole->length; i++) {
            value *const part = render(t, whole->items[i]);
            push(t, parts, part);
        }
        result = join(t, parts);
        UNROOT(t, parts);
        release_value(parts);
    }
    UNROOT(t, whole);
    return result;
}

static uint64_t respond(mutator *t, const value *document, uint64_t checksum) {
    value *const response = render(t, document);
    checksum = fold(checksum + response->length, (uint8_t)response->text[response->length / 2]);
    release_value(response);
    return checksum;
}

uint64_t workload(mutator *t, double scale) {
    const size_t count = scaled(2000, scale);
    value **cache = new_pointers(t, count);
    ROOT(t, cache);
    uint64_t random = 1;
    uint64_t checksum = 0;
    for (size_t i = 0; i < 20 * count; i++) {
        value *document = generate(t, 3, &random);
        if (i % 8 == 0) {
            const size_t slot = random_below(&random, count);
            value *const evicted = cache[slot];
            SET(t, cache[slot], document);
            document = evicted;
        }
        if (document) {
            checksum = respond(t, document, checksum);
            release_value(document);
        }
    }
    UNROOT(t, cache);
    return checksum;
}
