"""Small, strict readers of the three formats, so that the usual tests need no other program."""

import json
import re
from collections import Counter, defaultdict, namedtuple
from itertools import takewhile

Node = namedtuple("Node", "type name id size edges")
Edge = namedtuple("Edge", "type name node")


def load_json(path):
    return json.loads(path.read_text(encoding="utf-8"))


def rows(values, width):
    assert len(values) % width == 0
    return zip(*[iter(values)] * width)


def read_trace(path):
    """The events, having checked that spans nest and that every thread has a name."""
    events = load_json(path)["traceEvents"]
    spans = defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            start = round(event["ts"] * 1000)
            spans[event["tid"]].append((start, -start - round(event["dur"] * 1000)))
    for thread in spans.values():
        ends = []
        for start, negated_end in sorted(thread):
            while ends and ends[-1] <= start:
                ends.pop()
            assert not ends or -negated_end <= ends[-1], "spans overlap"
            ends.append(-negated_end)
    assert set(spans) <= {event["tid"] for event in events if event["name"] == "thread_name"}
    assert len({event["pid"] for event in events}) == 1
    return events


def read_snapshot(path):
    """The nodes, having checked that strong edges lead from the first to all the others."""
    data = load_json(path)
    meta, strings = data["snapshot"]["meta"], data["strings"]
    width = len(meta["node_fields"])
    edges = rows(data["edges"], 3)
    nodes = []
    for kind, name, identity, size, count, _ in rows(data["nodes"], width):
        nodes.append(Node(meta["node_types"][0][kind], strings[name], identity, size, []))
        for edge_kind, label, target in (next(edges) for _ in range(count)):
            edge_type = meta["edge_types"][0][edge_kind]
            label = label if edge_type == "element" else strings[label]
            nodes[-1].edges.append(Edge(edge_type, label, target // width))
    assert next(edges, None) is None
    assert len(nodes) == data["snapshot"]["node_count"] == len({node.id for node in nodes})
    assert len(data["edges"]) == 3 * data["snapshot"]["edge_count"]

    reached, stack = {0}, [0]
    while stack:
        fresh = {edge.node for edge in nodes[stack.pop()].edges if edge.type != "weak"} - reached
        reached |= fresh
        stack += fresh
    assert len(reached) == len(nodes)
    return nodes


def follow(nodes, group, *names):
    """The node at the end of a path of edges, which starts at a group of roots."""
    ends = [node for node in nodes if node.type == "synthetic" and node.name == group]
    for name in names:
        ends = [nodes[edge.node] for node in ends for edge in node.edges if edge.name == name]
    (end,) = ends
    return end


def decode(data):
    """A protocol buffer as {field: [integer or bytes]}."""
    stream = iter(data)

    def varint(byte):
        return byte if byte < 0x80 else byte & 0x7F | varint(next(stream)) << 7

    fields = defaultdict(list)
    for byte in stream:
        key = varint(byte)
        value = varint(next(stream))
        assert key & 7 in (0, 2)
        fields[key >> 3].append(bytes(next(stream) for _ in range(value)) if key & 7 else value)
    return fields


def read_profile(path):
    """{kind of value: Counter}, by type and by the innermost function that is kept."""
    profile = decode(path.read_bytes())
    strings = [string.decode() for string in profile[6]]
    assert strings[0] == "" and strings[decode(profile[3][0])[5][0]].endswith("subject")
    functions = {function[1][0]: strings[function[2][0]] for function in map(decode, profile[5])}
    names = {
        location[1][0]: functions[decode(location[4][0])[1][0]] if location[4] else ""
        for location in map(decode, profile[4])
    }
    dropped = re.compile(strings[profile[7][0]])

    kinds = [strings[decode(kind)[1][0]] for kind in profile[1]]
    totals = {kind: Counter() for kind in kinds}
    for sample in map(decode, profile[2]):
        stack = [names[number] for number in reversed(sample[1])]
        *_, function = takewhile(lambda name: not dropped.fullmatch(name), stack)
        for kind, value in zip(kinds, sample[2]):
            totals[kind][function] += value
            totals[kind]["type " + strings[decode(sample[3][0])[2][0]]] += value
    return totals
