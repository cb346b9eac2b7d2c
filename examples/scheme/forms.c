/* The special forms. See compile.h. */
#include "compile.h"

#include <string.h>

static form_fn compile_define;

/* Bodies and lambdas */

void compile_begin(function *f, value args, place p) {
    if (args == NIL) {
        constant(f, UNSPECIFIED, p);
    }
    for (; args != NIL; args = cdr(args)) {
        expression(f, args, (place){p.slot, cdr(args) == NIL ? p.use : IGNORED, p.may_define});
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
        if (is_form(f, car(forms), compile_define)) {
            declare_undefined(f, defined_name(f, cdr(car(forms))), top++, first);
        } else if (is_form(f, car(forms), compile_begin)) {
            top = declare_definitions(f, cdr(car(forms)), first, top);
        }
    }
    return top;
}

/* Compiles a body above the variables in the slots from p.slot to `top`, and ends their scope. */
static void body(function *f, value forms, unsigned top, place p) {
    top = declare_definitions(f, forms, top, top);
    compile_begin(f, forms, (place){top, p.use, true});
    if (p.use == KEPT) {
        deliver(f, top, p);
    }
    forget_variables(f, p.slot);
}

/* What a lambda is made from. */
typedef struct recipe {
    symbol *name;
    bool knows_itself; /* its name will never stand for anything else */
    value parameters;
    bool are_bindings; /* those of a named let, and not just names */
    value body;
} recipe;

static void lambda(function *outer, recipe r, unsigned slot) {
    function f;
    function_begin(&f, outer->in, outer);
    if (r.knows_itself) {
        declare(&f, r.name, 0, false, 0);
    }
    for (; is_pair(r.parameters); r.parameters = cdr(r.parameters)) {
        const value parameter = r.are_bindings ? car(car(r.parameters)) : car(r.parameters);
        declare(&f, expect_name(&f, parameter), f.return_slot++, false, 1);
        f.required++;
    }
    if (r.parameters != NIL) {
        declare(&f, expect_name(&f, r.parameters), f.return_slot++, false, 1);
    }
    const unsigned line = f.in->line;
    box_variables(&f, 0, f.return_slot + 1);
    body(&f, r.body, f.return_slot + 1, (place){0, RETURNED, false});
    f.in->line = line;
    emit_closure(&f, r.name, slot);
}

static void compile_lambda(function *f, value args, place p) {
    lambda(f, (recipe){.parameters = car(args), .body = cdr(args)}, p.slot);
    deliver(f, p.slot, p);
}

/* Variables */

void compile_quote(function *f, value args, place p) {
    constant(f, car(args), p);
}

/* Gives `name` its first value: the expression in `source`, or with `parameters` a lambda. */
static void initialize(function *f, symbol *name, value parameters, value source, unsigned slot) {
    const variable v = resolve(f, name);
    const bool fixed = !name->assigned && (v.where != IN_GLOBAL || name->definitions <= 1);
    if (parameters == UNDEFINED && is_form(f, car(source), compile_lambda)) {
        parameters = car(cdr(car(source)));
        source = cdr(cdr(car(source)));
    }
    if (v.where == IN_GLOBAL) {
        name->special = NULL;
    }
    if (parameters == UNDEFINED) {
        expression(f, source, at(slot));
    } else {
        lambda(f, (recipe){name, fixed, parameters, false, source}, slot);
    }
    emit_store(f, v, slot, OP_DEFINE);
}

static void compile_define(function *f, value args, place p) {
    symbol *const name = defined_name(f, args);
    if (!p.may_define) {
        fail(f->in, UNDEFINED, "define belongs at the top level or in a body");
    }
    if (!is_pair(car(args)) && cdr(cdr(args)) != NIL) {
        fail(f->in, car(args), "expected one value in the definition of");
    }
    initialize(f, name, is_pair(car(args)) ? cdr(car(args)) : UNDEFINED, cdr(args), p.slot);
    constant(f, UNSPECIFIED, p);
}

static void compile_set(function *f, value args, place p) {
    const variable v = resolve(f, expect_name(f, car(args)));
    expression(f, cdr(args), at(p.slot));
    emit_store(f, v, p.slot, OP_SET_GLOBAL);
    constant(f, UNSPECIFIED, p);
}

