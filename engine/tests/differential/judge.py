"""Runs a statement on DuckDB and on our engine, and says whether ours is at fault."""

import re
from dataclasses import dataclass

from answers import Answer, Failure, Rows, Trouble, difference
from reference import Reference
from shell import Shell
from tree import Node

AGREED = "agreed"
# Limits that docs/reference/sql.md states, and that the grammar cannot tell it has passed.
STATED_LIMITS = ["this correlated subquery in the recursive part"]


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
    if failure.trouble in (Trouble.HANG, Trouble.SLOW):
        return str(failure.trouble.value)
    text = re.sub(r"^(error: )?(stdin:\d+\S* )?|\s+", " ", failure.message)
    text = re.sub(r"""'[^']*'|"[^"]*"|\S*\d\S*|[(\[{].*""", "", text)
    return f"{failure.trouble.value}: {' '.join(text.split()[:12])}"


@dataclass(frozen=True)
class Judge:
    reference: Reference
    strict: bool  # Our data errors are faults where DuckDB has an answer.

    def verdict(self, case: Case, shells: list[Shell]) -> Fault | str:
        """A fault, `AGREED`, or the reason why there is no verdict."""
        expected = self.reference.run(case.setup, case.statement)
        if isinstance(expected, Failure) and expected.trouble is not Trouble.DATA:
            return f"DuckDB: {gist(expected)}"
        answers = {shell: shell.run(case.setup, case.statement) for shell in shells}
        fault = self._first_fault(case, expected, answers)
        if fault and isinstance(fault.actual, Rows):
            second_opinion = self.reference.run(case.setup, case.statement, optimise=False)
            if isinstance(second_opinion, Rows):
                return self._first_fault(case, second_opinion, answers) or "DuckDB: agrees only without its optimiser"
        if fault:
            return fault
        if isinstance(expected, Failure):
            return f"DuckDB: {gist(expected)}"
        failures = (answer for answer in answers.values() if isinstance(answer, Failure))
        return next((f"tpcdi: {gist(failure)}" for failure in failures), AGREED)

    def _first_fault(self, case: Case, expected: Answer, answers: dict[Shell, Answer]) -> Fault | None:
        for shell, actual in answers.items():
            symptom = None
            if isinstance(actual, Failure):
                symptom = None if self._excuses(actual, expected, shell) else gist(actual)
            elif isinstance(expected, Rows):
                symptom = difference(expected, actual, case.statement.sort_columns())
            if symptom:
                return Fault(case, shell, symptom, expected, actual)
        return None

    def _excuses(self, failure: Failure, expected: Answer, shell: Shell) -> bool:
        if failure.trouble is Trouble.MEMORY:
            return shell.settings.memory_limit is not None
        if any(limit in failure.message for limit in STATED_LIMITS):
            return True
        if isinstance(expected, Failure):  # Where DuckDB meets bad data, so may we, whatever our words for it are.
            return failure.trouble in (Trouble.DATA, Trouble.REFUSAL)
        return failure.trouble is Trouble.DATA and not self.strict
