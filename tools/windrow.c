/* The windrow command: its arguments, and the environment that puts a program on libgc.so.1. */
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libgc/run_marker.h"
#include "report/errors.h"
#include "report/options.h"
#include "supervise.h"

enum value_kind { VALUE_NONE, VALUE_OPTIONAL, VALUE_REQUIRED, VALUE_FILE };

/* Each flag sets the heap option of the same name. */
static const struct flag {
    const char *name;
    enum value_kind kind;
    const char *usage, *help;
} flags[] = {
    {"log", VALUE_NONE, "", "print a line for each collection, and a summary"},
    {"verify", VALUE_NONE, "", "check the heap at every collection"},
    {"stress", VALUE_OPTIONAL, "[=N]", "collect very often, or every N allocations"},
    {"limit", VALUE_REQUIRED, "=SIZE", "limit the heap, as in 512M"},
    {"workers", VALUE_REQUIRED, "=N", "set how many threads help to mark"},
    {"trace", VALUE_FILE, "=FILE", "write a timeline for Perfetto"},
    {"profile", VALUE_FILE, "=FILE", "write an allocation profile for pprof"},
    {"profile-interval", VALUE_REQUIRED, "=SIZE", "sample once in every SIZE bytes"},
    {"snapshot", VALUE_FILE, "=FILE", "write a heap snapshot for Chrome's DevTools"},
    {"snapshot-signal", VALUE_REQUIRED, "=NAME",
     "also write the reports on a signal, such as USR2"},
    {"census", VALUE_NONE, "", "print objects and bytes by type at exit"},
};

__attribute__((format(printf, 1, 2))) static _Noreturn void fail(const char *format, ...) {
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    report_line("%s", message);
    exit(EXIT_OWN_FAILURE);
}

__attribute__((format(printf, 1, 2))) static char *formatted(const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        fail("out of memory");
    }
    return text;
}

static _Noreturn void finish_output(void) {
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fail("cannot write to standard output: %s", strerror(errno));
    }
    exit(EXIT_SUCCESS);
}

static _Noreturn void print_help(void) {
    printf("Usage: windrow run [OPTION]... [--] COMMAND [ARGUMENT]...\n"
           "Runs a program that links the Boehm collector (libgc.so.1) on Windrow instead.\n\n");
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        printf("  --%s%-*s%s\n", flags[i].name, 23 - (int)strlen(flags[i].name), flags[i].usage,
               flags[i].help);
    }
    printf("  --help                   print this help\n"
           "  --version                print the version\n\n"
           "The exit status is COMMAND's; or 125 if windrow failed, 126 if COMMAND could not be\n"
           "run, and 127 if it was not found.\n");
    finish_output();
}

static void answer_question(const char *argument) {
    if (strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0) {
        print_help();
    }
    if (strcmp(argument, "--version") == 0) {
        printf("windrow %s\n", wr_version());
        finish_output();
    }
}

/* Sets a variable to `first`, `separator` and `second`, either of which may be missing. */
static void set_joined(const char *name, const char *first, char separator, const char *second) {
    char *const value = first && *first && second && *second
                            ? formatted("%s%c%s", first, separator, second)
                            : formatted("%s%s", first ? first : "", second ? second : "");
    if (setenv(name, value, 1) != 0) {
        fail("cannot set %s: %s", name, strerror(errno));
    }
    free(value);
}

static char *absolute_path(const char *path) {
    char directory[PATH_MAX];
    if (path[0] != '/' && !getcwd(directory, sizeof directory)) {
        fail("cannot find the current directory: %s", strerror(errno));
    }
    return path[0] == '/' ? formatted("%s", path) : formatted("%s/%s", directory, path);
}

/* File names are made absolute, because the program may change directory. */
static void add_option(const struct flag *flag, const char *value) {
    char *const text = flag->kind == VALUE_FILE ? absolute_path(value) : formatted("%s", value);
    if (strchr(text, ',')) {
        fail("--%s: \"%s\" contains a comma, which separates options", flag->name, text);
    }
    char *const option = formatted("%s%s%s", flag->name, *text ? "=" : "", text);
    set_joined("WINDROW_OPTIONS", getenv("WINDROW_OPTIONS"), ',', option);
    free(option);
    free(text);
}

