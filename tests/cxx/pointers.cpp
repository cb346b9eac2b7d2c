/* Members, roots and weak pointers: where each may lie, and between threads. */
#include <exception>
#include <functional>
#include <memory>
#include <set>
#include <thread>
#include <unordered_set>
#include <vector>

#include "check.hpp"

#ifdef __cpp_impl_coroutine
#include <coroutine>
#endif

namespace {

struct special : counted<special>, node {
    using node::node;
};

wr::member<node> in_static_data;
thread_local wr::member<node> in_thread_data;

} // namespace

TEST(pointers_convert_compare_and_hash_alike) {
    special *const raw = wr::make<special>(1);
    const wr::member<special> member = raw;
    const wr::root<node> root = member;
    const wr::weak<const node> weak = root;
    wr::member<const node> base;
    EXPECT(!base && base == nullptr && nullptr == base && base != raw);
    base = weak;
    EXPECT(base == member && member == root && root == weak && raw == weak && !(root < weak));
    EXPECT(weak->value == 1 && (*root).value == 1 && weak && root);
    const size_t hash = std::hash<const node *>()(raw);
    EXPECT(std::hash<wr::root<node>>()(root) == hash);
    EXPECT(std::hash<wr::member<const node>>()(base) == hash);

    wr::root<node> other;
    other = member;
    other = raw;
    wr::root<node> moved = std::move(other);
    EXPECT(moved == raw);
    moved = nullptr;
    base = {};
    EXPECT(!moved && !base);
}

TEST(members_work_in_variables_of_every_kind) {
    wr::member<node> local;
    node plain;
    std::thread([&] { local = wr::make<node>(1); }).join();
    in_static_data = wr::make<node>(2);
    in_thread_data = wr::make<node>(3, &plain);
    plain.next = wr::make<node>(4);
    churn();
    EXPECT(local->value == 1 && in_static_data->value == 2 && in_thread_data->value == 3);
    EXPECT(in_thread_data->next->next->value == 4);
    in_thread_data = nullptr;
}

TEST(roots_hold_from_anywhere_and_let_go) {
    using held = counted<struct rooted>;
    static std::vector<wr::root<held>> list;
    static std::function<long()> closure;
    static std::exception_ptr error;
    then_collect([] {
        for (int i = 0; i < MANY; i++) {
            wr::root<held> on_stack = wr::make<held>();
            i % 2 ? list.push_back(on_stack) : list.push_back(std::move(on_stack));
        }
        closure = [root = wr::root(wr::make<node>(5))] { return root->value; };
        error = std::make_exception_ptr(wr::root(wr::make<node>(6)));
    });
    churn();
    EXPECT(held::alive == MANY && closure() == 5);
    try {
        std::rethrow_exception(error);
    } catch (const wr::root<node> &thrown) {
        EXPECT(thrown->value == 6);
    }
    std::thread([] { list.clear(); }).join();
    then_collect([] {});
    EXPECT(held::alive <= MANY - NEARLY_ALL);
}

#ifdef __cpp_impl_coroutine
namespace {

struct task {
    struct promise_type {
        task get_return_object() {
            return {std::coroutine_handle<promise_type>::from_promise(*this)};
        }
        std::suspend_never initial_suspend() noexcept {
            return {};
        }
        std::suspend_never final_suspend() noexcept {
            return {};
        }
        void return_void() {
        }
        void unhandled_exception() {
        }
    };
    std::coroutine_handle<> handle;
};

task add_later(wr::root<node> argument, long &sum) {
    const wr::root<node> local = wr::make<node>(2);
    co_await std::suspend_always();
    sum = argument->value + local->value;
}

} // namespace

TEST(roots_hold_from_coroutine_frames) {
    long sum = 0;
    const task waiting = add_later(wr::make<node>(1), sum);
    churn();
    std::thread([&] { waiting.handle.resume(); }).join();
    EXPECT(sum == 3);
}
#endif

TEST(weak_pointers_read_null_once_the_object_is_dead) {
    struct child {
        wr::weak<node> parent;
    };
    static std::unordered_set<wr::weak<node>> hashed;
    static std::set<wr::weak<node>> sorted;
    static wr::vector<child *> children;
    static node *survivor;
    then_collect([] {
        for (int i = 0; i < MANY; i++) {
            survivor = wr::make<special>(i);
            hashed.insert(survivor);
            sorted.insert(survivor);
            children.push_back(wr::make<child>(survivor));
        }
    });
    const auto is_null = [](const wr::weak<node> &weak) { return !weak; };
    EXPECT(std::count_if(hashed.begin(), hashed.end(), is_null) >= NEARLY_ALL);
    EXPECT(std::count_if(children.begin(), children.end(),
                         [](const child *each) { return !each->parent; }) >= NEARLY_ALL);
    EXPECT(hashed.count(survivor) == 1 && sorted.count(survivor) == 1);
    const wr::weak<node> copy = children.back()->parent;
    EXPECT(copy->value == MANY - 1);
}

