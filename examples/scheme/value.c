/* Making, comparing and hashing values. */
#include "scheme.h"

WR_DEFINE_TYPE(pair_type, WR_MOVABLE, NULL, pair, WR_TAGGED(car), WR_TAGGED(cdr));
WR_TYPE(symbol_type, symbol, name, WR_TAGGED(global));

value list_of(interp *in, const value *items, size_t count) {
    value list = NIL;
    while (count > 0) {
        list = cons(in, items[--count], list);
    }
    return list;
}

value list_to_vector(interp *in, value list) {
    const intptr_t length = list_length(list);
    expect(in, length >= 0, "a list", list);
    WR_ROOT_TAGGED(in->t, list);
    value_vec *const vector =
        checked(in, WR_VEC_WITH_CAPACITY(in->t, value_vec, &wr_tagged_type, (size_t)length));
    for (; list != NIL; list = cdr(list)) {
        check(in, WR_VEC_TRY_PUSH(in->t, vector, car(list)));
    }
    return with_tag(vector, TAG_VECTOR);
}

symbol *intern(interp *in, const char *name, size_t length) {
    wr_word found = 0;
    if (wr_map_get_text(in->t, in->symbols, name, length, NULL, &found)) {
        return (symbol *)found;
    }
    wr_string *text = checked(in, wr_string_new(in->t, name, length));
    WR_ROOT(in->t, text);
    symbol *const made = checked(in, wr_alloc(in->t, &symbol_type));
    made->name = text;
    check(in, wr_map_put(in->t, in->symbols, (wr_word)text, (wr_word)made));
    return made;
}

static void purge_symbols(interp *in) {
    wr_map_iter iter = wr_map_iterate(in->made_symbols);
    for (wr_word name = 0, weak = 0; wr_map_next(&iter, &name, &weak);) {
        if (wr_weak_is_empty(in->t, (const wr_weak *)weak)) {
            wr_map_remove(in->t, in->made_symbols, name, NULL);
        }
    }
    in->purge_at = 2 * wr_map_count(in->made_symbols) + 1024;
}

symbol *intern_weakly(interp *in, wr_string *name) {
    wr_word found = 0;
    if (wr_map_get(in->t, in->symbols, (wr_word)name, &found)) {
        return (symbol *)found;
    }
    const bool known = wr_map_get(in->t, in->made_symbols, (wr_word)name, &found);
    symbol *made = known ? wr_weak_get(in->t, (const wr_weak *)found) : NULL;
    if (made) {
        return made;
    }
    if (wr_map_count(in->made_symbols) >= in->purge_at) {
        purge_symbols(in);
    }
    made = checked(in, wr_alloc(in->t, &symbol_type));
    made->name = name;
    WR_ROOT(in->t, made);
    const wr_weak *const weak = checked(in, wr_weak_new(in->t, made));
    check(in, wr_map_put(in->t, in->made_symbols, (wr_word)name, (wr_word)weak));
    return made;
}

/* The landmark moves up after 1, 2, 4... steps, so a cycle soon leads back to it. */
bool walk_on(list_walk *walk) {
    if ((walk->steps & (walk->steps - 1)) == 0) {
        walk->landmark = walk->at;
    }
    walk->steps++;
    walk->at = cdr(walk->at);
    return walk->at != walk->landmark;
}

intptr_t list_length(value list) {
    list_walk walk = {.at = list};
    while (is_pair(walk.at) && walk_on(&walk)) {
    }
    return walk.at == NIL ? (intptr_t)walk.steps : -1;
}

static void check_depth(interp *in, bool ok) {
    if (!ok) {
        fail(in, UNDEFINED, "%s: the data is circular or nested too deeply", in->who);
    }
}

static bool vectors_equal(interp *in, const value_vec *a, const value_vec *b, unsigned depth) {
    bool equal = WR_VEC_LENGTH(a) == WR_VEC_LENGTH(b);
    for (size_t i = 0; equal && i < WR_VEC_LENGTH(a); i++) {
        equal = is_equal(in, WR_VEC_AT(a, i), WR_VEC_AT(b, i), depth + 1);
    }
    return equal;
}

bool is_equal(interp *in, value a, value b, unsigned depth) {
    check_depth(in, depth < MAX_DATA_DEPTH);
    for (list_walk walk = {.at = a}; a != b && is_pair(a) && is_pair(b); a = walk.at, b = cdr(b)) {
        if (!is_equal(in, car(a), car(b), depth + 1)) {
            return false;
        }
        check_depth(in, walk_on(&walk));
    }
    if (a != b && has_tag(a, TAG_VECTOR) && has_tag(b, TAG_VECTOR)) {
        return vectors_equal(in, object_of(a), object_of(b), depth);
    }
    if (has_tag(a, TAG_STRING) && has_tag(b, TAG_STRING)) {
        return wr_string_equal(object_of(a), object_of(b));
    }
    return a == b;
}

static uint64_t combine(uint64_t first, uint64_t second) {
    const uint64_t both[] = {first, second};
    return wr_hash_bytes(both, sizeof both);
}

uint64_t hash_value(interp *in, value v, unsigned depth) {
    check_depth(in, depth < MAX_DATA_DEPTH);
    if (is_integer(v) || has_tag(v, TAG_IMMEDIATE)) {
        return wr_hash_bytes(&v, sizeof v);
    }
    if (has_tag(v, TAG_STRING)) {
        return wr_string_hash(object_of(v));
    }
    uint64_t hash = 0;
    if (has_tag(v, TAG_VECTOR)) {
        const value_vec *const vector = object_of(v);
        WR_VEC_FOR_EACH(item, vector) {
            hash = combine(hash, hash_value(in, item, depth + 1));
        }
        return hash;
    }
    if (is_pair(v)) {
        list_walk walk = {.at = v};
        while (is_pair(walk.at)) {
            hash = combine(hash, hash_value(in, car(walk.at), depth + 1));
            check_depth(in, walk_on(&walk));
        }
        return combine(hash, hash_value(in, walk.at, depth));
    }
    /* Not the address, which changes when a closure moves. */
    return wr_identity_hash(in->t, object_of(v));
}
