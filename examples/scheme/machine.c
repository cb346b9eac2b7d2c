/* The machine that runs compiled code. scheme.h lists its instructions, and emit.h describes a
 * frame. Scheme calls use no C stack.
 *
 * The stack is outside the heap, so stores to it need no barrier. It is one precise frame, whose
 * length is set before each safepoint. The collector rewrites its slots when objects move, and so
 * the machine keeps no heap address across a safepoint, except pc: code does not move. */
#ifndef __clang__
#pragma GCC optimize("no-crossjumping", "no-gcse") /* which would merge the jumps of NEXT */
#endif

#include "scheme.h"

#include <string.h>

#define HOT static inline __attribute__((always_inline))

WR_TAIL_TYPE(closure_type, WR_MOVABLE, NULL, captured, &wr_tagged_type, closure, code);

HOT const closure *closure_in(const value *slot) {
    return (const closure *)(*slot - TAG_CLOSURE);
}

/* Tells the collector that the slots below `top` are live. */
HOT void set_top(interp *in, const value *top) {
    in->stack_frame.count = (size_t)(top - in->stack);
}

value make_closure(interp *in, code *body, const value *captured, size_t count) {
    WR_ROOT(in->t, body);
    closure *const made = checked(in, wr_alloc_tail(in->t, &closure_type, count));
    made->code = body;
    for (size_t i = 0; i < count; i++) {
        made->captured[i] = captured[i];
    }
    return with_tag(made, TAG_CLOSURE);
}

HOT void check_arity(interp *in, const char *name, size_t count, size_t least, size_t most) {
    if (WR_UNLIKELY(count < least || count > most)) {
        const char *const bound = count < least ? "at least " : "at most ";
        const size_t expected = count < least ? least : most;
        fail(in, UNDEFINED, "%s: expected %s%zu argument%s, got %zu", name,
             least == most ? "" : bound, expected, expected == 1 ? "" : "s", count);
    }
}

/* Checks the number of arguments above `callee`, and gathers the rest of them into a list. */
static void fit_arguments(interp *in, const code *body, value *callee, size_t count) {
    const bool has_rest = body->return_slot > body->required + 1;
    check_arity(in, body->name ? wr_string_bytes(body->name->name) : "lambda", count,
                body->required, has_rest ? MANY : body->required);
    value *const rest = callee + 1 + body->required;
    *rest = list_of(in, rest, count - body->required);
}

/* For a few words, which a call of memmove would take longer over. */
HOT void copy_down(value *to, const volatile value *from, size_t count) {
    for (size_t i = 0; i < count; i++) {
        to[i] = from[i];
    }
}

HOT void enter_closure(interp *in, registers *r, value *callee, size_t count, size_t tail_slot) {
    /* With the one in loop_back, this keeps code that does not allocate from holding up a pause. */
    set_top(in, callee + 1 + count);
    wr_safepoint(in->t);
    if (WR_UNLIKELY(callee > in->stack + SPILL_WORDS)) {
        /* Half stays, so that a recursion that goes up and down does not copy at every turn. */
        const size_t shift = spill_frames(in, SPILL_WORDS / 2);
        callee -= shift;
        r->fp -= shift;
    }
    const code *const body = closure_in(callee)->code;
    if (WR_UNLIKELY(count != body->required || count + 1 != body->return_slot)) {
        fit_arguments(in, body, callee, count);
    }
    value back = return_address(r->pc);
    if (tail_slot != 0) {
        back = r->fp[tail_slot];
        copy_down(r->fp, callee, body->return_slot);
    } else {
        in->at.fp = r->fp = callee;
    }
    r->fp[body->return_slot] = back;
    r->pc = body->words;
}

/* Turns (apply f a... list) into a call of f, and returns its number of arguments. */
static size_t spread_arguments(interp *in, value *callee, size_t count) {
    in->who = "apply";
    value list = callee[count];
    const intptr_t length = list_length(list);
    expect(in, length >= 0, "a list", list);
    if (count + (size_t)length > MAX_ARGUMENTS) {
        fail(in, UNDEFINED, "apply: more than %d arguments", MAX_ARGUMENTS);
    }
    memmove(callee, callee + 1, (count - 1) * sizeof *callee);
    for (count -= 2; list != NIL; list = cdr(list)) {
        callee[++count] = car(list);
    }
    return count;
}

/* Returns false if the task must be suspended. */
HOT bool call_primitive(interp *in, const primitive *p, value *args, size_t count, value *result) {
    set_top(in, args + count);
    in->who = p->name;
    *result = p->function(in, args, count);
    return *result != SUSPENDED;
}

/* A primitive in tail position is called like any other, and the next instruction returns its
 * result. Returns false if the task must be suspended. */
HOT bool call_value(interp *in, registers *r, value *callee, size_t count, size_t tail_slot) {
    while (WR_UNLIKELY(!has_tag(*callee, TAG_CLOSURE))) {
        if (!is_primitive(*callee)) {
            fail(in, *callee, "expected a procedure, got");
        }
        const primitive *const p = object_of(*callee);
        check_arity(in, p->name, count, p->least, p->most);
        if (p->function) {
            return call_primitive(in, p, callee + 1, count, callee);
        }
        count = spread_arguments(in, callee, count);
    }
    enter_closure(in, r, callee, count, tail_slot);
    return true;
}

