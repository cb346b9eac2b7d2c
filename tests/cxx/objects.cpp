/* wr::make: any class, any constructor, and one destructor call. */
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "check.hpp"

static_assert(sizeof(wr::member<node>) == sizeof(node *));
static_assert(std::is_trivially_destructible_v<wr::member<node>>);
static_assert(std::is_trivially_destructible_v<wr::atomic_member<node>>);

namespace shapes {

template <class T> class box {
  public:
    explicit box(T *given) : held_(given) {
    }
    static void *operator new(size_t) = delete;
    T *held() const {
        return held_;
    }

  private:
    wr::member<T> held_;
};

struct top {
    virtual ~top() = default;
    wr::member<node> shared = wr::make<node>(1);
    WR_MEMBERS(shared);
};

struct left : virtual top {
    wr::member<node> own = wr::make<node>(2);
    WR_MEMBERS(wr::base<top>(this), own);
};

struct right : virtual top {
    wr::member<node> own = wr::make<node>(3);
    WR_MEMBERS(wr::base<top>(this), own);
};

struct diamond : left, right {
    wr::member<node> more[2] = {wr::make<node>(4), wr::make<node>(5)};
    uintptr_t number = 0;
    WR_MEMBERS(wr::base<left>(this), wr::base<right>(this), more);
};

/* Its base's list must not be taken for its own. */
struct heir : left {
    wr::member<node> extra = wr::make<node>(6);
};

struct tree {
    explicit tree(int depth)
        : first(depth ? wr::make<tree>(depth - 1) : nullptr), collected(collect_at(depth)),
          second(depth ? wr::make<tree>(depth - 1) : nullptr) {
    }
    static bool collect_at(int depth) {
        return depth == 5 && (wr_collect_minor(wr::thread()), true);
    }
    int size() const {
        return first ? 1 + first->size() + second->size() : 1;
    }
    wr::member<tree> first;
    bool collected;
    wr::member<tree> second;
};

struct listed_tree : tree {
    using tree::tree;
    WR_MEMBERS(first, second);
};

} // namespace shapes

using namespace shapes;

TEST(private_members_and_aggregates_are_traced) {
    struct pair {
        wr::member<node> a;
        int b;
    };
    const auto *const boxed = wr::make<const box<node>>(wr::make<node>(7));
    const pair *const both = wr::make<pair>(wr::make<node>(8), 9);
    churn();
    EXPECT(boxed->held()->value == 7 && both->a->value == 8 && both->b == 9);
    EXPECT(*wr::make<int>() == 0 && *wr::make<double>(1.5) == 1.5);
}

TEST(a_pointer_to_any_base_keeps_the_whole_object) {
    struct holder {
        wr::member<right> parts[20];
        wr::member<left> heirs[20];
        WR_MEMBERS(parts, heirs);
    };
    wr::make<holder>();
    holder *const all = wr::make<holder>();
    std::vector<wr::root<top>> rooted;
    churn();
    for (int i = 0; i < 20; i++) {
        all->parts[i] = wr::make<diamond>();
        all->heirs[i] = wr::make<heir>();
        rooted.emplace_back(wr::make<diamond>());
    }
    churn();
    for (int i = 0; i < 20; i++) {
        for (top *const part : {static_cast<top *>(all->parts[i]), rooted[i].get()}) {
            const auto &whole = dynamic_cast<diamond &>(*part);
            EXPECT(whole.shared->value == 1 && whole.left::own->value == 2);
            EXPECT(whole.right::own->value == 3 && whole.more[1]->value == 5);
        }
        EXPECT(dynamic_cast<heir &>(*all->heirs[i]).extra->value == 6);
    }
}

TEST(a_listed_class_is_traced_precisely) {
    using target = counted<struct precise>;
    static diamond *holders[MANY];
    then_collect([] {
        for (diamond *&holder : holders) {
            holder = wr::make<diamond>();
            holder->number = reinterpret_cast<uintptr_t>(wr::make<target>());
        }
    });
    wr_object_info info;
    EXPECT(wr_inspect(wr::thread(), holders[1], &info));
    if (!wr_allows_plain_stores(wr_thread_heap(wr::thread()))) {
        EXPECT(target::alive <= MANY - NEARLY_ALL);
        EXPECT(std::string(info.type->fields[info.type->field_count - 1].name) == "more");
    }
}

TEST(constructors_may_allocate_and_collect) {
    const tree *const trees[] = {wr::make<tree>(8), wr::make<listed_tree>(6),
                                 wr::make<listed_tree>(8)};
    churn();
    EXPECT(trees[0]->size() == 511 && trees[1]->size() == 127 && trees[2]->size() == 511);
}

