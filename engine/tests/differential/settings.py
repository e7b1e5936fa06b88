"""The ways in which our engine is run."""

import subprocess
from dataclasses import dataclass
from pathlib import Path
from random import Random


@dataclass(frozen=True)
class Settings:
    threads: int
    planning: str | None = None
    memory_limit: str | None = None
    cluster: str | None = None

    @property
    def flags(self) -> list[str]:
        flags = ["--threads", str(self.threads)]
        flags += ["--planning", self.planning] if self.planning else []
        flags += ["--cluster", self.cluster] if self.cluster else []
        return flags + (["--memory-limit", self.memory_limit] if self.memory_limit else [])


def has_planning(binary: Path) -> bool:
    usage = subprocess.run([binary, "sql", "--help"], capture_output=True, text=True, check=True)
    return "--planning" in usage.stdout


def choose_settings(random: Random, large: bool, with_planning: bool) -> list[Settings]:
    """The first is for every statement of a world, and the others take turns."""
    threads, more_threads = random.choice([1, 2, 2, 3, 4]), random.choice([1, 2, 4])
    if large:  # Both `plain` and `stress` would take minutes.
        return [Settings(2), Settings(random.choice([1, 3, 4]), None, random.choice([None, "100MB", "300MB"]))]
    stress_limit, limit = random.choice([None, None, "64MB", "1GB"]), random.choice([None, "64MB"])
    if with_planning:
        return [Settings(threads, "stress", stress_limit), Settings(more_threads, "auto", limit), Settings(1, "plain")]
    return [Settings(2), Settings(more_threads, None, limit)]
