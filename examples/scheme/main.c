/* scheme FILE: sets up the heap and its roots, then runs the prelude and the file. */
#include "scheme.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

extern const char prelude[]; /* the text of prelude.scm */

WR_TYPE(interp_type, interp, symbols, made_symbols, joining, running, segments, ready.first,
        ready.last);

typedef struct source {
    char *text;
    size_t length;
} source;

enum { MAX_SOURCE_BYTES = 256 << 20 };

/* Returns false with errno set. */
static bool read_stream(FILE *file, source *program) {
    for (size_t capacity = 1 << 16; !feof(file); capacity *= 2) {
        if (capacity > MAX_SOURCE_BYTES) {
            errno = EFBIG;
            return false;
        }
        char *const text = realloc(program->text, capacity);
        if (!text) {
            return false;
        }
        program->text = text;
        program->length += fread(text + program->length, 1, capacity - program->length, file);
        if (ferror(file)) {
            return false;
        }
    }
    return true;
}

static source read_file(const char *path) {
    source program = {NULL, 0};
    FILE *const file = fopen(path, "rb");
    if (!file || !read_stream(file, &program)) {
        (void)fprintf(stderr, "scheme: cannot read %s: %s\n", path, strerror(errno));
        exit(2);
    }
    (void)fclose(file);
    return program;
}

static void define_primitives(interp *in, const primitive *table) {
    for (const primitive *p = table; p->name; p++) {
        symbol *const name = intern(in, p->name, strlen(p->name));
        WR_SET(in->t, name->global, with_tag(p, TAG_IMMEDIATE));
        if (!in->inlined[p->op]) {
            in->inlined[p->op] = p;
        }
    }
}

/* One form at a time, so that each is compiled against the values of those before it. */
static void run_prelude(interp *in) {
    value forms = read_program(in, prelude, strlen(prelude), 0);
    WR_ROOT_TAGGED(in->t, forms);
    while (forms != NIL) {
        const value first = forms;
        forms = cdr(first);
        WR_SET(in->t, as_pair(first)->cdr, NIL);
        run_tasks(in, compile_program(in, first));
    }
}

static void define_builtins(interp *in) {
    define_special_forms(in);
    define_primitives(in, core_primitives);
    define_primitives(in, data_primitives);
    define_primitives(in, task_primitives);
    run_prelude(in);
}

static void run(wr_thread *t, const char *path, source program) {
    interp in = {.t = t, .path = path};
    in.scheduler = checked(&in, wr_scheduler_new(wr_thread_heap(t)));
    in.stack = calloc(STACK_WORDS, sizeof(value));
    if (!in.stack) {
        fail(&in, UNDEFINED, "out of memory");
    }

    /* The two lasting roots: the interpreter's own fields, and the machine's stack. */
    wr_frame frame;
    wr_frame_push(t, &frame, &in, 1, &interp_type);
    wr_frame_push(t, &in.stack_frame, in.stack, 0, &wr_tagged_type);

    in.symbols = checked(&in, wr_map_new(t, WR_BY_STRING, &wr_pointer_type, &wr_pointer_type));
    in.made_symbols = checked(&in, wr_map_new(t, WR_BY_STRING, &wr_pointer_type, &wr_pointer_type));
    in.joining = checked(&in, wr_map_new(t, WR_BY_IDENTITY, &wr_pointer_type, NULL));
    define_builtins(&in);
    run_tasks(&in, compile_program(&in, read_program(&in, program.text, program.length, 1)));

    wr_frame_pop(t, &in.stack_frame);
    wr_frame_pop(t, &frame);
    wr_scheduler_free(in.scheduler);
    free(in.stack);
}

int main(int argc, char **argv) {
    if (argc != 2 || strcmp(argv[1], "--help") == 0) {
        (void)fputs("usage: scheme FILE\n", argc == 2 ? stdout : stderr);
        return argc == 2 ? 0 : 2;
    }
    wr_heap *const heap = wr_heap_new("roots=precise");
    if (!heap) {
        return 2;
    }
    /* Even words are pointers, to the address that is left without the tag. */
    wr_thread *const t = wr_set_tag_rule(heap, 1, 0, ~TAG_MASK) == WR_OK ? wr_attach(heap) : NULL;
    if (!t) {
        (void)fprintf(stderr, "scheme: %s\n", wr_last_error());
        return 2;
    }
    const source program = read_file(argv[1]);
    run(t, argv[1], program);
    free(program.text);
    wr_heap_free(heap);
    exit_program(0);
}
