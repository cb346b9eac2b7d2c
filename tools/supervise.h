/* Running a command so that whoever started this process can treat it as that command. */
#ifndef WINDROW_TOOLS_SUPERVISE_H
#define WINDROW_TOOLS_SUPERVISE_H

#include <stdbool.h>

/* As in env(1). */
enum { EXIT_OWN_FAILURE = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

struct outcome {
    bool started;
    int signal; /* that ended it, or 0 */
    int exit_code;
};

/* Runs `command` to its end, passing signals on to it. Says why if it cannot be started. */
struct outcome supervise(char **command);

_Noreturn void end_like(struct outcome outcome);

#endif
