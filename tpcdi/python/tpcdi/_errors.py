"""The exceptions of DB-API 2.0, and notices."""

import os
import sys
import warnings
from typing import Any, NamedTuple


class Position(NamedTuple):
    """A stretch of the SQL text. Lines and columns count from 1, and the end is the first character after it."""

    line: int
    column: int
    end_line: int
    end_column: int


class Location(NamedTuple):
    """The place of a bad record in a file."""

    file: str
    line: int
    field: str | None


class Warning(UserWarning):
    """The base of this package's warnings."""


class Notice(Warning):
    """What the user should know, though the statement succeeded."""


class Error(Exception):
    """The base of this package's errors. A statement that fails has changed nothing."""

    kind: str | None = None
    """The engine's word for whose fault it is: sql, data, conflict, io, storage, memory, interrupted or internal."""
    position: Position | None = None
    location: Location | None = None

    def _place(self, kind: str, position: Any, location: Any) -> None:
        self.kind = kind
        self.position = position and Position(*position)
        self.location = location and Location(*location)

    def __str__(self) -> str:
        place = f" (line {self.position.line}, column {self.position.column})" if self.position else ""
        return super().__str__() + place


class InterfaceError(Error):
    """A connection or cursor is closed, or belongs to another process."""


class DatabaseError(Error):
    """The base of the errors that statements raise."""


class DataError(DatabaseError):
    """A value is wrong: in a file or frame, for a column, or for a function."""


class IntegrityError(DatabaseError):
    """A row would break NOT NULL, a key or a CHECK."""


class InternalError(DatabaseError):
    """A bug in the engine."""


class NotSupportedError(DatabaseError):
    """Another library cannot hold a column's type."""


class OperationalError(DatabaseError):
    """A file, the memory limit or an interrupt stopped the work."""


class ConflictError(OperationalError):
    """Another writer changed the same table first. Running the transaction again may succeed."""


class ProgrammingError(DatabaseError):
    """A statement or a call makes no sense."""


class AuditError(Error):
    """A run of the benchmark failed its audit."""

    report: dict[str, Any]


def notify(message: str) -> None:
    """Warns in the name of the first caller outside this package."""
    frame = sys._getframe()
    while frame.f_back and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
        frame = frame.f_back
    # Without a registry it is shown each time: a load in a loop may have the same to say of another day.
    code, module = frame.f_code, frame.f_globals.get("__name__", "")
    warnings.warn_explicit(message, Notice, code.co_filename, frame.f_lineno, module)
