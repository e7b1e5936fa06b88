#!/usr/bin/env python3
"""Times the historical load embedded and on a cluster of this machine, in turn, and tells which process did the work."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

Figures = dict[str, float]


def processor_seconds(process: subprocess.Popen[str]) -> float:
    fields = Path(f"/proc/{process.pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def serve(stack: ExitStack, *command: str) -> tuple[subprocess.Popen[str], str]:
    """The server, and the last word of its first line."""
    server = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
    stack.callback(server.terminate)
    assert server.stderr
    return server, server.stderr.readline().split()[-1]


def load(command: list[str], report: Path, servers: list[subprocess.Popen[str]]) -> Figures:
    """The processor times are of the whole command, which also makes the tables and counts the sources' rows."""
    before = [processor_seconds(server) for server in servers]
    caller = subprocess.Popen([*command, f"--json={report}"], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(caller.pid, 0)
    if status:
        raise SystemExit("the load failed")
    record = json.loads(report.read_text())
    figures = {"seconds": record["phases"][0]["seconds"], "caller, processor s": usage.ru_utime + usage.ru_stime}
    if servers:
        scheduler, *executors = (processor_seconds(it) - used for it, used in zip(servers, before, strict=True))
        total = figures["caller, processor s"] + scheduler + sum(executors)
        figures |= {
            "scheduler, processor s": scheduler,
            "executors, processor s": sum(executors),
            "executors, %": 100 * sum(executors) / total,
            "least busy executor, %": 100 * min(executors) / total,
            "MB shuffled": record["cluster"]["bytes_shuffled"] / 1e6,
            "MB returned": record["cluster"]["bytes_returned"] / 1e6,
        }
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="target/release/tpcdi")
    parser.add_argument("--source", required=True, help="a folder or a URL")
    parser.add_argument("--db", help="a warehouse to overwrite, such as a URL [default: a temporary folder]")
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    program = arguments.program
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        scheduler, address = serve(stack, program, "scheduler", "--listen=127.0.0.1:0")
        executors = [serve(stack, program, "executor", f"--scheduler={address}", "--threads=1")[0] for _ in range(2)]
        time.sleep(1)
        warehouse = arguments.db or scratch / "warehouse"
        command = [
            program,
            "run",
            f"--source={arguments.source}",
            f"--db={warehouse}",
            "--overwrite",
            "--until-batch=1",
        ]
        ways = {"embedded": ("--threads=2", []), "cluster": (f"--cluster={address}", [scheduler, *executors])}
        runs: dict[str, list[Figures]] = {way: [] for way in ways}
        for _ in range(arguments.runs):
            for way, (flag, servers) in ways.items():
                runs[way].append(load([*command, flag], scratch / "run.json", servers))
    for way, all_figures in runs.items():
        for name in all_figures[0]:
            values = [figures[name] for figures in all_figures]
            print(f"{way:9}{name:25}{median(values):9.2f}  ({min(values):.2f} to {max(values):.2f})")


if __name__ == "__main__":
    main()
