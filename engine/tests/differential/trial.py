"""One world: its tables are loaded into each engine, and its statements are judged and shrunk."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from edits import with_other_literals
from finds import Find, Signature, has_message, script, signature
from grammar import make_statement
from judge import Case, Fault, Judge
from reference import Reference
from settings import choose_settings
from shell import Shell
from shrink import Shrinker
from world import make_world

# Such a statement is the last but one again, so that it meets the same settings, and the plan that they have kept.
REPEAT_EVERY = 7


@dataclass(frozen=True)
class Trial:
    binary: Path
    with_planning: bool
    seed: int
    number: int
    large: bool
    statements: int
    shrink_seconds: float
    timeout: float
    strict: bool
    cluster: str | None

    def cases(self) -> Iterator[Case]:
        """Each has a seed of its own, so that it depends on nothing that ran before."""
        world = make_world(Random(f"{self.seed} {self.number}"), self.large)
        for n in range(self.statements):
            is_repeat = n % REPEAT_EVERY == REPEAT_EVERY - 1
            statement = make_statement(Random(f"{self.seed} {self.number} {n - 2 * is_repeat}"), world)
            if is_repeat:
                statement = with_other_literals(Random(f"{self.seed} {self.number} {n}"), statement)
            yield Case(world.setup, statement)

    def run(self, scratch: Path, known: list[Signature]) -> Iterator[Find | str]:
        """For each statement a find or a verdict. Less time is spent on what looks like a `known` fault."""
        judge, known = Judge(Reference(self.timeout / 5), self.strict), list(known)
        with ExitStack() as cleanup:
            folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(dir=scratch)))
            chosen = choose_settings(Random(f"{self.seed} {self.number} settings"), self.large, self.with_planning)
            chosen[0] = replace(chosen[0], cluster=self.cluster)
            shells = [Shell(self.binary, settings, folder, self.timeout) for settings in chosen]
            for shell in shells:
                cleanup.callback(shell.close)
            for n, case in enumerate(self.cases()):
                verdict = judge.verdict(case, [shells[0], shells[1 + n % (len(shells) - 1)]])
                if isinstance(verdict, Fault):
                    find = self._study(verdict, n, judge, shells, known)
                    known.append(find.signature)
                    yield find
                else:
                    yield verdict

    def _study(self, fault: Fault, n: int, judge: Judge, shells: list[Shell], known: list[Signature]) -> Find:
        shrinker = Shrinker(fault, judge, self.shrink_seconds * (3 if self.large else 1))

        def is_known() -> bool:
            return any(old.covers(signature(shrinker.fault)) for old in known)

        if not (has_message(fault) and is_known()):
            shrinker.shrink_statement()
        notes = []
        if not is_known():
            shrinker.shrink_tables()
            for shell in shells:
                if shell is not fault.shell:
                    verdict = judge.verdict(shrinker.fault.case, [shell])
                    outcome = verdict.symptom if isinstance(verdict, Fault) else verdict
                    notes.append(f"With {' '.join(shell.settings.flags)}: {outcome}")
        origin = f"seed {self.seed}, {'large ' * self.large}world {self.number}, statement {n}"
        return Find(signature(shrinker.fault), script(shrinker.fault, origin, notes))
