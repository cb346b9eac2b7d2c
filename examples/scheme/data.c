/* Primitives for strings, vectors, hash tables and weak boxes: Windrow's own, with a tag. None of
 * these moves, and an argument stays alive, so a pointer to one is good for the whole call. */
#include "scheme.h"

#include <inttypes.h>

/* An index below `limit`. */
static size_t expect_index(interp *in, value v, size_t limit) {
    if (expect_integer(in, v) < 0 || (size_t)to_integer(v) >= limit) {
        fail(in, v, "%s: index out of range:", in->who);
    }
    return (size_t)to_integer(v);
}

/* Strings */

static const wr_string *expect_string(interp *in, value v) {
    return expect_object(in, v, TAG_STRING, "a string");
}

static value from_string(interp *in, wr_string *string) {
    return with_tag(checked(in, string), TAG_STRING);
}

static value do_string_length(interp *in, value *args, size_t count) {
    return from_integer((intptr_t)wr_string_code_points(expect_string(in, args[0])));
}

/* Joins the halves, so that each byte is copied only a logarithmic number of times. */
static value do_string_append(interp *in, value *args, size_t count) {
    if (count < 2) {
        return count == 0 ? from_string(in, wr_string_from(in->t, ""))
                          : with_tag(expect_string(in, args[0]), TAG_STRING);
    }
    args[0] = do_string_append(in, args, count / 2);
    const value rest = do_string_append(in, args + count / 2, count - count / 2);
    return from_string(in, wr_string_concat(in->t, object_of(args[0]), object_of(rest)));
}

/* The offset of the character that is `skipped` characters after `offset`. */
static size_t skip_characters(const wr_string *string, size_t offset, size_t skipped) {
    for (uint32_t point = 0; skipped > 0; skipped--) {
        wr_string_next(string, &offset, &point);
    }
    return offset;
}

static value do_substring(interp *in, value *args, size_t count) {
    const wr_string *const string = expect_string(in, args[0]);
    const size_t length = wr_string_code_points(string);
    const size_t end = count == 3 ? expect_index(in, args[2], length + 1) : length;
    const size_t start = expect_index(in, args[1], end + 1);
    const bool ascii = length == wr_string_length(string);
    const size_t from = ascii ? start : skip_characters(string, 0, start);
    const size_t to = ascii ? end : skip_characters(string, from, end - start);
    return from_string(in, wr_string_slice(in->t, string, from, to));
}

static value do_string_equal(interp *in, value *args, size_t count) {
    return from_bool(wr_string_equal(expect_string(in, args[0]), expect_string(in, args[1])));
}

static value do_string_less(interp *in, value *args, size_t count) {
    return from_bool(wr_string_compare(expect_string(in, args[0]), expect_string(in, args[1])) < 0);
}

static value do_number_to_string(interp *in, value *args, size_t count) {
    return from_string(in, wr_string_format(in->t, "%" PRIdPTR, expect_integer(in, args[0])));
}

static value do_string_to_number(interp *in, value *args, size_t count) {
    const wr_string *const string = expect_string(in, args[0]);
    value number = FALSE_VALUE;
    const bool parsed = parse_integer(wr_string_bytes(string), wr_string_length(string), &number);
    return parsed ? number : FALSE_VALUE;
}

static value do_symbol_to_string(interp *in, value *args, size_t count) {
    const symbol *const name = expect_object(in, args[0], TAG_SYMBOL, "a symbol");
    return with_tag(name->name, TAG_STRING);
}

static value do_string_to_symbol(interp *in, value *args, size_t count) {
    wr_string *const name = expect_object(in, args[0], TAG_STRING, "a string");
    return with_tag(intern_weakly(in, name), TAG_SYMBOL);
}

/* Vectors */

static value_vec *expect_vector(interp *in, value v) {
    return expect_object(in, v, TAG_VECTOR, "a vector");
}

