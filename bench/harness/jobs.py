"""One run of one command, and the figures that it yields."""

import hashlib
import os
import re
import shlex
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

FIGURE = re.compile(rb"^([a-z][\w.]*)=(\S+)\n", re.MULTILINE)


class Failure(Exception):
    """A command failed, or commands that should agree did not."""


@dataclass
class Job:
    """A command to measure. A peer's figures may be taken from a baseline instead."""

    argv: list
    env: dict = field(default_factory=dict)
    peer: bool = False
    huge_pages: bool = True
    cwd: object = None

    def words(self):
        flags = [] if self.huge_pages else ["--no-huge-pages"]
        return flags + [str(word) for word in self.argv]

    def describe(self, build):
        """The command as text that is the same in every build directory."""
        settings = [f"{name}={value}" for name, value in sorted(self.env.items())]
        return shlex.join(word.replace(f"{build}/", "") for word in settings + self.words())

    def environment(self):
        """Ours with the job's on top. WINDROW_OPTIONS adds up, so that callers can set some."""
        merged = os.environ | {name: str(value) for name, value in self.env.items()}
        options = [source.get("WINDROW_OPTIONS") for source in (os.environ, self.env)]
        if all(options):
            merged["WINDROW_OPTIONS"] = ",".join(options)
        return merged

    def run(self, build):
        """Returns wall and cpu in seconds, rss in MiB, each `name=number` line of the output, and
        a checksum: the one printed, or else a digest of the rest of the output."""
        with tempfile.NamedTemporaryFile() as usage:
            done = subprocess.run(
                [build / "bench/launch", usage.name, *self.words()],
                env=self.environment(),
                cwd=self.cwd,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                check=False,
            )
            output = Path(usage.name).read_bytes() + done.stdout
        if done.returncode != 0:
            errors = done.stderr[-2000:].decode(errors="replace")
            raise Failure(f"{self.describe(build)} ended with status {done.returncode}\n{errors}")
        return parse(output)


def parse(output):
    figures = {}

    def take(line):
        name, text = (part.decode(errors="replace") for part in line.groups())
        try:
            figures[name] = text if name == "checksum" else float(text)
        except ValueError:
            return line.group()
        return b""

    rest = FIGURE.sub(take, output)
    return {"checksum": hashlib.sha256(rest).hexdigest()[:16]} | figures