TEST(over_aligned_and_large_classes) {
    struct alignas(256) line : counted<line> {
        wr::member<node> held = wr::make<node>(1);
    };
    struct alignas(16384) page {
        char bytes[50000];
        wr::member<node> held = wr::make<node>(2);
    };
    for (int i = 0; i < 3; i++) {
        const line *const small = wr::make<line>();
        const page *const large = wr::make<page>();
        churn();
        EXPECT(reinterpret_cast<uintptr_t>(small) % 256 == 0 && small->held->value == 1);
        EXPECT(reinterpret_cast<uintptr_t>(large) % 16384 == 0 && large->held->value == 2);
    }
}

TEST(only_finished_objects_are_destroyed_and_only_once) {
    static std::atomic<long> destroyed;
    struct fussy {
        explicit fussy(bool throwing) : text(100, 'x'), held(wr::make<node>()) {
            if (throwing) {
                throw std::runtime_error("refused");
            }
        }
        ~fussy() {
            held = nullptr;
            destroyed++;
        }
        counted<fussy> part;
        std::string text;
        wr::member<node> held;
    };
    then_collect([] {
        for (int i = 0; i < MANY; i++) {
            wr::make<fussy>(false);
            EXPECT(throws<std::runtime_error>([] { wr::make<fussy>(true); }));
        }
    });
    wr::collect();
    EXPECT(destroyed >= NEARLY_ALL && destroyed + counted<fussy>::alive == MANY);
}

TEST(optional_members_are_traced) {
    auto *const holder = wr::make<std::optional<wr::member<node>>>();
    churn();
    holder->emplace(wr::make<node>(3));
    churn();
    EXPECT((**holder)->value == 3);
}

/* Giving a variant a number erases its pointer with no barrier. */
TEST(a_pointer_taken_from_a_variant_during_marking_lives) {
    using cell = std::variant<wr::member<counted<struct taken>>, long>;
    wr::vector<cell> cells;
    wr::vector<counted<taken> *> kept;
    wr_heap *const heap = wr_thread_heap(wr::thread());
    wr_helpers_stop(heap);
    for (int i = 0; i < MANY; i++) {
        cells.emplace_back(wr::member(wr::make<counted<taken>>()));
    }
    const wr::root<wr::vector<cell>> far = wr::make<wr::vector<cell>>(std::move(cells));
    kept.reserve(MANY);
    then_collect([] {});
    wr_collect_slice(wr::thread());
    for (cell &each : *far) {
        kept.push_back(std::get<0>(each));
        each = 0L;
    }
    while (wr_collect_slice(wr::thread())) {
    }
    wr::collect();
    wr_helpers_allow(heap);
    EXPECT(counted<taken>::alive == MANY && kept.size() == MANY);
}

TEST(the_census_has_cxx_names) {
    const auto *const kept = wr::make<box<node>>(nullptr);
    wr_census_row rows[100];
    const size_t count = std::min<size_t>(wr_census(wr::thread(), rows, 100), 100);
    EXPECT(std::any_of(rows, rows + count, [](const wr_census_row &row) {
        return std::string(row.type->name) == "shapes::box<node>";
    }));
    wr_keep_alive(kept);
}

TEST(a_heap_of_its_own_throws_when_full_and_destroys_all_at_its_end) {
    struct link : counted<link> {
        wr::member<link> next;
        char bytes[4000];
    };
    node *const outside = wr::make<node>();
    {
        const wr::heap small("limit=4M, stress=off");
        const wr::use_heap scope(small);
        wr::root<link> list;
        EXPECT(throws<std::bad_alloc>([&] {
            for (int i = 0; i < 10 * MANY; i++) {
                link *const more = wr::make<link>();
                more->next = list;
                list = more;
            }
        }));
        EXPECT(link::alive > 500 && wr_thread_heap(wr::thread()) == small.get());
        outside->next = outside;
    }
    EXPECT(link::alive == 0 && wr::make<node>(1, outside)->next->next == outside);
}

TEST(bad_options_throw) {
    wr::thread();
    EXPECT(throws<std::invalid_argument>([] { wr::heap bad("colour=red"); }));
    EXPECT(throws<std::invalid_argument>([] { wr::init("limit=1G"); }));
    const wr::heap precise("roots=precise");
    EXPECT(throws<std::invalid_argument>([&] { const wr::use_heap scope(precise); }));
}

TEST(guards_end_with_an_exception) {
    using held = counted<struct guarded>;
    EXPECT(throws<int>([] {
        const wr::hold hold;
        for (int i = 0; i < MANY; i++) {
            const wr::pin pin(wr::make<held>());
        }
        wr::collect();
        EXPECT(held::alive == MANY);
        throw 1;
    }));
    then_collect([] {});
    EXPECT(held::alive <= MANY - NEARLY_ALL);
}

/* Together they are far smaller than a nursery, and own 750 MiB. The thread runs their destructors
 * itself, so that no other has to be scheduled in time. */
ALONE(memory_that_the_dead_own_is_bounded) {
    struct document : counted<document> {
        std::string text = std::string(256 << 10, 'x');
    };
    wr_confine_destructors(wr_thread_heap(wr::thread()));
    for (int i = 0; i < 3 * MANY; i++) {
        wr::make<document>();
        EXPECT(document::alive < MANY);
    }
}