static value do_make_vector(interp *in, value *args, size_t count) {
    const size_t length = expect_count(in, args[0]);
    value_vec *const vector =
        checked(in, WR_VEC_WITH_CAPACITY(in->t, value_vec, &wr_tagged_type, length));
    for (size_t i = 0; i < length; i++) {
        check(in, WR_VEC_TRY_PUSH(in->t, vector, count == 2 ? args[1] : from_integer(0)));
    }
    return with_tag(vector, TAG_VECTOR);
}

static value do_vector(interp *in, value *args, size_t count) {
    return with_tag(checked(in, WR_VEC_FROM(in->t, value_vec, &wr_tagged_type, args, count)),
                    TAG_VECTOR);
}

static value do_vector_length(interp *in, value *args, size_t count) {
    return from_integer((intptr_t)WR_VEC_LENGTH(expect_vector(in, args[0])));
}

static value do_vector_ref(interp *in, value *args, size_t count) {
    const value_vec *const vector = expect_vector(in, args[0]);
    return WR_VEC_AT(vector, expect_index(in, args[1], WR_VEC_LENGTH(vector)));
}

static value do_vector_set(interp *in, value *args, size_t count) {
    value_vec *const vector = expect_vector(in, args[0]);
    const size_t index = expect_index(in, args[1], WR_VEC_LENGTH(vector));
    check(in, WR_VEC_SET(in->t, vector, index, args[2]));
    return UNSPECIFIED;
}

static value do_vector_push(interp *in, value *args, size_t count) {
    value_vec *const vector = expect_vector(in, args[0]);
    check(in, WR_VEC_PUSH(in->t, vector, args[1]));
    return UNSPECIFIED;
}

static value do_vector_pop(interp *in, value *args, size_t count) {
    value_vec *const vector = expect_vector(in, args[0]);
    value last = UNDEFINED;
    expect(in, WR_VEC_POP(in->t, vector, &last) == WR_OK, "a vector that is not empty", args[0]);
    return last;
}

static value do_vector_to_list(interp *in, value *args, size_t count) {
    const value_vec *const vector = expect_vector(in, args[0]);
    value list = NIL;
    WR_VEC_FOR_EACH_REVERSE(item, vector) {
        list = cons(in, item, list);
    }
    return list;
}

static value do_list_to_vector(interp *in, value *args, size_t count) {
    return list_to_vector(in, args[0]);
}

/* Hash tables, whose keys are compared with equal? */

static wr_map *expect_table(interp *in, value v) {
    return expect_object(in, v, TAG_TABLE, "a hash table");
}

static uint64_t hash_key(wr_thread *t, wr_word key, void *in) {
    return hash_value(in, key, 0);
}

static bool same_key(wr_thread *t, wr_word a, wr_word b, void *in) {
    return is_equal(in, a, b, 0);
}

static value do_make_table(interp *in, value *args, size_t count) {
    wr_map *const table =
        wr_map_new_custom(in->t, &wr_tagged_type, &wr_tagged_type, hash_key, same_key, in);
    return with_tag(checked(in, table), TAG_TABLE);
}

static value do_table_set(interp *in, value *args, size_t count) {
    check(in, wr_map_put(in->t, expect_table(in, args[0]), args[1], args[2]));
    return UNSPECIFIED;
}

static value do_table_ref(interp *in, value *args, size_t count) {
    value found = UNDEFINED;
    return wr_map_get(in->t, expect_table(in, args[0]), args[1], &found) ? found : args[2];
}

static value do_table_contains(interp *in, value *args, size_t count) {
    return from_bool(wr_map_get(in->t, expect_table(in, args[0]), args[1], NULL));
}

static value do_table_delete(interp *in, value *args, size_t count) {
    wr_map_remove(in->t, expect_table(in, args[0]), args[1], NULL);
    return UNSPECIFIED;
}

static value do_table_count(interp *in, value *args, size_t count) {
    return from_integer((intptr_t)wr_map_count(expect_table(in, args[0])));
}

