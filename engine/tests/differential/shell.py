"""Our engine, as a long-lived `tpcdi sql` behind pipes."""

import json
import os
import re
import select
import shutil
import subprocess
import tempfile
from decimal import Decimal
from pathlib import Path

from answers import Answer, Failure, Rows, Trouble
from settings import Settings
from tree import NEXT_STATEMENT, Node
from world import TEMPORARY

# `.mode` prints the format's name, which no row looks like, and costs no planning.
END_COMMAND, END_MARK = ".mode", b"jsonl\n"
POLL_SECONDS = 0.25
IDLE_POLLS = 6
MOST_OUTPUT_BYTES = 50_000_000
FAILED_REFRESH = "an incremental refresh failed: "
REFRESH_REPORT = ("view", "method", "inserted", "deleted")

TROUBLES = [
    (Trouble.INTERNAL, r"panicked|internal error|bug in DataFusion"),
    (Trouble.MEMORY, r"memory limit|resources exhausted"),
    (Trouble.DATA, r"overflow|divi\w+ by zero|cannot cast (string|value)|can't cast value|does not fit|out of range"),
    (Trouble.DATA, r"too large to store|more than one (source )?row"),
]


def _failure(status: int, errors: str) -> Failure:
    # Earlier statements' notices would decide what kind of failure this is.
    message = re.sub(r"(?m)^notice: .*\n", "", errors).strip()
    if status != 1:
        return Failure(Trouble.CRASH, f"exit status {status}: {message}")
    first_words = re.split(r"\n +\d+ \|", message)[0]  # The rest quotes the statement.
    known = (trouble for trouble, pattern in TROUBLES if re.search(pattern, first_words, re.IGNORECASE))
    return Failure(next(known, Trouble.REFUSAL), first_words)


def _cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Shell:
    def __init__(self, binary: Path, settings: Settings, scratch: Path, cpu_limit: float) -> None:
        self.settings = settings
        self._command = [str(binary), "sql", "db", "--format", "jsonl", *settings.flags]
        self._folder = Path(tempfile.mkdtemp(dir=scratch))
        self._cpu_limit = cpu_limit
        self._process: subprocess.Popen[bytes] | None = None
        self._loaded: Node | None = None

    def run(self, setup: Node, statement: Node) -> Answer:
        return self.load(setup) or self._exchange(statement.render())

    def load(self, setup: Node) -> Failure | None:
        """An error ends the process, and the next one finds all but the temporary tables."""
        steps = list(setup.children)
        if setup is not self._loaded:
            self.close()
            self._loaded = None
            shutil.rmtree(self._folder / "db", ignore_errors=True)
        elif self._process:
            return None
        else:
            steps = [step for step in steps if step.form == TEMPORARY]
        with (self._folder / "errors").open("wb") as errors:
            self._process = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                cwd=self._folder,
                env={**os.environ, "TMPDIR": str(self._folder), "RUST_BACKTRACE": "0"},
            )
        for step in steps:
            if isinstance(answer := self._exchange(step.render()), Failure):
                return answer
        self._loaded = setup
        return None

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None

    def _exchange(self, sql: str) -> Answer:
        process = self._process
        assert process and process.stdin
        try:
            os.write(process.stdin.fileno(), f"{sql}{NEXT_STATEMENT}{END_COMMAND}\n".encode())
        except BrokenPipeError:
            pass  # Reading finds out why.
        output = self._read(process)
        if isinstance(output, Failure):
            self.close()
            return output
        # The full refresh that follows would hide the fault.
        if cause := (self._folder / "errors").read_text(errors="replace").partition(FAILED_REFRESH)[2]:
            self.close()
            return _failure(1, cause)
        objects = json.loads(b"[" + output.rstrip().replace(b"\n", b",") + b"]", parse_float=Decimal)
        return Rows([tuple(row.values()) for row in objects if tuple(row) != REFRESH_REPORT])

    def _read(self, process: subprocess.Popen[bytes]) -> bytes | Failure:
        """Limits are in processor time, so that a busy machine causes no alarm."""
        assert process.stdout
        output, samples = bytearray(), list[float]()
        while not output.endswith(END_MARK):
            if select.select([process.stdout], [], [], POLL_SECONDS)[0]:
                if not (chunk := os.read(process.stdout.fileno(), 1 << 16)):
                    return _failure(process.wait(), (self._folder / "errors").read_text(errors="replace"))
                output += chunk
                if len(output) > MOST_OUTPUT_BYTES:
                    return Failure(Trouble.SLOW, "the result does not end")
                continue
            samples.append(_cpu_seconds(process.pid))
            if len(samples) > IDLE_POLLS and samples[-1] - samples[-1 - IDLE_POLLS] < 0.015:
                return Failure(Trouble.HANG, "no answer, and no work being done")
            if samples[-1] - samples[0] > self._cpu_limit:
                return Failure(Trouble.SLOW, f"no answer after {self._cpu_limit:g} s of processor time")
        return bytes(output[: -len(END_MARK)])
