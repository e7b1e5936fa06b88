"""The cursor of DB-API 2.0."""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sized
from typing import TYPE_CHECKING

from ._errors import InterfaceError, ProgrammingError
from ._result import Readable, Row
from ._session import Session
from ._values import Parameters

if TYPE_CHECKING:
    from . import _native

PLAIN_INSERT = re.compile(
    r"""\s*(INSERT\s+INTO\s+(?:[\w.]|"[^"]*")+\s*(?:\((?:[\w\s,]|"[^"]*")*\)\s*)?VALUES)\s*(\([?,\s]*\))[\s;]*""",
    re.IGNORECASE,
)
VALUES_PER_INSERT = 10_000


class Cursor(Readable):
    """Reads each row once and keeps none, so a result may be larger than memory."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._changed: int | None = None
        self._is_closed = False

    @property
    def rowcount(self) -> int:
        """How many rows the last call wrote or deleted, or -1 if its statement is not one that does."""
        return super().rowcount if self._changed is None else self._changed

    def execute(self, sql: str, parameters: Parameters = None) -> Cursor:
        """Runs one or more statements. A sequence fills `?` or `$1`, and a mapping `$name`."""
        self._reset()
        self._rows = self._session.run(sql, parameters)
        return self

    def executemany(self, sql: str, parameters: Iterable[Parameters]) -> Cursor:
        """Runs a statement for each item. Outside a transaction they commit together, or not at all."""
        self._reset()
        session, changed = self._session, 0
        with session.turn:
            is_alone = session.autocommit and not session.native.in_transaction()
            with session.transaction() if is_alone else contextlib.nullcontext():
                for statement, values in _statements(sql, parameters):
                    changed += session.run(statement, values).changed or 0
        self._changed = changed
        return self

    def close(self) -> None:
        self._rows, self._is_closed = None, True

    def setinputsizes(self, sizes: object) -> None:
        """Has no effect, as the standard allows."""

    def setoutputsize(self, size: int, column: int | None = None) -> None:
        """Has no effect, as the standard allows."""

    def _reset(self) -> None:
        self._check_is_open()
        self._rows = self._changed = None

    def _open_rows(self) -> _native.Rows:
        self._check_is_open()
        return super()._open_rows()

    def _check_is_open(self) -> None:
        if self._is_closed:
            raise InterfaceError("the cursor is closed")

    def __iter__(self) -> Cursor:
        return self

    def __next__(self) -> Row:
        if (row := self.fetchone()) is None:
            raise StopIteration
        return row

    def __enter__(self) -> Cursor:  # noqa: PYI034
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _statements(sql: str, items: Iterable[Parameters]) -> Iterator[tuple[str, Parameters]]:
    """Each statement writes a file, so a plain INSERT takes many rows at once."""
    insert = PLAIN_INSERT.fullmatch(sql)
    width = insert[2].count("?") if insert else 0
    if insert is None or width == 0:
        yield from ((sql, item) for item in items)
        return
    numbered = enumerate(items, 1)
    while chunk := list(itertools.islice(numbered, max(VALUES_PER_INSERT // width, 1))):
        values: list[object] = []
        for number, item in chunk:
            if not isinstance(item, Sized) or isinstance(item, str | bytes | Mapping) or len(item) != width:
                raise ProgrammingError(f"item {number} is no sequence of {width} values, which the statement takes")
            values.extend(item)
        yield f"{insert[1]} {', '.join([insert[2]] * len(chunk))}", values
