/* Expressions, calls and tests. See compile.h. */
#include "compile.h"

#include <string.h>

void set_line(function *f, value source) {
    f->in->line = ((const source_pair *)object_of(source))->line;
}

symbol *expect_name(function *f, value v) {
    if (!has_tag(v, TAG_SYMBOL)) {
        fail(f->in, v, "expected a name, got");
    }
    return object_of(v);
}

/* The variable that is the operator of `form`. Its name is null if there is none. */
static variable operator_of(function *f, value form) {
    const bool named = is_pair(form) && has_tag(car(form), TAG_SYMBOL);
    return named ? resolve(f, object_of(car(form))) : (variable){.where = IN_CLOSURE};
}

/* The special form that `form` is, if any, after checking its length. */
static const special_form *special_form_of(function *f, value form) {
    const variable v = operator_of(f, form);
    const special_form *const special = v.where == IN_GLOBAL ? v.name->special : NULL;
    const intptr_t count = special ? list_length(cdr(form)) : 0;
    if (special && (count < (intptr_t)special->least || (size_t)count > special->most)) {
        fail(f->in, form, "expected (%s %s), got", special->name, special->shape);
    }
    return special;
}

bool is_form(function *f, value form, form_fn *compile) {
    const special_form *const special = special_form_of(f, form);
    return special && special->compile == compile;
}

void deliver(function *f, unsigned from, place p) {
    if (p.use == RETURNED) {
        emit(f, OP_RETURN, from, f->return_slot, 0);
    } else if (p.use == KEPT && from != p.slot) {
        emit(f, OP_MOVE, p.slot, from, 0);
    }
}

void constant(function *f, value v, place p) {
    if (p.use != IGNORED) {
        emit_constant(f, p.slot, v);
        deliver(f, p.slot, p);
    }
}

/* The slot that holds an operand: a variable's own, or else `*top`, which is then taken. */
static unsigned operand(function *f, value source, unsigned *top) {
    if (has_tag(car(source), TAG_SYMBOL)) {
        const variable v = resolve(f, object_of(car(source)));
        if (v.where == IN_SLOT && !v.boxed && v.index != 0) {
            return v.index;
        }
    }
    expression(f, source, at(*top));
    return (*top)++;
}

/* Emits `slot = op(b, c)`, where c is the expression in `source`. */
static void binary(function *f, opcode op, unsigned slot, unsigned b, value source) {
    const value c = car(source);
    unsigned top = slot + (b == slot);
    if (is_integer(c) || is_form(f, c, compile_quote)) {
        emit(f, op, slot, b, 0);
        emit_word(f, is_integer(c) ? c : car(cdr(c)));
    } else {
        emit(f, op, slot, b, operand(f, source, &top));
    }
}

/* The primitive that `form` is sure to call, if it has a fitting number of arguments. */
static const primitive *known_primitive(function *f, value form) {
    const value callee = builtin_value(operator_of(f, form));
    if (!is_primitive(callee)) {
        return NULL;
    }
    const primitive *const p = object_of(callee);
    const intptr_t count = list_length(cdr(form));
    return p->function && count >= (intptr_t)p->least && (size_t)count <= p->most ? p : NULL;
}

/* The instruction that can take the place of the call `form`, or 0. */
static opcode inline_op(function *f, value form) {
    const primitive *const p = known_primitive(f, form);
    if (!p || p->op == 0) {
        return 0;
    }
    const intptr_t count = list_length(cdr(form));
    return is_unary(p->op) || count == 2 || (count > 2 && p->op < OP_NOT) ? p->op : 0;
}

static void inline_call(function *f, opcode op, value form, unsigned slot) {
    unsigned top = slot;
    unsigned b = operand(f, cdr(form), &top);
    if (op == OP_CAR || op == OP_CDR) {
        const char *const name = known_primitive(f, form)->name;
        for (const char *step = strchr(name, 'r') - 1; step > name; step--, b = slot) {
            emit(f, *step == 'a' ? OP_CAR : OP_CDR, slot, b, 0);
        }
    } else if (is_unary(op)) {
        emit(f, op, slot, b, 0);
    }
    for (value rest = cdr(cdr(form)); rest != NIL; rest = cdr(rest), b = slot) {
        binary(f, op, slot, b, rest);
    }
}

/* In `and` the first false test decides, and in `or` the first true one. */
static void branch_on_each(function *f, value tests, bool decisive, bool sense, size_t *chain,
                           unsigned top) {
    size_t decided = 0;
    for (; cdr(tests) != NIL; tests = cdr(tests)) {
        branch(f, tests, decisive, decisive == sense ? chain : &decided, top);
    }
    branch(f, tests, sense, chain, top);
    land(f, decided);
}

