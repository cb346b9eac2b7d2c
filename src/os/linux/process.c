/* The process on Linux. */
#include "os/process.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/linux/proc.h"
#include "os/machine.h"
#include "os/memory.h"
#include "os/target.h"

struct os_process_memory os_process_memory(void) {
    char text[96];
    char *rest =
        os_read_text(text, sizeof text, "/proc/thread-self/statm") ? strchr(text, ' ') : NULL;
    const uint64_t resident = rest ? strtoull(rest, &rest, 10) * os_page_size() : 0;
    const uint64_t shared = rest ? strtoull(rest, NULL, 10) * os_page_size() : 0;
    return (struct os_process_memory){resident, excess(resident, shared)};
}

bool os_thread_is_runnable(int id) {
    char text[96];
    const char *const name_end =
        os_read_text(text, sizeof text, "/proc/self/task/%d/stat", id) ? strrchr(text, ')') : NULL;
    return name_end && strncmp(name_end, ") R", 3) == 0;
}

bool os_thread_awaits_no_lock(int id) {
    char text[32];
    return os_read_text(text, sizeof text, "/proc/self/task/%d/syscall", id) && text[0] != 'r' &&
           strtol(text, NULL, 10) != SYS_futex;
}

bool os_thread_exists(int id) {
    const int saved = errno;
    const bool exists = syscall(SYS_tgkill, getpid(), id, 0) == 0;
    errno = saved;
    return exists;
}

struct os_thread_name os_thread_name(void) {
    struct os_thread_name name = {""};
    prctl(PR_GET_NAME, name.text);
    return name;
}

struct os_thread_name os_target_name(const struct os_target *target) {
    struct os_thread_name name = {""};
    os_read_text(name.text, sizeof name.text, "/proc/%d/task/%d/comm", target->proc_id,
                 target->proc_id);
    name.text[strcspn(name.text, "\n")] = '\0';
    return name;
}
