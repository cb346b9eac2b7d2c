/* Interruptions on Linux.
 *
 * A handler makes a sleep or a poll fail with EINTR whatever its flags say, and the kernel forgets
 * which call it was. So the sender first reads the call from /proc, and the handler, if it finds
 * the same registers, finishes the wait on the program's behalf. */
#include "os/interrupt.h"

#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "os/machine.h"
#include "os/memory.h"

enum { KERNEL_SIGSET_SIZE = 8 };

struct os_context {
    ucontext_t user;
};

/* The registers of a system call. */
struct call_registers {
    any_word *instruction, *stack_pointer, *result, *number, *arguments[6];
};

#if defined(__x86_64__)
static const unsigned char call_instruction[] = {0x0F, 0x05};

static struct call_registers call_registers_in(const struct os_context *context) {
    any_word *const r = (any_word *)(uintptr_t)context->user.uc_mcontext.gregs;
    return (struct call_registers){
        &r[REG_RIP],
        &r[REG_RSP],
        &r[REG_RAX],
        &r[REG_RAX],
        {&r[REG_RDI], &r[REG_RSI], &r[REG_RDX], &r[REG_R10], &r[REG_R8], &r[REG_R9]}};
}
#else
static const unsigned char call_instruction[] = {0x01, 0x00, 0x00, 0xD4};

static struct call_registers call_registers_in(const struct os_context *context) {
    mcontext_t *const m = (mcontext_t *)(uintptr_t)&context->user.uc_mcontext;
    any_word *const r = (any_word *)m->regs;
    return (struct call_registers){(any_word *)&m->pc,
                                   (any_word *)&m->sp,
                                   &r[0],
                                   &r[8],
                                   {&r[0], &r[1], &r[2], &r[3], &r[4], &r[5]}};
}
#endif

/* Calls that do nothing until their wait is over, and do not care which frame makes them. */
static const long waiting_calls[] = {
    SYS_futex,       SYS_nanosleep,     SYS_clock_nanosleep, SYS_ppoll,      SYS_pselect6,
    SYS_epoll_pwait, SYS_rt_sigsuspend, SYS_rt_sigtimedwait, SYS_wait4,      SYS_waitid,
    SYS_read,        SYS_readv,         SYS_recvfrom,        SYS_recvmsg,    SYS_accept,
    SYS_accept4,     SYS_flock,         SYS_msgrcv,          SYS_semtimedop,
#if defined(__x86_64__)
    SYS_poll,        SYS_select,        SYS_epoll_wait,      SYS_pause,
#endif
};

/* Whether the kernel keeps what is left of the call's time, for restart_syscall. */
static bool call_has_restart_block(const struct os_call *call) {
    switch (call->number) {
#if defined(__x86_64__)
    case SYS_poll:
#endif
    case SYS_nanosleep:
        return true;
    case SYS_clock_nanosleep:
        return !(call->arguments[1] & TIMER_ABSTIME);
    case SYS_futex:
        return call->arguments[3] != 0;
    default:
        return false;
    }
}

enum os_activity os_observe(int thread_id, struct os_call *call) {
    char text[256];
    if (!os_read_text(text, sizeof text, "/proc/self/task/%d/syscall", thread_id)) {
        return OS_UNOBSERVABLE;
    }
    char *rest = text;
    call->number = strtol(text, &rest, 10);
    if (rest == text || call->number < 0) {
        return OS_RUNNING;
    }
    for (size_t i = 0; i < COUNT_OF(call->arguments); i++) {
        call->arguments[i] = strtoul(rest, &rest, 16);
    }
    call->stack_pointer = strtoul(rest, &rest, 16);
    call->next_instruction = strtoul(rest, &rest, 16);
    for (size_t i = 0; i < COUNT_OF(waiting_calls); i++) {
        if (call->number == waiting_calls[i]) {
            return OS_WAITING;
        }
    }
    return OS_IN_CALL;
}

