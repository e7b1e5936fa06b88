"""Runs each trial in a process of its own, so that DuckDB crashing costs no more than the rest of one world."""

import multiprocessing
import os
import signal
from collections.abc import Iterable, Iterator
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path

from finds import Find, Signature
from trial import Trial


def _work(trial: Trial, scratch: Path, known: list[Signature], results: Connection) -> None:
    os.setpgrp()  # So that its shells can be ended with it.
    for result in trial.run(scratch, known):
        results.send(result)


def _end(process: BaseProcess) -> None:
    assert process.pid
    try:
        os.killpg(process.pid, signal.SIGKILL)
    except ProcessLookupError:
        process.kill()
    process.join()


def run_trials(trials: Iterable[Trial], jobs: int, scratch: Path, known: list[Signature]) -> Iterator[Find | str]:
    """The caller adds to `known` as results arrive."""
    context, waiting = multiprocessing.get_context("fork"), iter(trials)
    running: dict[Connection, tuple[BaseProcess, Trial]] = {}
    try:
        while True:
            while len(running) < jobs and (trial := next(waiting, None)):
                receiver, sender = context.Pipe(duplex=False)
                worker = context.Process(target=_work, args=(trial, scratch, known, sender))
                worker.start()
                sender.close()
                running[receiver] = worker, trial
            if not running:
                return
            for ready in wait(list(running)):
                assert isinstance(ready, Connection)
                try:
                    yield ready.recv()
                except EOFError:
                    process, finished = running.pop(ready)
                    process.join()
                    _end(process)
                    if process.exitcode and process.exitcode > 0:
                        raise RuntimeError(f"the tester failed in world {finished.number}") from None
                    if process.exitcode:
                        yield f"DuckDB: crash, which ended world {finished.number}"
    finally:
        for process, _ in running.values():
            _end(process)
