/* The table of options, and the rules for what the environment may change. */
#include "report/options.h"

#include <stdio.h>
#include <string.h>

#include "os/machine.h"
#include "report/errors.h"
#include "report/quantity.h"

struct option_row;
typedef bool option_parse_fn(const struct option_row *row, struct text value, void *field);

struct option_row {
    const char *key;
    size_t offset;
    option_parse_fn *parse;
    const char *accepted; /* for messages; of a choice, also the words in order, between '|' */
    bool changeable;      /* by wr_configure */
    enum quantity_kind kind;
    uint64_t low, high;
};

static struct text text_of(const char *string) {
    return (struct text){string, strlen(string)};
}

/* The position of `word` among `choices`, or -1. */
static int option_find_choice(struct text word, const char *choices) {
    struct text rest = text_of(choices);
    for (int index = 0; rest.length > 0; index++) {
        const struct text choice = text_cut(&rest, '|');
        char name[16] = "";
        memcpy(name, choice.start, least(choice.length, sizeof name - 1));
        if (text_is(word, name)) {
            return index;
        }
    }
    return -1;
}

static bool option_choice(const struct option_row *row, struct text value, void *field) {
    const int index = option_find_choice(value, row->accepted);
    *(unsigned *)field = (unsigned)index;
    return index >= 0;
}

/* A key with no value is switched on. */
static int option_truth(struct text value) {
    const int index = option_find_choice(value, "off|on|no|yes|false|true|0|1");
    return value.length == 0 ? 1 : index % 2;
}

static bool option_switch(const struct option_row *row, struct text value, void *field) {
    (void)row;
    *(bool *)field = option_truth(value) > 0;
    return option_truth(value) >= 0;
}

static bool option_quantity(const struct option_row *row, struct text value, void *field) {
    uint64_t *const number = field;
    return quantity_parse(value, row->kind, number) && *number >= row->low && *number <= row->high;
}

static bool option_limit(const struct option_row *row, struct text value, void *field) {
    *(uint64_t *)field = OPTION_UNSET;
    return text_is(value, "none") || option_quantity(row, value, field);
}

static bool option_path(const struct option_row *row, struct text value, void *field) {
    (void)row;
    if (value.length == 0 || value.length >= OPTION_PATH_MAX) {
        return false;
    }
    memcpy(field, value.start, value.length);
    ((char *)field)[value.length] = '\0';
    return true;
}

static bool option_signal(const struct option_row *row, struct text value, void *field) {
    if (value.length > 3 && text_is((struct text){value.start, 3}, "sig")) {
        value = (struct text){value.start + 3, value.length - 3};
    }
    const int index = option_find_choice(value, row->accepted);
    *(int *)field = index >= 0 ? os_report_signal((size_t)index) : 0;
    return *(int *)field != 0;
}

static bool option_stress(const struct option_row *row, struct text value, void *field) {
    (void)row;
    struct stress *const stress = field;
    *stress = (struct stress){STRESS_MIXED, 0};
    if (quantity_parse(value, QUANTITY_COUNT, &stress->interval) && stress->interval > 0) {
        return true;
    }
    if (option_truth(value) >= 0) {
        stress->kind = option_truth(value) ? STRESS_MIXED : STRESS_OFF;
        return true;
    }
    const int index = option_find_choice(text_cut(&value, ':'), "minor|major|full");
    stress->kind = (enum stress_kind)(STRESS_MINOR + index);
    value = text_trimmed(value);
    return index >= 0 &&
           (value.length == 0 ||
            (quantity_parse(value, QUANTITY_COUNT, &stress->interval) && stress->interval > 0));
}

#define OPTION(name, field, parser, values)                                      \
    .key = (name), .offset = offsetof(struct options, field), .parse = (parser), \
    .accepted = (values)

static const struct option_row option_table[] = {
    {OPTION("collector", collector, option_choice, "generational|mark-sweep|copying|none")},
    {OPTION("barrier", no_barrier, option_choice, "explicit|none")},
    {OPTION("tracking", tracking, option_choice, "auto|on|off")},
    {OPTION("roots", precise_roots, option_choice, "conservative|precise")},
    {OPTION("safepoints", explicit_safepoints, option_choice, "implicit|explicit")},
    {OPTION("limit", limit, option_limit, "a size from 4K to 1T, such as 64M or 1.5G, or none"),
     true, QUANTITY_BYTES, 4 * KIB, KIB *GIB},
    {OPTION("reserve", reserve, option_quantity, "a size from 4M to 2T, such as 8G"), false,
     QUANTITY_BYTES, 4 * MIB, 2 * KIB *GIB},
    {OPTION("workers", workers, option_quantity, "a whole number from 0 to 255"), false,
     QUANTITY_COUNT, 0, WORKERS_MAX},
    {OPTION("incremental", incremental, option_switch, "on|off"), true},
    {OPTION("pause", pause_ns, option_quantity, "a time from 10us to 60s, such as 1ms"), true,
     QUANTITY_TIME, 10 * MICROSECOND, 60 * SECOND},
    {OPTION("slice", slice_ns, option_quantity, "a time from 1us to 60s, such as 200us"), true,
     QUANTITY_TIME, MICROSECOND, 60 * SECOND},
    {OPTION("sweep", eager_sweep, option_choice, "lazy|eager"), true},
    {OPTION("growth", growth, option_quantity, "a percentage from 1 to 10000"), true,
     QUANTITY_PERCENT, 1, 10000},
    {OPTION("verify", verify, option_switch, "on|off")},
    {OPTION("stress", stress, option_stress, "on|off, N, or minor|major|full with an optional :N")},
    {OPTION("log", log, option_switch, "on|off")},
    {OPTION("trace", trace, option_path, "a file name of under 1024 bytes")},
    {OPTION("profile", profile, option_path, "a file name of under 1024 bytes")},
    {OPTION("profile-interval", profile_interval, option_quantity,
            "a size from 16 to 1G, such as 64K"),
     false, QUANTITY_BYTES, 16, GIB},
    {OPTION("snapshot", snapshot, option_path, "a file name of under 1024 bytes")},
    {OPTION("snapshot-signal", snapshot_signal, option_signal, "usr1|usr2|hup|quit|winch")},
    {OPTION("census", census, option_switch, "on|off")},
    {OPTION("virtual-clock", virtual_clock, option_switch, "on|off")},
};

