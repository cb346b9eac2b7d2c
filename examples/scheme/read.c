/* The reader. in->line follows it through the text. Nothing that it makes can move. */
#include "scheme.h"

#include <ctype.h>
#include <string.h>

WR_TYPE(source_pair_type, source_pair, WR_TAGGED(car), WR_TAGGED(cdr));
WR_TYPE(char_type, char);

typedef WR_OWNED_VEC(char) char_vec;

typedef struct reader {
    interp *in;
    const char *at, *end;
    unsigned depth;
    symbol *quote, *set, *define;
} reader;

static value read_datum(reader *r);

static bool looking_at(const reader *r, const char *text) {
    return (size_t)(r->end - r->at) >= strlen(text) && memcmp(r->at, text, strlen(text)) == 0;
}

/* The next character. Every kind of line end comes as '\n'. */
static char advance(reader *r) {
    r->at += looking_at(r, "\r\n");
    const char c = *r->at++;
    if (c != '\n' && c != '\r') {
        return c;
    }
    r->in->line += r->in->line != 0;
    return '\n';
}

/* Fails at `line` if the text has ended. */
static void need_more(reader *r, unsigned line, const char *what) {
    if (r->at == r->end) {
        r->in->line = line;
        fail(r->in, UNDEFINED, "the file ends inside this %s", what);
    }
}

static void skip_block_comment(reader *r) {
    const unsigned line = r->in->line;
    size_t open = 0;
    do {
        need_more(r, line, "comment");
        if (looking_at(r, "#|") || looking_at(r, "|#")) {
            open = *r->at == '#' ? open + 1 : open - 1;
            r->at++;
        }
        advance(r);
    } while (open > 0);
}

static void skip_space(reader *r) {
    while (r->at < r->end) {
        if (*r->at == ';') {
            while (r->at < r->end && advance(r) != '\n') {
            }
        } else if (looking_at(r, "#|")) {
            skip_block_comment(r);
        } else if (looking_at(r, "#;")) {
            r->at += 2;
            read_datum(r);
        } else if (isspace((unsigned char)*r->at)) {
            advance(r);
        } else {
            return;
        }
    }
}

static size_t token_length(const reader *r) {
    const char *end = r->at;
    while (end < r->end && (unsigned char)*end > ' ' && !strchr("()[]{}\";'`,", *end)) {
        end++;
    }
    return (size_t)(end - r->at);
}

static bool accept_token(reader *r, const char *token) {
    const bool found = looking_at(r, token) && token_length(r) == strlen(token);
    r->at += found ? strlen(token) : 0;
    return found;
}

bool parse_integer(const char *text, size_t length, value *result) {
    const size_t start = length > 1 && (*text == '-' || *text == '+');
    const intptr_t sign = start && *text == '-' ? -1 : 1;
    intptr_t n = 0;
    bool fits = true;
    for (size_t i = start; i < length; i++) {
        if (!isdigit((unsigned char)text[i])) {
            return false;
        }
        fits = fits && !__builtin_mul_overflow(n, 10, &n) &&
               !__builtin_add_overflow(n, sign * (text[i] - '0'), &n);
    }
    *result = fits && n >= INTEGER_MIN && n <= INTEGER_MAX ? from_integer(n) : FALSE_VALUE;
    return length > 0;
}

static value read_atom(reader *r) {
    if (looking_at(r, "`") || looking_at(r, ",")) {
        fail(r->in, UNDEFINED, "there is no quasiquote; use list and cons");
    }
    if (accept_token(r, "#t") || accept_token(r, "#true")) {
        return TRUE_VALUE;
    }
    if (accept_token(r, "#f") || accept_token(r, "#false")) {
        return FALSE_VALUE;
    }
    const char *const text = r->at;
    const size_t length = token_length(r);
    if (length == 0 || accept_token(r, ".")) {
        fail(r->in, UNDEFINED, (unsigned char)*text > ' ' ? "unexpected %c" : "unexpected byte %d",
             *text);
    }
    r->at += length;
    value v = UNDEFINED;
    if (parse_integer(text, length, &v) && v != FALSE_VALUE) {
        return v;
    }
    const value name = with_tag(intern(r->in, text, length), TAG_SYMBOL);
    if (v == FALSE_VALUE) {
        fail(r->in, name, "integer too large:");
    }
    if (*text == '#') {
        fail(r->in, name, "unknown syntax:");
    }
    const size_t digit = length > 1 && strchr("+-.", *text);
    if (isdigit((unsigned char)text[digit]) && strchr("0123456789.", text[length - 1])) {
        fail(r->in, name, "the only numbers are integers:");
    }
    return name;
}

static char read_escape(reader *r) {
    static const char letters[] = "ntr\\\"";
    static const char meanings[] = "\n\t\r\\\"";
    const char *const letter = memchr(letters, *r->at++, sizeof letters - 1);
    if (!letter) {
        fail(r->in, UNDEFINED, "unknown escape in a string; use \\n, \\t, \\r, \\\\ or \\\"");
    }
    return meanings[letter - letters];
}

