/* The back half of the compiler: variables, instructions and finished code.
 *
 * A frame holds the closure, its parameters, the return address, and then variables and temporaries
 * in stack order. Each expression is compiled into the first free slot. So at every instruction
 * the slots below `a` hold valid values, and the collector need look at no others.
 *
 * A closure holds copies of the variables that it captures. A variable that can change is kept in
 * a box, so that the copies agree. A procedure whose name cannot change finds itself in slot 0. */
#ifndef SCHEME_EMIT_H
#define SCHEME_EMIT_H

#include "scheme.h"

typedef enum storage { IN_SLOT, IN_CLOSURE, IN_GLOBAL } storage;

typedef struct variable {
    symbol *name; /* not traced: the symbol table keeps it */
    storage where;
    unsigned index;
    bool boxed;
} variable;

typedef WR_OWNED_VEC(variable) variable_vec;
typedef WR_OWNED_VEC(unsigned) line_vec;

/* A lambda that is being compiled. It lives on the C stack, and a frame makes it a root. */
typedef struct function {
    value_vec *words;
    line_vec *lines;
    variable_vec *locals; /* those in scope, innermost last */
    variable_vec *captures;
    interp *in;
    struct function *outer;
    unsigned required, return_slot;
    wr_frame frame;
} function;

void function_begin(function *f, interp *in, function *outer);

/* The code, which nothing keeps alive yet. */
code *function_end(function *f, symbol *name);

void emit(function *f, opcode op, unsigned a, unsigned b, unsigned c);
void emit_word(function *f, value word);
void emit_constant(function *f, unsigned slot, value constant);

/* Jumps to one place form a chain, which starts as 0. Landing it aims them all here. */
void emit_jump(function *f, opcode op, unsigned slot, size_t *chain);
void land(function *f, size_t chain);

/* Copies `count` values from slot `from` up to slot `to` up, and goes back to word `target`. */
void emit_loop(function *f, unsigned from, unsigned count, unsigned to, size_t target);

/* Ends `inner`, and emits what makes its closure in `slot` of the function around it. */
void emit_closure(function *inner, symbol *name, unsigned slot);

/* Brings `name` into scope. No other variable from slot `first` up may have that name. */
void declare(function *f, symbol *name, unsigned slot, bool boxed, unsigned first);

/* Boxes the variables from slot `first` up that need it. `top` is the first free slot. */
void box_variables(function *f, unsigned first, unsigned top);

/* Takes the variables from slot `first` up out of scope. */
void forget_variables(function *f, unsigned first);

/* Finds `name`, and captures it if it belongs to a function further out. */
variable resolve(function *f, symbol *name);

/* The value of a global that the program starts with and never changes, or UNDEFINED. */
value builtin_value(variable v);

void emit_load(function *f, variable v, unsigned slot);

/* `global_op` is OP_DEFINE or OP_SET_GLOBAL. */
void emit_store(function *f, variable v, unsigned slot, opcode global_op);

#endif
