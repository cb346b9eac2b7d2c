/* The printer. It allocates nothing in the heap, so it needs no roots. */
#include "scheme.h"

#include <inttypes.h>

typedef struct printer {
    FILE *out;
    bool quoted;
    size_t budget;
} printer;

static bool print_value(printer *p, value v, unsigned depth);

/* exit_program checks the stream for errors, once. */
static void put(const printer *p, const char *text) {
    (void)fputs(text, p->out);
}

static void print_text(const printer *p, const wr_string *string, bool quoted) {
    const char *const bytes = wr_string_bytes(string);
    if (!quoted) {
        (void)fwrite(bytes, 1, wr_string_length(string), p->out);
        return;
    }
    put(p, "\"");
    for (size_t i = 0; i < wr_string_length(string); i++) {
        if (bytes[i] == '"' || bytes[i] == '\\' || bytes[i] == '\n') {
            put(p, "\\");
        }
        (void)fputc(bytes[i] == '\n' ? 'n' : bytes[i], p->out);
    }
    put(p, "\"");
}

static bool print_list(printer *p, value list, unsigned depth) {
    list_walk walk = {.at = list};
    while (is_pair(walk.at)) {
        put(p, walk.steps == 0 ? "(" : " ");
        if (!print_value(p, car(walk.at), depth + 1) || !walk_on(&walk)) {
            return false;
        }
    }
    if (walk.at != NIL) {
        put(p, " . ");
        if (!print_value(p, walk.at, depth + 1)) {
            return false;
        }
    }
    put(p, ")");
    return true;
}

static bool print_vector(printer *p, const value_vec *vector, unsigned depth) {
    put(p, "#(");
    for (size_t i = 0; i < WR_VEC_LENGTH(vector); i++) {
        put(p, i == 0 ? "" : " ");
        if (!print_value(p, WR_VEC_AT(vector, i), depth + 1)) {
            return false;
        }
    }
    put(p, ")");
    return true;
}

static const char *describe(value v) {
    if (is_primitive(v) || has_tag(v, TAG_CLOSURE)) {
        return "#<procedure>";
    }
    if (has_tag(v, TAG_TABLE)) {
        return "#<hash-table>";
    }
    if (has_tag(v, TAG_RECORD)) {
        return is_record(v, RECORD_TASK) ? "#<task>" : "#<weak-box>";
    }
    if (v == TRUE_VALUE || v == FALSE_VALUE) {
        return v == TRUE_VALUE ? "#t" : "#f";
    }
    return v == NIL ? "()" : "#<unspecified>";
}

static bool print_value(printer *p, value v, unsigned depth) {
    if (p->budget == 0 || depth == MAX_DATA_DEPTH) {
        return false;
    }
    p->budget--;
    if (is_pair(v)) {
        return print_list(p, v, depth);
    }
    if (has_tag(v, TAG_VECTOR)) {
        return print_vector(p, object_of(v), depth);
    }
    if (is_integer(v)) {
        (void)fprintf(p->out, "%" PRIdPTR, to_integer(v));
    } else if (has_tag(v, TAG_STRING)) {
        print_text(p, object_of(v), p->quoted);
    } else if (has_tag(v, TAG_SYMBOL)) {
        print_text(p, ((const symbol *)object_of(v))->name, false);
    } else {
        put(p, describe(v));
    }
    return true;
}

bool print(FILE *out, value v, bool quoted, size_t budget) {
    printer p = {out, quoted, budget};
    return print_value(&p, v, 0);
}
