/* What a signal does to each of Linux's waits, and how to undo it. signal(7) has the lists. */
#include "os/linux/wait.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <unistd.h>

#include "os/machine.h"
#include "os/thread.h"

#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif

enum { WAIT_NO_RESULT = INT_MIN };

/* What becomes of a call's timeout. */
enum wait_time {
    TIME_KEPT,         /* it has none, or a deadline, or it writes back what is left */
    TIME_IN_KERNEL,    /* the kernel keeps what is left, for restart_syscall */
    TIME_MILLISECONDS, /* lost, as are the next three: an argument that is an int */
    TIME_SPAN,         /* an argument that points at a timespec */
    TIME_TO_RECEIVE,   /* an option of the socket */
    TIME_TO_SEND
};

/* What a call moves, if a signal can make it return with only a part. */
enum wait_data {
    DATA_NONE,
    DATA_BYTES,   /* the arguments have a buffer and its size */
    DATA_VECTOR,  /* iovecs and their count */
    DATA_MESSAGE, /* a msghdr */
    DATA_FILE     /* only a size: the call keeps its own place */
};

/* The last three fields are positions of arguments, counted from 1; 0 is none. */
struct wait_rule {
    long number;
    enum wait_time time;
    enum wait_data data;
    unsigned char timeout, size, mask;
};

/* The calls that do not care which frame makes them. */
static const struct wait_rule wait_rules[] = {
#if defined(__x86_64__)
    {.number = SYS_poll, .time = TIME_IN_KERNEL},
    {.number = SYS_epoll_wait, .time = TIME_MILLISECONDS, .timeout = 4},
    {.number = SYS_select},
    {.number = SYS_pause},
    {.number = SYS_open},
    {.number = SYS_creat},
#endif
    {.number = SYS_futex, .time = TIME_IN_KERNEL},
    {.number = SYS_nanosleep, .time = TIME_IN_KERNEL},
    {.number = SYS_clock_nanosleep, .time = TIME_IN_KERNEL},
    {.number = SYS_restart_syscall, .time = TIME_IN_KERNEL},
    {.number = SYS_epoll_pwait, .time = TIME_MILLISECONDS, .timeout = 4, .mask = 5},
    {.number = SYS_epoll_pwait2, .time = TIME_SPAN, .timeout = 4, .mask = 5},
    {.number = SYS_rt_sigtimedwait, .time = TIME_SPAN, .timeout = 3},
    {.number = SYS_semtimedop, .time = TIME_SPAN, .timeout = 4},
    {.number = SYS_io_getevents, .time = TIME_SPAN, .timeout = 5},
    {.number = SYS_ppoll, .mask = 4},
    {.number = SYS_pselect6, .mask = 6},
    {.number = SYS_rt_sigsuspend, .mask = 1},
    {.number = SYS_read, .time = TIME_TO_RECEIVE, .data = DATA_BYTES, .size = 3},
    {.number = SYS_recvfrom, .time = TIME_TO_RECEIVE, .data = DATA_BYTES, .size = 3},
    {.number = SYS_recvmsg, .time = TIME_TO_RECEIVE, .data = DATA_MESSAGE},
    {.number = SYS_readv, .time = TIME_TO_RECEIVE},
    {.number = SYS_recvmmsg, .time = TIME_TO_RECEIVE},
    {.number = SYS_accept, .time = TIME_TO_RECEIVE},
    {.number = SYS_accept4, .time = TIME_TO_RECEIVE},
    {.number = SYS_write, .time = TIME_TO_SEND, .data = DATA_BYTES, .size = 3},
    {.number = SYS_sendto, .time = TIME_TO_SEND, .data = DATA_BYTES, .size = 3},
    {.number = SYS_writev, .time = TIME_TO_SEND, .data = DATA_VECTOR},
    {.number = SYS_sendmsg, .time = TIME_TO_SEND, .data = DATA_MESSAGE},
    {.number = SYS_sendfile, .time = TIME_TO_SEND, .data = DATA_FILE, .size = 4},
    {.number = SYS_getrandom, .data = DATA_BYTES, .size = 2},
    {.number = SYS_pread64, .data = DATA_BYTES, .size = 3},
    {.number = SYS_pwritev2, .data = DATA_VECTOR},
    {.number = SYS_connect, .time = TIME_TO_SEND},
    {.number = SYS_splice},
    {.number = SYS_tee},
    {.number = SYS_vmsplice},
    {.number = SYS_sendmmsg},
    {.number = SYS_preadv2},
    {.number = SYS_wait4},
    {.number = SYS_waitid},
    {.number = SYS_flock},
    {.number = SYS_fcntl},
    {.number = SYS_ioctl},
    {.number = SYS_openat},
    {.number = SYS_mq_timedreceive},
    {.number = SYS_mq_timedsend},
};

