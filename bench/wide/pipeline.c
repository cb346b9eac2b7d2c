/* A producer and a consumer: one thread allocates batches of messages, and another reads and drops
 * them. They meet in a bounded queue. */
#include "support/workload.h"

#include <errno.h>
#include <semaphore.h>
#include <string.h>

enum { QUEUE_SIZE = 64, BATCH_SIZE = 1000 };

typedef struct message {
    struct message *next;
    uint8_t *body;
    size_t size;
} message;
OBJECT_TYPE(message, TRACED(next), TRACED(body));

static message *queue[QUEUE_SIZE];
static sem_t vacant, filled;

static void *wait_for(void *semaphore) {
    while (sem_wait(semaphore) != 0) {
        if (errno != EINTR) {
            fail("sem_wait failed");
        }
    }
    return NULL;
}

static void produce(mutator *t, message **slot, uint64_t *random) {
    message *batch = NULL;
    for (int i = 0; i < BATCH_SIZE; i++) {
        const size_t size = 8 + random_below(random, 120);
        uint8_t *const body = memset(new_bytes(t, size), i % 256, size);
        message *const fresh = NEW(t, message);
        *fresh = (message){batch, body, size};
        batch = fresh;
    }
    call_blocking(t, wait_for, &vacant);
    SET(t, *slot, batch);
    sem_post(&filled);
}

static uint64_t consume(mutator *t, message **slot, uint64_t checksum) {
    call_blocking(t, wait_for, &filled);
    message *batch = *slot;
    SET(t, *slot, NULL);
    sem_post(&vacant);
    while (batch) {
        message *const next = batch->next;
        checksum = fold(checksum, batch->size + batch->body[batch->size - 1]);
        release(batch->body);
        release(batch);
        batch = next;
    }
    return checksum;
}

static uint64_t run(mutator *t, unsigned index, double scale) {
    uint64_t random = 1;
    uint64_t checksum = 0;
    const size_t batches = scaled(15000, scale);
    for (size_t i = 0; i < batches; i++) {
        if (index == 0) {
            produce(t, &queue[i % QUEUE_SIZE], &random);
        } else {
            checksum = consume(t, &queue[i % QUEUE_SIZE], checksum);
        }
    }
    return checksum;
}

uint64_t workload(mutator *t, double scale) {
    sem_init(&vacant, 0, QUEUE_SIZE);
    sem_init(&filled, 0, 0);
    return run_threads(t, 2, run, scale);
}
