/* A handle is an entry's number and a stamp, by which a stale one is told from the entry's present
 * holder. */
#include "mutator/persistent.h"

#include <string.h>

#include "mutator/barrier.h"

/* Spare storage saves system calls for a program whose number of handles goes up and down. */
enum { PERSISTENT_BLOCK = 1024, PERSISTENT_SPARES_MAX = 64 };

#define PERSISTENT_BLOCKS_MAX ((UINT32_C(1) << 31) / PERSISTENT_BLOCK)

struct persistent_entry {
    wr_word object;
    union {
        uint64_t owner; /* the serial number of the thread that it is bound to, or 0 */
        uint32_t skip;  /* while it is free: how far the next free one is past its neighbour */
    };
    uint32_t stamp; /* 0 while it is free */
    bool weak;
};

/* All zeros is a free list of every entry, in order. */
struct persistent_storage {
    struct persistent_storage *next_spare;
    uint32_t free, used;
    struct persistent_entry entries[PERSISTENT_BLOCK];
};

struct persistent_block {
    struct persistent_storage *storage; /* NULL while it has no handles */
    struct persistent_block *next_open, *next_young;
    uint32_t first; /* the number of its first entry */
    bool has_young;
    uint64_t young[PERSISTENT_BLOCK / WORD_BITS];
};

static uint32_t persistent_number(wr_persistent handle) {
    return (uint32_t)handle.id - 1;
}

static struct persistent_block *persistent_block(const struct persistent_table *table,
                                                 size_t index) {
    const size_t chunk = highest_bit(index + 1);
    return &table->chunks[chunk][index + 1 - ((size_t)1 << chunk)];
}

/* NULL if its block has no storage. */
static struct persistent_entry *persistent_entry(const struct persistent_table *table,
                                                 uint32_t number) {
    struct persistent_storage *const storage =
        PEEK(&persistent_block(table, number / PERSISTENT_BLOCK)->storage);
    return storage ? &storage->entries[number % PERSISTENT_BLOCK] : NULL;
}

static bool persistent_is_known(const struct persistent_table *table, wr_persistent handle) {
    return persistent_number(handle) / PERSISTENT_BLOCK < table->blocks && handle.id >> 32 != 0;
}

static bool persistent_matches(const struct persistent_entry *entry, wr_persistent handle) {
    return entry && PEEK(&entry->stamp) == handle.id >> 32;
}

static struct persistent_entry *persistent_resolve(const struct persistent_table *table,
                                                   wr_persistent handle, const char *call) {
    if (!persistent_is_known(table, handle)) {
        wr_panic("%s: this is not a persistent handle of this heap", call);
    }
    struct persistent_entry *const entry = persistent_entry(table, persistent_number(handle));
    if (!persistent_matches(entry, handle)) {
        wr_panic("%s: the handle is stale: it was used after its release, or released twice", call);
    }
    return entry;
}

/* The lock keeps a stale handle's storage from being freed meanwhile. */
bool persistent_is_valid(const struct world *world, wr_persistent handle) {
    const struct persistent_table *const table = &world->persistents;
    lock_acquire(&world->space->lock);
    const bool valid =
        persistent_is_known(table, handle) &&
        persistent_matches(persistent_entry(table, persistent_number(handle)), handle);
    lock_release(&world->space->lock);
    return valid;
}

void persistent_prefetch(const struct persistent_table *table, wr_persistent handle) {
    __builtin_prefetch(persistent_entry(table, persistent_number(handle)), 1);
}

static void persistent_add_block(struct persistent_table *table, struct arena *arena) {
    const size_t chunk = highest_bit(table->blocks + 1);
    if (!table->chunks[chunk]) {
        table->chunks[chunk] = arena_alloc(arena, sizeof(struct persistent_block) << chunk);
    }
    if (table->chunks[chunk]) {
        table->open = persistent_block(table, table->blocks);
        table->open->first = table->blocks++ * PERSISTENT_BLOCK;
    }
}

static struct persistent_storage *persistent_get_storage(struct persistent_table *table,
                                                         struct arena *arena) {
    struct persistent_storage *const spare = table->spare;
    if (!spare) {
        return arena_alloc(arena, sizeof *spare);
    }
    table->spare = spare->next_spare;
    table->spares--;
    return spare;
}

