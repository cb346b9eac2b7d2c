#include "support/rng.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static uint64_t seed = 1;

static uint64_t parse_seed(const char *text) {
    if (strcmp(text, "random") == 0) {
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
    }
    char *end = NULL;
    errno = 0;
    const uint64_t value = strtoull(text, &end, 0);
    if (errno || *end) {
        (void)fprintf(stderr, "WINDROW_TEST_SEED=%s: expected a number or \"random\"\n", text);
        exit(2);
    }
    return value;
}

static void choose_seed(void) {
    const char *const text = getenv("WINDROW_TEST_SEED");
    if (text && *text) {
        seed = parse_seed(text);
    }
    printf("WINDROW_TEST_SEED=%" PRIu64 "\n", seed);
    (void)fflush(stdout);
}

uint64_t test_seed(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_seed);
    return seed;
}

rng rng_new(uint64_t stream) {
    rng mixer = {test_seed()};
    mixer.state = rng_next(&mixer) ^ stream;
    return (rng){rng_next(&mixer)};
}
