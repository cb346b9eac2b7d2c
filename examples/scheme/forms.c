/* The front half of the compiler: from forms to instructions. An expression is passed as the source
 * pair that holds it, which knows its line. compile_program roots the whole program, and source
 * pairs never move, so nothing else here needs a root. */
#include "emit.h"

#include <string.h>

/* Where an expression's value goes. */
typedef struct place {
    unsigned slot;
    bool tail;       /* it is returned */
    bool may_define; /* the expression stands in a body, or at the top level */
} place;

/* `args` is the form without its keyword. */
typedef void form_fn(function *f, value args, place p);

typedef struct special_form {
    const char *name;
    form_fn *compile;
    size_t least, most;
    const char *shape;
} special_form;

static void expression(function *f, value source, place p);
static form_fn compile_begin, compile_define;

static place at(unsigned slot) {
    return (place){slot, false, false};
}

/* The place of an expression whose value is that of the form around it. */
static place within(place p, unsigned slot) {
    return (place){slot, p.tail, false};
}

/* Delivers a value that is in slot `from`. */
static void deliver(function *f, unsigned from, place p) {
    if (p.tail) {
        emit(f, OP_RETURN, from, f->return_slot, 0);
    } else if (from != p.slot) {
        emit(f, OP_MOVE, p.slot, from, 0);
    }
}

static void constant(function *f, value v, place p) {
    emit_constant(f, p.slot, v);
    deliver(f, p.slot, p);
}

static void set_line(function *f, value source) {
    f->in->line = ((const source_pair *)object_of(source))->line;
}

static symbol *expect_name(function *f, value v) {
    if (!has_tag(v, TAG_SYMBOL)) {
        fail(f->in, v, "expected a name, got");
    }
    return object_of(v);
}

/* What the operator of `form` stands for, if it is a name that no local variable hides. */
static const symbol *global_operator(function *f, value form) {
    const bool named = is_pair(form) && has_tag(car(form), TAG_SYMBOL);
    return named && resolve(f, object_of(car(form))).where == IN_GLOBAL ? object_of(car(form))
                                                                        : NULL;
}

/* The special form that `form` is, if any, after checking its length. */
static const special_form *special_form_of(function *f, value form) {
    const symbol *const name = global_operator(f, form);
    const special_form *const special = name && !name->rebound ? name->special : NULL;
    const intptr_t count = special ? list_length(cdr(form)) : 0;
    if (special && (count < (intptr_t)special->least || (size_t)count > special->most)) {
        fail(f->in, form, "expected (%s %s), got", special->name, special->shape);
    }
    return special;
}

/* Bodies and lambdas */

static void compile_begin(function *f, value args, place p) {
    if (args == NIL) {
        constant(f, UNSPECIFIED, p);
    }
    for (; args != NIL; args = cdr(args)) {
        expression(f, args, (place){p.slot, p.tail && cdr(args) == NIL, p.may_define});
    }
}

/* Declares a variable that may be captured before it has a value. */
static void declare_undefined(function *f, symbol *name, unsigned slot, unsigned first) {
    declare(f, name, slot, true, first);
    emit_constant(f, slot, UNDEFINED);
    box_variables(f, slot, slot + 1);
}

static symbol *defined_name(function *f, value args) {
    return expect_name(f, is_pair(car(args)) ? car(car(args)) : car(args));
}

/* Declares what `forms` define, in the slots from `top` up. Returns the first free slot. */
static unsigned declare_definitions(function *f, value forms, unsigned first, unsigned top) {
    for (; forms != NIL; forms = cdr(forms)) {
        set_line(f, forms);
        const special_form *const special = special_form_of(f, car(forms));
        if (special && special->compile == compile_define) {
            declare_undefined(f, defined_name(f, cdr(car(forms))), top++, first);
        } else if (special && special->compile == compile_begin) {
            top = declare_definitions(f, cdr(car(forms)), first, top);
        }
    }
    return top;
}

/* Compiles a body above the variables in the slots from p.slot to `top`, and ends their scope. */
static void body(function *f, value forms, unsigned top, place p) {
    top = declare_definitions(f, forms, top, top);
    compile_begin(f, forms, (place){top, p.tail, true});
    if (!p.tail) {
        deliver(f, top, p);
    }
    forget_variables(f, p.slot);
}

