/* The parent blocks every signal and takes them one at a time. The child shares its process group,
 * so what the terminal sends reaches it directly and is not passed on again. */
#include "supervise.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "report/errors.h"

/* What the command must inherit, and the parent has to change. */
struct inherited {
    pid_t parent;
    sigset_t mask;
    struct sigaction on_child;
};

/* If the command cannot be run, writes a byte to `failure`. */
static _Noreturn void become(char **command, const struct inherited *inherited, int failure) {
    /* SIGKILL is the one signal that ends the parent before it can be passed on. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != inherited->parent) {
        _exit(EXIT_OWN_FAILURE);
    }
    sigaction(SIGCHLD, &inherited->on_child, NULL);
    sigprocmask(SIG_SETMASK, &inherited->mask, NULL);
    execvp(command[0], command);
    const int code = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    report_line("cannot run %s: %s", command[0], strerror(errno));
    _exit(write(failure, "", 1) == 1 ? code : EXIT_OWN_FAILURE);
}

static void take_default_action(int number) {
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    (void)signal(number, SIG_DFL);
    (void)raise(number);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    sigprocmask(SIG_BLOCK, &one, NULL);
}

static bool is_for_child(const siginfo_t *info, pid_t child) {
    if (info->si_code <= SI_USER) {
        return info->si_pid != child;
    }
    /* Timers are not inherited, and a hang-up goes to the session's leader alone. */
    return info->si_signo == SIGALRM || (info->si_signo == SIGHUP && getsid(0) == getpid());
}

static int wait_and_forward(pid_t child, const sigset_t *all) {
    for (;;) {
        siginfo_t info;
        if (sigwaitinfo(all, &info) > 0 && is_for_child(&info, child)) {
            kill(child, info.si_signo);
        }
        int status = 0;
        if (waitpid(child, &status, WNOHANG | WUNTRACED) != child) {
            continue;
        }
        if (!WIFSTOPPED(status)) {
            return status;
        }
        /* Job control continues the whole group. Whoever sent SIGSTOP may know only the child. */
        if (WSTOPSIG(status) != SIGSTOP) {
            take_default_action(WSTOPSIG(status));
        }
    }
}

struct outcome supervise(char **command) {
    struct inherited inherited = {.parent = getpid()};
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &inherited.mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited.on_child);

    int failure[2];
    const pid_t child = pipe2(failure, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0) {
        report_line("cannot start %s: %s", command[0], strerror(errno));
        return (struct outcome){.exit_code = EXIT_OWN_FAILURE};
    }
    if (child == 0) {
        become(command, &inherited, failure[1]);
    }
    close(failure[1]);
    char byte = 0;
    const bool started = read(failure[0], &byte, 1) == 0;

    /* A pipe's other end must see it close when the command closes it. */
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    const int status = wait_and_forward(child, &all);
    return (struct outcome){started, WIFSIGNALED(status) ? WTERMSIG(status) : 0,
                            WIFEXITED(status) ? WEXITSTATUS(status) : 0};
}

void end_like(struct outcome outcome) {
    if (outcome.signal) {
        prctl(PR_SET_DUMPABLE, 0); /* a core file from here would replace the command's */
        take_default_action(outcome.signal);
    }
    exit(outcome.signal ? 128 + outcome.signal : outcome.exit_code);
}