static void persistent_put_storage(struct persistent_table *table, struct arena *arena,
                                   struct persistent_storage *storage) {
    if (table->spares == PERSISTENT_SPARES_MAX) {
        arena_free(arena, storage, sizeof *storage);
        return;
    }
    storage->next_spare = table->spare;
    table->spare = storage;
    table->spares++;
}

/* Returns a block with storage and a free entry, or else NULL, having called wr_fail. */
static struct persistent_block *persistent_find_room(struct persistent_table *table,
                                                     struct arena *arena) {
    if (!table->open && table->blocks == PERSISTENT_BLOCKS_MAX) {
        wr_fail(WR_TOO_LARGE, "wr_persistent_new: a heap may have 2^31 persistent handles");
        return NULL;
    }
    if (!table->open) {
        persistent_add_block(table, arena);
    }
    struct persistent_block *const block = table->open;
    if (block && !block->storage) {
        POKE(&block->storage, persistent_get_storage(table, arena));
    }
    if (!block || !block->storage) {
        wr_fail(WR_NO_MEMORY, "wr_persistent_new: out of memory");
        return NULL;
    }
    return block;
}

static void persistent_note_young(struct persistent_table *table, struct persistent_block *block,
                                  size_t index) {
    table->young += !bit_test(block->young, index);
    bit_assign(block->young, index, true);
    if (!block->has_young) {
        block->has_young = true;
        block->next_young = table->young_blocks;
        table->young_blocks = block;
    }
}

static void persistent_store(struct world *world, uint32_t number, const void *object) {
    struct persistent_table *const table = &world->persistents;
    struct persistent_block *const block = persistent_block(table, number / PERSISTENT_BLOCK);
    struct persistent_entry *const entry = &block->storage->entries[number % PERSISTENT_BLOCK];
    if (!entry->weak) {
        barrier_drop(world, entry->object);
        barrier_add(world, (wr_word)object);
    }
    if (space_is_young(world->space, space_offset(world->space, object))) {
        persistent_note_young(table, block, number % PERSISTENT_BLOCK);
    }
    /* Release: pairs with the acquire in wr_persistent_get, so the object is seen filled in. */
    __atomic_store_n(&entry->object, (wr_word)object, __ATOMIC_RELEASE);
}

wr_persistent persistent_new(struct world *world, const void *object, bool weak, uint64_t owner) {
    struct persistent_table *const table = &world->persistents;
    wr_persistent handle = {0};
    lock_acquire(&world->space->lock);
    const struct persistent_block *const block = persistent_find_room(table, &world->space->arena);
    if (block) {
        struct persistent_storage *const storage = block->storage;
        struct persistent_entry *const entry = &storage->entries[storage->free];
        const uint32_t number = block->first + storage->free;
        storage->free += 1 + entry->skip;
        table->open = ++storage->used == PERSISTENT_BLOCK ? block->next_open : table->open;
        table->last_stamp = table->last_stamp % UINT32_MAX + 1;
        POKE(&entry->stamp, table->last_stamp);
        entry->owner = owner;
        entry->weak = weak;
        table->weak_count += weak;
        persistent_store(world, number, object);
        handle.id = (uint64_t)table->last_stamp << 32 | (number + 1);
    }
    lock_release(&world->space->lock);
    return handle;
}

wr_persistent wr_persistent_new(wr_thread *t, void *object, unsigned flags) {
    const struct mutator *const m = mutator_of(t, __func__);
    if (flags & ~(unsigned)(WR_WEAK | WR_THREAD_BOUND)) {
        wr_fail(WR_BAD_ARGUMENT, "wr_persistent_new: the flags may be WR_WEAK and WR_THREAD_BOUND");
        return (wr_persistent){0};
    }
    return persistent_new(m->world, object, flags & WR_WEAK,
                          flags & WR_THREAD_BOUND ? m->serial : 0);
}