/* The parameters are names, or with `are_bindings` the bindings of a named let. */
static void lambda(function *outer, symbol *name, value parameters, bool are_bindings, value forms,
                   unsigned slot) {
    function f;
    function_begin(&f, outer->in, outer);
    for (; is_pair(parameters); parameters = cdr(parameters)) {
        const value parameter = are_bindings ? car(car(parameters)) : car(parameters);
        declare(&f, expect_name(&f, parameter), f.return_slot++, false, 0);
        f.required++;
    }
    if (parameters != NIL) {
        declare(&f, expect_name(&f, parameters), f.return_slot++, false, 0);
    }
    const unsigned line = f.in->line;
    box_variables(&f, 0, f.return_slot + 1);
    body(&f, forms, f.return_slot + 1, (place){0, true, false});
    f.in->line = line;
    emit_closure(&f, name, slot);
}

static void compile_lambda(function *f, value args, place p) {
    lambda(f, NULL, car(args), false, cdr(args), p.slot);
    deliver(f, p.slot, p);
}

/* Calls */

/* The slot that holds an operand: a variable's own, or else `*top`, which is then taken. */
static unsigned operand(function *f, value source, unsigned *top) {
    if (has_tag(car(source), TAG_SYMBOL)) {
        const variable v = resolve(f, object_of(car(source)));
        if (v.where == IN_SLOT && !v.boxed) {
            return v.index;
        }
    }
    expression(f, source, at(*top));
    return (*top)++;
}

static void inline_call(function *f, opcode op, value args, place p) {
    unsigned top = p.slot;
    const unsigned b = operand(f, args, &top);
    const bool immediate = cdr(args) != NIL && is_integer(car(cdr(args)));
    const unsigned c = cdr(args) == NIL || immediate ? 0 : operand(f, cdr(args), &top);
    emit(f, op, p.slot, b, c);
    if (immediate) {
        emit_word(f, car(cdr(args)));
    }
    deliver(f, p.slot, p);
}

static void emit_call(function *f, unsigned slot, unsigned count, bool tail) {
    emit(f, tail ? OP_TAIL_CALL : OP_CALL, slot, count, f->return_slot);
}

static void call(function *f, value form, place p) {
    const intptr_t length = list_length(form);
    if (length < 1) {
        fail(f->in, form, "expected (procedure argument...), got");
    }
    const value builtin =
        global_operator(f, form) ? builtin_value(resolve(f, object_of(car(form)))) : UNDEFINED;
    const opcode op = is_primitive(builtin) ? ((const primitive *)object_of(builtin))->op : 0;
    if (op != 0 && length == (op < OP_ADD ? 2 : 3)) {
        inline_call(f, op, cdr(form), p);
        return;
    }
    for (unsigned slot = p.slot; form != NIL; form = cdr(form)) {
        expression(f, form, at(slot++));
    }
    /* A call of the prelude keeps its frame, which gives the line of any error in there. */
    emit_call(f, p.slot, (unsigned)length - 1, p.tail && !has_tag(builtin, TAG_CLOSURE));
    deliver(f, p.slot, p);
}

static void expression(function *f, value source, place p) {
    const unsigned outer_line = f->in->line;
    set_line(f, source);
    const value form = car(source);
    const special_form *const special = special_form_of(f, form);
    if (special) {
        special->compile(f, cdr(form), p);
    } else if (is_pair(form) || form == NIL) {
        call(f, form, p);
    } else if (has_tag(form, TAG_SYMBOL)) {
        emit_load(f, resolve(f, object_of(form)), p.slot);
        deliver(f, p.slot, p);
    } else {
        constant(f, form, p);
    }
    f->in->line = outer_line;
}

/* Variables */

static void compile_quote(function *f, value args, place p) {
    constant(f, car(args), p);
}