static const struct flag *find_flag(const char *argument) {
    const size_t length = strcspn(argument, "=");
    for (const struct flag *flag = flags; flag < flags + COUNT_OF(flags); flag++) {
        if (length == strlen(flag->name) + 2 && strncmp(argument, "--", 2) == 0 &&
            strncmp(argument + 2, flag->name, length - 2) == 0) {
            return flag;
        }
    }
    fail("unknown option \"%s\"; see windrow --help", argument);
}

/* Takes one flag and its value. Returns the next argument. */
static char **read_flag(char **argument) {
    answer_question(*argument);
    const struct flag *const flag = find_flag(*argument);
    const char *const equals = strchr(*argument++, '=');
    const char *value = equals ? equals + 1 : "";
    if (flag->kind >= VALUE_REQUIRED) {
        if (!equals && *argument && strncmp(*argument, "--", 2) != 0) {
            value = *argument++;
        }
        if (!*value) {
            fail("--%s needs a value, as in --%s%s", flag->name, flag->name, flag->usage);
        }
    }
    add_option(flag, value);
    return argument;
}

/* Moves the flags into the environment. Returns the command. */
static char **read_flags(char **argument) {
    while (*argument && (*argument)[0] == '-' && strcmp(*argument, "--") != 0) {
        argument = read_flag(argument);
    }
    argument += *argument && strcmp(*argument, "--") == 0;
    if (!*argument) {
        fail("no command to run; see windrow --help");
    }
    struct options options;
    if (options_read(&options, NULL) != WR_OK) {
        fail("%s", wr_last_error());
    }
    return argument;
}

/* The library is found from this program's own path, so that an install can be moved. */
static void put_library_first(void) {
    char path[PATH_MAX];
    if (!realpath("/proc/self/exe", path)) {
        fail("cannot find my own path: %s", strerror(errno));
    }
    *strrchr(path, '/') = '\0';
    char *const library = formatted("%s/%s/libgc.so.1", path, LIBGC_FROM_BIN);
    if (!realpath(library, path)) {
        fail("cannot find %s: %s", library, strerror(errno));
    }
    free(library);
    set_joined(LIBGC_PATH_VARIABLE, path, 0, NULL);
    *strrchr(path, '/') = '\0';
    if (strpbrk(path, ":;")) {
        fail("the loader cannot search %s, because of its ':' or ';'", path);
    }
    set_joined("LD_LIBRARY_PATH", path, ':', getenv("LD_LIBRARY_PATH"));
    char *const audit = formatted("%s/" AUDIT_LIBRARY, path);
    const char *const auditors = getenv("LD_AUDIT");
    if (!auditors || !strstr(auditors, audit)) {
        set_joined("LD_AUDIT", audit, ':', auditors);
    }
    free(audit);
    /* With an audit library loaded, glibc's clean-up for Valgrind frees what malloc never gave. */
    const char *const valgrind = getenv("VALGRIND_OPTS");
    if (!valgrind || !strstr(valgrind, "--run-libc-freeres")) {
        set_joined("VALGRIND_OPTS", "--run-libc-freeres=no", ' ', valgrind);
    }
}

/* Makes the directory that the library removes when it is loaded. NULL if it cannot. */
static char *make_marker(void) {
    const char *const temporary = getenv("TMPDIR");
    char *const marker =
        formatted("%s/windrow-run-XXXXXX", temporary && temporary[0] == '/' ? temporary : "/tmp");
    if (!mkdtemp(marker)) {
        report_line("cannot check that the program loads the collector: %s: %s", marker,
                    strerror(errno));
        free(marker);
        return NULL;
    }
    set_joined(LIBGC_MARKER_VARIABLE, marker, 0, NULL);
    return marker;
}

int main(int count, char **arguments) {
    if (count < 2) {
        fail("usage: windrow run [OPTION]... [--] COMMAND [ARGUMENT]...; see windrow --help");
    }
    answer_question(arguments[1]);
    if (strcmp(arguments[1], "run") != 0) {
        fail("unknown command \"%s\"; the only one is run", arguments[1]);
    }
    char **const command = read_flags(arguments + 2);
    put_library_first();
    char *const marker = make_marker();
    const struct outcome outcome = supervise(command);
    if (marker && rmdir(marker) == 0 && outcome.started) {
        report_line("%s never loaded the collector: it does not use libgc.so.1, or links it "
                    "statically, is set-uid, or clears its environment",
                    command[0]);
    }
    free(marker);
    end_like(outcome);
}
