"""What a section is given to measure with."""

import statistics
import sys

from harness.jobs import Failure


def note(text):
    print(text, file=sys.stderr, flush=True)


def medians(samples):
    return {
        name: first if name == "checksum" else statistics.median(s[name] for s in samples)
        for name, first in samples[0].items()
    }


class Bench:
    """Collects one section's `rows`: {row: {column: {figure: value}}}."""

    def __init__(self, options, baseline):
        self.build = options.build
        self.scale = options.scale
        self.options = options
        self.baseline = baseline
        self.rows = {}
        self.failures = []

    def select(self, rows):
        """Those of the named rows that pass --only."""
        only = self.options.only
        return [row for row in rows if not only or row.lower() in only]

    def skip(self, reason):
        note(f"  skipped: {reason}")

    def compare(self, row, jobs, agree=True):
        """Measures {column: Job} in turns after a warm-up, and keeps each figure's median. Leaves
        out jobs that are None. Unless `agree` is false, every run must give one checksum."""
        jobs = {column: job for column, job in jobs.items() if job}
        known = {column: self.recall(job) for column, job in jobs.items()}
        samples = self.sample({c: job for c, job in jobs.items() if not known[c]})
        for column, runs in samples.items():
            known[column] = medians(runs) | {"command": jobs[column].describe(self.build)}
        known = {column: figures for column, figures in known.items() if figures}

        checksums = {(c, f["checksum"]) for c in known for f in samples.get(c, [known[c]])}
        if agree and len({checksum for _, checksum in checksums}) > 1:
            self.fail(f"{row}: checksums differ: {sorted(checksums)}")
        elif known:
            self.rows[row] = known
            note(f"  {row}: " + ", ".join(f"{c} {f['wall']:.3g} s" for c, f in known.items()))

    def once(self, job):
        """The figures of a single run that is not recorded, or None if it fails."""
        try:
            return job.run(self.build)
        except Failure as failure:
            self.fail(str(failure))
            return None

    def sample(self, jobs):
        samples = {column: [] for column in jobs}
        for _ in range(self.options.warmup + self.options.runs):
            for column in list(samples):
                if figures := self.once(jobs[column]):
                    samples[column].append(figures)
                else:
                    del samples[column]
        return {column: runs[self.options.warmup :] for column, runs in samples.items()}

    def recall(self, job):
        return self.baseline.get(job.describe(self.build)) if job.peer else None

    def fail(self, message):
        note(f"  FAILED: {message}")
        self.failures.append(message)