/* Any other call that fails with EINTR has done nothing, and can be made again. */
static const struct wait_rule wait_other_rule = {.number = -1};

static THREAD_LOCAL struct os_wait *wait_in_progress;

static const struct wait_rule *wait_rule_for(long number) {
    for (size_t i = 0; i < COUNT_OF(wait_rules); i++) {
        if (wait_rules[i].number == number) {
            return &wait_rules[i];
        }
    }
    return NULL;
}

static long wait_programs_result(const struct os_wait *wait) {
    return (long)*syscall_registers_in(wait->context).result;
}

static int wait_socket_flags(const struct os_call *call) {
    return (int)call->arguments[call->number == SYS_recvfrom ? 3 : 2];
}

/* Whether the call returns less than it was asked for only at an end or an error. */
static bool wait_moves_everything(const struct os_call *call) {
    const int descriptor = (int)call->arguments[0];
    if (call->number == SYS_pwritev2) {
        return call->arguments[3] == UINTPTR_MAX && call->arguments[5] == 0; /* as writev */
    }
    if (call->number == SYS_read || call->number == SYS_pread64) {
        enum { MEMORY_DEVICES = 1 }; /* /dev/urandom and /dev/zero */
        struct stat status;
        return fstat(descriptor, &status) == 0 && S_ISCHR(status.st_mode) &&
               major(status.st_rdev) == MEMORY_DEVICES;
    }
    int type = 0;
    return (call->number != SYS_recvfrom && call->number != SYS_recvmsg) ||
           ((wait_socket_flags(call) & (MSG_WAITALL | MSG_PEEK | MSG_DONTWAIT)) == MSG_WAITALL &&
            getsockopt(descriptor, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) == 0 &&
            type == SOCK_STREAM);
}

/* Makes `call` move the next piece of what is left, and returns the size of that piece. */
static size_t wait_plan_data(const struct os_wait *wait, struct os_call *call) {
    const struct wait_rule *const rule = wait->rule;
    uintptr_t *const a = call->arguments;
    if (rule->size != 0) {
        a[rule->size - 2] += rule->data == DATA_BYTES ? wait->done : 0;
        return a[rule->size - 1] = excess(a[rule->size - 1], wait->done);
    }
    const struct msghdr *const message = (const struct msghdr *)a[1];
    const bool plain = rule->data == DATA_VECTOR;
    const struct iovec *piece = plain ? (const struct iovec *)a[1] : message->msg_iov;
    const struct iovec *const end = piece + (plain ? (unsigned)a[2] : (size_t)message->msg_iovlen);
    size_t skipped = wait->done;
    for (; piece < end && skipped >= piece->iov_len; piece++) {
        skipped -= piece->iov_len;
    }
    if (piece == end) {
        return 0;
    }
    const long number = plain ? SYS_write : rule->time == TIME_TO_SEND ? SYS_sendto : SYS_recvfrom;
    *call = (struct os_call){
        .number = number,
        .arguments = {a[0], (uintptr_t)piece->iov_base + skipped, piece->iov_len - skipped, a[2]}};
    return a[2];
}

/* The program's handler for a signal, if it has one and the interrupted code would take it. */
static bool wait_handler_for(const struct os_wait *wait, int number, struct sigaction *action) {
    return number != os_interrupt_signal() && sigaction(number, NULL, action) == 0 &&
           action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN &&
           (wait->rule->mask != 0 || !sigismember(&wait->context->user.uc_sigmask, number));
}

static bool wait_sets_own_mask(const struct os_wait *wait) {
    const struct os_call *const call = &wait->site.call;
    const uintptr_t mask = wait->rule->mask ? call->arguments[wait->rule->mask - 1] : 0;
    return mask != 0 && (call->number != SYS_pselect6 || *(const any_word *)mask != 0);
}

