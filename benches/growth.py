#!/usr/bin/env python3
"""Times statements whose plain plan grows with the square of their size, at one size and at ten times that."""

from __future__ import annotations

import argparse
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

ROWS = 200_000


def table_of(rows: int) -> str:
    return f"CREATE TABLE t AS SELECT value AS id, value % 3 AS g, value * 7919 % 10007 AS v FROM range({rows})"


@dataclass
class Case:
    """Each function takes the size."""

    name: str
    size: int
    setup: Callable[[int], str]
    statement: Callable[[int], str]
    answer: Callable[[int], int]


def counting(rest: str, share: int = 1) -> Case:
    """A query that keeps all rows of `t`, or none."""
    return Case(rest, ROWS, table_of, lambda _: f"SELECT count(*) FROM {rest}", lambda rows: share * rows)


def snapshot(columns: int, day: int) -> str:
    values = ", ".join(f"value * {day} + {column} AS c{column}" for column in range(columns))
    return f"APPLY SNAPSHOT INTO h FROM (SELECT value + 1 AS id, {values} FROM range(100)) KEYS (id) AS OF {day}"


def chain(tables: int) -> str:
    return "SELECT count(*) FROM t " + " ".join(f"FULL JOIN t AS t{n} USING (id)" for n in range(1, tables))


CASES = [
    counting("t WHERE g IN (SELECT g FROM t)"),
    counting("t a WHERE EXISTS (FROM t b WHERE b.g = a.g)"),
    counting("t a WHERE NOT EXISTS (FROM t b WHERE b.g = a.g)", 0),
    counting("t a JOIN t b ON a.g = b.g AND a.id IS NOT DISTINCT FROM b.id"),
    counting("t WHERE (id, g) NOT IN (SELECT id, g FROM t)", 0),
    counting("t WHERE (id, g + 1) NOT IN (SELECT id, g FROM t)"),
    counting("t a JOIN t b ON a.id = b.id OR (a.id IS NULL AND b.id IS NULL)"),
    counting("t a JOIN t b ON a.id >= b.id AND a.id < b.id + 1"),
    counting("(SELECT median(v) OVER (ORDER BY id) AS m FROM t) WHERE m >= 0"),
    Case(
        "A second APPLY SNAPSHOT, by columns",
        80,
        lambda columns: snapshot(columns, 1),
        lambda columns: f"{snapshot(columns, 2)}; SELECT count(*) FROM h",
        lambda _: 199,
    ),
    Case("A chain of FULL JOIN, by tables", 5, lambda _: table_of(ROWS), chain, lambda _: ROWS),
]


def run(program: Path, database: Path, sql: str) -> tuple[float, str]:
    """The seconds, and the last word printed."""
    start = time.perf_counter()
    command: list[str | Path] = [program, "sql", database, "--format", "csv", "-c", sql]
    words = subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()
    return time.perf_counter() - start, words[-1] if words else ""


def seconds(program: Path, case: Case, size: int, folder: Path) -> float:
    """Without the time that the program takes to start."""
    run(program, folder, case.setup(size))
    start, _ = run(program, folder, "SELECT 1")
    whole, answer = run(program, folder, case.statement(size))
    shutil.rmtree(folder)
    if answer != str(case.answer(size)):
        raise SystemExit(f"{case.name} gave {answer} at size {size}, and not {case.answer(size)}")
    return whole - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the tpcdi binary")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    print("| Statement | Size | ms | ms at ten times the size | Growth |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for case in CASES:
            pairs = [
                [seconds(options.program, case, size, Path(scratch, "db")) for size in (case.size, 10 * case.size)]
                for _ in range(options.runs)
            ]
            small, large = (1000 * median(times) for times in zip(*pairs, strict=True))
            print(f"| {case.name} | {case.size} | {small:.0f} | {large:.0f} | {large / small:.1f}x |", flush=True)


if __name__ == "__main__":
    main()
