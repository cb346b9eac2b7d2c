#include "faults/face.h"

static void run_case(void *data) {
    const face_case *const test = data;
    test->function(test->options);
}

void face_run_in_child(void **state) {
    expect_success(run_case, *state);
}