/* An instruction that cannot accept its operands leaves it to its primitive to say why. */
static __attribute__((cold, noinline)) value refuse(interp *in, opcode op, value b, value c) {
    value args[] = {b, c};
    in->who = in->inlined[op]->name;
    return in->inlined[op]->function(in, args, is_unary(op) ? 1 : 2);
}

HOT value pair_field(interp *in, opcode op, value b) {
    if (WR_UNLIKELY(!is_pair(b))) {
        return refuse(in, op, b, b);
    }
    return op == OP_CAR ? car(b) : cdr(b);
}

HOT value vector_item(interp *in, value b, value c) {
    const value_vec *const vector = object_of(b);
    if (WR_UNLIKELY(!has_tag(b, TAG_VECTOR) || !is_integer(c) ||
                    (size_t)to_integer(c) >= WR_VEC_LENGTH(vector))) {
        return refuse(in, OP_VECTOR_REF, b, c);
    }
    return WR_VEC_AT(vector, (size_t)to_integer(c));
}

/* Works on integers as they are stored, doubled and plus one. */
HOT value arithmetic(interp *in, opcode op, value b, value c) {
    const intptr_t x = (intptr_t)b;
    const intptr_t y = (intptr_t)c;
    intptr_t result = 0;
    if (WR_UNLIKELY(!is_integer(b & c))) {
        return refuse(in, op, b, c);
    }
    switch (op) {
    case OP_ADD:
        return __builtin_add_overflow(x, y - 1, &result) ? refuse(in, op, b, c) : (value)result;
    case OP_SUBTRACT:
        return __builtin_sub_overflow(x, y - 1, &result) ? refuse(in, op, b, c) : (value)result;
    case OP_MULTIPLY:
        return __builtin_mul_overflow(x >> 1, y - 1, &result) ? refuse(in, op, b, c)
                                                              : (value)result + 1;
    case OP_QUOTIENT:
        return y <= 1 ? refuse(in, op, b, c) : from_integer((x >> 1) / (y >> 1));
    default:
        return y <= 1 ? refuse(in, op, b, c) : from_integer((x >> 1) % (y >> 1));
    }
}

HOT bool compare(interp *in, opcode op, value b, value c) {
    const intptr_t x = (intptr_t)b;
    const intptr_t y = (intptr_t)c;
    if (WR_UNLIKELY(!is_integer(b & c))) {
        return refuse(in, op, b, c) != FALSE_VALUE;
    }
    switch (op) {
    case OP_LESS:
        return x < y;
    case OP_GREATER:
        return x > y;
    case OP_AT_MOST:
        return x <= y;
    case OP_AT_LEAST:
        return x >= y;
    default:
        return x == y;
    }
}

/* Takes the conditional jump that follows a test, or steps over it. */
HOT void decide(registers *r, bool truth) {
    const value jump = *r->pc++;
    if (truth == (field_op(jump) == OP_JUMP_IF)) {
        r->pc += field_distance(jump);
    }
}

HOT const value *place_of_c(registers *r, value instruction) {
    return field_c(instruction) ? r->fp + field_c(instruction) : r->pc++;
}

/* The operands are roots where they lie, so this allocates first and reads them afterwards. Any
 * that is a temporary lies at `a` or just above. */
HOT value make_pair(interp *in, value *a, const value *b, const value *c) {
    set_top(in, c == a + 1 ? a + 2 : a + (b == a || c == a));
    pair *const p = checked(in, wr_alloc(in->t, &pair_type));
    *p = (pair){*b, *c};
    return with_tag(p, TAG_PAIR);
}

HOT void loop_back(interp *in, registers *r, const value *from, size_t count, value *to) {
    copy_down(to, from, count);
    r->pc -= to_integer(*r->pc);
    set_top(in, to + count);
    wr_safepoint(in->t);
}

HOT value defined(interp *in, value v, value name, const char *complaint) {
    if (WR_UNLIKELY(v == UNDEFINED)) {
        fail(in, name, "%s", complaint);
    }
    return v;
}

HOT value load_global(interp *in, value name) {
    return defined(in, ((const symbol *)object_of(name))->global, name, "unbound variable:");
}

static void store_global(interp *in, value name, value v) {
    WR_SET(in->t, ((symbol *)object_of(name))->global, v);
}

/* A box is a pair that uses only its car. */
static void store_box(interp *in, value box, value v) {
    WR_SET(in->t, as_pair(box)->car, v);
}

/* Each instruction ends in a jump of its own to the next, which processors predict better than one
 * shared `switch`. */
#define NEXT                         \
    do {                             \
        i = *r.pc++;                 \
        in->at.pc = r.pc;            \
        goto *handlers[field_op(i)]; \
    } while (0)
