/* The containers beside the standard ones, and the standard ones on wr::allocator. */
#include <deque>
#include <map>
#include <memory>
#include <numeric>
#include <random>
#include <sstream>
#include <unordered_map>
#include <vector>

#include "check.hpp"

namespace {

struct labelled {
    wr::member<node> target;
    long weight;
};

long value_of(long number) {
    return number;
}
long value_of(const node *object) {
    return object ? object->value : 0;
}
long value_of(const labelled &each) {
    return each.weight == value_of(each.target) ? each.weight : -1;
}

template <class T> void compare_with_std_vector(T (*element)(long)) {
    std::mt19937 random(1); /* NOLINT(cert-msc32-c,cert-msc51-cpp) */
    wr::vector<T> &ours = *wr::make<wr::vector<T>>();
    std::vector<long> model;
    for (long step = 1; step <= 2 * MANY; step++) {
        const auto at = static_cast<long>(random() % (model.size() + 1));
        const long end = std::min<long>(at + 3, static_cast<long>(model.size()));
        switch (random() % 8) {
        case 0:
            ours.insert(ours.begin() + at, 2, element(step));
            model.insert(model.begin() + at, 2, step);
            break;
        case 1:
            ours.erase(ours.begin() + at, ours.begin() + end);
            model.erase(model.begin() + at, model.begin() + end);
            break;
        case 2:
            ours.resize(model.size() * 63 / 64 + 2);
            model.resize(model.size() * 63 / 64 + 2);
            break;
        case 3:
            ours = wr::vector<T>(ours.rbegin(), ours.rend());
            std::reverse(model.begin(), model.end());
            break;
        default:
            ours.push_back(element(step));
            model.push_back(step);
        }
        if (step % 100 == 0) {
            wr_collect_slice(wr::thread());
        }
    }
    std::sort(ours.begin(), ours.end(),
              [](const T &a, const T &b) { return value_of(a) < value_of(b); });
    std::sort(model.begin(), model.end());
    churn();
    EXPECT(std::equal(ours.begin(), ours.end(), model.begin(), model.end(),
                      [](const T &a, long b) { return value_of(a) == b; }));
    EXPECT(throws<std::out_of_range>([&] { ours.at(ours.size()); }));
    EXPECT(throws<std::bad_alloc>([&] { ours.reserve(SIZE_MAX / 2); }));
}

} // namespace

TEST(vectors_behave_as_the_standard_one) {
    compare_with_std_vector<long>([](long n) { return n; });
    compare_with_std_vector<node *>([](long n) { return wr::make<node>(n); });
    compare_with_std_vector<labelled>([](long n) { return labelled{wr::make<node>(n), n}; });
    const wr::vector<wr::vector<int>> rows = {{1, 2}, wr::vector<int>(3, 4)};
    EXPECT(std::accumulate(rows[1].begin(), rows[1].end(), rows[0].back()) == 14);
}

namespace {

struct edge {
    long weight;
    node *target;
};

/* Its pointer cannot be seen from outside, and its constructor makes the object. */
class owner {
  public:
    explicit owner(long value) : name_("owner"), target_(wr::make<node>(value)) {
    }
    long value() const {
        return name_ == "owner" ? target_->value : -1;
    }

  private:
    wr::string name_;
    node *target_;
};

/* The buffer is old before any element goes in, and only it holds their objects. */
template <class T, class Add, class Value> void fill_an_old_vector(Add add, Value value) {
    wr::vector<T> row;
    wr::vector<T> copy;
    row.reserve(MANY);
    copy.reserve(MANY);
    churn();
    for (long i = 0; i < MANY; i++) {
        add(row, row.begin() + i / 2, i % 2 == 0 ? MANY - 1 - i / 2 : i / 2);
        if (i % 100 == 0) {
            wr_collect_slice(wr::thread());
        }
    }
    row.erase(row.begin());
    copy = row;
    row.clear();
    churn();
    for (long i = 1; i < MANY; i++) {
        EXPECT(value(copy.at(i - 1)) == i);
    }
}

} // namespace

