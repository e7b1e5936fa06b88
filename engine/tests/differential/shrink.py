"""Makes a fault's case as small as time allows: first the statement, then tables, columns and rows."""

import time
from collections.abc import Callable, Iterator

from edits import defined, editable, repaired, smaller, without
from judge import Case, Fault, Judge
from tree import Node


def _size(case: Case) -> int:
    return len(case.setup.render()) + sum(1 for _ in case.statement.walk())


class Shrinker:
    def __init__(self, fault: Fault, judge: Judge, seconds: float) -> None:
        self.fault = fault
        self._judge = judge
        self._deadline = time.monotonic() + seconds
        self._tried: set[tuple[str, str]] = set()

    def shrink_statement(self) -> None:
        while self._try_any(self._inner_queries()) or self._pass(lambda case: case.statement, self._with_statement):
            pass

    def shrink_tables(self) -> None:
        used = {name for node in self.fault.case.statement.walk() for name in node.needs}
        unused = without(self.fault.case.setup, lambda node: bool(node.defines) and used.isdisjoint(node.defines))
        self._try(self._with_setup(unused))
        while self._pass(lambda case: case.setup, self._with_setup):
            self.shrink_statement()

    def _inner_queries(self) -> Iterator[Case | None]:
        """Each query within the statement by itself, the smallest first."""
        queries = [node for node in editable(self.fault.case.statement)[1:] if node.role.startswith("query")]
        return (self._with_statement(query) for query in sorted(queries, key=lambda query: len(query.render())))

    def _with_statement(self, statement: Node | None) -> Case | None:
        setup = self.fault.case.setup
        statement = repaired(statement, defined(setup))
        return Case(setup, statement) if statement else None

    def _with_setup(self, setup: Node | None) -> Case | None:
        setup = repaired(setup, set())
        statement = setup and repaired(self.fault.case.statement, defined(setup))
        return Case(setup, statement) if setup and statement else None

    def _pass(self, part: Callable[[Case], Node], with_part: Callable[[Node | None], Case | None]) -> bool:
        """Tries the edits at each node of one part of the case, and says whether any held."""
        before, position = self.fault, 0
        root = part(before.case)
        nodes = editable(root)
        while position < len(nodes) and time.monotonic() < self._deadline:
            if self._try_any(map(with_part, smaller(root, nodes[position]))):
                root = part(self.fault.case)
                nodes = editable(root)
            else:
                position += 1
        return self.fault is not before

    def _try_any(self, cases: Iterator[Case | None]) -> bool:
        return any(self._try(case) for case in cases)

    def _try(self, case: Case | None) -> bool:
        if not case or time.monotonic() > self._deadline or _size(case) >= _size(self.fault.case):
            return False
        text = case.setup.render(), case.statement.render()
        if text in self._tried:
            return False
        self._tried.add(text)
        verdict = self._judge.verdict(case, [self.fault.shell])
        if isinstance(verdict, Fault) and verdict.symptom == self.fault.symptom:
            self.fault = verdict
            return True
        return False
