/* Primitives for integers, pairs, types and output. */
#include "scheme.h"

#include <string.h>

/* Integers */

static intptr_t fitting(interp *in, bool overflowed, const intptr_t *n) {
    if (overflowed || *n < INTEGER_MIN || *n > INTEGER_MAX) {
        fail(in, UNDEFINED, "%s: integer overflow", in->who);
    }
    return *n;
}

static value do_add(interp *in, value *args, size_t count) {
    intptr_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        fitting(in, __builtin_add_overflow(sum, expect_integer(in, args[i]), &sum), &sum);
    }
    return from_integer(sum);
}

static value do_subtract(interp *in, value *args, size_t count) {
    intptr_t rest = count > 1 ? expect_integer(in, args[0]) : 0;
    for (size_t i = count > 1; i < count; i++) {
        fitting(in, __builtin_sub_overflow(rest, expect_integer(in, args[i]), &rest), &rest);
    }
    return from_integer(rest);
}

static value do_multiply(interp *in, value *args, size_t count) {
    intptr_t total = 1;
    for (size_t i = 0; i < count; i++) {
        fitting(in, __builtin_mul_overflow(total, expect_integer(in, args[i]), &total), &total);
    }
    return from_integer(total);
}

static intptr_t expect_divisor(interp *in, value v) {
    if (expect_integer(in, v) == 0) {
        fail(in, UNDEFINED, "%s: division by zero", in->who);
    }
    return to_integer(v);
}

static value do_quotient(interp *in, value *args, size_t count) {
    const intptr_t quotient = expect_integer(in, args[0]) / expect_divisor(in, args[1]);
    return from_integer(fitting(in, false, &quotient));
}

static value do_remainder(interp *in, value *args, size_t count) {
    return from_integer(expect_integer(in, args[0]) % expect_divisor(in, args[1]));
}

static value do_modulo(interp *in, value *args, size_t count) {
    const intptr_t rest = to_integer(do_remainder(in, args, count));
    const intptr_t divisor = to_integer(args[1]);
    return from_integer(rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest);
}

static value do_divide(interp *in, value *args, size_t count) {
    if (do_remainder(in, args, count) != from_integer(0)) {
        fail(in, UNDEFINED, "/: the result is not an integer; use quotient");
    }
    return do_quotient(in, args, count);
}

/* Serves all five comparisons, whose names spell out the orders that they accept. */
static value do_compare(interp *in, value *args, size_t count) {
    intptr_t x = expect_integer(in, args[0]);
    bool holds = true;
    for (size_t i = 1; i < count; i++) {
        const intptr_t y = expect_integer(in, args[i]);
        holds = holds && strchr(in->who, "<=>"[(x >= y) + (x > y)]);
        x = y;
    }
    return from_bool(holds);
}

/* Pairs */

static pair *expect_pair(interp *in, value v) {
    return expect_object(in, v, TAG_PAIR, "a pair");
}

static value do_cons(interp *in, value *args, size_t count) {
    return cons(in, args[0], args[1]);
}

/* Serves car, cdr, cadr and their kin, by reading its name backwards. */
static value do_cxr(interp *in, value *args, size_t count) {
    value v = args[0];
    for (const char *step = strchr(in->who, 'r') - 1; *step != 'c'; step--) {
        v = *step == 'a' ? expect_pair(in, v)->car : expect_pair(in, v)->cdr;
    }
    return v;
}

static value do_set_car(interp *in, value *args, size_t count) {
    WR_SET(in->t, expect_pair(in, args[0])->car, args[1]);
    return UNSPECIFIED;
}

static value do_set_cdr(interp *in, value *args, size_t count) {
    WR_SET(in->t, expect_pair(in, args[0])->cdr, args[1]);
    return UNSPECIFIED;
}

static value do_list(interp *in, value *args, size_t count) {
    return list_of(in, args, count);
}

static value do_length(interp *in, value *args, size_t count) {
    const intptr_t length = list_length(args[0]);
    expect(in, length >= 0, "a list", args[0]);
    return from_integer(length);
}

/* The items of `list` in reverse, in front of `tail`. */
static value reverse_onto(interp *in, value list, value tail) {
    expect(in, list_length(list) >= 0, "a list", list);
    WR_ROOT_TAGGED(in->t, list);
    for (; list != NIL; list = cdr(list)) {
        tail = cons(in, car(list), tail);
    }
    return tail;
}

static value do_reverse(interp *in, value *args, size_t count) {
    return reverse_onto(in, args[0], NIL);
}

static value do_append(interp *in, value *args, size_t count) {
    for (; count > 1; count--) {
        /* Two statements, because the first may move what args[count - 1] points at. */
        const value reversed = reverse_onto(in, args[count - 2], NIL);
        args[count - 2] = reverse_onto(in, reversed, args[count - 1]);
    }
    return count == 0 ? NIL : args[0];
}

/* Types */

#define PREDICATE(name, condition)                             \
    static value name(interp *in, value *args, size_t count) { \
        const value v = args[0];                               \
        return from_bool(condition);                           \
    }