/* A call that was not sighted may instead have been ended by a handler of the program's that has
 * just returned. To make it again is then as if that signal had come just before the call, which
 * programs allow for, unless the call is the one that lets signals in. */
static bool wait_may_have_been_signalled(const struct os_wait *wait) {
    struct sigaction action;
    const bool doubtful = !wait->site.sighted && !wait->sleep && wait_sets_own_mask(wait);
    for (int number = 1; doubtful && number < NSIG; number++) {
        if (sigismember(&wait->context->user.uc_sigmask, number) == 1 &&
            wait_handler_for(wait, number, &action)) {
            return true;
        }
    }
    return false;
}

/* Whether the call failed in a way that leaves the rest of its time with the kernel. */
static bool wait_has_restart_block(const struct os_wait *wait) {
    const struct os_call *const call = &wait->site.call;
    return wait->rule->time == TIME_IN_KERNEL &&
           !(call->number == SYS_futex && call->arguments[3] == 0) &&
           !(call->number == SYS_clock_nanosleep && (call->arguments[1] & TIMER_ABSTIME));
}

bool os_wait_find(struct os_wait *wait, struct os_context *context,
                  const struct os_sighting *sighting) {
    /* A sanitizer that has put the signal off gives only a copy of the context. */
    if ((uintptr_t)context - (uintptr_t)__builtin_frame_address(0) > 64 * KIB) {
        return false;
    }
    *wait = (struct os_wait){
        .context = context,
        .site = syscall_site_of(context, sighting && sighting->in_call ? &sighting->call : NULL)};
    struct os_call call = wait->site.call;
    wait->rule = wait_rule_for(call.number);
    if (wait->site.stage == SYSCALL_NONE || call.number < 0 || call.number == SYS_close) {
        return false;
    }
    const bool only_sleeps =
        wait->rule && wait->rule->time != TIME_KEPT && wait->rule->time < TIME_TO_RECEIVE;
    if (wait->site.guessed && !only_sleeps && !(wait->rule && wait->rule->mask != 0)) {
        return false;
    }
    struct rusage usage;
    if (sighting && sighting->slept_at != 0 && getrusage(RUSAGE_THREAD, &usage) == 0 &&
        (uint64_t)usage.ru_nvcsw == sighting->sleeps) {
        wait->sleep = sighting;
    }
    wait->start = os_now();
    if (wait->site.stage == SYSCALL_COMING) {
        return wait->rule != NULL;
    }
    const long result = wait_programs_result(wait);
    if (result == -EINTR) {
        wait->rule = wait->rule ? wait->rule : &wait_other_rule;
        return (wait->site.whole || wait_has_restart_block(wait)) &&
               !wait_may_have_been_signalled(wait);
    }
    wait->done = (size_t)result;
    return result > 0 && wait->site.whole && wait->rule && wait->rule->data != DATA_NONE &&
           wait_plan_data(wait, &call) > 0 && wait_moves_everything(&wait->site.call);
}

bool os_wait_is_broken(const struct os_wait *wait) {
    return wait->site.stage == SYSCALL_RETURNED;
}

/* The timeout that the signal made the kernel forget, or NEVER. */
static uint64_t wait_lost_timeout(const struct os_wait *wait) {
    const enum wait_time time = wait->rule->time;
    const uintptr_t *const a = wait->site.call.arguments;
    const uintptr_t argument = wait->rule->timeout ? a[wait->rule->timeout - 1] : 0;
    struct timespec span = {-1, 0};
    struct timeval option = {0, 0};
    if (time == TIME_MILLISECONDS && (int)argument >= 0) {
        return (uint64_t)(int)argument * MILLISECOND;
    }
    if (time == TIME_SPAN && argument != 0) {
        span = *(const struct timespec *)argument;
    } else if (time >= TIME_TO_RECEIVE && os_wait_is_broken(wait) &&
               getsockopt((int)a[0], SOL_SOCKET, time == TIME_TO_SEND ? SO_SNDTIMEO : SO_RCVTIMEO,
                          &option, &(socklen_t){sizeof option}) == 0 &&
               (option.tv_sec != 0 || option.tv_usec != 0)) {
        span = (struct timespec){option.tv_sec, option.tv_usec * 1000};
    }
    return (uint64_t)span.tv_sec <= UINT32_MAX
               ? (uint64_t)span.tv_sec * SECOND + (uint64_t)span.tv_nsec
               : NEVER;
}

