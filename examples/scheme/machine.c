/* The machine that runs compiled code. scheme.h lists its instructions, and emit.h describes a
 * frame. Scheme calls use no C stack.
 *
 * The stack is outside the heap, so stores to it need no barrier. It is one precise frame, whose
 * length is set before each safepoint. The collector rewrites its slots when objects move, and so
 * the machine keeps no heap address across a safepoint, except pc: code does not move. */
#include "scheme.h"

#include <string.h>

#define HOT static inline __attribute__((always_inline))

WR_TAIL_TYPE(closure_type, WR_MOVABLE, captured, &wr_tagged_type, closure, code);

/* A task starts with its thunk in slot 1. */
const value task_entry[] = {INSTRUCTION(OP_CALL, 1, 0, 0), INSTRUCTION(OP_HALT, 1, 0, 0)};

typedef struct registers {
    const value *pc;
    value *fp;
} registers;

HOT size_t field_a(value instruction) {
    return (uint16_t)(instruction >> 16);
}

HOT size_t field_b(value instruction) {
    return (uint16_t)(instruction >> 32);
}

HOT size_t field_c(value instruction) {
    return instruction >> 48;
}

HOT const closure *closure_in(const value *slot) {
    return (const closure *)(*slot - TAG_CLOSURE);
}

/* Tells the collector that the slots below `top` are live. */
HOT void set_top(interp *in, const value *top) {
    in->stack_frame.count = (size_t)(top - in->stack);
}

/* A return address is made odd, so that it passes for an integer. The call instruction before it
 * says where the caller's frame is. */
HOT void leave_frame(registers *r, size_t return_slot) {
    r->pc = (const value *)(r->fp[return_slot] - 1);
    r->fp -= field_a(r->pc[-1]);
}

