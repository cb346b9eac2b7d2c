/* The ids in use are a bitmap, changed without a lock so that fork needs no care. It is mapped,
 * because static data would be scanned as a root. */
#include "heap/type_ids.h"

#include "heap/bits.h"
#include "os/memory.h"

static uint64_t *_Atomic type_ids_used;

/* No word below this one has a free id, give or take a race. */
static _Atomic size_t type_ids_hint;

static uint64_t *type_ids_map(void) {
    uint64_t *map = type_ids_used;
    if (map) {
        return map;
    }
    uint64_t *const fresh = os_map(TYPE_IDS_MAX / 8);
    if (fresh) {
        fresh[0] = 1; /* id 0 names the run that is always empty */
        if (!atomic_compare_exchange_strong(&type_ids_used, &map, fresh)) {
            os_unmap(fresh, TYPE_IDS_MAX / 8);
        }
    }
    return type_ids_used;
}

static uint32_t type_id_take(void) {
    uint64_t *const map = type_ids_map();
    if (!map) {
        wr_fail(WR_NO_MEMORY, "no memory for the table of types");
        return 0;
    }
    for (size_t id = type_ids_hint * WORD_BITS;
         (id = bits_find(map, id, TYPE_IDS_MAX, false)) < TYPE_IDS_MAX;) {
        if (!(__atomic_fetch_or(&map[id / WORD_BITS], bit_mask(id), __ATOMIC_SEQ_CST) &
              bit_mask(id))) {
            type_ids_hint = id / WORD_BITS;
            return (uint32_t)id;
        }
    }
    wr_fail(WR_TOO_LARGE, "too many types: a process may use %d pairs of type and size class",
            TYPE_IDS_MAX - 1);
    return 0;
}

static void type_id_give_back(uint32_t id) {
    __atomic_fetch_and(&type_ids_used[id / WORD_BITS], ~bit_mask(id), __ATOMIC_SEQ_CST);
    type_ids_hint = least(type_ids_hint, id / WORD_BITS);
}

uint32_t type_id(const wr_type *type, size_t size_class) {
    uint32_t id = __atomic_load_n(&type->ids[size_class], __ATOMIC_SEQ_CST);
    if (id != 0) {
        return id;
    }
    const uint32_t fresh = type_id_take();
    if (fresh == 0 || __atomic_compare_exchange_n(&type->ids[size_class], &id, fresh, false,
                                                  __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) {
        return fresh;
    }
    type_id_give_back(fresh);
    return id;
}

void type_ids_release(const wr_type *type) {
    for (size_t size_class = 0; size_class < WR_TYPE_IDS; size_class++) {
        if (type->ids[size_class] != 0) {
            type_id_give_back(type->ids[size_class]);
        }
    }
}
