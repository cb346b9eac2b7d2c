"""Markdown tables of figures, ratios and targets.

A measure is a function from one row, {column: {figure: value}}, to a number.
"""

import operator
import statistics

RELATIONS = {
    "at least": operator.ge,
    "at most": operator.le,
    "over": operator.gt,
    "under": operator.lt,
}


def figure(column, name):
    return lambda row: row[column][name]


def ratio(top, bottom, name="wall"):
    return lambda row: row[top][name] / row[bottom][name]


def value(measure, row):
    """The measure of a row, or None where the row lacks what it needs."""
    try:
        return measure(row)
    except (KeyError, ZeroDivisionError):
        return None


def values(rows, measure):
    return [v for row in rows.values() if (v := value(measure, row)) is not None]


def mean(rows, measure):
    """The geometric mean over the rows."""
    found = values(rows, measure)
    return statistics.geometric_mean(found) if found and min(found) > 0 else None


def least(rows, measure):
    return min(values(rows, measure), default=None)


def most(rows, measure):
    return max(values(rows, measure), default=None)


def at(rows, name, measure):
    return value(measure, rows.get(name, {}))


def text(cell):
    if cell is None or isinstance(cell, str):
        return cell or "-"
    return f"{cell:,.0f}" if cell >= 100 else f"{cell:#.3g}".rstrip(".")


def markdown(header, lines):
    """A table whose first column is text and whose others are aligned right."""
    grid = [[text(cell) for cell in line] for line in [header, *lines]]
    widths = [max(3, *map(len, column)) for column in zip(*grid)]
    grid.insert(1, ["-" * widths[0]] + ["-" * (width - 1) + ":" for width in widths[1:]])
    padded = ([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])] for line in grid)
    return "\n".join("| " + " | ".join(line) + " |" for line in padded)


def table(rows, measures, means=True, corner="Workload"):
    """A line for each row and a column for each of {title: measure} that has any value."""
    measures = {title: m for title, m in measures.items() if values(rows, m)}
    lines = [[name, *(value(m, row) for m in measures.values())] for name, row in rows.items()]
    if means and len(rows) > 1:
        lines.append(["geometric mean", *(mean(rows, m) for m in measures.values())])
    return markdown([corner, *measures], lines)


def targets(*claims):
    """Each claim is (what, measured value or None, a key of RELATIONS, bound)."""
    lines = [
        [
            what,
            found,
            f"{relation} {bound:.4g}",
            "met" if RELATIONS[relation](found, bound) else "MISSED",
        ]
        for what, found, relation, bound in claims
        if found is not None
    ]
    return markdown(["Figure", "Measured", "Target", "Verdict"], lines) if lines else ""


def against(ours, peer):
    """The usual measures of one column against another."""
    return {
        f"{ours}, s": figure(ours, "wall"),
        f"{peer}, s": figure(peer, "wall"),
        "Speed-up": ratio(peer, ours),
        "CPU ratio": ratio(ours, peer, "cpu"),
        f"{ours}, MiB": figure(ours, "rss"),
        f"{peer}, MiB": figure(peer, "rss"),
        "Memory ratio": ratio(ours, peer, "rss"),
    }