TEST(plain_pointers_in_elements_keep_their_objects) {
    const auto insert = [](auto &row, auto place, long n) {
        row.insert(place, {n, wr::make<node>(n)});
    };
    fill_an_old_vector<edge>(insert, [](const edge &each) { return each.target->value; });
    fill_an_old_vector<std::pair<long, node *>>(
        insert, [](const auto &each) { return each.second->value; });
    fill_an_old_vector<owner>([](auto &row, auto place, long n) { row.emplace(place, n); },
                              [](const owner &each) { return each.value(); });
}

TEST(plain_pointers_can_be_assigned_in_old_elements) {
    wr::vector<std::tuple<long, node *>> row(MANY);
    wr::map<long, std::pair<long, node *>> pairs;
    wr::map<long, edge> edges;
    for (long i = 0; i < MANY; i++) {
        pairs.try_emplace(i);
        edges.try_emplace(i);
    }
    churn();
    for (long i = 0; i < MANY; i++) {
        row[i] = std::make_tuple(-i, wr::make<node>(i));
        pairs[i] = {i, wr::make<node>(i)};
        edges.insert_or_assign(i, edge{i, wr::make<node>(i)});
    }
    std::sort(row.begin(), row.end());
    churn();
    for (long i = 0; i < MANY; i++) {
        EXPECT(std::get<1>(row[MANY - 1 - i])->value == i);
        EXPECT(pairs[i].second->value == i && edges[i].target->value == i);
    }
}

TEST(algorithms_on_a_vector_of_pointers_do_as_on_the_standard_one) {
    std::mt19937 random(3); /* NOLINT(cert-msc32-c,cert-msc51-cpp) */
    wr::vector<node *> ours(MANY);
    std::vector<long> model(MANY);
    const auto less = [](const auto &a, const auto &b) {
        return value_of(a) / 4 < value_of(b) / 4;
    };
    for (long step = 1; step <= 200; step++) {
        const long most = step % 2 == 0 ? MANY : 20;
        long at[3];
        std::generate_n(at, 3, [&] { return static_cast<long>(random() % most); });
        std::sort(at, at + 3);
        at[1] = step % 4 == 0 ? at[2] - (at[2] - at[0]) / 40 : at[1];
        const auto apply = [&, choice = random() % 7](auto start) {
            const auto first = start + at[0], middle = start + at[1], last = start + at[2];
            switch (choice) {
            case 0:
                return std::rotate(first, middle, last) - start;
            case 1:
                return std::copy(middle + 1, last + 1, first) - start;
            case 2:
                return std::move_backward(first, middle, last + 1) - start;
            case 3:
                return std::stable_partition(first, last, [](auto &n) { return value_of(n) % 2; }) -
                       start;
            case 4:
                std::sort(first, last,
                          [](const auto &a, const auto &b) { return value_of(a) > value_of(b); });
                break;
            default:
                std::stable_sort(first, middle, less);
                std::stable_sort(middle, last, less);
                std::inplace_merge(first, middle, last, less);
            }
            return last - start;
        };
        for (long i = at[0]; i < at[2]; i += 3) {
            ours[i] = wr::make<node>(model[i] = static_cast<long>(random() % MANY));
        }
        EXPECT(apply(ours.begin()) == apply(model.begin()));
        step % 50 == 0 ? churn() : void(wr_collect_slice(wr::thread()));
        EXPECT(std::equal(ours.begin(), ours.end(), model.begin(), model.end(),
                          [](const node *a, long b) { return value_of(a) == b; }));
    }
}

ALONE(movable_objects_can_be_sorted) {
    static uint32_t ids[WR_TYPE_IDS];
    static wr_type movable_number;
    movable_number.ids = ids;
    movable_number.size = movable_number.align = sizeof(long);
    movable_number.name = "number";
    movable_number.flags = WR_MOVABLE;
    wr::init("collector=copying,verify");
    for (const long count : {100L, long{MANY}}) {
        wr::vector<long *> numbers;
        for (long i = 0; i < count; i++) {
            numbers.push_back(static_cast<long *>(wr_alloc(wr::thread(), &movable_number)));
            *numbers.back() = i * 7 % count;
        }
        long calls = 0;
        std::stable_sort(numbers.begin(), numbers.end(), [&](const long *a, const long *b) {
            if (++calls % count == 0) {
                churn();
            }
            return *a < *b;
        });
        churn();
        for (long i = 0; i < count; i++) {
            EXPECT(*numbers[i] == i);
        }
    }
}