static void compile_define(function *f, value args, place p) {
    symbol *const name = defined_name(f, args);
    if (!p.may_define) {
        fail(f->in, UNDEFINED, "define belongs at the top level or in a body");
    }
    if (is_pair(car(args))) {
        lambda(f, name, cdr(car(args)), false, cdr(args), p.slot);
    } else if (cdr(cdr(args)) == NIL) {
        expression(f, cdr(args), at(p.slot));
    } else {
        fail(f->in, car(args), "expected one value in the definition of");
    }
    emit_store(f, resolve(f, name), p.slot, OP_DEFINE);
    constant(f, UNSPECIFIED, p);
}

static void compile_set(function *f, value args, place p) {
    const variable v = resolve(f, expect_name(f, car(args)));
    expression(f, cdr(args), at(p.slot));
    emit_store(f, v, p.slot, OP_SET_GLOBAL);
    constant(f, UNSPECIFIED, p);
}

static value expect_bindings(function *f, value bindings) {
    if (list_length(bindings) < 0) {
        fail(f->in, bindings, "expected a list of bindings, got");
    }
    for (value b = bindings; b != NIL; b = cdr(b)) {
        if (list_length(car(b)) != 2 || !has_tag(car(car(b)), TAG_SYMBOL)) {
            set_line(f, b);
            fail(f->in, car(b), "expected (name value), got");
        }
    }
    return bindings;
}

static symbol *bound_name(value bindings) {
    return object_of(car(car(bindings)));
}

/* Evaluates the values of `bindings` into the slots from `top` up. Returns the first free slot. */
static unsigned binding_values(function *f, value bindings, unsigned top) {
    for (; bindings != NIL; bindings = cdr(bindings)) {
        expression(f, cdr(car(bindings)), at(top++));
    }
    return top;
}

static void named_let(function *f, symbol *name, value args, place p) {
    if (cdr(args) == NIL) {
        fail(f->in, UNDEFINED, "expected (let name ((name value)...) body...)");
    }
    const unsigned procedure = p.slot + 1;
    declare_undefined(f, name, p.slot, p.slot);
    lambda(f, name, expect_bindings(f, car(args)), true, cdr(args), procedure);
    emit_store(f, resolve(f, name), procedure, OP_DEFINE);
    forget_variables(f, p.slot);
    const unsigned top = binding_values(f, car(args), procedure + 1);
    emit_call(f, procedure, top - procedure - 1, p.tail);
    deliver(f, procedure, p);
}

static void compile_let(function *f, value args, place p) {
    if (has_tag(car(args), TAG_SYMBOL)) {
        named_let(f, object_of(car(args)), cdr(args), p);
        return;
    }
    const unsigned top = binding_values(f, expect_bindings(f, car(args)), p.slot);
    unsigned slot = p.slot;
    for (value b = car(args); b != NIL; b = cdr(b)) {
        declare(f, bound_name(b), slot++, false, p.slot);
    }
    box_variables(f, p.slot, top);
    body(f, cdr(args), top, p);
}

static void compile_let_star(function *f, value args, place p) {
    unsigned top = p.slot;
    for (value b = expect_bindings(f, car(args)); b != NIL; b = cdr(b), top++) {
        expression(f, cdr(car(b)), at(top));
        declare(f, bound_name(b), top, false, top);
        box_variables(f, top, top + 1);
    }
    body(f, cdr(args), top, p);
}

static void compile_letrec(function *f, value args, place p) {
    unsigned top = p.slot;
    for (value b = expect_bindings(f, car(args)); b != NIL; b = cdr(b)) {
        declare_undefined(f, bound_name(b), top++, p.slot);
    }
    for (value b = car(args); b != NIL; b = cdr(b)) {
        expression(f, cdr(car(b)), at(top));
        emit_store(f, resolve(f, bound_name(b)), top, OP_DEFINE);
    }
    body(f, cdr(args), top, p);
}

/* Conditionals */

/* Evaluates the test in `source`, and jumps by `skip` on its value. */
static size_t test(function *f, value source, opcode skip, unsigned slot) {
    size_t skipped = 0;
    emit_jump(f, skip, operand(f, source, &slot), &skipped);
    return skipped;
}

/* Ends one branch of a conditional, and starts the next. */
static void next_branch(function *f, size_t skipped, size_t *done, place p) {
    if (!p.tail) {
        emit_jump(f, OP_JUMP, 0, done);
    }
    land(f, skipped);
}

