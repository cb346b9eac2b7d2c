/* Fuzzes sequences of API calls: the input makes the choices of a model program on one thread. */
#include "fuzz/target.h"
#include "model/model.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const model_limits limits = {.threads = 1, .steps = 300, .ballast = 4000};
    if (size > 0) {
        source choices = {.bytes = data, .left = size};
        model_totals totals = {0};
        const test_mode *const mode = &test_modes[source_choose(&choices, TEST_MODE_COUNT)];
        model_run("the fuzzer's input", mode, &choices, &limits, &totals);
    }
    return 0;
}
