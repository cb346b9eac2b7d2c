#include "support/test.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHILD_SECONDS = 300 };

static captured read_and_close(FILE *file) {
    captured result = {{0}};
    assert_true(pread(fileno(file), result.text, sizeof result.text - 1, 0) >= 0);
    assert_int_equal(fclose(file), 0);
    return result;
}

/* cmocka handles a failure or a crash by jumping to the next test, which a child must not do. */
static void leave_test_runner(void) {
    static const int caught[] = {SIGFPE, SIGILL, SIGSEGV, SIGBUS, SIGSYS};
    for (size_t i = 0; i < sizeof caught / sizeof *caught; i++) {
        (void)signal(caught[i], SIG_DFL);
    }
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    alarm(CHILD_SECONDS);
}

child_result run_in_child(test_fn *function, void *argument) {
    FILE *const file = tmpfile();
    assert_non_null(file);
    (void)fflush(NULL);
    const pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        leave_test_runner();
        dup2(fileno(file), STDERR_FILENO);
        function(argument);
        (void)fflush(NULL);
        _exit(0);
    }
    int status = 0;
    while (waitpid(child, &status, 0) < 0) {
        assert_int_equal(errno, EINTR);
    }
    return (child_result){.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : -1,
                          .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
                          .errors = read_and_close(file)};
}

captured capture_stderr(test_fn *function, void *argument) {
    FILE *const file = tmpfile();
    assert_non_null(file);
    const int saved = dup(STDERR_FILENO);
    assert_true(saved >= 0);
    dup2(fileno(file), STDERR_FILENO);
    function(argument);
    dup2(saved, STDERR_FILENO);
    close(saved);
    return read_and_close(file);
}

void assert_contains_at(const char *text, const char *const *parts, const char *file, int line) {
    for (; *parts; parts++) {
        if (!strstr(text, *parts)) {
            print_error("expected \"%s\" in:\n%s\n", *parts, text);
            _fail(file, line);
        }
    }
}

static void fail_with(const char *expected, const child_result *result, const char *file,
                      int line) {
    (void)fprintf(stderr, "expected %s, got exit code %d and signal %d after:\n%s\n", expected,
                  result->exit_code, result->signal, result->errors.text);
    _fail(file, line);
}

void expect_abort_at(test_fn *function, void *argument, const char *const *parts, const char *file,
                     int line) {
    const child_result result = run_in_child(function, argument);
    if (result.signal != SIGABRT || !strstr(result.errors.text, "windrow: ")) {
        fail_with("the library to abort", &result, file, line);
    }
    assert_contains_at(result.errors.text, parts, file, line);
}

void expect_success_at(test_fn *function, void *argument, const char *file, int line) {
    const child_result result = run_in_child(function, argument);
    if (result.exit_code != 0) {
        fail_with("success", &result, file, line);
    }
}
