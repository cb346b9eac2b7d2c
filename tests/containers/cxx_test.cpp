/* The typed macros in C++. Exits with 0 if they behave as they do in C. */
#include <cstdio>
#include <cstdlib>
#include <windrow.h>

namespace {

struct sample {
    wr_string *label;
    int weight;
};

WR_TYPE(sample_type, sample, label);

typedef WR_OWNED_VEC(sample) owned_samples;
typedef WR_CHECKED_VEC(sample) checked_samples;
typedef WR_ARRAY(sample) sample_array;
typedef WR_MAP(wr_string *, int) weights;

void expect(bool condition, const char *what) {
    if (!condition) {
        (void)std::fprintf(stderr, "failed: %s\n", what);
        std::abort();
    }
}

void an_exception_closes_a_drain(wr_thread *t, owned_samples *v) {
    try {
        WR_VEC_DRAIN_EACH(t, each, v, 0, 2) {
            throw each.weight;
        }
    } catch (int weight) {
        expect(weight == 1, "the first element was drained");
    }
    expect(WR_VEC_LENGTH(v) == 2 && WR_VEC_DATA(v)[0].weight == 3, "the gap is closed");
}

void use_containers(wr_thread *t) {
    owned_samples *const v = WR_VEC_NEW(t, owned_samples, &sample_type);
    for (int weight = 1; weight <= 5; weight++) {
        WR_VEC_PUSH(t, v, {wr_string_format(t, "%d", weight % 2), weight});
    }
    expect(WR_VEC_POP(t, v, nullptr) == WR_OK && WR_VEC_AT(v, 3).weight == 4, "push and pop");

    weights *const totals = WR_MAP_NEW(t, weights, WR_BY_STRING, &wr_pointer_type, nullptr);
    WR_VEC_FOR_EACH(each, v) {
        int total = 0;
        WR_MAP_GET(t, totals, each.label, &total);
        WR_MAP_PUT(t, totals, each.label, total + each.weight);
    }
    int digits = 0;
    WR_MAP_FOR_EACH(label, total, totals) {
        digits = digits * 10 + total;
    }
    expect(digits == 46, "totals in order");

    an_exception_closes_a_drain(t, v);

    checked_samples *const shared = WR_VEC_CONVERT(t, checked_samples, WR_VEC_CLONE(t, v));
    const sample *const lent = WR_VEC_BORROW_MUT(shared);
    WR_VEC_WRITE(t, shared, 0, lent[1]);
    WR_VEC_RELEASE(shared);
    const sample_array *const array = WR_VEC_TO_ARRAY(t, sample_array, shared, 0);
    WR_ARRAY_FOR_EACH(each, array) {
        expect(each.weight == 4, "written under a borrow");
    }
}

} // namespace

int main() {
    wr_heap *const heap = wr_heap_new("verify,stress");
    use_containers(wr_attach(heap));
    wr_heap_free(heap);
}