static void compile_if(function *f, value args, place p) {
    size_t done = 0;
    const size_t skipped = test(f, args, OP_JUMP_UNLESS, p.slot);
    expression(f, cdr(args), within(p, p.slot));
    next_branch(f, skipped, &done, p);
    compile_begin(f, cdr(cdr(args)), within(p, p.slot));
    land(f, done);
}

static void guarded_body(function *f, value args, opcode skip, place p) {
    size_t done = 0;
    const size_t skipped = test(f, args, skip, p.slot);
    body(f, cdr(args), p.slot, p);
    next_branch(f, skipped, &done, p);
    constant(f, UNSPECIFIED, p);
    land(f, done);
}

static void compile_when(function *f, value args, place p) {
    guarded_body(f, args, OP_JUMP_UNLESS, p);
}

static void compile_unless(function *f, value args, place p) {
    guarded_body(f, args, OP_JUMP_IF, p);
}

static void compile_cond(function *f, value args, place p) {
    const value otherwise = with_tag(intern(f->in, "else", strlen("else")), TAG_SYMBOL);
    size_t done = 0;
    for (; args != NIL; args = cdr(args)) {
        const value clause = car(args);
        set_line(f, args);
        if (list_length(clause) < 1 || (car(clause) == otherwise && cdr(args) != NIL)) {
            fail(f->in, clause, "expected (test body...), or a last (else body...), got");
        }
        if (car(clause) == otherwise) {
            break;
        }
        if (cdr(clause) == NIL) {
            expression(f, clause, at(p.slot));
            emit_jump(f, OP_JUMP_IF, p.slot, &done);
        } else {
            const size_t skipped = test(f, clause, OP_JUMP_UNLESS, p.slot);
            body(f, cdr(clause), p.slot, p);
            next_branch(f, skipped, &done, p);
        }
    }
    body(f, args == NIL ? NIL : cdr(car(args)), p.slot, p);
    land(f, done);
    deliver(f, p.slot, p);
}

static void short_circuit(function *f, value args, opcode stop, place p) {
    if (args == NIL) {
        constant(f, from_bool(stop == OP_JUMP_UNLESS), p);
        return;
    }
    size_t done = 0;
    for (; cdr(args) != NIL; args = cdr(args)) {
        expression(f, args, at(p.slot));
        emit_jump(f, stop, p.slot, &done);
    }
    expression(f, args, within(p, p.slot));
    land(f, done);
    deliver(f, p.slot, p);
}

static void compile_and(function *f, value args, place p) {
    short_circuit(f, args, OP_JUMP_UNLESS, p);
}

static void compile_or(function *f, value args, place p) {
    short_circuit(f, args, OP_JUMP_IF, p);
}

static const special_form special_forms[] = {
    {"quote", compile_quote, 1, 1, "datum"},
    {"define", compile_define, 2, MANY, "name value"},
    {"set!", compile_set, 2, 2, "name value"},
    {"lambda", compile_lambda, 2, MANY, "(parameter...) body..."},
    {"begin", compile_begin, 0, MANY, "expression..."},
    {"let", compile_let, 2, MANY, "((name value)...) body..."},
    {"let*", compile_let_star, 2, MANY, "((name value)...) body..."},
    {"letrec", compile_letrec, 2, MANY, "((name value)...) body..."},
    {"if", compile_if, 2, 3, "test then [else]"},
    {"when", compile_when, 2, MANY, "test body..."},
    {"unless", compile_unless, 2, MANY, "test body..."},
    {"cond", compile_cond, 1, MANY, "(test body...)..."},
    {"and", compile_and, 0, MANY, "test..."},
    {"or", compile_or, 0, MANY, "test..."},
};

void define_special_forms(interp *in) {
    for (size_t i = 0; i < sizeof special_forms / sizeof *special_forms; i++) {
        const special_form *const special = &special_forms[i];
        intern(in, special->name, strlen(special->name))->special = special;
    }
}

value compile_program(interp *in, value forms) {
    WR_ROOT_TAGGED(in->t, forms);
    function f;
    function_begin(&f, in, NULL);
    compile_begin(&f, forms, (place){f.return_slot + 1, true, true});
    return make_closure(in, function_end(&f, NULL), NULL, 0);
}