static value read_string(reader *r) {
    interp *const in = r->in;
    const unsigned line = in->line;
    char_vec *text = checked(in, WR_VEC_NEW(in->t, char_vec, &char_type));
    WR_ROOT(in->t, text);
    for (r->at++; !looking_at(r, "\"");) {
        need_more(r, line, "string");
        char c = advance(r);
        if (c == '\\') {
            need_more(r, line, "string");
            c = read_escape(r);
        }
        check(in, WR_VEC_PUSH(in->t, text, c));
    }
    r->at++;
    wr_string *const string = wr_string_new(in->t, WR_VEC_DATA(text), WR_VEC_LENGTH(text));
    return with_tag(checked(in, string), TAG_STRING);
}

/* Adds a pair at `*tail`, which a root reaches, and returns the pair. */
static source_pair *append(reader *r, value *tail) {
    source_pair *const added = checked(r->in, wr_alloc(r->in->t, &source_pair_type));
    added->cdr = NIL;
    added->line = r->in->line;
    WR_SET(r->in->t, *tail, with_tag(added, TAG_PAIR));
    return added;
}

/* Reads one more item of a list, and returns the list's new tail. */
static value *read_item(reader *r, value *tail) {
    source_pair *const item = append(r, tail);
    /* Reading allocates, so `item` may be old by now: this store needs the barrier. */
    WR_SET(r->in->t, item->car, read_datum(r));
    skip_space(r);
    return &item->cdr;
}

/* The compiler wants to know beforehand which names the program changes. The prelude's own
 * definitions do not count, which ties its procedures to each other whatever a program redefines.
 */
static void note_changed_name(const reader *r, value form) {
    if (!is_pair(form) || !is_pair(cdr(form))) {
        return;
    }
    const bool assigns = car(form) == with_tag(r->set, TAG_SYMBOL);
    const value target = is_pair(car(cdr(form))) ? car(car(cdr(form))) : car(cdr(form));
    if ((assigns || car(form) == with_tag(r->define, TAG_SYMBOL)) && has_tag(target, TAG_SYMBOL)) {
        symbol *const name = object_of(target);
        name->assigned |= assigns;
        name->definitions += !assigns && r->in->line != 0;
    }
}

static value read_list(reader *r) {
    const unsigned line = r->in->line;
    value list = NIL;
    WR_ROOT_TAGGED(r->in->t, list);
    const char *const closer = *r->at++ == '[' ? "]" : ")";
    skip_space(r);
    for (value *tail = &list; !looking_at(r, closer);) {
        need_more(r, line, "list");
        if (!tail) {
            fail(r->in, UNDEFINED, "expected %s after the item that follows a dot", closer);
        }
        if (list != NIL && accept_token(r, ".")) {
            WR_SET(r->in->t, *tail, read_datum(r));
            skip_space(r);
            tail = NULL;
        } else {
            tail = read_item(r, tail);
        }
    }
    r->at++;
    note_changed_name(r, list);
    return list;
}

static value read_quotation(reader *r) {
    value list = NIL;
    WR_ROOT_TAGGED(r->in->t, list);
    r->at++;
    source_pair *const head = append(r, &list);
    WR_SET(r->in->t, head->car, with_tag(r->quote, TAG_SYMBOL));
    read_item(r, &head->cdr);
    return list;
}

static value read_by_first_character(reader *r) {
    const unsigned line = r->in->line;
    skip_space(r);
    need_more(r, line, "expression");
    if (looking_at(r, "#(")) {
        r->at++;
        r->in->who = "#(...)";
        return list_to_vector(r->in, read_list(r));
    }
    switch (*r->at) {
    case '(':
    case '[':
        return read_list(r);
    case '\'':
        return read_quotation(r);
    case '"':
        return read_string(r);
    default:
        return read_atom(r);
    }
}

static value read_datum(reader *r) {
    if (r->depth++ > MAX_NESTING) {
        fail(r->in, UNDEFINED, "nesting is deeper than %d levels", MAX_NESTING);
    }
    const value datum = read_by_first_character(r);
    r->depth--;
    return datum;
}

value read_program(interp *in, const char *text, size_t length, unsigned line) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    in->line = line;
    reader r = {.in = in, .at = text, .end = text + length};
    r.quote = intern(in, "quote", strlen("quote"));
    r.set = intern(in, "set!", strlen("set!"));
    r.define = intern(in, "define", strlen("define"));
    r.at += looking_at(&r, byte_order_mark) ? strlen(byte_order_mark) : 0;
    value forms = NIL;
    WR_ROOT_TAGGED(in->t, forms);
    skip_space(&r);
    for (value *tail = &forms; r.at < r.end;) {
        tail = read_item(&r, tail);
    }
    return forms;
}
