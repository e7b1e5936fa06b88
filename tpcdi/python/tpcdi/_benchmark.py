"""The benchmark, as a function."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from ._errors import AuditError, OperationalError, ProgrammingError

Folder = str | os.PathLike[str]
USAGE_ERROR = 2


def run(
    scale: float | None = None,
    db: Folder | None = None,
    *,
    source: Folder | None = None,
    overwrite: bool = False,
    resume: bool = False,
    until_batch: int | None = None,
    pipeline: Folder | None = None,
    repeat: int | None = None,
    baseline: Folder | None = None,
    cold: bool = False,
    threads: int | None = None,
    memory_limit: str | int | None = None,
    html: Folder | None = None,
) -> dict[str, Any]:
    """Does what `tpcdi run` does with the flags of these names, and returns what its `--json` writes.

    It runs in a process of its own, so that the times and the peak memory are those of the load alone.
    """
    given = {name.replace("_", "-"): value for name, value in locals().items() if value is not None}
    flags = [
        f"--{name}" if value is True else f"--{name}={os.fspath(value) if isinstance(value, os.PathLike) else value}"
        for name, value in given.items()
        if value is not False
    ]
    # A module in the working folder must not stand in for this package, or for one of Python's.
    start = "import sys; sys.path[0] = sys.argv.pop(1); from tpcdi.__main__ import main; main('tpcdi')"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.json")
        command = [sys.executable, "-c", start, str(Path(__file__).parents[1]), "run", f"--json={path}", *flags]
        code, complaints = _wait_for(command)
        if not path.exists() or not path.stat().st_size:
            error = ProgrammingError if code == USAGE_ERROR else OperationalError
            raise error(complaints.rpartition("error: ")[2].split("\n\n")[0].strip() or f"exit code {code}")
        report: dict[str, Any] = json.loads(path.read_text(encoding="utf-8"))
    if code != 0:
        failure = AuditError(complaints.rpartition("error: ")[2].strip())
        failure.report = report
        raise failure
    return report


def _wait_for(command: list[str]) -> tuple[int, str]:
    pipes: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, encoding="utf-8", errors="replace", **pipes) as process:
        try:
            complaints = process.communicate()[1]
        except BaseException:
            # Unlike a kill, this lets it remove the files that it has generated.
            process.terminate()
            process.wait()
            raise
    return process.returncode, complaints