TEST(a_reference_into_a_vector_outlasts_its_growth) {
    wr::vector<node *> nodes = {wr::make<node>(7)};
    while (nodes.size() < 1000) {
        nodes.emplace_back(nodes.back());
    }
    EXPECT(nodes.back() && nodes.back()->value == 7);
}

TEST(algorithms_with_a_buffer_of_their_own_lose_nothing) {
    wr::vector<wr::member<node>> nodes;
    std::generate_n(std::back_inserter(nodes), MANY,
                    [n = 0]() mutable { return wr::make<node>(n++ * 7 % MANY); });
    int calls = 0;
    std::stable_sort(nodes.begin(), nodes.end(), [&](const auto &a, const auto &b) {
        if (++calls % 500 == 0) {
            churn();
        }
        return a->value < b->value;
    });
#ifdef __cpp_lib_ranges
    std::ranges::sort(nodes, {}, [](const node *each) { return each->value; });
#endif
    for (size_t i = 0; i < MANY; i++) {
        EXPECT(nodes[i]->value == static_cast<long>(i));
    }
}

TEST(cycles_through_containers_are_collected) {
    struct vertex : counted<vertex> {
        wr::vector<vertex *> edges;
        wr::map<wr::string, vertex *> named;
        WR_MEMBERS(edges, named);
    };
    then_collect([] {
        for (int i = 0; i < MANY / 2; i++) {
            vertex *const a = wr::make<vertex>(), *const b = wr::make<vertex>();
            a->edges.push_back(b);
            b->named["back"] = a;
        }
    });
    EXPECT(vertex::alive <= MANY - NEARLY_ALL);
}

TEST(maps_behave_as_the_standard_one) {
    std::mt19937 random(2); /* NOLINT(cert-msc32-c,cert-msc51-cpp) */
    wr::map<std::string, node *> by_text;
    wr::map<int, wr::string> by_number;
    wr::map<node *, long> by_object;
    std::map<int, long> model;
    for (long step = 0; step < 4 * MANY; step++) {
        const int key = static_cast<int>(random() % 500) - 250;
        const std::string text = std::to_string(key);
        if (const auto found = by_text.find(text); found != by_text.end()) {
            EXPECT(by_object.erase(found->second) == 1 && by_number.erase(key) == 1);
            by_text.erase(found);
            model.erase(key);
        } else {
            by_object.insert({by_text[text] = wr::make<node>(step), step});
            by_number.emplace(key, text);
            model[key] = step;
        }
    }
    const wr::map<int, wr::string> copy = by_number;
    by_number.clear();
    churn();
    EXPECT(copy.size() == model.size() && by_object.size() == model.size());
    long last = -1;
    for (const auto &[key, text] : copy) {
        const long step = by_object.at(by_text.at(std::string(text)));
        EXPECT(step == model.at(key) && step > std::exchange(last, step));
    }
    EXPECT(throws<std::out_of_range>([&] { copy.at(999); }));
}

TEST(map_iterators_go_on_after_other_changes) {
    wr::map<int, int> map = {{0, 0}};
    for (auto at = map.find(0); at != map.end(); at = map.erase(at)) {
        if (at->first < MANY) {
            map[at->first + 1] = at->second + 1;
        }
        EXPECT(at->first == at->second && map.size() == (at->first < MANY ? 2 : 1));
    }
    EXPECT(map.empty());
}

TEST(strings_compare_join_and_print) {
    const wr::string word = "h\xC3\xA9";
    wr::string line;
    EXPECT(line.empty() && *line.c_str() == 0 && line == "" && line < word);
    line += word + ", " + std::string("there");
    churn();
    std::ostringstream out;
    out << line;
    EXPECT(out.str() == line && line.substr(0, 3) == word && line.size() == 10);
    EXPECT(std::hash<wr::string>()(line.substr(0, 3)) == std::hash<wr::string>()(word));
    EXPECT(throws<std::invalid_argument>([&] { word.substr(2); }));
}

namespace {

template <class T> using list_of = std::vector<T, wr::allocator<T>>;

struct plain : counted<plain> {
    long value = 0;
    plain *next = nullptr;
    std::deque<plain *, wr::allocator<plain *>> queue;
    std::unordered_map<long, plain *, std::hash<long>, std::equal_to<>,
                       wr::allocator<std::pair<const long, plain *>>>
        table;
};

} // namespace

