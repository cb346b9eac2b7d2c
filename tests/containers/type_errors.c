/* Mistakes that the compiler must catch. CMakeLists.txt compiles this file with each value of
 * MISTAKE. Without one it is correct. */
#include <windrow.h>

typedef WR_OWNED_VEC(wr_string *) owned;
typedef WR_CHECKED_VEC(wr_string *) checked;
typedef WR_RAW_VEC(wr_string *) raw;
typedef WR_RAW_VEC(long) longs;
typedef WR_MAP(wr_string *, long) tally;

#ifndef MISTAKE
#define MISTAKE 0
#endif

/* `wrong` in the numbered case, and otherwise `right`. */
#define CASE(number, right, wrong) __builtin_choose_expr(MISTAKE == (number), wrong, right)

void use(wr_thread *t, owned *o, checked *c, raw *r, longs *l, tally *m);

void use(wr_thread *t, owned *o, checked *c, raw *r, longs *l, tally *m) {
    wr_string *text = NULL;
    long number = 0;
    WR_VEC_PUSH(t, o, CASE(1, text, &number));
    WR_VEC_POP(t, o, CASE(2, &text, &number));
    WR_VEC_APPEND(t, o, CASE(3, r, l));
    (void)WR_VEC_DATA(CASE(4, o, r));
    (void)WR_VEC_BORROW(CASE(5, c, o));
    *CASE(6, &text, WR_VEC_BORROW_MUT(c)) = NULL; /* this would miss the barrier */
    *CASE(7, &text, WR_VEC_DATA(o)) = NULL;
    WR_MAP_PUT(t, m, CASE(8, text, "bare text"), 1);
    WR_MAP_GET(t, m, text, CASE(9, &number, &text));
}
