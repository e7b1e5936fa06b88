"""Runs a statement on DuckDB and on our engine, and says whether ours is at fault."""

import re
from dataclasses import dataclass

from answers import Answer, Failure, Rows, Trouble, difference
from reference import Reference
from shell import Shell
from tree import Node

AGREED = "agreed"


@dataclass(frozen=True)
class Case:
    setup: Node
    statement: Node


@dataclass(frozen=True)
class Fault:
    case: Case
    shell: Shell
    symptom: str  # What must stay the same while the case is shrunk.
    expected: Answer
    actual: Answer


def gist(failure: Failure) -> str:
    """The start of a message, without the names and numbers that differ from one statement to the next."""
    text = re.sub(r"^(error: )?(stdin:\d+\S* )?|\s+", " ", failure.message)
    text = re.sub(r"""'[^']*'|"[^"]*"|\S*\d\S*|[(\[{].*""", "", text)
    return f"{failure.trouble.value}: {' '.join(text.split()[:12])}"


def _symptom(expected: Answer, actual: Answer, case: Case, shell: Shell) -> str | None:
    if isinstance(actual, Rows):
        return difference(expected, actual, case.statement.sort_columns()) if isinstance(expected, Rows) else None
    if actual.trouble in (Trouble.HANG, Trouble.SLOW):
        return str(actual.trouble.value)
    if actual.trouble is Trouble.DATA or (actual.trouble is Trouble.MEMORY and shell.settings.memory_limit):
        return None
    # Where DuckDB meets bad data, so may we, whatever our words for it are.
    return None if actual.trouble is Trouble.REFUSAL and isinstance(expected, Failure) else gist(actual)


def _first_fault(expected: Answer, answers: dict[Shell, Answer], case: Case) -> Fault | None:
    for shell, actual in answers.items():
        if symptom := _symptom(expected, actual, case, shell):
            return Fault(case, shell, symptom, expected, actual)
    return None


def judge(case: Case, reference: Reference, shells: list[Shell]) -> Fault | str:
    """A fault, `AGREED`, or the reason why there is no verdict."""
    expected = reference.run(case.setup, case.statement)
    if isinstance(expected, Failure) and expected.trouble is not Trouble.DATA:
        return f"DuckDB: {gist(expected)}"
    answers = {shell: shell.run(case.setup, case.statement) for shell in shells}
    fault = _first_fault(expected, answers, case)
    if fault and isinstance(fault.actual, Rows):
        second_opinion = reference.run(case.setup, case.statement, optimise=False)
        if isinstance(second_opinion, Rows):
            return _first_fault(second_opinion, answers, case) or "DuckDB: agrees only without its optimiser"
    if fault:
        return fault
    if isinstance(expected, Failure):
        return f"DuckDB: {gist(expected)}"
    failures = (answer for answer in answers.values() if isinstance(answer, Failure))
    return next((f"tpcdi: {gist(failure)}" for failure in failures), AGREED)
