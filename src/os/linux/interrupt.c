/* Interruptions on Linux: which signal, and how it is sent.
 *
 * glibc keeps a signal for itself that programs can neither block nor wait for, so that one is
 * borrowed, and glibc's own uses of it are passed on.
 *
 * A signal cuts a system call short, and wait.c can finish the call only if it knows which it
 * was. So the sender first looks at the thread through /proc. Where a handler cannot tell without
 * that, a running thread, which may be about to make a call, is not sent the signal. It gets it
 * from a timer on its CPU clock, which is some milliseconds slower but fires only on the way back
 * to the program.
 *
 * Either way the signal says that it comes from a timer. exec discards such a signal if it is still
 * pending, where any other would kill the new program. */
#include "os/target.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/lifetime.h"
#include "os/linux/proc.h"
#include "os/linux/syscall.h"
#include "os/machine.h"
#include "os/thread.h"

enum { SIGNAL_IDLE, SIGNAL_SENDING, SIGNAL_SENT };
enum { INTERRUPT_NO_TIMER = -1 };

/* A signal that has not arrived by now may have been taken by sigwait, and is sent again. */
#define INTERRUPT_LOST_AFTER (200 * MILLISECOND)

/* glibc's SIGSETXID, and the signal by which libc cancels a thread. */
#ifdef __GLIBC__
enum { INTERRUPT_BORROWED = 33, INTERRUPT_CANCEL = 32 };
#else
enum { INTERRUPT_BORROWED = 0, INTERRUPT_CANCEL = 33 };
#endif

/* ThreadSanitizer has to know of every handler, so nothing is borrowed under it. */
extern void interrupt_tsan(void) __asm__("__tsan_init") __attribute__((weak));

struct kernel_sigaction {
    void (*handler)(int, siginfo_t *, void *);
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

static _Atomic int interrupt_chosen;
static pthread_once_t interrupt_installed = PTHREAD_ONCE_INIT;
static int interrupt_number;
static struct kernel_sigaction interrupt_lender;
static os_interrupt_fn *_Atomic interrupt_handler;
static THREAD_LOCAL struct os_target *interrupt_self;
static _Atomic uintptr_t interrupt_restorer; /* inverted, so that no copy looks like a frame */

static bool interrupt_may_borrow(void) {
    return INTERRUPT_BORROWED != 0 && !interrupt_tsan;
}

int os_interrupt_signal(void) {
    const int chosen = interrupt_chosen;
    return chosen ? chosen : SIGRTMIN + 6;
}

void os_choose_interrupt_signal(int number) {
    interrupt_chosen = number;
}

void os_target_init(struct os_target *target, os_interrupt_fn *handler) {
    char path[64] = "";
    *target = (struct os_target){.id = os_thread_id()};
    const char *const last =
        readlink("/proc/thread-self", path, sizeof path - 1) > 0 ? strrchr(path, '/') : NULL;
    target->proc_id = last ? (int)strtol(last + 1, NULL, 10) : 0;
    pthread_getcpuclockid(pthread_self(), &target->cpu_clock);
    interrupt_self = target;
    interrupt_handler = handler;
    if (!interrupt_may_borrow()) {
        sigset_t one;
        sigemptyset(&one);
        sigaddset(&one, os_interrupt_signal());
        pthread_sigmask(SIG_UNBLOCK, &one, NULL);
    }
}

static void interrupt_delete_timer(int *timer) {
    if (*timer != 0) {
        syscall(SYS_timer_delete, *timer - 1);
        *timer = 0;
    }
}

void os_target_release(struct os_target *target) {
    interrupt_delete_timer(&target->timer);
    interrupt_delete_timer(&target->alarm);
}

static uint64_t interrupt_read_clock(clockid_t clock) {
    struct timespec time = {0, 0};
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

uint64_t os_cpu_time(const struct os_target *target) {
    return interrupt_read_clock(target->cpu_clock);
}

static void interrupt_handle(struct os_context *context, const struct os_sighting *sighting) {
    os_interrupt_fn *const handler = interrupt_handler;
    POKE(&critical_has_interrupt, false);
    handler(context, sighting);
}

static SIGNAL_HANDLER void interrupt_receive(int number, siginfo_t *info, void *context) {
    struct os_target *const self = interrupt_self;
    if (!self || info->si_code != SI_TIMER || info->si_value.sival_ptr != self) {
        if (interrupt_lender.handler) {
            interrupt_lender.handler(number, info, context);
        }
        return;
    }
    const int saved = errno;
    struct os_sighting sighting;
    const bool sighted =
        info->si_timerid == INTERRUPT_NO_TIMER && self->signal_state == SIGNAL_SENT;
    if (sighted) {
        sighting = self->sighting;
        self->signal_state = SIGNAL_IDLE;
    }
    interrupt_restorer = ~(uintptr_t)__builtin_return_address(0);
    if (info->si_timerid != INTERRUPT_NO_TIMER && info->si_timerid == self->alarm - 1) {
        self->on_alarm(context, NULL);
    } else {
        interrupt_handle(context, sighted ? &sighting : NULL);
    }
    errno = saved;
}

void os_interrupt_later(void) {
    POKE(&critical_has_interrupt, true);
}

void critical_take_interrupt(void) {
    if (critical_depth != 0) {
        return;
    }
    const int saved = errno;
    const uint64_t everything = UINT64_MAX;
    uint64_t mask = 0;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &everything, &mask, KERNEL_SIGSET_SIZE);
    interrupt_handle(NULL, NULL);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, KERNEL_SIGSET_SIZE);
    errno = saved;
}

