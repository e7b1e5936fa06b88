"""Faults as they are grouped and printed."""

import textwrap
from collections import Counter
from dataclasses import dataclass

from answers import Answer, Failure, Rows, Trouble
from judge import Fault
from sqltypes import Family
from tree import NEXT_STATEMENT

ROWS_SHOWN = 12


@dataclass(frozen=True)
class Signature:
    symptom: str
    forms: frozenset[str]  # Those of the shrunk statement, where no message tells faults apart.

    def covers(self, other: "Signature") -> bool:
        """Whether `other` is likely the same fault, with more left around it."""
        return self.symptom == other.symptom and self.forms <= other.forms and bool(self.forms) == bool(other.forms)

    def __str__(self) -> str:
        return self.symptom + (f" with {', '.join(sorted(self.forms))}" if self.forms else "")


@dataclass(frozen=True)
class Find:
    signature: Signature
    script: str


def has_message(fault: Fault) -> bool:
    return isinstance(fault.actual, Failure) and fault.actual.trouble not in (Trouble.HANG, Trouble.SLOW)


def signature(fault: Fault) -> Signature:
    if has_message(fault):
        return Signature(fault.symptom, frozenset())
    nodes = list(fault.case.statement.walk())
    forms = {node.form for node in nodes} - {"", "column", "literal"}
    forms |= {"doubles" for node in nodes if node.value and node.family is Family.DOUBLE}
    return Signature(fault.symptom, frozenset(forms))


def _lines(answer: Rows) -> list[str]:
    return [" | ".join("NULL" if value is None else str(value) for value in row) for row in answer.rows]


def _show(engine: str, answer: Answer, other: Answer) -> str:
    if isinstance(answer, Failure):
        return f"{engine}: {answer.trouble.value}\n{textwrap.indent(answer.message[:600], '  ')}"
    lines, title = _lines(answer), f"{engine}: {len(answer.rows)} rows"
    if len(lines) > ROWS_SHOWN and isinstance(other, Rows) and (own := Counter(lines) - Counter(_lines(other))):
        lines, title = list(own.elements()), f"{title}, of which these differ"
    more = ["..."] * (len(lines) > ROWS_SHOWN)
    return "\n  ".join([title, *(line[:200] for line in lines[:ROWS_SHOWN]), *more])


def script(fault: Fault, origin: str, notes: list[str]) -> str:
    """SQL that `tpcdi sql` runs as it is."""
    case = fault.case
    head = [str(signature(fault)), origin, "tpcdi sql " + " ".join(fault.shell.settings.flags)]
    tail = [_show("tpcdi", fault.actual, fault.expected), _show("DuckDB", fault.expected, fault.actual), *notes]
    if (theirs := case.statement.render(for_duckdb=True)).replace("::BIGINT", "") != case.statement.render():
        tail.append(f"DuckDB ran: {theirs}")
    body = "".join(part.render() + NEXT_STATEMENT for part in (*case.setup.children, case.statement))
    return textwrap.indent("\n".join(head), "-- ") + "\n" + body + textwrap.indent("\n".join(tail), "-- ")