TEST(a_weak_key_is_the_same_key_after_its_objects_death) {
    static std::vector<wr::weak<node>> keys;
    static std::unordered_set<wr::weak<node>> hashed;
    static std::set<wr::weak<node>> sorted;
    then_collect([] {
        for (int i = 0; i < MANY; i++) {
            node *const object = wr::make<node>(i);
            keys.emplace_back(object);
            hashed.insert(object);
            sorted.insert(object);
        }
    });
    const auto hashed_copy = hashed;
    const auto sorted_copy = sorted;
    for (const wr::weak<node> &key : keys) {
        EXPECT(*hashed_copy.find(key) == key && *sorted_copy.find(key) == key);
    }
    EXPECT(keys[0] != keys[1]);
    for (int i = 0; i < 20 * MANY; i++) {
        node *const later = wr::make<node>();
        EXPECT(hashed.count(later) == 0 && sorted.count(later) == 0);
    }
}

TEST(a_member_of_a_packed_class_is_traced) {
#pragma pack(push, 4)
    struct packed {
        wr::member<node> held;
        int number;
    };
#pragma pack(pop)
    wr::vector<packed *> all;
    for (int i = 0; i < MANY; i++) {
        all.push_back(wr::make<packed>(wr::make<node>(i), i));
    }
    churn();
    for (const packed *each : all) {
        EXPECT(each->held->value == each->number);
    }
}

TEST(a_thread_that_only_reads_is_attached) {
    using held = counted<struct read>;
    auto *const shared = wr::make<wr::member<held>>();
    std::thread([&] { *shared = wr::make<held>(); }).join();
    std::atomic<int> step{0};
    std::thread reader([&] {
        const held *const mine = *shared;
        for (step = 1; step != 2;) {
            std::this_thread::yield();
        }
        wr_keep_alive(mine);
    });
    while (step != 1) {
        std::this_thread::yield();
    }
    *shared = nullptr;
    then_collect([] {});
    EXPECT(held::alive == 1);
    step = 2;
    reader.join();
}

TEST(a_blocked_thread_keeps_what_it_holds) {
    const node *const mine = wr::make<node>(1, wr::make<node>(2));
    {
        const wr::blocking guard;
        EXPECT(wr_current.words == 0);
        std::thread(churn).join();
        EXPECT(mine->value == 1);
        EXPECT(wr::make<node>(3, mine->next)->next->value == 2);
    }
    churn();
    EXPECT(mine->next->value == 2);
}

TEST(threads_share_a_lock_free_stack) {
    auto *const top = wr::make<std::atomic<wr::member<node>>>();
    std::atomic<long> popped{0};
    const auto work = [&] {
        for (long i = 1; i <= 20 * MANY; i++) {
            node *const added = wr::make<node>(i, top->load());
            for (node *seen = added->next; !top->compare_exchange_weak(seen, added);) {
                added->next = seen;
            }
            node *taken = i % 2 ? top->load(std::memory_order_acquire) : nullptr;
            while (taken && !top->compare_exchange_weak(taken, taken->next)) {
            }
            popped += taken ? taken->value : 0;
            if (i % (2 * MANY) == 0) {
                wr_collect_slice(wr::thread());
            }
        }
    };
    std::thread others[] = {std::thread(work), std::thread(work)};
    work();
    for (std::thread &other : others) {
        other.join();
    }
    for (const node *rest = top->exchange(nullptr); rest; rest = rest->next) {
        popped += rest->value;
    }
    EXPECT(popped == 3L * 10 * MANY * (20 * MANY + 1));
}

/* Each of these must stop with the message that CMakeLists.txt expects. */

ALONE(member_in_std_vector) {
    const std::vector<wr::member<node>> list = {wr::make<node>()};
}

#pragma pack(push, 4)
struct packed {
    int number;
    wr::member<node> pointer;
};
#pragma pack(pop)

ALONE(member_in_packed_class) {
    wr::make<packed>(1, wr::make<node>());
}

ALONE(member_in_object_from_new) {
    static const auto outside = std::make_unique<node>();
    outside->next = wr::make<node>();
}

ALONE(container_in_object_from_new) {
    std::make_unique<wr::vector<int>>()->push_back(1);
}

ALONE(member_left_out_of_list) {
    struct forgetful {
        wr::member<node> listed, unlisted;
        WR_MEMBERS(listed);
    };
    wr::make<forgetful>();
    wr::make<forgetful>();
}

template <class T> static void drop_many() {
    then_collect([] {
        for (int i = 0; i < MANY; i++) {
            wr::make<T>();
        }
    });
}

ALONE(destructor_follows_member) {
    struct nosy {
        wr::member<node> held = wr::make<node>();
        ~nosy() {
            held->value++;
        }
    };
    drop_many<nosy>();
}

ALONE(destructor_allocates) {
    struct greedy {
        ~greedy() {
            wr::make<node>();
        }
    };
    drop_many<greedy>();
}

ALONE(other_heap_outside_its_scope) {
    const wr::heap other;
    const wr::use_heap scope(other);
    node *const object = wr::make<node>();
    std::thread([object] { object->next = object; }).join();
}

ALONE(plain_pointer_under_verify) {
    struct careless {
        long number;
        node *plain;
    };
    wr::init("verify");
    careless *const volatile old = wr::make<careless>();
    wr::collect();
    old->plain = wr::make<node>();
    wr_collect_minor(wr::thread());
}