uintptr_t os_interrupted_stack_pointer(const struct os_context *context) {
    return context ? *syscall_registers_in(context).stack_pointer
                   : (uintptr_t)__builtin_frame_address(0);
}

/* Every handler that libc installs returns to the same few instructions. */
bool os_has_signal_frame(struct os_range frames) {
    const any_word *word = (const any_word *)round_up(frames.low, sizeof *word);
    while ((uintptr_t)(word + 1) <= frames.high && load_foreign(word) != ~interrupt_restorer) {
        word++;
    }
    return (uintptr_t)(word + 1) <= frames.high;
}

/* glibc has installed its own handler by the time that a second thread exists. Cancellation is
 * blocked too, since cleanup handlers must not run while a thread counts as stopped. */
static void interrupt_install(void) {
    if (interrupt_may_borrow()) {
        syscall(SYS_rt_sigaction, INTERRUPT_BORROWED, NULL, &interrupt_lender, KERNEL_SIGSET_SIZE);
    }
    if (interrupt_lender.flags & SA_SIGINFO) {
        struct kernel_sigaction action = interrupt_lender;
        action.handler = interrupt_receive;
        action.flags = (action.flags | SA_RESTART) & ~(unsigned long)SA_ONSTACK;
        action.mask = UINT64_MAX;
        interrupt_number = INTERRUPT_BORROWED;
        syscall(SYS_rt_sigaction, interrupt_number, &action, NULL, KERNEL_SIGSET_SIZE);
        return;
    }
    struct sigaction action = {.sa_sigaction = interrupt_receive,
                               .sa_flags = SA_SIGINFO | SA_RESTART};
    sigfillset(&action.sa_mask);
    *(any_word *)&action.sa_mask |= (uintptr_t)1 << (INTERRUPT_CANCEL - 1); /* sigaddset refuses */
    interrupt_lender.handler = NULL;
    interrupt_number = os_interrupt_signal();
    sigaction(interrupt_number, &action, NULL);
}

/* The number after `name` in the text of a `sched` file. Times there have six decimal places, and
 * are in milliseconds, so without the point they are nanoseconds. */
static uint64_t interrupt_sched_field(const char *text, const char *name) {
    uint64_t value = 0;
    const char *const line = strstr(text, name);
    for (const char *at = line ? strchr(line, ':') : NULL; at && *at && *at != '\n'; at++) {
        value = *at >= '0' && *at <= '9' ? value * 10 + (uint64_t)(*at - '0') : value;
    }
    return value;
}

/* Returns whether the thread is asleep. These files stay readable after setuid. */
static bool interrupt_sight_sleep(const struct os_target *target, struct os_sighting *sighting) {
    enum { CPU_FIELD = 39 };
    char text[3072];
    os_read_text(text, sizeof text, "/proc/%d/task/%d/stat", target->proc_id, target->proc_id);
    const char *field = strrchr(text, ')'); /* the end of the second field, which is a name */
    if (!field || field[2] == 'R') {
        return !field && SYSCALL_IS_LEGIBLE;
    }
    for (unsigned number = 2; field && number < CPU_FIELD; number++) {
        field = strchr(field + 1, ' ');
    }
    sighting->cpu = field ? (int)strtol(field, NULL, 10) : -1;
    os_read_text(text, sizeof text, "/proc/%d/task/%d/sched", target->proc_id, target->proc_id);
    sighting->slept_at = interrupt_sched_field(text, "\nse.exec_start");
    sighting->sleeps = interrupt_sched_field(text, "\nnr_voluntary_switches");
    return true;
}

/* Returns false if the thread is seen to be running. */
static bool interrupt_sight(const struct os_target *target, struct os_sighting *sighting) {
    char text[256];
    *sighting = (struct os_sighting){0};
    if (!os_read_text(text, sizeof text, "/proc/%d/task/%d/syscall", target->proc_id,
                      target->proc_id)) {
        return interrupt_sight_sleep(target, sighting);
    }
    struct os_call *const call = &sighting->call;
    char *rest = text;
    call->number = strtol(text, &rest, 10);
    if (rest == text || call->number < 0) {
        return false;
    }
    for (size_t i = 0; i < OS_CALL_ARGUMENTS; i++) {
        call->arguments[i] = strtoul(rest, &rest, 16);
    }
    call->stack_pointer = strtoul(rest, &rest, 16);
    call->next_instruction = strtoul(rest, &rest, 16);
    sighting->in_call = true;
    return call->number == SYS_futex || interrupt_sight_sleep(target, sighting);
}

