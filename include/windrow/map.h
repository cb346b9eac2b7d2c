/* A hash map that keeps the order in which keys were added.
 *
 *     typedef WR_MAP(wr_string *, long) tally;
 *
 *     tally *counts = WR_MAP_NEW(t, tally, WR_BY_STRING, &wr_pointer_type, NULL);
 *     WR_MAP_PUT(t, counts, wr_string_from(t, "hay"), 1);
 *     WR_MAP_FOR_EACH(word, count, counts) { ... }
 *
 * Keys and values are one word each, laid out as &wr_pointer_type, &wr_tagged_type, or NULL for
 * plain data. The map never moves; its keys and values may. Hashes are keyed with a secret, so
 * keys cannot be chosen to collide. A failure leaves the map as it was. Results are written with
 * plain stores, and a pointer for one may be NULL. Threads need a lock to share a map, unless they
 * only read it. */
#ifndef WINDROW_MAP_H
#define WINDROW_MAP_H

#include "text.h"
#include "type.h"

WR_BEGIN_DECLS

typedef struct wr_map wr_map;

/* When two keys are the same. */
typedef enum wr_map_keys {
    WR_BY_BITS = 1, /* plain keys with the same bits */
    WR_BY_IDENTITY, /* pointers or tagged words: the same object, or the same immediate value */
    WR_BY_STRING    /* pointers or tagged words that lead to wr_strings with the same contents */
} wr_map_keys;

/* The most keys that a map holds. */
#define WR_MAP_MAX ((size_t)1 << 31)

/* An empty map. Returns NULL with WR_BAD_ARGUMENT or WR_NO_MEMORY. Safepoint. */
WR_API wr_map *wr_map_new(wr_thread *t, wr_map_keys by, const wr_type *key, const wr_type *value);

/* Callbacks for other kinds of key. Equal keys hash alike, and a key's hash does not change while
 * it is in the map: build it on wr_hash_bytes and wr_identity_hash, never on a movable object's
 * address. A key always equals itself. Neither callback may reach a safepoint or change the map. */
typedef uint64_t wr_hash_fn(wr_thread *t, wr_word key, void *data);
typedef bool wr_equal_fn(wr_thread *t, wr_word a, wr_word b, void *data);

/* wr_map_new with callbacks. The map keeps `data` alive if it is a collected object. Safepoint. */
WR_API wr_map *wr_map_new_custom(wr_thread *t, const wr_type *key, const wr_type *value,
                                 wr_hash_fn *hash, wr_equal_fn *equal, void *data);

/* A map with the same entries in the same order, or NULL with WR_NO_MEMORY. Safepoint. */
WR_API wr_map *wr_map_clone(wr_thread *t, const wr_map *map);

/* How a map starts, for inline code. The fields are private. */
enum { WR_MAP_PAGE_ = 2048 };

typedef struct WR_ATTRIBUTES_(may_alias) wr_map_page_ {
    const wr_word *words;   /* each entry's key and value */
    const uint32_t *hashes; /* the top bit is clear in a hole */
} wr_map_page_;

typedef struct WR_ATTRIBUTES_(may_alias) wr_map_front_ {
    const wr_map_page_ *pages;
    size_t count, first, used;
    uint64_t version;
} wr_map_front_;

#define WR_MAP_FRONT_(map) ((const wr_map_front_ *)(const void *)(map))

WR_INLINE size_t wr_map_count(const wr_map *map) {
    return WR_MAP_FRONT_(map)->count;
}

/* Adds an entry at the end, or changes the value of the one that has this key. Fails with
 * WR_NO_MEMORY, WR_TOO_LARGE, or WR_BAD_ARGUMENT for a null string. A safepoint when the map grows,
 * which keeps its own arguments alive. */
WR_API wr_status wr_map_put(wr_thread *t, wr_map *map, wr_word key, wr_word value);

/* Makes room to add `more` keys without a safepoint. Fails like wr_map_put. Safepoint. */
WR_API wr_status wr_map_reserve(wr_thread *t, wr_map *map, size_t more);

/* Both return whether the key was there, and if so give its value. */
WR_API bool wr_map_get(wr_thread *t, const wr_map *map, wr_word key, wr_word *value);
WR_API bool wr_map_remove(wr_thread *t, wr_map *map, wr_word key, wr_word *value);

/* wr_map_get without making a string, which also gives the stored key. Stops the program unless
 * the map is WR_BY_STRING. */
WR_API bool wr_map_get_text(wr_thread *t, const wr_map *map, const char *bytes, size_t length,
                            wr_word *key, wr_word *value);

/* Removes every entry, and lets go of the memory that held them. */
WR_API void wr_map_clear(wr_thread *t, wr_map *map);

/* Hands a result to a caller who may not want it. Not for direct use. */
WR_INLINE void wr_map_give_sized(void *out, wr_word word, size_t size) {
    if (out) {
        WR_MEMORY_(memcpy)(out, &word, size);
    }
}

/* An iterator needs no closing. Under precise roots, keep its map rooted. */
typedef struct wr_map_iter {
    const wr_map *map;
    size_t position;
    uint64_t version;
    wr_status status; /* WR_CHANGED if it stopped early. The rest is private */
} wr_map_iter;

WR_INLINE wr_map_iter wr_map_iterate(const wr_map *map) {
    const wr_map_iter iter = {map, WR_MAP_FRONT_(map)->first, WR_MAP_FRONT_(map)->version, WR_OK};
    return iter;
}

/* The out-of-line halves of the next call: its failure, and the position that follows some holes.
 */
WR_API wr_status wr_map_refuse_next(void) WR_ATTRIBUTES_(cold);
WR_API size_t wr_map_pass_holes(const wr_map *map, size_t hole);