/* Each is a name and a value, and may be as long as `longest`. */
static value expect_bindings(function *f, value bindings, intptr_t longest) {
    if (list_length(bindings) < 0) {
        fail(f->in, bindings, "expected a list of bindings, got");
    }
    for (value b = bindings; b != NIL; b = cdr(b)) {
        const intptr_t length = list_length(car(b));
        if (length < 2 || length > longest || !has_tag(car(car(b)), TAG_SYMBOL)) {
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

/* Names the values in the slots from `first` to `top`. */
static void bind(function *f, value bindings, unsigned first, unsigned top) {
    for (unsigned slot = first; bindings != NIL; bindings = cdr(bindings)) {
        declare(f, bound_name(bindings), slot++, false, first);
    }
    box_variables(f, first, top);
}

static void named_let(function *f, symbol *name, value args, place p) {
    if (cdr(args) == NIL) {
        fail(f->in, UNDEFINED, "expected (let name ((name value)...) body...)");
    }
    const recipe r = {name, !name->assigned, expect_bindings(f, car(args), 2), true, cdr(args)};
    const unsigned procedure = p.slot + !r.knows_itself;
    if (r.knows_itself) {
        lambda(f, r, procedure);
    } else {
        declare_undefined(f, name, p.slot, p.slot);
        lambda(f, r, procedure);
        emit_store(f, resolve(f, name), procedure, OP_DEFINE);
        forget_variables(f, p.slot);
    }
    emit_call(f, procedure, binding_values(f, car(args), procedure + 1) - procedure - 1, p);
}

static void compile_let(function *f, value args, place p) {
    if (has_tag(car(args), TAG_SYMBOL)) {
        named_let(f, object_of(car(args)), cdr(args), p);
        return;
    }
    const unsigned top = binding_values(f, expect_bindings(f, car(args), 2), p.slot);
    bind(f, car(args), p.slot, top);
    body(f, cdr(args), top, p);
}

static void compile_let_star(function *f, value args, place p) {
    unsigned top = p.slot;
    for (value b = expect_bindings(f, car(args), 2); b != NIL; b = cdr(b), top++) {
        expression(f, cdr(car(b)), at(top));
        declare(f, bound_name(b), top, false, top);
        box_variables(f, top, top + 1);
    }
    body(f, cdr(args), top, p);
}

static void compile_letrec(function *f, value args, place p) {
    unsigned top = p.slot;
    for (value b = expect_bindings(f, car(args), 2); b != NIL; b = cdr(b)) {
        declare_undefined(f, bound_name(b), top++, p.slot);
    }
    for (value b = car(args); b != NIL; b = cdr(b)) {
        initialize(f, bound_name(b), UNDEFINED, cdr(car(b)), top);
    }
    body(f, cdr(args), top, p);
}

static void compile_do(function *f, value args, place p) {
    const value bindings = expect_bindings(f, car(args), 3);
    const value ending = car(cdr(args));
    if (list_length(ending) < 1) {
        fail(f->in, ending, "expected (test result...), got");
    }
    const unsigned top = binding_values(f, bindings, p.slot);
    const size_t start = WR_VEC_LENGTH(f->words);
    size_t ended = 0;
    bind(f, bindings, p.slot, top);
    branch(f, ending, true, &ended, top);
    compile_begin(f, cdr(cdr(args)), (place){top, IGNORED, false});
    unsigned slot = top;
    for (value b = bindings; b != NIL; b = cdr(b)) {
        const value step = cdr(cdr(car(b)));
        expression(f, step == NIL ? car(b) : step, at(slot++));
    }
    emit_loop(f, top, top - p.slot, p.slot, start);
    land(f, ended);
    body(f, cdr(ending), top, p);
}

/* Conditionals */

/* Evaluates the test in `source`, and returns the jump that it takes if its truth is `sense`. */
static size_t skip_if(function *f, value source, bool sense, unsigned top) {
    size_t skipped = 0;
    branch(f, source, sense, &skipped, top);
    return skipped;
}

/* Ends one branch of a conditional, and starts the next. */
static void next_branch(function *f, size_t skipped, size_t *done, place p) {
    if (p.use != RETURNED) {
        emit_jump(f, OP_JUMP, 0, done);
    }
    land(f, skipped);
}

static void compile_if(function *f, value args, place p) {
    size_t done = 0;
    const size_t skipped = skip_if(f, args, false, p.slot);
    expression(f, cdr(args), within(p, p.slot));
    next_branch(f, skipped, &done, p);
    compile_begin(f, cdr(cdr(args)), within(p, p.slot));
    land(f, done);
}

static void guarded_body(function *f, value args, bool skipping, place p) {
    size_t done = 0;
    const size_t skipped = skip_if(f, args, skipping, p.slot);
    body(f, cdr(args), p.slot, p);
    next_branch(f, skipped, &done, p);
    constant(f, UNSPECIFIED, p);
    land(f, done);
}

static void compile_when(function *f, value args, place p) {
    guarded_body(f, args, false, p);
}

static void compile_unless(function *f, value args, place p) {
    guarded_body(f, args, true, p);
}

static bool is_word(value v, const char *word) {
    return has_tag(v, TAG_SYMBOL) &&
           strcmp(wr_string_bytes(((const symbol *)object_of(v))->name), word) == 0;
}

/* Whether a clause comes before the `else` or the end. Checks its shape. */
static bool more_clauses(function *f, value clauses) {
    if (clauses == NIL) {
        return false;
    }
    const value clause = car(clauses);
    set_line(f, clauses);
    if (list_length(clause) < 1 || (is_word(car(clause), "else") && cdr(clauses) != NIL)) {
        fail(f->in, clause, "expected (test body...), or a last (else body...), got");
    }
    return !is_word(car(clause), "else");
}

/* (test => receiver). Returns the jump past it. */
static size_t pass_to_receiver(function *f, value clause, place p) {
    size_t skipped = 0;
    expression(f, clause, at(p.slot));
    emit_jump(f, OP_JUMP_UNLESS, p.slot, &skipped);
    expression(f, cdr(cdr(clause)), at(p.slot + 1));
    emit(f, OP_MOVE, p.slot + 2, p.slot, 0);
    emit_call(f, p.slot + 1, 1, p);
    return skipped;
}

static void compile_cond(function *f, value args, place p) {
    size_t done = 0;
    for (; more_clauses(f, args); args = cdr(args)) {
        const value clause = car(args);
        if (cdr(clause) == NIL) {
            expression(f, clause, at(p.slot));
            emit_jump(f, OP_JUMP_IF, p.slot, &done);
        } else if (list_length(clause) == 3 && is_word(car(cdr(clause)), "=>")) {
            next_branch(f, pass_to_receiver(f, clause, p), &done, p);
        } else {
            const size_t skipped = skip_if(f, clause, false, p.slot);
            body(f, cdr(clause), p.slot, p);
            next_branch(f, skipped, &done, p);
        }
    }
    body(f, args == NIL ? NIL : cdr(car(args)), p.slot, p);
    land(f, done);
    deliver(f, p.slot, p);
}

static void compile_case(function *f, value args, place p) {
    size_t done = 0;
    expression(f, args, at(p.slot));
    for (args = cdr(args); more_clauses(f, args); args = cdr(args)) {
        size_t matched = 0;
        size_t skipped = 0;
        if (list_length(car(car(args))) < 0) {
            fail(f->in, car(args), "expected ((datum...) body...), got");
        }
        for (value data = car(car(args)); data != NIL; data = cdr(data)) {
            emit(f, OP_IS_EQ, 0, p.slot, 0);
            emit_word(f, car(data));
            emit_jump(f, OP_JUMP_IF, 0, &matched);
        }
        emit_jump(f, OP_JUMP, 0, &skipped);
        land(f, matched);
        body(f, cdr(car(args)), p.slot, p);
        next_branch(f, skipped, &done, p);
    }
    body(f, args == NIL ? NIL : cdr(car(args)), p.slot, p);
    land(f, done);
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

void compile_and(function *f, value args, place p) {
    short_circuit(f, args, OP_JUMP_UNLESS, p);
}

void compile_or(function *f, value args, place p) {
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
    {"letrec*", compile_letrec, 2, MANY, "((name value)...) body..."},
    {"do", compile_do, 2, MANY, "((name value [step])...) (test result...) body..."},
    {"if", compile_if, 2, 3, "test then [else]"},
    {"when", compile_when, 2, MANY, "test body..."},
    {"unless", compile_unless, 2, MANY, "test body..."},
    {"cond", compile_cond, 1, MANY, "(test body...)..."},
    {"case", compile_case, 2, MANY, "key ((datum...) body...)..."},
    {"and", compile_and, 0, MANY, "test..."},
    {"or", compile_or, 0, MANY, "test..."},
};

void define_special_forms(interp *in) {
    for (size_t i = 0; i < sizeof special_forms / sizeof *special_forms; i++) {
        const special_form *const special = &special_forms[i];
        intern(in, special->name, strlen(special->name))->special = special;
    }
}