/* The line in the innermost frame that is not the prelude's. */
unsigned current_line(const interp *in) {
    registers r = {in->pc, in->fp};
    while (in->running && r.fp != in->stack) {
        const code *const body = closure_in(r.fp)->code;
        const unsigned line = body->lines[r.pc - 1 - body->words];
        if (line != 0) {
            return line;
        }
        leave_frame(&r, body->return_slot);
    }
    return in->line;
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

HOT void check_stack(interp *in, const value *base, size_t words) {
    if (WR_UNLIKELY((size_t)(base - in->stack) + words > STACK_WORDS)) {
        fail(in, UNDEFINED, "recursion is too deep: stack overflow");
    }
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

HOT void enter_closure(interp *in, registers *r, value *callee, size_t count, size_t tail_slot) {
    /* Every loop is a call, so this keeps one that does not allocate from holding up a pause. */
    wr_safepoint(in->t);
    const code *const body = closure_in(callee)->code;
    check_stack(in, callee, body->slots);
    if (WR_UNLIKELY(count != body->required || count + 1 != body->return_slot)) {
        fit_arguments(in, body, callee, count);
    }
    value return_address = (value)r->pc + 1;
    if (tail_slot != 0) {
        return_address = r->fp[tail_slot];
        for (size_t i = 0; i < body->return_slot; i++) {
            r->fp[i] = callee[i];
        }
    } else {
        in->fp = r->fp = callee;
    }
    r->fp[body->return_slot] = return_address;
    r->pc = body->words;
}

/* Turns (apply f a... list) into a call of f, and returns its number of arguments. */
static size_t spread_arguments(interp *in, value *callee, size_t count) {
    value list = callee[count];
    const intptr_t length = list_length(list);
    expect(in, length >= 0, "a list", list);
    check_stack(in, callee, count + (size_t)length);
    memmove(callee, callee + 1, (count - 1) * sizeof *callee);
    for (count -= 2; list != NIL; list = cdr(list)) {
        callee[++count] = car(list);
    }
    return count;
}

/* A primitive in tail position is called like any other, and the next instruction returns its
 * result. Returns false if the task must be suspended. */
HOT bool call_value(interp *in, registers *r, value *callee, size_t count, size_t tail_slot) {
    for (;;) {
        set_top(in, callee + 1 + count);
        if (WR_LIKELY(has_tag(*callee, TAG_CLOSURE))) {
            enter_closure(in, r, callee, count, tail_slot);
            return true;
        }
        if (!is_primitive(*callee)) {
            fail(in, *callee, "expected a procedure, got");
        }
        const primitive *const p = object_of(*callee);
        in->who = p->name;
        check_arity(in, p->name, count, p->least, p->most);
        if (p->function) {
            *callee = p->function(in, callee + 1, count);
            return *callee != SUSPENDED;
        }
        count = spread_arguments(in, callee, count);
    }
}

/* An instruction that cannot accept its operands leaves it to its primitive to say why. */
static value refuse(interp *in, opcode op, value b, value c) {
    value args[] = {b, c};
    in->who = in->inlined[op]->name;
    return in->inlined[op]->function(in, args, op < OP_ADD ? 1 : 2);
}

HOT value pair_field(interp *in, opcode op, value b) {
    if (WR_UNLIKELY(!is_pair(b))) {
        return refuse(in, op, b, b);
    }
    return op == OP_CAR ? car(b) : cdr(b);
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
    case OP_LESS:
        return from_bool(x < y);
    case OP_GREATER:
        return from_bool(x > y);
    case OP_AT_MOST:
        return from_bool(x <= y);
    case OP_AT_LEAST:
        return from_bool(x >= y);
    default:
        return from_bool(x == y);
    }
}

HOT value operand_c(registers *r, value instruction) {
    return field_c(instruction) ? r->fp[field_c(instruction)] : *r->pc++;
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

value run_machine(interp *in) {
    registers r = {in->pc, in->fp};
    for (;;) {
        const value i = *r.pc++;
        in->pc = r.pc;
        value *const a = r.fp + field_a(i);
        const size_t b = field_b(i);
        switch ((opcode)((uint8_t)i >> 1)) {
        case OP_CONSTANT:
            *a = *r.pc++;
            break;
        case OP_MOVE:
            *a = r.fp[b];
            break;
        case OP_CAPTURED:
            *a = closure_in(r.fp)->captured[b];
            break;
        case OP_GLOBAL:
            *a = load_global(in, *r.pc++);
            break;
        case OP_SET_GLOBAL:
            load_global(in, *r.pc);
            /* fall through */
        case OP_DEFINE:
            store_global(in, *r.pc++, *a);
            break;
        case OP_BOX:
            set_top(in, a);
            r.fp[b] = cons(in, r.fp[b], NIL);
            break;
        case OP_UNBOX:
            *a = defined(in, car(r.fp[b]), *r.pc++, "used before its definition:");
            break;
        case OP_SET_BOX:
            store_box(in, r.fp[b], *a);
            break;
        case OP_CLOSURE:
            set_top(in, a + b);
            *a = make_closure(in, object_of(*r.pc++), a, b);
            break;
        case OP_JUMP:
            r.pc += i >> 32;
            break;
        case OP_JUMP_IF:
            if (*a != FALSE_VALUE) {
                r.pc += i >> 32;
            }
            break;
        case OP_JUMP_UNLESS:
            if (*a == FALSE_VALUE) {
                r.pc += i >> 32;
            }
            break;
        case OP_CALL:
            if (!call_value(in, &r, a, b, 0)) {
                set_top(in, a);
                return SUSPENDED;
            }
            break;
        case OP_TAIL_CALL:
            if (!call_value(in, &r, a, b, field_c(i))) {
                set_top(in, a);
                return SUSPENDED;
            }
            break;
        case OP_RETURN:
            r.fp[0] = *a;
            leave_frame(&r, b);
            in->fp = r.fp;
            break;
        case OP_HALT:
            return *a;
        case OP_CAR:
            *a = pair_field(in, OP_CAR, r.fp[b]);
            break;
        case OP_CDR:
            *a = pair_field(in, OP_CDR, r.fp[b]);
            break;
        case OP_NOT:
            *a = from_bool(r.fp[b] == FALSE_VALUE);
            break;
        case OP_IS_NULL:
            *a = from_bool(r.fp[b] == NIL);
            break;
        case OP_IS_PAIR:
            *a = from_bool(is_pair(r.fp[b]));
            break;
        case OP_ADD:
            *a = arithmetic(in, OP_ADD, r.fp[b], operand_c(&r, i));
            break;
        case OP_SUBTRACT:
            *a = arithmetic(in, OP_SUBTRACT, r.fp[b], operand_c(&r, i));
            break;
        case OP_MULTIPLY:
            *a = arithmetic(in, OP_MULTIPLY, r.fp[b], operand_c(&r, i));
            break;
        case OP_EQUAL:
            *a = arithmetic(in, OP_EQUAL, r.fp[b], operand_c(&r, i));
            break;
        case OP_LESS:
            *a = arithmetic(in, OP_LESS, r.fp[b], operand_c(&r, i));
            break;
        case OP_GREATER:
            *a = arithmetic(in, OP_GREATER, r.fp[b], operand_c(&r, i));
            break;
        case OP_AT_MOST:
            *a = arithmetic(in, OP_AT_MOST, r.fp[b], operand_c(&r, i));
            break;
        case OP_AT_LEAST:
            *a = arithmetic(in, OP_AT_LEAST, r.fp[b], operand_c(&r, i));
            break;
        case OP_IS_EQ:
            *a = from_bool(r.fp[b] == operand_c(&r, i));
            break;
        case OP_CONS:
            set_top(in, a);
            *a = cons(in, r.fp[b], operand_c(&r, i));
            break;
        default:
            __builtin_unreachable();
        }
    }
}
