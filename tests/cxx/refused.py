"""refused.py CC CXX: misuse does not compile, and the error says why.

All of a language's cases go through its compiler at once. Each must draw an error from its own line.
"""

import re
import subprocess
import sys
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[2] / "include"
UNTRACEABLE = "a traced field is a pointer"

C_ACCEPTED = """#include <windrow.h>
struct pair { void *a, *b; };
union value { double number; void *object; };
struct s {
    struct opaque *plain, *const fixed, *row[3], *grid[2][2];
    void *_Atomic shared;
    wr_word words[2];
    union value value;
    long count;
    double weights[1];
    char name[8];
    struct pair pair;
};
WR_TYPE(good, struct s, plain, fixed, row, grid, shared, WR_TAGGED(words), WR_TAGGED(value));
"""
C_REFUSED = [(f"WR_TYPE(bad{i}, struct s, {field});", UNTRACEABLE) for i, field in enumerate(
    ["count", "weights", "name", "pair", "value", "WR_TAGGED(pair)", "WR_TAGGED(name)"])]

CXX_ACCEPTED = """#include <any>
#include <memory>
#include <optional>
#include <vector>
#include <windrow.hpp>
struct s {
    s *plain, *row[2];
    std::atomic<s *> shared;
    wr_word word;
    std::vector<s *> list;
    std::unique_ptr<s> owned;
    long count;
};
WR_TYPE(good, s, plain, row, shared, WR_TAGGED(word));
void store(wr_thread *t, s *to) { WR_SET(t, to->shared, to); }
struct edge { long weight; s *to; };
struct nested { wr::string name; char tag[3]; std::array<edge, 2> edges; };
struct tree { wr::vector<tree> children; std::optional<wr::member<s>> maybe; void (*call)(); };
struct loose { std::any anything; wr::map<int, loose> inner; };
struct foreign { s *unmanaged; WR_MEMBERS(); };
void change(tree &t, loose &l, wr::vector<foreign> &f) { t.children[0] = t; l.inner[0] = l; f[0] = {}; }
"""
CXX_REFUSED = [
    ("WR_TYPE(bad1, s, list);", UNTRACEABLE),
    ("WR_TYPE(bad2, s, owned);", UNTRACEABLE),
    ("WR_TYPE(bad3, s, count);", UNTRACEABLE),
    ("WR_TYPE(bad4, s, WR_TAGGED(owned));", UNTRACEABLE),
    ("struct a { s *raw; WR_MEMBERS(raw); };", "WR_MEMBERS takes"),
    ("struct b { std::optional<wr::member<s>> maybe; WR_MEMBERS(maybe); };", "WR_MEMBERS takes"),
    ("void c() { wr::vector<std::string>().push_back({}); }", "trivially destructible"),
    ("void h(wr::vector<edge> &row) { row[0] = row[1]; }", "const"),
    ("void i(wr::vector<std::optional<nested>> &row) { row.begin()->reset(); }", "const"),
    ("void j(wr::map<int, edge> &map) { map[0].to = nullptr; }", "const"),
    ("void k(wr::map<int, edge> &map) { map.begin()->second = {}; }", "const"),
    ("void d() { wr::make<int[2]>(); }", "makes one object"),
    ("void e(wr::member<const s> from) { wr::root<s> to = from; }", "conversion"),
    ("void f() { new wr::hold; }", "deleted"),
    ("void g(wr::atomic_member<s> &from) { wr::atomic_member<s> to = from; }", "deleted"),
]


def faults(command, accepted, refused):
    source = accepted + "".join(f"{code}\n" for code, _ in refused)
    errors = subprocess.run([*command, f"-I{INCLUDE}", "-fsyntax-only", "-w", "-"], input=source,
                            capture_output=True, text=True, check=False).stderr
    blamed = {int(line) for line in re.findall(r"<stdin>:(\d+):\d+:(?! note: (?!in|while))", errors)}
    first = accepted.count("\n") + 1
    if early := [line for line in re.findall(r"<stdin>:(\d+):\d+: error", errors) if int(line) < first]:
        yield f"correct code was refused at lines {early}:\n{errors}"
    for line, (code, reason) in enumerate(refused, first):
        if line not in blamed or reason not in errors:
            yield f'no error saying "{reason}" for: {code}'


CC, CXX = sys.argv[1:]
sys.exit("\n".join([*faults([CC, "-std=c11", "-x", "c"], C_ACCEPTED, C_REFUSED),
                    *faults([CXX, "-std=c++17", "-x", "c++"], CXX_ACCEPTED, CXX_REFUSED)]) or None)
