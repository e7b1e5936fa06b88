"""Runs random statements on tpcdi and on DuckDB, and prints the differences. See docs/internals/differential.md."""

import argparse
import resource
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from finds import Find, Signature
from judge import AGREED
from settings import has_planning
from trial import Trial
from workers import run_trials

STATEMENTS_IN_SMALL_WORLD = 250
STATEMENTS_IN_LARGE_WORLD = 50
REASONS_SHOWN = 12
PROGRESS_EVERY = 5000


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("binary", type=Path, help="the tpcdi program")
    parser.add_argument("--seed", type=int, default=1, help="the same seed gives the same statements")
    parser.add_argument("--statements", type=int, default=2000, help="how many to run")
    parser.add_argument("--jobs", type=int, default=1, help="how many worlds to run at once")
    parser.add_argument("--large", type=float, default=0.01, metavar="SHARE", help="of statements on large tables")
    parser.add_argument("--world", type=int, metavar="N", help="run only this world of the run")
    parser.add_argument("--shrink", type=float, default=10, metavar="SECONDS", help="for a find; thrice if it is large")
    parser.add_argument("--timeout", type=float, default=10, metavar="SECONDS", help="a statement's processor time")
    parser.add_argument("--strict", action="store_true", help="report our data errors where DuckDB has an answer")
    parser.add_argument("--cluster", metavar="HOST:PORT", help="run each statement on this cluster too")
    parser.add_argument("--print", action="store_true", help="print the statements instead of running them")
    return parser.parse_args()


def plan_trials(arguments: argparse.Namespace) -> Iterator[Trial]:
    binary = arguments.binary.resolve()
    with_planning = not arguments.print and has_planning(binary)
    rules = arguments.shrink, arguments.timeout, arguments.strict, arguments.cluster
    number = planned = on_large = 0
    while planned < arguments.statements:
        large = on_large < arguments.large * (planned + 1)
        count = min(STATEMENTS_IN_LARGE_WORLD if large else STATEMENTS_IN_SMALL_WORLD, arguments.statements - planned)
        if arguments.world in (None, number):
            yield Trial(binary, with_planning, arguments.seed, number, large, count, *rules)
        number, planned, on_large = number + 1, planned + count, on_large + count * large


def print_statements(trial: Trial) -> None:
    for n, case in enumerate(trial.cases()):
        if n == 0:
            print(f"-- world {trial.number}\n.open\n{case.setup.render()};")
        print(f"-- statement {n}\n{case.statement.render()};")


def print_summary(verdicts: Counter[str], finds: Counter[Signature], seconds: float) -> None:
    count = verdicts.total() + finds.total()
    usages = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    each = 1000 * sum(usage.ru_utime + usage.ru_stime for usage in usages) / max(1, count)
    undecided = Counter({reason: times for reason, times in verdicts.items() if reason != AGREED})
    print(f"-- {count} statements in {seconds:.0f} s, with {each:.1f} ms of processor time each")
    print(f"-- {verdicts[AGREED]} agreed\n-- {undecided.total()} without a verdict")
    for reason, times in undecided.most_common(REASONS_SHOWN):
        print(f"-- {times:7} {reason}")
    print(f"-- {finds.total()} finds of {len(finds)} kinds")
    for signature, times in finds.most_common():
        print(f"-- {times:7} {signature}")


def main() -> int:
    arguments = parse_arguments()
    if arguments.print:
        for trial in plan_trials(arguments):
            print_statements(trial)
        return 0
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # Unwinds, which ends the workers and removes the files.
    verdicts, finds, known = Counter[str](), Counter[Signature](), list[Signature]()
    start, memory = time.monotonic(), Path("/dev/shm")
    with tempfile.TemporaryDirectory(prefix="differential-", dir=memory if memory.is_dir() else None) as scratch:
        for count, result in enumerate(run_trials(plan_trials(arguments), arguments.jobs, Path(scratch), known), 1):
            if not isinstance(result, Find):
                verdicts[result] += 1
            elif kind := next((old for old in known if old.covers(result.signature)), None):
                finds[kind] += 1
            else:
                known.append(result.signature)
                finds[result.signature] += 1
                print(result.script, end="\n\n", flush=True)
            if count % PROGRESS_EVERY == 0:
                print(f"{count} statements, {finds.total()} finds", file=sys.stderr)
    print_summary(verdicts, finds, time.monotonic() - start)
    return 1 if finds else 0


if __name__ == "__main__":
    sys.exit(main())
