#include "support/coroutine.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

/* Weak, so each is null unless its sanitizer is linked in. */
#define OPTIONAL(name) __asm__(#name) __attribute__((weak))
void *tsan_current_fiber(void) OPTIONAL(__tsan_get_current_fiber);
void *tsan_create_fiber(unsigned flags) OPTIONAL(__tsan_create_fiber);
void tsan_destroy_fiber(void *fiber) OPTIONAL(__tsan_destroy_fiber);
void tsan_switch_to_fiber(void *fiber, unsigned flags) OPTIONAL(__tsan_switch_to_fiber);
void asan_start_switch(void **fake_stack, const void *bottom, size_t size)
    OPTIONAL(__sanitizer_start_switch_fiber);
void asan_finish_switch(void *fake_stack, const void **old_bottom, size_t *old_size)
    OPTIONAL(__sanitizer_finish_switch_fiber);
void asan_unpoison(const volatile void *start, size_t size) OPTIONAL(__asan_unpoison_memory_region);

/* Not every C library has these, and a test that does not use coroutines should link anyway. */
#pragma weak getcontext
#pragma weak makecontext
#pragma weak swapcontext

enum { STACK_SIZE = 256 * 1024 };

/* A place where execution can go on. */
typedef struct side {
    ucontext_t context;
    wr_stack *stack;
    void *tsan_fiber;
    const void *bottom;
    size_t size;
} side;

struct coroutine {
    side own, resumer;
    wr_thread *t;
    coroutine_fn *function;
    void *data;
};

static _Thread_local coroutine *starting;

static void arrive(void *fake_stack, side *from) {
    if (asan_finish_switch) {
        asan_finish_switch(fake_stack, &from->bottom, &from->size);
    }
}

static void transfer(wr_thread *t, side *from, side *to) {
    void *fake_stack = NULL;
    from->stack = wr_stack_switch(t, to->stack);
    if (asan_start_switch) {
        asan_start_switch(&fake_stack, to->bottom, to->size);
    }
    if (tsan_switch_to_fiber) {
        from->tsan_fiber = tsan_current_fiber();
        tsan_switch_to_fiber(to->tsan_fiber, 0);
    }
    swapcontext(&from->context, &to->context);
    arrive(fake_stack, to);
}

static void start(void) {
    coroutine *const self = starting;
    arrive(NULL, &self->resumer);
    self->function(self, self->data);
    for (;;) {
        coroutine_yield(self);
    }
}

bool coroutines_exist(void) {
    return swapcontext != NULL;
}

coroutine *coroutine_new(wr_thread *t, coroutine_fn *function, void *data) {
    coroutine *const c = calloc(1, sizeof *c);
    void *const memory =
        mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!c || memory == MAP_FAILED || getcontext(&c->own.context) != 0) {
        abort();
    }
    c->function = function;
    c->data = data;
    c->own.context.uc_stack = (stack_t){.ss_sp = memory, .ss_size = STACK_SIZE};
    makecontext(&c->own.context, start, 0);
    c->own.bottom = memory;
    c->own.size = STACK_SIZE;
    c->own.tsan_fiber = tsan_create_fiber ? tsan_create_fiber(0) : NULL;
    c->own.stack = wr_stack_new(t, memory, STACK_SIZE);
    if (!c->own.stack) {
        abort();
    }
    return c;
}

void coroutine_free(wr_thread *t, coroutine *c) {
    wr_stack_free(t, c->own.stack);
    if (tsan_destroy_fiber) {
        tsan_destroy_fiber(c->own.tsan_fiber);
    }
    if (asan_unpoison) {
        asan_unpoison(c->own.bottom, STACK_SIZE);
    }
    munmap((void *)(uintptr_t)c->own.bottom, STACK_SIZE);
    free(c);
}

void coroutine_resume(wr_thread *t, coroutine *c) {
    c->t = t;
    starting = c;
    transfer(t, &c->resumer, &c->own);
}

void coroutine_yield(coroutine *self) {
    transfer(self->t, &self->own, &self->resumer);
}

wr_thread *coroutine_thread(const coroutine *c) {
    return c->t;
}

wr_stack *coroutine_stack(const coroutine *c) {
    return c->own.stack;
}