/* In the order in which the keys were added. */
static value do_table_to_alist(interp *in, value *args, size_t count) {
    value_vec *entries = checked(in, WR_VEC_NEW(in->t, value_vec, &wr_tagged_type));
    WR_ROOT(in->t, entries);
    wr_map_iter iter = wr_map_iterate(expect_table(in, args[0]));
    for (value key = 0, v = 0; wr_map_next(&iter, &key, &v);) {
        check(in, WR_VEC_PUSH(in->t, entries, cons(in, key, v)));
    }
    args[0] = with_tag(entries, TAG_VECTOR);
    return do_vector_to_list(in, args, 1);
}

/* Weak boxes. A wr_weak holds an address, so the box keeps the tag. */

typedef struct weak_box {
    record_kind kind;
    wr_weak *target; /* null if the value is not an object */
    value rest;      /* the tag, or else the whole value */
} weak_box;

WR_TYPE(weak_box_type, weak_box, target);

static value do_make_weak_box(interp *in, value *args, size_t count) {
    const bool is_object = !is_integer(args[0]) && !has_tag(args[0], TAG_IMMEDIATE);
    wr_weak *target = is_object ? checked(in, wr_weak_new(in->t, object_of(args[0]))) : NULL;
    WR_ROOT(in->t, target);
    weak_box *const box = checked(in, wr_alloc(in->t, &weak_box_type));
    *box = (weak_box){RECORD_WEAK_BOX, target, is_object ? args[0] & TAG_MASK : args[0]};
    return with_tag(box, TAG_RECORD);
}

static value do_weak_box_value(interp *in, value *args, size_t count) {
    expect(in, is_record(args[0], RECORD_WEAK_BOX), "a weak box", args[0]);
    const weak_box *const box = object_of(args[0]);
    if (!box->target) {
        return box->rest;
    }
    const void *const object = wr_weak_get(in->t, box->target);
    return object ? (value)object | box->rest : FALSE_VALUE;
}

const primitive data_primitives[] = {
    {"string-length", do_string_length, 1, 1, 0},
    {"string-append", do_string_append, 0, MANY, 0},
    {"substring", do_substring, 2, 3, 0},
    {"string=?", do_string_equal, 2, 2, 0},
    {"string<?", do_string_less, 2, 2, 0},
    {"number->string", do_number_to_string, 1, 1, 0},
    {"string->number", do_string_to_number, 1, 1, 0},
    {"symbol->string", do_symbol_to_string, 1, 1, 0},
    {"string->symbol", do_string_to_symbol, 1, 1, 0},
    {"make-vector", do_make_vector, 1, 2, 0},
    {"vector", do_vector, 0, MANY, 0},
    {"vector-length", do_vector_length, 1, 1, 0},
    {"vector-ref", do_vector_ref, 2, 2, OP_VECTOR_REF},
    {"vector-set!", do_vector_set, 3, 3, 0},
    {"vector-push!", do_vector_push, 2, 2, 0},
    {"vector-pop!", do_vector_pop, 1, 1, 0},
    {"vector->list", do_vector_to_list, 1, 1, 0},
    {"list->vector", do_list_to_vector, 1, 1, 0},
    {"make-hash-table", do_make_table, 0, 0, 0},
    {"hash-table-set!", do_table_set, 3, 3, 0},
    {"hash-table-ref/default", do_table_ref, 3, 3, 0},
    {"hash-table-contains?", do_table_contains, 2, 2, 0},
    {"hash-table-delete!", do_table_delete, 2, 2, 0},
    {"hash-table-count", do_table_count, 1, 1, 0},
    {"hash-table->alist", do_table_to_alist, 1, 1, 0},
    {"make-weak-box", do_make_weak_box, 1, 1, 0},
    {"weak-box-value", do_weak_box_value, 1, 1, 0},
    {0},
};