void branch(function *f, value source, bool sense, size_t *chain, unsigned top) {
    const unsigned outer_line = f->in->line;
    set_line(f, source);
    const value form = car(source);
    const opcode op = inline_op(f, form);
    const bool is_or = is_form(f, form, compile_or);
    if (op == OP_NOT) {
        branch(f, cdr(form), !sense, chain, top);
    } else if ((is_or || is_form(f, form, compile_and)) && cdr(form) != NIL) {
        branch_on_each(f, cdr(form), is_or, sense, chain, top);
    } else {
        if (op > OP_NOT) {
            inline_call(f, op, form, top);
        }
        const unsigned tested = op > OP_NOT ? 0 : operand(f, source, &top);
        emit_jump(f, sense ? OP_JUMP_IF : OP_JUMP_UNLESS, tested, chain);
    }
    f->in->line = outer_line;
}

static void truth_value(function *f, value source, place p) {
    size_t otherwise = 0;
    size_t done = 0;
    branch(f, source, false, &otherwise, p.slot);
    constant(f, TRUE_VALUE, p);
    if (p.use != RETURNED) {
        emit_jump(f, OP_JUMP, 0, &done);
    }
    land(f, otherwise);
    constant(f, FALSE_VALUE, p);
    land(f, done);
}

/* Evaluates `sources` into the slots from `slot` up, and returns how many there are. */
static unsigned evaluate_all(function *f, value sources, unsigned slot) {
    unsigned count = 0;
    for (; sources != NIL; sources = cdr(sources)) {
        expression(f, sources, at(slot + count++));
    }
    return count;
}

void emit_call(function *f, unsigned slot, unsigned count, place p) {
    emit(f, p.use == RETURNED ? OP_TAIL_CALL : OP_CALL, slot, count, f->return_slot);
    deliver(f, slot, p);
}

static void call(function *f, value source, place p) {
    const value form = car(source);
    const intptr_t count = list_length(form) - 1;
    if (count < 0) {
        fail(f->in, form, "expected (procedure argument...), got");
    }
    const variable callee = operator_of(f, form);
    const opcode op = inline_op(f, form);
    const bool calls_itself = callee.where == IN_SLOT && callee.index == 0;
    if (op >= OP_NOT) {
        truth_value(f, source, p);
    } else if (op != 0) {
        inline_call(f, op, form, p.slot);
        deliver(f, p.slot, p);
    } else if (known_primitive(f, form)) {
        emit(f, OP_PRIMITIVE, p.slot, evaluate_all(f, cdr(form), p.slot), 0);
        emit_word(f, builtin_value(callee));
        deliver(f, p.slot, p);
    } else if (calls_itself && p.use == RETURNED && count == f->required &&
               count + 1 == f->return_slot) {
        emit_loop(f, p.slot, evaluate_all(f, cdr(form), p.slot), 1, 0);
    } else if (has_tag(builtin_value(callee), TAG_CLOSURE)) {
        /* A call of the prelude keeps its frame, which gives the line of any error in there. */
        emit_call(f, p.slot, evaluate_all(f, form, p.slot) - 1, at(p.slot));
        deliver(f, p.slot, p);
    } else {
        emit_call(f, p.slot, evaluate_all(f, form, p.slot) - 1, p);
    }
}

static void reference(function *f, variable v, place p) {
    if (v.where == IN_SLOT && !v.boxed) {
        deliver(f, v.index, p);
    } else {
        emit_load(f, v, p.slot);
        deliver(f, p.slot, p);
    }
}

void expression(function *f, value source, place p) {
    const unsigned outer_line = f->in->line;
    set_line(f, source);
    const value form = car(source);
    const special_form *const special = special_form_of(f, form);
    if (special) {
        special->compile(f, cdr(form), p);
    } else if (is_pair(form) || form == NIL) {
        call(f, source, p);
    } else if (has_tag(form, TAG_SYMBOL)) {
        reference(f, resolve(f, object_of(form)), p);
    } else {
        constant(f, form, p);
    }
    f->in->line = outer_line;
}

value compile_program(interp *in, value forms) {
    WR_ROOT_TAGGED(in->t, forms);
    function f;
    function_begin(&f, in, NULL);
    compile_begin(&f, forms, (place){f.return_slot + 1, RETURNED, true});
    return make_closure(in, function_end(&f, NULL), NULL, 0);
}