uint64_t os_kernel_ticks(int thread_id) {
    char text[512];
    if (!os_read_text(text, sizeof text, "/proc/self/task/%d/stat", thread_id)) {
        return 0;
    }
    /* The second field is a name in parentheses, and the fifteenth is the system time. */
    const char *field = strrchr(text, ')');
    for (unsigned number = 2; field && number < 15; number++) {
        field = strchr(field + 1, ' ');
    }
    return field ? strtoull(field, NULL, 10) : 0;
}

static _Atomic int interrupt_number;
static void (*_Atomic interrupt_handler)(struct os_context *);

int os_interrupt_signal(void) {
    const int chosen = interrupt_number;
    return chosen ? chosen : SIGRTMIN + 6;
}

void os_choose_interrupt_signal(int number) {
    interrupt_number = number;
}

void os_allow_interrupts(void) {
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, os_interrupt_signal());
    pthread_sigmask(SIG_UNBLOCK, &one, NULL);
}

static SIGNAL_HANDLER void interrupt_receive(int number, siginfo_t *info, void *context) {
    (void)number;
    (void)info;
    const int saved = errno;
    atomic_load (&interrupt_handler)(context);
    errno = saved;
}

/* Every signal, and the one by which libc cancels a thread: its cleanup handlers must not run while
 * the thread counts as stopped. sigfillset leaves that one out, and sigaddset refuses it. */
static sigset_t interrupt_mask(void) {
#ifdef __GLIBC__
    enum { CANCEL = 32 };
#else
    enum { CANCEL = 33 };
#endif
    sigset_t mask;
    sigfillset(&mask);
    *(any_word *)&mask |= (uintptr_t)1 << (CANCEL - 1);
    return mask;
}

static void interrupt_install(void) {
    const struct sigaction action = {.sa_sigaction = interrupt_receive,
                                     .sa_mask = interrupt_mask(),
                                     .sa_flags = SA_SIGINFO | SA_RESTART};
    sigaction(os_interrupt_signal(), &action, NULL);
}

bool os_interrupt(int thread_id, void (*handler)(struct os_context *)) {
    static pthread_once_t installed = PTHREAD_ONCE_INIT;
    interrupt_handler = handler;
    pthread_once(&installed, interrupt_install);
    return syscall(SYS_tgkill, getpid(), thread_id, os_interrupt_signal()) == 0;
}

static bool call_instruction_at(uintptr_t address) {
    const unsigned char *const code = (const unsigned char *)address;
    for (size_t i = 0; i < sizeof call_instruction; i++) {
        if (code[i] != call_instruction[i]) {
            return false;
        }
    }
    return true;
}

bool os_at_system_call(const struct os_context *context) {
    const struct call_registers r = call_registers_in(context);
    const uintptr_t next = *r.instruction;
    if (call_instruction_at(next)) {
        return true;
    }
    /* The page before may not be mapped. */
    if (next % os_page_size() < sizeof call_instruction ||
        !call_instruction_at(next - sizeof call_instruction)) {
        return false;
    }
#if defined(__x86_64__)
    /* Those bytes may only end a longer instruction. A real call leaves its return address here. */
    return (uintptr_t)context->user.uc_mcontext.gregs[REG_RCX] == next;
#else
    return true;
#endif
}

/* The kernel has either backed up to repeat the call, or failed it. */
static bool call_was_rewound(const struct call_registers *r, const struct os_call *call) {
    return *r->instruction == call->next_instruction - sizeof call_instruction &&
           *r->number == (uintptr_t)call->number;
}

bool os_interrupted_call(const struct os_context *context, const struct os_call *call) {
    const struct call_registers r = call_registers_in(context);
    const bool failed = *r.instruction == call->next_instruction && *r.result == (uintptr_t)-EINTR;
#ifndef __GLIBC__
    /* musl cancels a thread only at its own call instruction, so that has to be the one to wait. */
    if (call_was_rewound(&r, call)) {
        return false;
    }
#endif
    if (*r.stack_pointer != call->stack_pointer || !(failed || call_was_rewound(&r, call))) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(r.arguments); i++) {
        if (*r.arguments[i] != call->arguments[i] && !(failed && r.arguments[i] == r.result)) {
            return false;
        }
    }
    return true;
}

