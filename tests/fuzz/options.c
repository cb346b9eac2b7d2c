/* Fuzzes the option parser. The input is the program's options, then a zero byte, then the value of
 * WINDROW_OPTIONS, which is also tried as a change to a running heap. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz/target.h"
#include "report/options.h"

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

static void check_ranges(const struct options *o) {
    REQUIRE(o->collector <= COLLECTOR_NONE && o->precise_roots <= 1 && o->eager_sweep <= 1);
    REQUIRE(o->stress.kind <= STRESS_FULL && o->explicit_safepoints <= 1);
    REQUIRE(o->limit == OPTION_UNSET || (o->limit >= 4 * KIB && o->limit <= KIB * GIB));
    REQUIRE(o->workers == OPTION_UNSET || o->workers <= WORKERS_MAX);
    REQUIRE(o->pause_ns > 0 && o->slice_ns > 0 && o->growth > 0);
    REQUIRE(memchr(o->trace, '\0', sizeof o->trace));
}

static bool accepted(wr_status status, const struct options *o) {
    if (status == WR_OK) {
        check_ranges(o);
    } else {
        REQUIRE(status == WR_BAD_OPTION && strstr(wr_last_error(), "accepted: "));
    }
    return status == WR_OK;
}

static void check_overrides(const struct options *declared, const char *text, const char *extra) {
    struct options o;
    setenv("WINDROW_OPTIONS", extra, 1);
    if (accepted(options_read(&o, text), &o)) {
        REQUIRE(o.precise_roots <= declared->precise_roots);
        REQUIRE(o.explicit_safepoints == declared->explicit_safepoints);
        REQUIRE(o.collector != COLLECTOR_GENERATIONAL || declared->collector == o.collector);
    }
    unsetenv("WINDROW_OPTIONS");
    o = *declared;
    if (accepted(options_change(&o, extra), &o)) {
        REQUIRE(o.collector == declared->collector && o.precise_roots == declared->precise_roots);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *const text = calloc(size + 2, 1);
    REQUIRE(text);
    memcpy(text, data, size);
    struct options declared;
    const bool valid = accepted(options_read(&declared, text), &declared);
    if (valid) {
        check_overrides(&declared, text, text + strlen(text) + 1);
    }
    for (char *c = text; *c; c++) {
        *c = (char)toupper((unsigned char)*c);
    }
    struct options shouted;
    REQUIRE(accepted(options_read(&shouted, text), &shouted) == valid);
    REQUIRE(!valid || (shouted.limit == declared.limit && shouted.collector == declared.collector));
    free(text);
    return 0;
}
