/* The model, on seeded random input. */
#include "harness.h"

#include "libgc/model.h"

static void run_model(bool interior_pointers, size_t runs) {
    static uint8_t bytes[20000];
    rng random = rng_new(interior_pointers);
    model_start(interior_pointers);
    while (runs--) {
        for (size_t i = 0; i < sizeof bytes; i++) {
            bytes[i] = (uint8_t)rng_next(&random);
        }
        model_run(bytes, sizeof bytes);
    }
}

TEST(the_model_holds_with_interior_pointers) {
    run_model(true, test_size(8, 800));
}

TEST(the_model_holds_with_displacements) {
    run_model(false, test_size(8, 800));
}

TEST(the_model_holds_under_stress_and_verify) {
    setenv("WINDROW_OPTIONS", "stress,verify", 1);
    run_model(true, test_size(1, 50));
}

int main(void) {
    (void)test_seed();
    const struct CMUnitTest tests[] = {
        WINDROW_TEST(the_model_holds_with_interior_pointers),
        WINDROW_TEST(the_model_holds_with_displacements),
        WINDROW_TEST(the_model_holds_under_stress_and_verify),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