/* NULL, having called wr_fail, if the handle is bound to another thread. */
static const struct persistent_entry *persistent_open(const struct mutator *m, wr_persistent handle,
                                                      const char *call) {
    const struct persistent_entry *const entry =
        persistent_resolve(&m->world->persistents, handle, call);
    if (entry->owner != 0 && entry->owner != m->serial) {
        wr_fail(WR_WRONG_THREAD, "%s: the handle is bound to another thread", call);
        return NULL;
    }
    return entry;
}

void *wr_persistent_get(wr_thread *t, wr_persistent handle) {
    const struct mutator *const m = mutator_of(t, __func__);
    const struct persistent_entry *const entry = persistent_open(m, handle, __func__);
    if (!entry) {
        return NULL;
    }
    /* Acquire: pairs with the release in persistent_store. */
    return entry->weak ? barrier_read_weak(m->world, &entry->object)
                       : (void *)__atomic_load_n(&entry->object, __ATOMIC_ACQUIRE);
}

wr_status wr_persistent_set(wr_thread *t, wr_persistent handle, void *object) {
    const struct mutator *const m = mutator_of(t, __func__);
    if (!persistent_open(m, handle, __func__)) {
        return WR_WRONG_THREAD;
    }
    lock_acquire(&m->space->lock);
    persistent_store(m->world, persistent_number(handle), object);
    lock_release(&m->space->lock);
    return WR_OK;
}

void persistent_release(struct world *world, wr_persistent handle) {
    struct persistent_table *const table = &world->persistents;
    const uint32_t number = persistent_number(handle);
    lock_acquire(&world->space->lock);
    struct persistent_entry *const entry =
        persistent_resolve(table, handle, "wr_persistent_release");
    struct persistent_block *const block = persistent_block(table, number / PERSISTENT_BLOCK);
    struct persistent_storage *const storage = block->storage;
    persistent_store(world, number, NULL);
    table->weak_count -= entry->weak;
    POKE(&entry->stamp, 0);
    entry->skip = storage->free - (number % PERSISTENT_BLOCK + 1);
    storage->free = number % PERSISTENT_BLOCK;
    if (storage->used == PERSISTENT_BLOCK) {
        block->next_open = table->open;
        table->open = block;
    }
    if (--storage->used == 0) {
        POKE(&block->storage, NULL);
        persistent_put_storage(table, &world->space->arena, storage);
    }
    lock_release(&world->space->lock);
}

static void persistent_visit(struct persistent_entry *entry, wr_visitor *visitor, bool weak) {
    if (entry->object != 0 && entry->weak == weak) {
        visit_exact(visitor, &entry->object, false);
    }
}

static void persistent_visit_block(const struct persistent_block *block, wr_visitor *visitor,
                                   bool weak) {
    for (size_t i = 0; block->storage && i < PERSISTENT_BLOCK; i++) {
        persistent_visit(&block->storage->entries[i], visitor, weak);
    }
}

void persistents_visit_all(const struct persistent_table *table, wr_visitor *visitor) {
    for (size_t i = 0; i < table->blocks; i++) {
        persistent_visit_block(persistent_block(table, i), visitor, false);
    }
}

void persistents_visit_young(const struct persistent_table *table, wr_visitor *visitor, bool weak) {
    const struct persistent_block *block =
        weak && table->weak_count == 0 ? NULL : table->young_blocks;
    for (; block; block = block->next_young) {
        for (size_t word = 0; block->storage && word < COUNT_OF(block->young); word++) {
            for (uint64_t bits = block->young[word]; bits; bits &= bits - 1) {
                persistent_visit(&block->storage->entries[word * WORD_BITS + lowest_bit(bits)],
                                 visitor, weak);
            }
        }
    }
}

bool persistents_visit_some(struct persistent_table *table, wr_visitor *visitor, bool weak) {
    if (table->cursor >= table->blocks || (weak && table->weak_count == 0)) {
        return false;
    }
    persistent_visit_block(persistent_block(table, table->cursor++), visitor, weak);
    return true;
}

void persistents_age(struct persistent_table *table) {
    for (struct persistent_block *block = table->young_blocks; block; block = block->next_young) {
        block->has_young = false;
        memset(block->young, 0, sizeof block->young);
    }
    table->young_blocks = NULL;
    table->young = 0;
}