#define A (r.fp[field_a(i)])
#define B (r.fp[field_b(i)])
#define C (*place_of_c(&r, i))
#define K (*r.pc++)

/* clang-format off */
value run_machine(interp *in) {
    static const void *const handlers[OP_COUNT] = {
        [OP_CONSTANT] = &&constant, [OP_MOVE] = &&move, [OP_CAPTURED] = &&captured,
        [OP_GLOBAL] = &&global, [OP_DEFINE] = &&define, [OP_SET_GLOBAL] = &&set_global,
        [OP_BOX] = &&box, [OP_UNBOX] = &&unbox, [OP_SET_BOX] = &&set_box, [OP_CLOSURE] = &&closure,
        [OP_JUMP] = &&jump, [OP_JUMP_IF] = &&jump_if, [OP_JUMP_UNLESS] = &&jump_unless,
        [OP_LOOP] = &&loop, [OP_PRIMITIVE] = &&primitive, [OP_CALL] = &&call,
        [OP_TAIL_CALL] = &&tail_call, [OP_RETURN] = &&leave, [OP_BOTTOM] = &&bottom,
        [OP_CAR] = &&car, [OP_CDR] = &&cdr, [OP_ADD] = &&add, [OP_SUBTRACT] = &&subtract,
        [OP_MULTIPLY] = &&multiply, [OP_QUOTIENT] = &&quotient, [OP_REMAINDER] = &&remainder,
        [OP_CONS] = &&cons, [OP_VECTOR_REF] = &&vector_ref, [OP_IS_NULL] = &&is_null,
        [OP_IS_PAIR] = &&is_pair, [OP_IS_ZERO] = &&is_zero, [OP_EQUAL] = &&equal,
        [OP_LESS] = &&less, [OP_GREATER] = &&greater, [OP_AT_MOST] = &&at_most,
        [OP_AT_LEAST] = &&at_least, [OP_IS_EQ] = &&is_eq};
    registers r = in->at;
    value i = 0;
    NEXT;

constant:    A = K; NEXT;
move:        A = B; NEXT;
captured:    A = closure_in(r.fp)->captured[field_b(i)]; NEXT;
global:      A = load_global(in, K); NEXT;
set_global:  load_global(in, *r.pc); /* and on into the next */
define:      store_global(in, K, A); NEXT;
box:         set_top(in, &A); B = cons(in, B, NIL); NEXT;
unbox:       A = defined(in, car(B), K, "used before its definition:"); NEXT;
set_box:     store_box(in, B, A); NEXT;
closure:     set_top(in, &A + field_b(i)); A = make_closure(in, object_of(K), &A, field_b(i)); NEXT;

jump_if:     if (A != FALSE_VALUE) { goto jump; } NEXT;
jump_unless: if (A == FALSE_VALUE) { goto jump; } NEXT;
jump:        r.pc += field_distance(i); NEXT;
loop:        loop_back(in, &r, &A, field_b(i), r.fp + field_c(i)); NEXT;

primitive:   if (!call_primitive(in, object_of(K), &A, field_b(i), &A)) { goto suspend; } NEXT;
call:        if (!call_value(in, &r, &A, field_b(i), 0)) { goto suspend; } NEXT;
tail_call:   if (!call_value(in, &r, &A, field_b(i), field_c(i))) { goto suspend; } NEXT;
leave:       r.fp[0] = A; leave_frame(&r, field_b(i)); in->at.fp = r.fp; NEXT;
suspend:     set_top(in, &A); in->at.pc = r.pc; return SUSPENDED;
bottom:      if (!in->segments) { return A; } restore_segment(in, A); r = in->at; NEXT;

car:         A = pair_field(in, OP_CAR, B); NEXT;
cdr:         A = pair_field(in, OP_CDR, B); NEXT;
add:         A = arithmetic(in, OP_ADD, B, C); NEXT;
subtract:    A = arithmetic(in, OP_SUBTRACT, B, C); NEXT;
multiply:    A = arithmetic(in, OP_MULTIPLY, B, C); NEXT;
quotient:    A = arithmetic(in, OP_QUOTIENT, B, C); NEXT;
remainder:   A = arithmetic(in, OP_REMAINDER, B, C); NEXT;
cons:        A = make_pair(in, &A, &B, &C); NEXT;
vector_ref:  A = vector_item(in, B, C); NEXT;

is_null:     decide(&r, B == NIL); NEXT;
is_pair:     decide(&r, is_pair(B)); NEXT;
is_zero:     decide(&r, compare(in, OP_IS_ZERO, B, from_integer(0))); NEXT;
equal:       decide(&r, compare(in, OP_EQUAL, B, C)); NEXT;
less:        decide(&r, compare(in, OP_LESS, B, C)); NEXT;
greater:     decide(&r, compare(in, OP_GREATER, B, C)); NEXT;
at_most:     decide(&r, compare(in, OP_AT_MOST, B, C)); NEXT;
at_least:    decide(&r, compare(in, OP_AT_LEAST, B, C)); NEXT;
is_eq:       decide(&r, B == C); NEXT;
}
/* clang-format on */
