#!/usr/bin/python3
"""charts.py RESULTS DIR: draws an SVG chart of each section at scale 1 that RESULTS holds.

This runs under the system's Python, for which Debian's python3-matplotlib is installed.
"""

import sys
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from harness import results
from harness.tables import mean, ratio, value

COLOURS = {"Windrow": "#1b7f5c", "Boehm": "#8a8f98", "mimalloc": "#d9922e"}
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "windrow",  # the same figures give the same file
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


def bars(rows, measure_of, label):
    """Windrow and mimalloc on each workload, against a line for Boehm."""
    figure = Figure(figsize=(8, 5), layout="constrained")
    axes = figure.subplots()
    for offset, column in ((-0.2, "Windrow"), (0.2, "mimalloc")):
        lengths = [value(measure_of(column), row) for row in rows.values()]
        if all(lengths):
            lengths.append(mean(rows, measure_of(column)))
        found = {i + offset: length for i, length in enumerate(lengths) if length}
        drawn = axes.barh(
            list(found), list(found.values()), 0.4, color=COLOURS[column], label=column
        )
        axes.bar_label(drawn, fmt="%.2f", padding=3, fontsize=8)
    axes.axvline(1, color=COLOURS["Boehm"], linestyle="--", label="Boehm", zorder=0)
    axes.set_yticks(range(len(rows) + 1), [*rows, "geometric mean"])
    axes.set(xlabel=label, ylim=(len(rows) + 0.6, -0.6))
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)
    return figure


def speed(rows):
    return bars(
        rows, lambda column: ratio("Boehm", column), "Times as fast as Boehm (more is better)"
    )


def memory(rows):
    label = "Peak memory over Boehm's (less is better)"
    return bars(rows, lambda column: ratio(column, "Boehm", "rss"), label)


def pauses(rows):
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    for colour, (name, row) in zip(matplotlib.colormaps["tab20"].colors, rows.items()):
        found = {
            key.split("_")[1]: ms for key, ms in row["Windrow"].items() if key.startswith("pause_")
        }
        axes.plot(list(found), list(found.values()), marker=".", color=colour, label=name)
    axes.axhline(1, color="black", linestyle=":", linewidth=1)
    axes.set(xlabel="Percentile of pauses", ylabel="Pause, ms", yscale="log")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return figure


def heap_size(rows):
    figure = Figure(figsize=(max(8, 2.5 * len(rows)), 3.2), layout="constrained")
    for axes, (name, row) in zip(figure.subplots(1, len(rows), squeeze=False)[0], rows.items()):
        for collector in ("Windrow", "Boehm"):
            points = sorted(
                (f["rss"], f["wall"]) for c, f in row.items() if c.startswith(collector)
            )
            axes.plot(*zip(*points), marker="o", color=COLOURS[collector], label=collector)
        axes.set(title=name, xlabel="Peak memory, MiB", xlim=(0, None), ylim=(0, None))
    figure.axes[0].set_ylabel("Wall time, s")
    figure.axes[0].legend()
    return figure


CHARTS = {
    "speed": ("suite", speed),
    "memory": ("suite", memory),
    "pauses": ("pauses", pauses),
    "heap-size": ("heapsize", heap_size),
}


def main(source, directory):
    stored = results.load(source)
    directory.mkdir(parents=True, exist_ok=True)
    matplotlib.rcParams.update(STYLE)
    for name, (section, draw) in CHARTS.items():
        if rows := stored.get(section, {}).get("1"):
            draw(rows).savefig(directory / f"{name}.svg", metadata={"Date": None})
            print(f"drew {directory / name}.svg", file=sys.stderr)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
