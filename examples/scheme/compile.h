/* The front half of the compiler: from forms to instructions. An expression is passed as the source
 * pair that holds it, which knows its line. compile_program roots the whole program, and source
 * pairs never move, so nothing else here needs a root. */
#ifndef SCHEME_COMPILE_H
#define SCHEME_COMPILE_H

#include "emit.h"

typedef enum use { KEPT, RETURNED, IGNORED } use;

/* Where an expression's value goes. */
typedef struct place {
    unsigned slot;
    use use;
    bool may_define; /* the expression stands in a body, or at the top level */
} place;

static inline place at(unsigned slot) {
    return (place){slot, KEPT, false};
}

/* The place of an expression whose value is that of the form around it. */
static inline place within(place p, unsigned slot) {
    return (place){slot, p.use, false};
}

/* `args` is the form without its keyword. */
typedef void form_fn(function *f, value args, place p);

typedef struct special_form {
    const char *name;
    form_fn *compile;
    size_t least, most;
    const char *shape;
} special_form;

/* compile.c */

void set_line(function *f, value source);
symbol *expect_name(function *f, value v);

/* Whether `form` is the special form that `compile` compiles. Checks the length of any such. */
bool is_form(function *f, value form, form_fn *compile);

/* Delivers a value that is in slot `from`. */
void deliver(function *f, unsigned from, place p);
void constant(function *f, value v, place p);
void expression(function *f, value source, place p);

/* Evaluates a test, and jumps by `chain` if its truth is `sense`. `top` is the first free slot. */
void branch(function *f, value source, bool sense, size_t *chain, unsigned top);

/* Calls the procedure in `slot` with the `count` values above it. */
void emit_call(function *f, unsigned slot, unsigned count, place p);

/* forms.c */

form_fn compile_and, compile_begin, compile_or, compile_quote;

#endif
