#!/usr/bin/env python3
"""Runs tpcdi and the DuckDB reference in turn on the same files and cores, and compares their cells and medians."""

from __future__ import annotations

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import median

import duckdb

BENCHES = Path(__file__).resolve().parent
SAMPLE_SECONDS = 0.01
PHASE_ENDS = "SELECT MessageDateAndTime FROM DImessages WHERE MessageType = 'PCR'"

Command = list[str | Path]
MemorySamples = list[tuple[float, int]]


@dataclass
class Run:
    """Seconds and peak resident bytes for each phase, and the bytes on disk."""

    seconds: list[float]
    memory: list[int]
    disk: int


def resident_bytes(process: int) -> int:
    """Zero where there is no /proc."""
    try:
        return int(Path(f"/proc/{process}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    except OSError:
        return 0


def watch(command: Command) -> MemorySamples:
    """Runs a command to its end, and notes its memory as it goes."""
    samples: MemorySamples = []
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env={**os.environ, "TZ": "UTC"}) as process:
        while process.poll() is None:
            samples.append((time.time(), resident_bytes(process.pid)))
            time.sleep(SAMPLE_SECONDS)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    return samples


def output(command: Command) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def peaks(samples: MemorySamples, phase_ends: list[float]) -> list[int]:
    return [max((size for at, size in samples if start < at <= end), default=0) for start, end in pairwise(phase_ends)]


def disk_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def run_ours(program: Path, source: Path, folder: Path, threads: int) -> Run:
    report = folder.with_suffix(".json")
    samples = watch([program, "run", "--source", source, "--db", folder, "--threads", str(threads), "--json", report])
    query = f"SELECT date_part('epoch', MessageDateAndTime) FROM ({PHASE_ENDS}) ORDER BY 1"
    ends = [float(line) for line in output([program, "sql", folder, "--format", "csv", "-c", query]).splitlines()[1:]]
    seconds = [phase["seconds"] for phase in json.loads(report.read_text())["phases"]]
    return Run(seconds, peaks(samples, ends), disk_bytes(folder))


def run_duckdb(source: Path, folder: Path, threads: int) -> Run:
    report = folder.with_suffix(".json")
    script = BENCHES / "duckdb" / "run.py"
    samples = watch([sys.executable, script, source, folder, "--threads", str(threads), "--json", report])
    with duckdb.connect(folder / "warehouse.duckdb", read_only=True) as db:
        ends = [end for (end,) in db.sql(f"SELECT epoch(MessageDateAndTime) FROM ({PHASE_ENDS}) ORDER BY 1").fetchall()]
    seconds = [phase["load_s"] + phase["validation_s"] for phase in json.loads(report.read_text())["phases"]]
    return Run(seconds, peaks(samples, ends), disk_bytes(folder))


def print_table(ours: list[Run], theirs: list[Run]) -> None:
    def medians(figure: Callable[[Run], float]) -> tuple[float, float]:
        return median(map(figure, ours)), median(map(figure, theirs))

    def print_row(name: str, phases: slice) -> None:
        our_time, their_time = medians(lambda run: sum(run.seconds[phases]))
        our_memory, their_memory = medians(lambda run: max(run.memory[phases]) / 1e6)
        share = f"{our_memory / their_memory:.2f}" if their_memory else "unknown"
        print(
            f"| {name} | {our_time:.2f} | {their_time:.2f} | {their_time / our_time:.2f}x "
            f"| {our_memory:.0f} | {their_memory:.0f} | {share} |"
        )

    print("| Phase | Our s | DuckDB s | Speed | Our MB | DuckDB MB | Memory |\n|---|--:|--:|--:|--:|--:|--:|")
    for phase in range(len(ours[0].seconds)):
        print_row(f"Update {phase}" if phase else "Historical load", slice(phase, phase + 1))
    print_row("Whole run", slice(None))
    our_disk, their_disk = medians(lambda run: run.disk / 1e6)
    print(f"\nOn disk: {our_disk:.0f} MB against {their_disk:.0f} MB, or {our_disk / their_disk:.2f} times.")


def build() -> Path:
    cargo: Command = ["cargo", "build", "--release", "--manifest-path", BENCHES.parent / "Cargo.toml"]
    messages = map(json.loads, output([*cargo, "--message-format", "json-render-diagnostics"]).splitlines())
    programs = [Path(message["executable"]) for message in messages if message.get("executable")]
    return next(program for program in programs if program.stem == "tpcdi")


def claim_cores(threads: int | None) -> int:
    """Pins this process, and so both engines, to the same cores where the system allows it."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
        return len(os.sched_getaffinity(0))
    return threads or os.cpu_count() or 1


def race(args: argparse.Namespace, work: Path) -> None:
    program: Path = args.program or build()
    threads = claim_cores(args.threads)
    source: Path = args.source or work / "source"
    if not args.source:
        output([program, "generate", "--scale", args.scale, "--out", source])
    ours: list[Run] = []
    theirs: list[Run] = []
    for number in range(1, args.runs + 1):
        shutil.rmtree(work / "ours", ignore_errors=True)
        ours.append(run_ours(program, source, work / "ours", threads))
        theirs.append(run_duckdb(source, work / "duckdb", threads))
        print(f"Run {number}: {sum(ours[-1].seconds):.2f} s against {sum(theirs[-1].seconds):.2f} s", file=sys.stderr)
    output([program, "export", work / "ours", "--out", work / "export"])
    comparison: Command = [sys.executable, BENCHES / "duckdb" / "compare.py", work / "duckdb", work / "export"]
    subprocess.run(comparison, check=True, stdout=sys.stderr)
    print(f"Medians of {args.runs} alternating runs on {threads} cores, against DuckDB {duckdb.__version__}.")
    print("Every cell is equal.\n")
    print_table(ours, theirs)
    print("\n" + json.loads((work / "ours.json").read_text())["disclaimer"])


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    data = parser.add_mutually_exclusive_group()
    data.add_argument("--scale", default="3", metavar="N", help="generate data of this scale (default: 3)")
    data.add_argument("--source", type=Path, metavar="DIR", help="use these source files")
    parser.add_argument("--runs", type=positive, default=5, metavar="N", help="runs of each engine (default: 5)")
    parser.add_argument("--threads", type=positive, metavar="N", help="cores to use (default: all)")
    parser.add_argument("--program", type=Path, metavar="FILE", help="the tpcdi binary (default: build it)")
    args = parser.parse_args()
    try:
        with tempfile.TemporaryDirectory(prefix="tpcdi-race-") as work:
            race(args, Path(work))
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
