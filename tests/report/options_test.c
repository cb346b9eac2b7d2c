/* Options, from the program and from the environment. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "report/options.h"
#include "support/fixture.h"

static struct options parsed(const char *text) {
    struct options options;
    assert_int_equal(options_read(&options, text), WR_OK);
    return options;
}

static int clear_environment(void **state) {
    (void)state;
    return unsetenv("WINDROW_OPTIONS");
}

static void sizes_are_read_as_people_write_them(void **state) {
    (void)state;
    static const char *const spellings[] = {
        "limit=64M",       "limit=64m",      "limit=64MiB",  "limit=64 mb",
        " LIMIT = 64 MB ", "limit=67108864", "limit=65536K", "limit=0.0625G",
        "\tlimit=64M\r\n", ",,limit=64M,",   "limit=64Mi",   "limit=1M,limit=64M"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        assert_int_equal(parsed(spellings[i]).limit, 64 * MB);
    }
    assert_int_equal(parsed("limit=1.5G").limit, 1536 * MB);
}

static void each_option_may_have_a_line_of_its_own(void **state) {
    (void)state;
    const struct options o = parsed("limit=64M\r\n\r\nworkers=3,\nverify\n");
    assert_int_equal(o.limit, 64 * MB);
    assert_int_equal(o.workers, 3);
    assert_true(o.verify);
}

static void every_key_sets_its_option(void **state) {
    (void)state;
    const struct options o =
        parsed("Collector=Mark-Sweep, roots=PRECISE, workers=3, verify, log=on, incremental=off, "
               "pause=2.5ms, slice=50us, sweep=eager, growth=150%, safepoints=explicit, "
               "virtual-clock, trace=Some File.json");
    assert_int_equal(o.collector, COLLECTOR_MARK_SWEEP);
    assert_true(o.precise_roots && o.verify && o.log && !o.incremental && o.eager_sweep);
    assert_true(o.explicit_safepoints && o.virtual_clock);
    assert_int_equal(o.workers, 3);
    assert_int_equal(o.pause_ns, 2500000);
    assert_int_equal(o.slice_ns, 50000);
    assert_int_equal(o.growth, 150);
    assert_string_equal(o.trace, "Some File.json");
}

static void the_defaults_are_the_safe_ones(void **state) {
    (void)state;
    const struct options o = parsed(NULL);
    assert_int_equal(o.collector, COLLECTOR_GENERATIONAL);
    assert_false(o.precise_roots || o.explicit_safepoints || o.eager_sweep || o.verify);
    assert_true(o.incremental);
}

static void stress_takes_a_kind_and_an_interval(void **state) {
    (void)state;
    static const struct {
        const char *text;
        struct stress expected;
    } cases[] = {{"stress", {STRESS_MIXED, 0}},         {"stress=1", {STRESS_MIXED, 1}},
                 {"stress=off", {STRESS_OFF, 0}},       {"stress=minor", {STRESS_MINOR, 0}},
                 {"stress=major:7", {STRESS_MAJOR, 7}}, {"stress = Full : 90", {STRESS_FULL, 90}}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct stress stress = parsed(cases[i].text).stress;
        assert_int_equal(stress.kind, cases[i].expected.kind);
        assert_int_equal(stress.interval, cases[i].expected.interval);
    }
}

static void make_heap_and_fail(void *options) {
    assert_null(wr_heap_new(options));
}

static void a_bad_option_is_named_with_what_is_accepted(void **state) {
    (void)state;
    static struct {
        char options[48];
        const char *culprit, *accepted;
    } cases[] = {{"limt=4M", "limt", "limit"},
                 {"collector=fast", "fast", "mark-sweep"},
                 {"roots", "roots", "precise"},
                 {"limit=64X", "64X", "64M"},
                 {"limit=-1", "-1", "64M"},
                 {"limit=0", "limit", "4K"},
                 {"limit=99999999999999999999", "limit", "1T"},
                 {"limit=17179869185G", "limit", "1T"},
                 {"workers=1.5", "1.5", "whole number"},
                 {"pause=5", "pause", "1ms"},
                 {"verify=maybe", "maybe", "on|off"},
                 {"stress=minor:0", "minor:0", "full"},
                 {"trace=", "trace", "file name"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const captured errors = capture_stderr(make_heap_and_fail, cases[i].options);
        assert_contains(errors.text, cases[i].culprit, cases[i].accepted, wr_last_error());
        assert_int_equal(wr_last_status(), WR_BAD_OPTION);
    }
}

static void hostile_text_makes_one_short_line(void **state) {
    (void)state;
    static char text[100000];
    memset(text, '\n', sizeof text - 1);
    memcpy(text, "%s%n", sizeof "%s%n" - 1);
    text[sizeof text - 2] = 'x';
    const captured errors = capture_stderr(make_heap_and_fail, text);
    assert_contains(errors.text, "%s%n");
    assert_string_equal(strchr(errors.text, '\n'), "\n");
}

static void the_environment_is_applied_on_top(void **state) {
    (void)state;
    setenv("WINDROW_OPTIONS", "limit=8M,collector=copying", 1);
    const struct options o = parsed("limit=4M,workers=1,roots=precise");
    assert_int_equal(o.limit, 8 * MB);
    assert_int_equal(o.workers, 1);
    assert_int_equal(o.collector, COLLECTOR_COPYING);
    assert_true(o.precise_roots);

    setenv("WINDROW_OPTIONS", "limit=lots", 1);
    assert_contains(capture_stderr(make_heap_and_fail, NULL).text, "WINDROW_OPTIONS", "lots");
}

static void read_unsafe_overrides(void *unused) {
    (void)unused;
    setenv("WINDROW_OPTIONS", "roots=precise,collector=generational", 1);
    assert_false(parsed(NULL).precise_roots);
    assert_int_equal(parsed("collector=mark-sweep").collector, COLLECTOR_MARK_SWEEP);
    assert_int_equal(parsed("collector=copying").collector, COLLECTOR_COPYING);
    assert_int_equal(parsed("collector=none").collector, COLLECTOR_NONE);
    setenv("WINDROW_OPTIONS", "safepoints=implicit,roots=conservative", 1);
    assert_true(parsed("roots=precise").precise_roots);
    assert_true(parsed("safepoints=explicit").explicit_safepoints);
    setenv("WINDROW_OPTIONS", "barrier=explicit", 1);
    assert_true(parsed("barrier=none").no_barrier);
}

static void the_environment_cannot_make_a_correct_program_unsafe(void **state) {
    (void)state;
    assert_contains(capture_stderr(read_unsafe_overrides, NULL).text, "ignoring roots=precise",
                    "ignoring collector", "ignoring safepoints", "ignoring barrier");
}

static void a_refused_change_changes_nothing(fixture *f) {
    assert_int_equal(wr_configure(f->heap, "limit=64M,collector=none"), WR_BAD_OPTION);
    assert_contains(wr_last_error(), "wr_configure", "collector");
    assert_null(wr_alloc_bytes(f->t, 2 * MB));
    assert_int_equal(wr_configure(f->heap, "limit=64M"), WR_OK);
    assert_non_null(wr_alloc_bytes(f->t, 2 * MB));
}

static void a_limit_can_be_taken_away(fixture *f) {
    assert_null(wr_alloc_bytes(f->t, 2 * MB));
    assert_int_equal(wr_configure(f->heap, "limit=None"), WR_OK);
    assert_non_null(wr_alloc_bytes(f->t, 2 * MB));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_read_as_people_write_them),
        cmocka_unit_test(each_option_may_have_a_line_of_its_own),
        cmocka_unit_test(every_key_sets_its_option),
        cmocka_unit_test(the_defaults_are_the_safe_ones),
        cmocka_unit_test(stress_takes_a_kind_and_an_interval),
        cmocka_unit_test(a_bad_option_is_named_with_what_is_accepted),
        cmocka_unit_test(hostile_text_makes_one_short_line),
        cmocka_unit_test_teardown(the_environment_is_applied_on_top, clear_environment),
        cmocka_unit_test_teardown(the_environment_cannot_make_a_correct_program_unsafe,
                                  clear_environment),
        test_with(a_refused_change_changes_nothing, "limit=1M"),
        test_with(a_limit_can_be_taken_away, "limit=1M"),
    };
    return cmocka_run_group_tests(tests, clear_environment, NULL);
}