/* How much of a user's text a message repeats. */
static int option_quoted_length(struct text text) {
    return (int)least(text.length, 40);
}

static wr_status option_unknown(const char *source, struct text key, bool running) {
    char keys[320] = "";
    size_t length = 0;
    for (size_t i = 0; i < COUNT_OF(option_table) && length < sizeof keys; i++) {
        if (!running || option_table[i].changeable) {
            length += (size_t)snprintf(keys + length, sizeof keys - length, "%s%s",
                                       length ? ", " : "", option_table[i].key);
        }
    }
    return wr_fail(WR_BAD_OPTION, "%s: %s \"%.*s\"; accepted: %s", source,
                   running ? "a running heap cannot change option" : "unknown option",
                   option_quoted_length(key), key.start, keys);
}

static wr_status option_apply(struct options *options, const char *source, struct text item,
                              bool running) {
    const struct text key = text_cut(&item, '=');
    const struct text value = text_trimmed(item);
    for (const struct option_row *row = option_table; row < option_table + COUNT_OF(option_table);
         row++) {
        if (text_is(key, row->key) && (!running || row->changeable)) {
            if (row->parse(row, value, (char *)options + row->offset)) {
                return WR_OK;
            }
            return wr_fail(WR_BAD_OPTION, "%s: bad value \"%.*s\" for option %s; accepted: %s",
                           source, option_quoted_length(value), value.start, row->key,
                           row->accepted);
        }
    }
    return option_unknown(source, key, running);
}

static wr_status options_apply(struct options *options, const char *source, const char *text,
                               bool running) {
    wr_status status = WR_OK;
    for (struct text rest = text_of(text ? text : ""); rest.length > 0 && status == WR_OK;) {
        for (struct text line = text_cut(&rest, '\n'); line.length > 0 && status == WR_OK;) {
            const struct text item = text_cut(&line, ',');
            status = item.length > 0 ? option_apply(options, source, item, running) : WR_OK;
        }
    }
    return status;
}

static void option_restore(unsigned *field, unsigned declared, const char *reason) {
    if (*field != declared) {
        *field = declared;
        report_line("WINDROW_OPTIONS: ignoring %s", reason);
    }
}

/* The environment may not choose what the program's own options show that its code cannot support.
 */
static void options_keep_safe(struct options *options, const struct options *declared) {
    option_restore(&options->precise_roots, declared->precise_roots,
                   declared->precise_roots
                       ? "roots=conservative: system calls would become safepoints"
                       : "roots=precise: the program relies on conservative roots");
    if (declared->collector == COLLECTOR_NONE) {
        option_restore(&options->collector, COLLECTOR_NONE,
                       "collector: the program chose none, and may keep no roots");
    } else if (options->collector == COLLECTOR_GENERATIONAL) {
        option_restore(&options->collector, declared->collector,
                       "collector=generational: the program chose a collector with no barrier");
    }
    if (declared->no_barrier) {
        option_restore(&options->no_barrier, true,
                       "barrier=explicit: the program makes plain stores");
    }
    option_restore(&options->explicit_safepoints, declared->explicit_safepoints,
                   "safepoints: only the program knows where its safepoints are");
}

wr_status options_read(struct options *options, const char *text) {
    struct options declared = {
        .limit = OPTION_UNSET,
        .reserve = OPTION_UNSET,
        .workers = OPTION_UNSET,
        .profile_interval = OPTION_UNSET,
        .pause_ns = MILLISECOND,
        .slice_ns = 200 * MICROSECOND,
        .growth = 80,
        .incremental = true,
    };
    if (options_apply(&declared, "wr_heap_new", text, false) != WR_OK) {
        return WR_BAD_OPTION;
    }
    *options = declared;
    if (options_apply(options, "WINDROW_OPTIONS", os_environment("WINDROW_OPTIONS"), false) !=
        WR_OK) {
        return WR_BAD_OPTION;
    }
    options_keep_safe(options, &declared);
    options->virtual_clock |= os_environment("WINDROW_VIRTUAL_CLOCK") != NULL;
    return WR_OK;
}

wr_status options_change(struct options *options, const char *text) {
    struct options trial = *options;
    const wr_status status = options_apply(&trial, "wr_configure", text, true);
    return status == WR_OK ? options_apply(options, "wr_configure", text, true) : status;
}