bool os_wait_loses_time(const struct os_wait *wait) {
    return wait_lost_timeout(wait) != NEVER;
}

/* Whether a signal of the program's has come while this handler blocked it, and so ends the wait.
 */
static bool wait_is_ended_by_signal(const struct os_wait *wait) {
    sigset_t pending;
    struct sigaction action;
    sigpending(&pending);
    for (int number = 1; number < NSIG && !wait_sets_own_mask(wait); number++) {
        if (sigismember(&pending, number) == 1 && wait_handler_for(wait, number, &action) &&
            !sigismember(&wait->context->user.uc_sigmask, number) &&
            (os_wait_is_broken(wait) || !(action.sa_flags & SA_RESTART))) {
            return true;
        }
    }
    return false;
}

static void wait_set_mask(const sigset_t *mask) {
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, mask, NULL, (long)KERNEL_SIGSET_SIZE);
}

/* Makes one call under the program's signal mask. The result is WAIT_NO_RESULT if another stop came
 * first. A call that sets a mask of its own does so atomically, and is left to. */
static NOINLINE long wait_call(struct os_wait *wait, const struct os_call *call) {
    static const union {
        uint64_t bits;
        sigset_t set;
    } everything = {UINT64_MAX};
    wait->result = WAIT_NO_RESULT;
    wait->cut_short = false;
    wait->frame = (uintptr_t)__builtin_frame_address(0);
    if (sigsetjmp(wait->again, false) == 0) {
        wait_in_progress = wait;
        wait_set_mask(wait_sets_own_mask(wait) ? &everything.set : &wait->context->user.uc_sigmask);
        syscall_make(call, &wait->result, &wait->returning);
        wait_set_mask(&everything.set);
    }
    wait_in_progress = NULL;
    return wait->result;
}

/* A handler of the program's that had come in between would have taken a kilobyte of stack. */
struct os_wait *os_wait_in_progress(const struct os_context *context) {
    enum { FRAMES_MAX = 768 };
    struct os_wait *const wait = wait_in_progress;
    return wait && wait->frame - *syscall_registers_in(context).stack_pointer < FRAMES_MAX ? wait
                                                                                           : NULL;
}

void os_wait_rejoin(struct os_wait *wait, const struct os_context *context) {
    const struct syscall_registers r = syscall_registers_in(context);
    if (*r.instruction == wait->returning) {
        wait->result = (long)*r.result;
        wait->cut_short = true;
    }
    siglongjmp(wait->again, true);
}

/* Makes the call until the result is the program's own: one that no stop has cut short. With a
 * deadline, argument number `timeout` is rewritten to what is left. */
static long wait_repeat(struct os_wait *wait, struct os_call call, uint64_t deadline,
                        unsigned timeout) {
    bool failed = os_wait_is_broken(wait) && wait->done == 0;
    struct timespec left;
    while (!wait_is_ended_by_signal(wait)) {
        const uint64_t rest = excess(deadline, os_now());
        left = (struct timespec){(time_t)(rest / SECOND), (long)(rest % SECOND)};
        if (failed && wait_has_restart_block(wait)) {
            call.number = SYS_restart_syscall;
        } else if (deadline != NEVER) {
            call.arguments[timeout - 1] = wait->rule->time == TIME_MILLISECONDS
                                              ? (rest + MILLISECOND - 1) / MILLISECOND
                                              : (uintptr_t)&left;
        }
        const long result = wait_call(wait, &call);
        if (result != WAIT_NO_RESULT && (result != -EINTR || !wait->cut_short)) {
            return call.number == SYS_restart_syscall && result == -ENOSYS ? -EINTR : result;
        }
        failed = failed || result == -EINTR;
    }
    return -EINTR;
}

/* A socket would start its own timeout again, so the rest of that is spent in a poll. */
static long wait_repeat_on_socket(struct os_wait *wait, struct os_call call, uint64_t deadline) {
    struct pollfd socket = {(int)call.arguments[0],
                            wait->rule->time == TIME_TO_SEND ? POLLOUT : POLLIN, 0};
    const long ready = wait_repeat(
        wait, (struct os_call){.number = SYS_ppoll, .arguments = {(uintptr_t)&socket, 1}}, deadline,
        3);
    if (ready == 0 || ready == -EINTR) {
        return ready < 0 ? ready : call.number == SYS_connect ? -EINPROGRESS : -EAGAIN;
    }
    return wait_repeat(wait, call, NEVER, 0);
}