TEST(the_allocator_refuses_a_heap_with_a_barrier) {
    if (!wr_allows_plain_stores(wr_thread_heap(wr::thread()))) {
        EXPECT(throws<std::invalid_argument>([] { list_of<node *>(1); }));
    }
}

ALONE(standard_containers_work_without_a_barrier) {
    wr::init("barrier=none");
    then_collect([] {
        list_of<plain *> all;
        for (long i = 0; i < MANY; i++) {
            all.push_back(wr::make<plain>());
            all[i]->value = i;
            all[i / 2]->next = wr::make<plain>();
            all[i / 2]->next->value = i / 2;
            all[i]->queue.push_back(all[i]);
            all[i]->table[i] = all[i];
        }
        churn();
        for (long i = 0; i < MANY / 2; i++) {
            EXPECT(all[i]->next->value == i && all[i]->table.at(i)->queue[0]->value == i);
        }
    });
    churn();
    EXPECT(plain::alive <= 2 * (MANY - NEARLY_ALL));
}

/* Runs each algorithm that takes a buffer on MANY elements, and collects in the middle of them. */
template <class Range, class Make> static void reorder_while_collecting(Range &&range, Make make) {
    static long calls;
    const auto key = [](const auto &element) {
        if (++calls % (MANY * 3 / 4) == 0) {
            churn();
        }
        if constexpr (std::is_class_v<std::decay_t<decltype(element)>>) {
            return element.second->value;
        } else {
            return element->value;
        }
    };
    const auto less = [key](const auto &a, const auto &b) { return key(a) / 2 < key(b) / 2; };
    const auto is_even = [key](const auto &element) { return key(element) / 2 % 2 == 0; };
    const auto first = std::begin(range);
    const auto last = std::end(range);
    for (long i = 0; i < MANY; i++) {
        first[i] = make(wr::make<node>(i / 2 * 7 % (MANY / 2) * 2 + i % 2));
    }
    std::stable_sort(first, last, less);
    std::inplace_merge(first, std::stable_partition(first, last, is_even), last, less);
#if defined(__GLIBCXX__) && defined(__cpp_lib_ranges)
    std::ranges::stable_partition(range, is_even);
    std::ranges::stable_sort(range, less);
#endif
    for (long i = 0; i < MANY; i++) {
        EXPECT(key(first[i]) == i);
    }
}

static node *as_it_is(node *object) {
    return object;
}

TEST(algorithms_that_take_a_buffer_lose_nothing) {
    node *on_the_stack[MANY];
    reorder_while_collecting(on_the_stack, as_it_is);
    using pair = std::pair<long, wr::member<node>>;
    reorder_while_collecting(wr::vector<pair>(MANY), [](node *n) { return pair(0, n); });
    using rooted = std::pair<long, wr::root<node>>;
    reorder_while_collecting(std::vector<rooted>(MANY), [](node *n) { return rooted(0, n); });
}

ALONE(standard_containers_can_be_sorted_stably) {
    wr::init("barrier=none");
    reorder_while_collecting(list_of<node *>(MANY), as_it_is);
    reorder_while_collecting(std::deque<node *, wr::allocator<node *>>(MANY), as_it_is);
}

ALONE(allocator_in_object_from_new) {
    wr::init("barrier=none");
    std::make_unique<list_of<node *>>()->push_back(wr::make<node>());
}

TEST(containers_have_the_calls_for_ranges_and_comparisons) {
    wr::map<int, int> map;
    map.insert({{1, 2}, {3, 4}});
    map.emplace(std::make_pair(5, 6));
    wr::map<int, int> copy;
    copy.insert(map.begin(), map.end());
    EXPECT(copy == map && map.equal_range(3).second->first == 5);
    EXPECT(copy.erase(copy.begin(), copy.find(5))->first == 5 && copy.size() == 1 && copy != map);

    wr::vector<node *> pointers;
    pointers.resize(3, 0); /* NOLINT(modernize-use-nullptr) */
    EXPECT(pointers.size() == 3 && !pointers.back() && wr::vector<int>{2} > wr::vector<int>{1});

    const wr::string text = wr::string("ab") + 'a';
    EXPECT(text.find('b') == 1 && text.rfind("a") == 2 && text.back() == 'a');
}
