"""The example Scheme.

examples/scheme beside Guile, which runs on Boehm: with Guile's JIT compiler, and with only its
bytecode machine. The warm-up run fills Guile's cache of compiled files.
"""

import shutil
from pathlib import Path

from harness.jobs import Job
from harness.tables import against, figure, table

PROGRAMS = Path(__file__).parents[1] / "async/scheme"


def guile(bench, file, settings):
    settings = settings | {"XDG_CACHE_HOME": bench.build / "bench/async/cache"}
    command = ["guile", "--use-srfi=69", file]
    return Job(command, settings, peer=True) if shutil.which("guile") else None


def measure(bench):
    for name in bench.select(sorted(path.stem for path in PROGRAMS.glob("*.scm"))):
        file = PROGRAMS / f"{name}.scm"
        jobs = {
            "Scheme": Job([bench.build / "examples/scheme/scheme", file]),
            "Guile": guile(bench, file, {"GUILE_JIT_THRESHOLD": -1}),
            "JIT": guile(bench, file, {}),
        }
        bench.compare(name, jobs)


def report(rows):
    yield table(rows, against("Scheme", "Guile") | {"Guile with JIT, s": figure("JIT", "wall")})