/* Makes the timer, if it is 0. */
static bool interrupt_set_timer(struct os_target *target, int *timer, clockid_t clock,
                                uint64_t ns) {
    const struct {
        union sigval value;
        int signal, kind, thread, unused[11];
    } event = {{.sival_ptr = target}, interrupt_number, SIGEV_THREAD_ID, target->id, {0}};
    const struct itimerspec setting = {.it_value = {(time_t)(ns / SECOND), (long)(ns % SECOND)}};
    int made = 0;
    if (*timer == 0 && syscall(SYS_timer_create, clock, &event, &made) == 0) {
        *timer = made + 1;
    }
    return *timer != 0 && syscall(SYS_timer_settime, *timer - 1, 0, &setting, NULL) == 0;
}

static void interrupt_do_nothing(UNUSED void *unused) {
}

/* Only the first call tries. Starting a thread calls malloc, which may lead back here. */
static bool interrupt_borrow(void) {
    static atomic_flag tried = ATOMIC_FLAG_INIT;
    static _Atomic bool borrowed;
    if (interrupt_may_borrow() && !atomic_flag_test_and_set(&tried)) {
        struct os_thread thread;
        const int cancel_state = os_forbid_cancel();
        if (os_spawn(&thread, interrupt_do_nothing, NULL)) {
            os_join(&thread);
            pthread_once(&interrupt_installed, interrupt_install);
            borrowed = interrupt_lender.handler != NULL;
        }
        os_restore_cancel(cancel_state);
    }
    return borrowed;
}

void os_interrupt_self(os_interrupt_fn *handler, uint64_t ns) {
    struct os_target *const self = interrupt_self;
    const int saved = errno;
    /* In a child that was forked with no handlers, the timer is still the parent's. */
    if (self->id == os_thread_id() && interrupt_borrow()) {
        self->on_alarm = handler;
        interrupt_set_timer(self, &self->alarm, CLOCK_MONOTONIC, ns);
    }
    errno = saved;
}

bool os_interrupt(struct os_target *target, bool only_if_waiting) {
    const uint64_t now = os_now();
    unsigned expected =
        now - target->sent_at > INTERRUPT_LOST_AFTER && target->signal_state == SIGNAL_SENT
            ? SIGNAL_SENT
            : SIGNAL_IDLE;
    pthread_once(&interrupt_installed, interrupt_install);
    if (!atomic_compare_exchange_strong(&target->signal_state, &expected, SIGNAL_SENDING)) {
        return false;
    }
    const int saved = errno;
    const uint64_t used = os_cpu_time(target);
    const pid_t process = getpid();
    siginfo_t info = {.si_signo = interrupt_number, .si_code = SI_TIMER};
    info.si_timerid = INTERRUPT_NO_TIMER;
    info.si_value.sival_ptr = target;

    /* A sighting holds only if the thread has not run since. */
    const bool waiting = interrupt_sight(target, &target->sighting) && os_cpu_time(target) == used;
    if (!waiting &&
        (only_if_waiting || (!SYSCALL_IS_LEGIBLE &&
                             interrupt_set_timer(target, &target->timer, target->cpu_clock, 1)))) {
        target->signal_state = SIGNAL_IDLE;
    } else {
        target->sighting.slept_at = waiting ? target->sighting.slept_at : 0;
        target->sent_at = now;
        target->signal_state = SIGNAL_SENT;
        if (syscall(SYS_rt_tgsigqueueinfo, process, target->id, interrupt_number, &info) != 0) {
            target->signal_state = SIGNAL_IDLE;
        }
    }
    errno = saved;
    return waiting;
}

/* Each CPU's clock leaves out the time that was stolen from it, so the clocks drift apart and the
 * thread has to read the one by which it fell asleep. That clock is not slewed, hence the margin.
 */
uint64_t os_sleep_start(const struct os_sighting *sighting) {
    char text[256];
    cpu_set_t usual;
    cpu_set_t one = {0};
    CPU_SET(sighting->cpu, &one);
    const bool moved = sched_getcpu() != sighting->cpu &&
                       sched_getaffinity(0, sizeof usual, &usual) == 0 &&
                       sched_setaffinity(0, sizeof one, &one) == 0;
    interrupt_read_clock(CLOCK_THREAD_CPUTIME_ID); /* brings the file up to date */
    os_read_text(text, sizeof text, "/proc/thread-self/sched");
    const bool there = sched_getcpu() == sighting->cpu;
    const uint64_t now = os_now();
    if (moved) {
        sched_setaffinity(0, sizeof usual, &usual);
    }
    const uint64_t slept =
        excess(interrupt_sched_field(text, "\nse.exec_start"), sighting->slept_at);
    return there && slept > 0 ? excess(now, slept - slept / 2000) : 0;
}