/* Gives the next entry, or returns false. Values may be changed and keys removed along the way.
 * Adding a key makes the iterator fail, and reserving room may. */
WR_INLINE bool wr_map_next(wr_map_iter *iter, wr_word *key, wr_word *value) {
    const wr_map_front_ *const map = WR_MAP_FRONT_(iter->map);
    if (WR_UNLIKELY(iter->version != map->version)) {
        iter->status = wr_map_refuse_next();
        return false;
    }
    while (WR_LIKELY(iter->position < map->used)) {
        const wr_map_page_ *const page = &map->pages[iter->position / WR_MAP_PAGE_];
        const size_t at = iter->position % WR_MAP_PAGE_;
        /* Relaxed: other readers change only what a hole says of those after it. */
        if (WR_LIKELY(WR_LOAD_RELAXED_(uint32_t, &page->hashes[at]) >> 31)) {
            iter->position++;
            wr_map_give_sized(key, page->words[2 * at], sizeof *key);
            wr_map_give_sized(value, page->words[2 * at + 1], sizeof *value);
            return true;
        }
        iter->position = wr_map_pass_holes(iter->map, iter->position);
    }
    return false;
}

/* Makes an iterator of any age go on with the entry after that of `key`. Returns false, having
 * changed nothing, if the key is not there. */
WR_API bool wr_map_seek(wr_thread *t, wr_map_iter *iter, wr_word key);

/* Typed maps. K and V are pointers, integers, doubles or any other type of at most a word. Each
 * macro is the function of the same name, and evaluates each argument once. */

/* The type of a map from K to V, for a typedef. */
#define WR_MAP(K, V)           \
    struct {                   \
        __typeof__(K) *key_;   \
        __typeof__(V) *value_; \
    }

/* The wr_map behind a typed map. */
#define WR_MAP_CORE(m) ((void)sizeof((m)->key_ == 0), (wr_map *)(m))

/* `M` is the typedef. */
#define WR_MAP_NEW(t, M, by, key, value) ((M *)wr_map_new((t), (by), (key), (value)))
#define WR_MAP_NEW_CUSTOM(t, M, key, value, hash, equal, data) \
    ((M *)wr_map_new_custom((t), (key), (value), (hash), (equal), (data)))
#define WR_MAP_CLONE(t, m) ((__typeof__(&*(m)))wr_map_clone((t), WR_MAP_CORE(m)))
#define WR_MAP_COUNT(m) wr_map_count(WR_MAP_CORE(m))
#define WR_MAP_RESERVE(t, m, more) wr_map_reserve((t), WR_MAP_CORE(m), (more))
#define WR_MAP_CLEAR(t, m) wr_map_clear((t), WR_MAP_CORE(m))
#define WR_MAP_GET(t, m, key, out) WR_MAP_FIND_(wr_map_get, t, m, key, out)
#define WR_MAP_REMOVE(t, m, key, out) WR_MAP_FIND_(wr_map_remove, t, m, key, out)

/* Under precise roots, if either `key` or `value` allocates, the other may not be a pointer that
 * is not rooted or may move. */
#define WR_MAP_PUT(t, m, key, value) \
    wr_map_put((t), WR_MAP_CORE(m), WR_TO_WORD_((m)->key_, key), WR_TO_WORD_((m)->value_, value))

/* Runs the statement that follows with `key` and `value` as copies of each entry in turn. Stops
 * the program where its iterator would fail. */
#define WR_MAP_FOR_EACH(key, value, m)                                                  \
    for (wr_map_iter key##_iter_ = wr_map_iterate(WR_MAP_CORE(m)); key##_iter_.map;)    \
        for (__typeof__(*(m)->key_) key; key##_iter_.map; key##_iter_.map = NULL)       \
            for (__typeof__(*(m)->value_) value;                                        \
                 wr_map_step_sized(&key##_iter_, &key, sizeof(__typeof__(key)), &value, \
                                   sizeof(__typeof__(value)));)

/* The rest is the machinery behind the macros, and is not for direct use. */

#define WR_TO_WORD_(model, value)                                                \
    __extension__({                                                              \
        WR_STATIC_ASSERT(sizeof(__typeof__(*(model))) <= sizeof(wr_word),        \
                         "a map's keys and values are at most a word");          \
        __typeof__(*(model)) const wr_typed_ = (value);                          \
        wr_word wr_word_ = 0;                                                    \
        WR_MEMORY_(memcpy)(&wr_word_, &wr_typed_, sizeof(__typeof__(*(model)))); \
        wr_word_;                                                                \
    })

#define WR_MAP_FIND_(find, t, m, key, out)                                      \
    __extension__({                                                             \
        const wr_word wr_key_ = WR_TO_WORD_((m)->key_, key);                    \
        __typeof__(*(m)->value_) *const wr_out_ = (out);                        \
        wr_word wr_result_ = 0;                                                 \
        const bool wr_found_ = find((t), WR_MAP_CORE(m), wr_key_, &wr_result_); \
        wr_map_give_sized(wr_found_ ? wr_out_ : NULL, wr_result_,               \
                          sizeof(__typeof__(*(m)->value_)));                    \
        wr_found_;                                                              \
    })

WR_INLINE bool wr_map_step_sized(wr_map_iter *iter, void *key, size_t key_size, void *value,
                                 size_t value_size) {
    wr_word words[2] = {0, 0};
    if (!wr_map_next(iter, &words[0], &words[1])) {
        if (WR_UNLIKELY(iter->status != WR_OK)) {
            wr_panic("WR_MAP_FOR_EACH: %s", wr_last_error());
        }
        return false;
    }
    WR_MEMORY_(memcpy)(key, &words[0], key_size);
    WR_MEMORY_(memcpy)(value, &words[1], value_size);
    return true;
}

WR_END_DECLS

#endif
