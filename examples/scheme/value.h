/* Scheme values. A value is one word, and its low four bits say what it is. So objects need no
 * header, and a pair takes 16 bytes. main.c gives the collector the same rule. */
#ifndef SCHEME_VALUE_H
#define SCHEME_VALUE_H

#include <windrow.h>

typedef wr_word value;

/* Odd words are integers. The collector takes every even word for an address, and ignores those
 * outside the heap: the constants below, and primitives, which are static. */
typedef enum tag {
    TAG_IMMEDIATE = 0,
    TAG_PAIR = 2,
    TAG_CLOSURE = 4,
    TAG_SYMBOL = 6,
    TAG_STRING = 8,  /* a wr_string */
    TAG_VECTOR = 10, /* a value_vec */
    TAG_TABLE = 12,  /* a wr_map */
    TAG_RECORD = 14  /* a rarer object, which starts with its record_kind */
} tag;

#define TAG_MASK ((value)15)

#define UNDEFINED ((value)0x00) /* in a variable that has no value yet */
#define FALSE_VALUE ((value)0x10)
#define TRUE_VALUE ((value)0x20)
#define NIL ((value)0x30)
#define UNSPECIFIED ((value)0x40)
#define SUSPENDED ((value)0x50) /* from a primitive: the task must wait for its result */

#define INTEGER_MAX (INTPTR_MAX / 2)
#define INTEGER_MIN (INTPTR_MIN / 2)

typedef WR_RAW_VEC(value) value_vec;

/* Pairs and closures are movable: there are many, and most die young. The other types stay where
 * they are, so C code may hold a plain pointer to one for as long as something keeps it alive. */

typedef struct pair {
    value car, cdr;
} pair;

/* A pair that the reader made. It never moves, and knows the line on which its car starts. */
typedef struct source_pair {
    value car, cdr;
    unsigned line;
} source_pair;

typedef struct symbol {
    wr_string *name;
    value global;
    const struct special_form *special;
    bool assigned;      /* the program has a set! of this name somewhere */
    size_t definitions; /* and this many defines */
} symbol;

/* A compiled lambda. Instructions are odd, like integers, so constants can stand among them. */
typedef struct code {
    symbol *name;
    unsigned *lines;      /* of each word; 0 in the prelude */
    unsigned required;    /* parameters, not counting one for the rest */
    unsigned return_slot; /* the slot after the parameters */
    value words[];
} code;

typedef struct closure {
    code *code;
    value captured[];
} closure;

typedef enum record_kind { RECORD_TASK, RECORD_WEAK_BOX } record_kind;

WR_DECLARE_TYPE(pair_type);

static inline bool has_tag(value v, tag expected) {
    return (v & TAG_MASK) == expected;
}

static inline value with_tag(const void *object, tag kind) {
    return (value)object | kind;
}

static inline void *object_of(value v) {
    return (void *)(v & ~TAG_MASK);
}

static inline bool is_integer(value v) {
    return v & 1;
}

static inline value from_integer(intptr_t n) {
    return (value)n << 1 | 1;
}

static inline intptr_t to_integer(value v) {
    return (intptr_t)v >> 1;
}

static inline value from_bool(bool truth) {
    return truth ? TRUE_VALUE : FALSE_VALUE;
}

static inline bool is_pair(value v) {
    return has_tag(v, TAG_PAIR);
}

static inline bool is_primitive(value v) {
    return has_tag(v, TAG_IMMEDIATE) && v > SUSPENDED;
}

static inline bool is_record(value v, record_kind kind) {
    return has_tag(v, TAG_RECORD) && *(const record_kind *)object_of(v) == kind;
}

static inline pair *as_pair(value v) {
    return (pair *)(v - TAG_PAIR);
}

static inline value car(value v) {
    return as_pair(v)->car;
}

static inline value cdr(value v) {
    return as_pair(v)->cdr;
}

#endif
