/* One operation on a container of pointers, many times over: on those of <windrow.hpp>, or on the
 * standard ones with Boehm's gc_allocator. The variant names the operation. */
#include <algorithm>

#include "managed.hpp"

namespace {

struct item : object {
    explicit item(uint64_t given) : key(given) {
    }
    field<item> next = nullptr;
    uint64_t key;
};

enum { LENGTH = 1000 };

bool by_key(const item *a, const item *b) {
    return a->key < b->key;
}

array<item> random_row(size_t length) {
    static uint64_t random = 1;
    array<item> row;
    for (size_t i = 0; i < length; i++) {
        row.push_back(make<item>(random_next(&random)));
    }
    return row;
}

/* Runs `step(row, round)` on a row that has grown old. */
template <class Step> uint64_t repeat(size_t rounds, double scale, Step step) {
    array<item> row = random_row(LENGTH);
    collect();
    uint64_t checksum = 0;
    for (size_t round = 0; round < scaled(rounds, scale); round++) {
        checksum = fold(checksum, step(row, round));
    }
    return checksum;
}

uint64_t build(double scale) {
    return repeat(20000, scale, [](array<item> &, size_t) { return random_row(LENGTH)[7]->key; });
}

uint64_t stack(double scale) {
    return repeat(500000, scale, [](array<item> &row, size_t round) {
        item *const pushed = make<item>(round);
        uint64_t sum = 0;
        for (int i = 0; i < 100; i++) {
            row.push_back(pushed);
        }
        for (; row.size() > LENGTH; row.pop_back()) {
            sum += row.back()->key;
        }
        return sum;
    });
}

uint64_t shift(double scale) {
    return repeat(1000000, scale, [](array<item> &row, size_t round) {
        row.erase(row.begin());
        row.insert(row.begin() + LENGTH / 2, make<item>(round));
        return row.front()->key;
    });
}

uint64_t assign(double scale) {
    array<item> copy = random_row(LENGTH);
    return repeat(1000000, scale, [&](array<item> &row, size_t round) {
        copy = row;
        return copy[round % LENGTH]->key;
    });
}

uint64_t sort(double scale) {
    return repeat(10, scale, [](array<item> &row, size_t) {
        row = random_row(200000);
        std::sort(row.begin(), row.end(), by_key);
        return row[LENGTH]->key;
    });
}

uint64_t merge(double scale) {
    return repeat(5000, scale, [](array<item> &row, size_t round) {
        const array<item> more = random_row(10);
        const auto middle = row.insert(row.end(), more.begin(), more.end());
        std::sort(round == 0 ? row.begin() : middle, row.end(), by_key);
        std::inplace_merge(row.begin(), middle, row.end(), by_key);
        return row[LENGTH]->key;
    });
}

dictionary<item> numbered(size_t count) {
    dictionary<item> map;
    for (size_t i = 0; i < count; i++) {
        map[i] = make<item>(i);
    }
    return map;
}

uint64_t find(double scale) {
    const dictionary<item> map = numbered(100000);
    uint64_t random = 1;
    return repeat(10000000, scale, [&](array<item> &, size_t) {
        return map.find(random_below(&random, 100000))->second->key;
    });
}

uint64_t churn(double scale) {
    dictionary<item> map = numbered(LENGTH);
    return repeat(3000000, scale, [&](array<item> &, size_t round) {
        map[round + LENGTH] = make<item>(round);
        return map.erase(round);
    });
}

uint64_t iterate(double scale) {
    const dictionary<item> map = numbered(100000);
    return repeat(300, scale, [&](array<item> &, size_t) {
        uint64_t sum = 0;
        for (const auto &entry : map) {
            sum += entry.second->key;
        }
        return sum;
    });
}

} // namespace

uint64_t workload(mutator * /* t */, double scale) {
    static const char *const names[] = {"build", "stack", "shift", "assign",  "sort",
                                        "merge", "find",  "churn", "iterate", nullptr};
    static uint64_t (*const operations[])(double) = {build, stack, shift, assign, sort,
                                                     merge, find,  churn, iterate};
    return operations[variant(names)](scale);
}