PREDICATE(do_not, v == FALSE_VALUE)
PREDICATE(do_is_null, v == NIL)
PREDICATE(do_is_pair, is_pair(v))
PREDICATE(do_is_zero, expect_integer(in, v) == 0)
PREDICATE(do_is_even, expect_integer(in, v) % 2 == 0)
PREDICATE(do_is_odd, expect_integer(in, v) % 2 != 0)
PREDICATE(do_is_list, list_length(v) >= 0)
PREDICATE(do_is_integer, is_integer(v))
PREDICATE(do_is_boolean, v == TRUE_VALUE || v == FALSE_VALUE)
PREDICATE(do_is_symbol, has_tag(v, TAG_SYMBOL))
PREDICATE(do_is_string, has_tag(v, TAG_STRING))
PREDICATE(do_is_vector, has_tag(v, TAG_VECTOR))
PREDICATE(do_is_table, has_tag(v, TAG_TABLE))
PREDICATE(do_is_task, is_record(v, RECORD_TASK))
PREDICATE(do_is_procedure, has_tag(v, TAG_CLOSURE) || is_primitive(v))
PREDICATE(do_is_eq, v == args[1])
PREDICATE(do_is_equal, is_equal(in, v, args[1], 0))

/* Output */

static value output(interp *in, value v, bool quoted) {
    if (!print(stdout, v, quoted, SIZE_MAX)) {
        fail(in, UNDEFINED, "%s: the data is circular or nested too deeply", in->who);
    }
    return UNSPECIFIED;
}

static value do_display(interp *in, value *args, size_t count) {
    return output(in, args[0], false);
}

static value do_write(interp *in, value *args, size_t count) {
    return output(in, args[0], true);
}

static value do_newline(interp *in, value *args, size_t count) {
    (void)putchar('\n');
    return UNSPECIFIED;
}

static value do_exit(interp *in, value *args, size_t count) {
    const value status = count == 0 ? TRUE_VALUE : args[0];
    exit_program(is_integer(status) ? (uint8_t)to_integer(status) : status == FALSE_VALUE);
}

static value do_error(interp *in, value *args, size_t count) {
    begin_error(in, current_line(in));
    for (size_t i = 0; i < count; i++) {
        (void)fputs(i == 0 ? "" : " ", stderr);
        print_briefly(args[i], i > 0);
    }
    end_error();
}

const primitive core_primitives[] = {
    {"+", do_add, 0, MANY, OP_ADD},
    {"-", do_subtract, 1, MANY, OP_SUBTRACT},
    {"*", do_multiply, 0, MANY, OP_MULTIPLY},
    {"/", do_divide, 2, 2, 0},
    {"quotient", do_quotient, 2, 2, OP_QUOTIENT},
    {"remainder", do_remainder, 2, 2, OP_REMAINDER},
    {"modulo", do_modulo, 2, 2, 0},
    {"=", do_compare, 1, MANY, OP_EQUAL},
    {"<", do_compare, 1, MANY, OP_LESS},
    {">", do_compare, 1, MANY, OP_GREATER},
    {"<=", do_compare, 1, MANY, OP_AT_MOST},
    {">=", do_compare, 1, MANY, OP_AT_LEAST},
    {"cons", do_cons, 2, 2, OP_CONS},
    {"car", do_cxr, 1, 1, OP_CAR},
    {"cdr", do_cxr, 1, 1, OP_CDR},
    {"caar", do_cxr, 1, 1, OP_CAR},
    {"cadr", do_cxr, 1, 1, OP_CAR},
    {"cdar", do_cxr, 1, 1, OP_CAR},
    {"cddr", do_cxr, 1, 1, OP_CAR},
    {"caddr", do_cxr, 1, 1, OP_CAR},
    {"cdddr", do_cxr, 1, 1, OP_CAR},
    {"caadr", do_cxr, 1, 1, OP_CAR},
    {"cadar", do_cxr, 1, 1, OP_CAR},
    {"cdadr", do_cxr, 1, 1, OP_CAR},
    {"cadddr", do_cxr, 1, 1, OP_CAR},
    {"set-car!", do_set_car, 2, 2, 0},
    {"set-cdr!", do_set_cdr, 2, 2, 0},
    {"list", do_list, 0, MANY, 0},
    {"length", do_length, 1, 1, 0},
    {"reverse", do_reverse, 1, 1, 0},
    {"append", do_append, 0, MANY, 0},
    {"apply", NULL, 2, MANY, 0}, /* the machine does this one */
    {"not", do_not, 1, 1, OP_NOT},
    {"null?", do_is_null, 1, 1, OP_IS_NULL},
    {"pair?", do_is_pair, 1, 1, OP_IS_PAIR},
    {"zero?", do_is_zero, 1, 1, OP_IS_ZERO},
    {"even?", do_is_even, 1, 1, 0},
    {"odd?", do_is_odd, 1, 1, 0},
    {"list?", do_is_list, 1, 1, 0},
    {"integer?", do_is_integer, 1, 1, 0},
    {"number?", do_is_integer, 1, 1, 0},
    {"boolean?", do_is_boolean, 1, 1, 0},
    {"symbol?", do_is_symbol, 1, 1, 0},
    {"string?", do_is_string, 1, 1, 0},
    {"vector?", do_is_vector, 1, 1, 0},
    {"hash-table?", do_is_table, 1, 1, 0},
    {"task?", do_is_task, 1, 1, 0},
    {"procedure?", do_is_procedure, 1, 1, 0},
    {"eq?", do_is_eq, 2, 2, OP_IS_EQ},
    {"eqv?", do_is_eq, 2, 2, OP_IS_EQ},
    {"equal?", do_is_equal, 2, 2, 0},
    {"display", do_display, 1, 1, 0},
    {"write", do_write, 1, 1, 0},
    {"newline", do_newline, 0, 0, 0},
    {"exit", do_exit, 0, 1, 0},
    {"error", do_error, 1, MANY, 0},
    {0},
};