/* The same call on a socket, made to return with whatever it can move at once. */
static struct os_call wait_without_blocking(const struct os_wait *wait, struct os_call call) {
    const bool flagless = call.number == SYS_read || call.number == SYS_write;
    if (flagless || call.number == SYS_sendto || call.number == SYS_recvfrom) {
        const uintptr_t *const a = call.arguments;
        return (struct os_call){
            .number = wait->rule->time == TIME_TO_SEND ? SYS_sendto : SYS_recvfrom,
            .arguments = {a[0], a[1], a[2], (flagless ? 0 : a[3]) | MSG_DONTWAIT}};
    }
    return call;
}

static long wait_for_rest_of_data(struct os_wait *wait, uint64_t deadline) {
    for (bool more = true; more;) {
        struct os_call call = wait->site.call;
        const size_t wanted = wait_plan_data(wait, &call);
        const long moved =
            wanted == 0 ? 0
            : deadline == NEVER
                ? wait_repeat(wait, call, NEVER, 0)
                : wait_repeat_on_socket(wait, wait_without_blocking(wait, call), deadline);
        wait->done += moved > 0 ? (size_t)moved : 0;
        more = moved > 0 && ((size_t)moved == wanted || wait->cut_short || deadline != NEVER);
    }
    return (long)wait->done;
}

static long wait_for_rest(struct os_wait *wait) {
    const uint64_t timeout = wait_lost_timeout(wait);
    uint64_t deadline = NEVER;
    if (timeout != NEVER) {
        const uint64_t start = wait->sleep ? os_sleep_start(wait->sleep) : 0;
        deadline = (start ? start : wait->start) + timeout;
    }
    if (wait->done == 0) {
        const long result = deadline != NEVER && wait->rule->timeout == 0
                                ? wait_repeat_on_socket(wait, wait->site.call, deadline)
                                : wait_repeat(wait, wait->site.call, deadline, wait->rule->timeout);
        if (result <= 0 || !wait->cut_short || wait->rule->data == DATA_NONE ||
            !wait_moves_everything(&wait->site.call)) {
            return result;
        }
        wait->done = (size_t)result;
    }
    return wait_for_rest_of_data(wait, deadline);
}

/* A wait that libc would cancel only at its own instruction is made cancellable anywhere. */
static void wait_finish_cancellably(void *data) {
    struct os_wait *const wait = data;
    const struct syscall_registers r = syscall_registers_in(wait->context);
    int type = 0;
    if (wait->site.cancellable) {
        /* NOLINTNEXTLINE(cert-pos47-c,concurrency-thread-canceltype-asynchronous) */
        pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
    }
    *r.result = (uintptr_t)wait_for_rest(wait);
    *r.instruction = wait->site.call.next_instruction;
    if (wait->site.cancellable) {
        pthread_setcanceltype(type, NULL);
    }
}

struct wait_job {
    struct os_wait *wait, *outer;
};

static void wait_job_run(void *data) {
    wait_finish_cancellably(((const struct wait_job *)data)->wait);
}

static void wait_job_end(void *data) {
    wait_in_progress = ((const struct wait_job *)data)->outer;
}

void os_wait_finish(struct os_wait *wait) {
    struct wait_job job = {wait, wait_in_progress};
    if (OS_JUMPS_RUN_CLEANUPS) {
        os_call_with_cleanup(wait_job_run, wait_job_end, &job);
    } else {
        wait_job_run(&job);
        wait_job_end(&job);
    }
}

bool os_wait_may_take_wake(const struct os_wait *wait) {
    return wait->site.call.number == SYS_futex && wait->site.whole;
}

void os_wait_pass_wake_on(const struct os_wait *wait) {
    enum { WAKE = 1, PRIVATE = 128 };
    const struct os_call *const call = &wait->site.call;
    if (wait_programs_result(wait) == 0) {
        syscall(SYS_futex, call->arguments[0], WAKE | (call->arguments[1] & PRIVATE), 1);
    }
}
