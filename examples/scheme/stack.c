/* The part of a stack that is not in use lives in the heap, as a list of segments: all of a
 * suspended task's, and the older frames of a deep recursion. Roots are scanned in every pause, and
 * old objects are not. So pauses stay short however deep the recursion and however many the tasks.
 */
#include "scheme.h"

#include <string.h>

struct segment {
    segment *older;
    size_t total; /* words in this and the older ones */
    registers at; /* where it goes on, with fp as it was on the stack */
    size_t length;
    value slots[]; /* those below the one that awaits a result */
};

WR_TAIL_TYPE(segment_type, WR_MOVABLE, NULL, slots, &wr_tagged_type, segment, older);

/* The stack's lowest frame is in slot 1, and was called by this. A task starts here. */
static const value bottom[] = {INSTRUCTION(OP_CALL, 1, 0, 0), INSTRUCTION(OP_BOTTOM, 1, 0, 0)};

/* Copies the stack's first `length` slots to a new segment, which will go on from `at`. */
static void save_segment(interp *in, registers at, size_t length) {
    const size_t total = length + (in->segments ? in->segments->total : 0);
    if (total > MAX_STACK_WORDS) {
        fail(in, UNDEFINED, "recursion is too deep: stack overflow");
    }
    segment *const saved = checked(in, wr_alloc_tail(in->t, &segment_type, length));
    *saved = (segment){in->segments, total, at, length};
    memcpy(saved->slots, in->stack, length * sizeof(value));
    in->segments = saved;
}

void restore_segment(interp *in, value result) {
    const segment *const saved = in->segments;
    if (!saved) {
        in->stack[1] = result;
        in->at = (registers){bottom, in->stack};
        return;
    }
    memcpy(in->stack, saved->slots, saved->length * sizeof(value));
    in->stack[saved->length] = result;
    in->at = saved->at;
    in->segments = saved->older;
}

static const code *code_of(const value *fp) {
    return ((const closure *)object_of(*fp))->code;
}

size_t spill_frames(interp *in, size_t boundary) {
    registers caller = in->at;
    value *kept = NULL;
    while (caller.fp > in->stack + boundary) {
        kept = caller.fp;
        leave_frame(&caller, code_of(kept)->return_slot);
    }
    if (!kept) {
        return 0;
    }
    const size_t length = (size_t)(kept - in->stack);
    save_segment(in, caller, length);
    kept[code_of(kept)->return_slot] = return_address(&bottom[1]);
    memmove(in->stack + 1, kept, (in->stack_frame.count - length) * sizeof(value));
    in->stack_frame.count -= length - 1;
    in->at.fp -= length - 1;
    return length - 1;
}

/* A deep stack is saved in two parts, so that a task that wakes only briefly copies little. */
void save_stack(interp *in) {
    enum { TOP_WORDS = 128 };
    if (in->stack_frame.count > 2 * TOP_WORDS) {
        spill_frames(in, in->stack_frame.count - TOP_WORDS);
    }
    save_segment(in, in->at, in->stack_frame.count);
}

/* The line in the innermost frame from `at` down that is not the prelude's, or 0. */
static unsigned line_in_frames(registers at, const value *base) {
    unsigned line = 0;
    while (line == 0 && at.fp != base) {
        const code *const body = code_of(at.fp);
        line = body->lines[at.pc - 1 - body->words];
        leave_frame(&at, body->return_slot);
    }
    return line;
}

unsigned current_line(const interp *in) {
    unsigned line = in->running ? line_in_frames(in->at, in->stack) : 0;
    for (segment *s = in->segments; s && line == 0; s = s->older) {
        line = line_in_frames((registers){s->at.pc, s->slots + (s->at.fp - in->stack)}, s->slots);
    }
    return line != 0 ? line : in->line;
}
