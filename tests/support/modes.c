#include "support/modes.h"

#include <stdio.h>
#include <stdlib.h>

const test_mode test_modes[TEST_MODE_COUNT] = {
    {"concurrent", "collector=generational,workers=1", true, true, true},
    {"parallel", "collector=generational,workers=3", true, true, true},
    {"incremental", "collector=generational,workers=0", true, true, true},
    {"stopped", "collector=generational,incremental=off,sweep=eager", true, false, true},
    {"mark-sweep", "collector=mark-sweep,workers=2", false, false, false},
    {"copying", "collector=copying", false, false, true},
};

wr_heap *test_heap_new(const test_mode *mode, const char *extra) {
    char options[512];
    (void)snprintf(options, sizeof options, "%s%s%s", mode ? mode->options : "",
                   mode && extra && *extra ? "," : "", extra ? extra : "");
    wr_heap *const heap = wr_heap_new(options);
    if (!heap) {
        abort(); /* the library has said why */
    }
    return heap;
}
