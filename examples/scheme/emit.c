/* See emit.h. */
#include "emit.h"

#include <string.h>

WR_TYPE(function_type, function, words, lines, locals, captures);
WR_TYPE(variable_type, variable);
WR_TYPE(line_type, unsigned);
WR_TAIL_TYPE(code_type, 0, NULL, words, &wr_tagged_type, code, name, lines);

void function_begin(function *f, interp *in, function *outer) {
    *f = (function){.in = in, .outer = outer, .return_slot = 1};
    wr_frame_push(in->t, &f->frame, f, 1, &function_type);
    f->words = checked(in, WR_VEC_NEW(in->t, value_vec, &wr_tagged_type));
    f->lines = checked(in, WR_VEC_NEW(in->t, line_vec, &line_type));
    f->locals = checked(in, WR_VEC_NEW(in->t, variable_vec, &variable_type));
    f->captures = checked(in, WR_VEC_NEW(in->t, variable_vec, &variable_type));
}

static code *make_code(const function *f, symbol *name) {
    interp *const in = f->in;
    const size_t length = WR_VEC_LENGTH(f->words);
    unsigned *lines = checked(in, wr_alloc_bytes_uninit(in->t, length * sizeof *lines));
    WR_ROOT(in->t, lines);
    memcpy(lines, WR_VEC_DATA(f->lines), length * sizeof *lines);
    code *const made = checked(in, wr_alloc_tail(in->t, &code_type, length));
    *made = (code){name, lines, f->required, f->return_slot};
    for (size_t i = 0; i < length; i++) {
        made->words[i] = WR_VEC_AT(f->words, i);
    }
    return made;
}

code *function_end(function *f, symbol *name) {
    code *const made = make_code(f, name);
    wr_frame_pop(f->in->t, &f->frame);
    return made;
}

void emit_word(function *f, value word) {
    check(f->in, WR_VEC_PUSH(f->in->t, f->words, word));
    check(f->in, WR_VEC_PUSH(f->in->t, f->lines, f->in->line));
}

void emit(function *f, opcode op, unsigned a, unsigned b, unsigned c) {
    if (a >= MAX_SLOTS) {
        fail(f->in, UNDEFINED, "the expression needs more than %d values at once", MAX_SLOTS);
    }
    emit_word(f, INSTRUCTION(op, a, b, c));
}

void emit_constant(function *f, unsigned slot, value constant) {
    WR_ROOT_TAGGED(f->in->t, constant);
    emit(f, OP_CONSTANT, slot, 0, 0);
    emit_word(f, constant);
}

/* Until it lands, a jump holds the position after the one before it in the chain. */
static void set_jump(function *f, size_t after, size_t operand) {
    const value jump = (uint32_t)WR_VEC_AT(f->words, after - 1) | operand << 32;
    check(f->in, WR_VEC_SET(f->in->t, f->words, after - 1, jump));
}

void emit_jump(function *f, opcode op, unsigned slot, size_t *chain) {
    emit(f, op, slot, 0, 0);
    set_jump(f, WR_VEC_LENGTH(f->words), *chain);
    *chain = WR_VEC_LENGTH(f->words);
}

void land(function *f, size_t chain) {
    while (chain != 0) {
        const size_t before = WR_VEC_AT(f->words, chain - 1) >> 32;
        set_jump(f, chain, WR_VEC_LENGTH(f->words) - chain);
        chain = before;
    }
}

void emit_loop(function *f, unsigned from, unsigned count, unsigned to, size_t target) {
    emit(f, OP_LOOP, from, count, to);
    emit_word(f, from_integer((intptr_t)(WR_VEC_LENGTH(f->words) - target)));
}

static void add_variable(function *f, variable_vec *variables, variable added) {
    if (WR_VEC_LENGTH(variables) == MAX_VARIABLES) {
        fail(f->in, UNDEFINED, "more than %d variables are in scope", MAX_VARIABLES);
    }
    check(f->in, WR_VEC_PUSH(f->in->t, variables, added));
}

static bool find_variable(const variable_vec *variables, const symbol *name, variable *found) {
    WR_VEC_FOR_EACH_REVERSE(v, variables) {
        if (v.name == name) {
            *found = v;
            return true;
        }
    }
    return false;
}

void declare(function *f, symbol *name, unsigned slot, bool boxed, unsigned first) {
    variable other;
    if (find_variable(f->locals, name, &other) && other.index >= first) {
        fail(f->in, with_tag(name, TAG_SYMBOL), "a name is bound twice:");
    }
    add_variable(f, f->locals, (variable){name, IN_SLOT, slot, boxed || name->assigned});
}

void box_variables(function *f, unsigned first, unsigned top) {
    WR_VEC_FOR_EACH_REVERSE(v, f->locals) {
        if (v.index < first) {
            return;
        }
        if (v.boxed) {
            emit(f, OP_BOX, top, v.index, 0);
        }
    }
}

void forget_variables(function *f, unsigned first) {
    size_t length = WR_VEC_LENGTH(f->locals);
    while (length > 0 && WR_VEC_AT(f->locals, length - 1).index >= first) {
        length--;
    }
    check(f->in, WR_VEC_TRUNCATE(f->in->t, f->locals, length));
}

variable resolve(function *f, symbol *name) {
    variable v = {name, IN_GLOBAL, 0, false};
    if (find_variable(f->locals, name, &v) || find_variable(f->captures, name, &v) || !f->outer) {
        return v;
    }
    v = resolve(f->outer, name);
    if (v.where != IN_GLOBAL) {
        v.where = IN_CLOSURE;
        v.index = (unsigned)WR_VEC_LENGTH(f->captures);
        add_variable(f, f->captures, v);
    }
    return v;
}

value builtin_value(variable v) {
    const bool fixed = v.where == IN_GLOBAL && !v.name->assigned && v.name->definitions == 0;
    return fixed ? v.name->global : UNDEFINED;
}

/* Copies a variable that is not global, or its box, to `slot`. */
static void emit_fetch(function *f, variable v, unsigned slot) {
    emit(f, v.where == IN_SLOT ? OP_MOVE : OP_CAPTURED, slot, v.index, 0);
}

void emit_load(function *f, variable v, unsigned slot) {
    if (builtin_value(v) != UNDEFINED) {
        emit_constant(f, slot, builtin_value(v));
        return;
    }
    if (v.where == IN_GLOBAL) {
        emit(f, OP_GLOBAL, slot, 0, 0);
    } else {
        emit_fetch(f, v, slot);
        if (!v.boxed) {
            return;
        }
        emit(f, OP_UNBOX, slot, slot, 0);
    }
    emit_word(f, with_tag(v.name, TAG_SYMBOL));
}

void emit_store(function *f, variable v, unsigned slot, opcode global_op) {
    if (v.where == IN_GLOBAL) {
        emit(f, global_op, slot, 0, 0);
        emit_word(f, with_tag(v.name, TAG_SYMBOL));
    } else {
        emit_fetch(f, v, slot + 1);
        emit(f, OP_SET_BOX, slot, slot + 1, 0);
    }
}

void emit_closure(function *inner, symbol *name, unsigned slot) {
    function *const f = inner->outer;
    unsigned count = 0;
    WR_VEC_FOR_EACH(v, inner->captures) {
        emit_fetch(f, resolve(f, v.name), slot + count++);
    }
    emit(f, OP_CLOSURE, slot, count, 0);
    emit_word(f, (value)function_end(inner, name));
}
