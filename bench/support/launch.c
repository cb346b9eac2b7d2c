/* launch FILE [--no-huge-pages] COMMAND...: runs a command and writes to FILE its wall time, CPU
 * time and peak memory. A child's peak starts from its parent's size, so the parent must be tiny.
 */
#include "support/figures.h"

#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static double seconds(struct timeval time) {
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int argc, char **argv) {
    const bool small_pages = argc > 2 && strcmp(argv[2], "--no-huge-pages") == 0;
    const int first = small_pages ? 3 : 2;
    if (argc <= first) {
        fail("expected FILE [--no-huge-pages] COMMAND...");
    }
    if (small_pages && prctl(PR_SET_THP_DISABLE, 1UL, 0UL, 0UL, 0UL) != 0) {
        fail("cannot turn huge pages off");
    }

    const uint64_t start = now_ns();
    pid_t child = 0;
    int status = 0;
    struct rusage usage;
    if (posix_spawnp(&child, argv[first], NULL, NULL, argv + first, environ) != 0 ||
        wait4(child, &status, 0, &usage) != child) {
        fail("cannot run %s", argv[first]);
    }
    const uint64_t end = now_ns();

    if (!freopen(argv[1], "w", stdout)) {
        fail("cannot write %s", argv[1]);
    }
    report("wall", (double)(end - start) / 1e9);
    report("cpu", seconds(usage.ru_utime) + seconds(usage.ru_stime));
    report("rss", (double)usage.ru_maxrss / 1024);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