void os_continue_call(struct os_context *context, const struct os_call *call) {
    const struct call_registers r = call_registers_in(context);
    const uintptr_t *const a = call->arguments;
    const bool resume = !call_was_rewound(&r, call) && call_has_restart_block(call);
    pthread_sigmask(SIG_SETMASK, &context->user.uc_sigmask, NULL);
    const long result = resume ? syscall(SYS_restart_syscall)
                               : syscall(call->number, a[0], a[1], a[2], a[3], a[4], a[5]);
    *r.result = (uintptr_t)(result < 0 ? -errno : result);
    *r.instruction = call->next_instruction;
    const sigset_t mask = interrupt_mask();
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, (long)KERNEL_SIGSET_SIZE);
}

/* Whether making the call afresh would end it at the same time. */
static bool call_can_be_repeated(const struct os_call *call) {
    switch (call->number) {
#if defined(__x86_64__)
    case SYS_pause:
    case SYS_select:
#endif
    case SYS_clock_nanosleep: /* until a given time; the other kind has a restart block */
    case SYS_ppoll:           /* these write back what is left of their time */
    case SYS_pselect6:
    case SYS_rt_sigsuspend:
        return true;
#if defined(__x86_64__)
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
        return (int)call->arguments[3] < 0;
    default:
        return false;
    }
}

/* Whether a signal of the program's has arrived, and will end the wait in any case. */
static bool call_has_other_signal(const struct os_context *context) {
    sigset_t pending;
    sigpending(&pending);
    for (int number = 1; number < NSIG; number++) {
        if (number != os_interrupt_signal() && sigismember(&pending, number) == 1 &&
            sigismember(&context->user.uc_sigmask, number) == 0) {
            return true;
        }
    }
    return false;
}

/* Returning from a handler makes the kernel forget the restart block, so the first handler waits,
 * and later ones jump back into it. They know it by two arguments that its calls do not use. */
static const char restart_token;
enum { RESTART_FRAME_MAX = 512 };

static void call_restart(struct os_context *context) {
    sigjmp_buf again;
    (void)sigsetjmp(again, false);
    if (!call_has_other_signal(context)) {
        syscall(SYS_rt_sigprocmask, SIG_SETMASK, &context->user.uc_sigmask, NULL,
                (long)KERNEL_SIGSET_SIZE, &restart_token, again);
        const long result = syscall(SYS_restart_syscall, 0L, 0L, 0L, 0L, &restart_token, again);
        *call_registers_in(context).result = (uintptr_t)(result < 0 ? -errno : result);
    }
}

void os_repeat_call(struct os_context *context, const struct os_call *call) {
    const struct call_registers r = call_registers_in(context);
    if (*r.arguments[4] == (uintptr_t)&restart_token &&
        *r.arguments[5] - *r.stack_pointer < RESTART_FRAME_MAX &&
        (*r.arguments[3] == KERNEL_SIGSET_SIZE || *r.result == (uintptr_t)-EINTR)) {
        siglongjmp(*(sigjmp_buf *)*r.arguments[5], true);
    }
    if (!call || call_was_rewound(&r, call)) {
        return;
    }
    if (call_has_restart_block(call)) {
        call_restart(context);
    } else if (call_can_be_repeated(call) && !call_has_other_signal(context)) {
        *r.instruction -= sizeof call_instruction;
        *r.arguments[0] = call->arguments[0];
        *r.number = (uintptr_t)call->number;
    }
}

void os_pass_wake_on(const struct os_call *call) {
    enum { WAKE = 1, PRIVATE = 128 };
    if (call->number == SYS_futex) {
        syscall(SYS_futex, call->arguments[0], WAKE | (call->arguments[1] & PRIVATE), 1);
    }
}
