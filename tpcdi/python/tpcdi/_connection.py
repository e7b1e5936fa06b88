"""Connections."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterable

from . import _errors, _frames, _native
from ._cursor import Cursor
from ._result import Result
from ._session import Session
from ._values import Parameters

MAX_THREADS = 1024


def connect(
    path: str | os.PathLike[str] | None = None,
    *,
    read_only: bool = False,
    memory_limit: str | int | None = None,
    threads: int | None = None,
    autocommit: bool = True,
    on_notice: Callable[[str], object] = _errors.notify,
) -> Connection:
    """Opens the database in a folder or at a bucket's URL, or creates it. Without a path it is temporary.

    `memory_limit` is in bytes, or text such as "4GB". Without `autocommit`, the first statement begins a transaction.
    `on_notice` is called with each notice, which is otherwise a warning.
    """
    if path in (":memory:", ""):
        path = None
    if path is None and read_only:
        raise _errors.ProgrammingError("read_only needs a path")
    if threads is not None and not 1 <= threads <= MAX_THREADS:
        raise _errors.ProgrammingError(f"threads: expected a number from 1 to {MAX_THREADS}")
    folder = None if path is None else os.fspath(path)
    if folder is not None and "://" not in folder:
        # The working folder may change while the database is open.
        folder = os.path.abspath(os.path.expanduser(folder))
    limit = None if memory_limit is None else str(memory_limit)
    return Connection(Session(_native.Session(folder, read_only, limit, threads), autocommit, on_notice))


class Connection:
    """A session with a database. Threads that share it take turns, and share its transaction and temporary tables."""

    Warning = _errors.Warning
    Error = _errors.Error
    InterfaceError = _errors.InterfaceError
    DatabaseError = _errors.DatabaseError
    DataError = _errors.DataError
    OperationalError = _errors.OperationalError
    IntegrityError = _errors.IntegrityError
    InternalError = _errors.InternalError
    ProgrammingError = _errors.ProgrammingError
    NotSupportedError = _errors.NotSupportedError

    def __init__(self, session: Session) -> None:
        self._session = session

    def sql(self, sql: str, parameters: Parameters = None) -> Result:
        """Runs one or more statements, and gives the rows of the last as a result that can be read many times."""
        return Result(self._session.run(sql, parameters, keeps_rows=True))

    def execute(self, sql: str, parameters: Parameters = None) -> Cursor:
        """Runs one or more statements on a new cursor. A sequence fills `?` or `$1`, and a mapping `$name`."""
        return self.cursor().execute(sql, parameters)

    def executemany(self, sql: str, parameters: Iterable[Parameters]) -> Cursor:
        """Runs a statement for each item, on a new cursor."""
        return self.cursor().executemany(sql, parameters)

    def cursor(self) -> Cursor:
        self._session.native.check_is_open()
        return Cursor(self._session)

    def register(self, name: str, frame: object) -> None:
        """Makes a temporary table of a frame: of pandas, Polars or PyArrow, or anything with `__arrow_c_stream__`."""
        stream = _frames.stream_of(frame)
        with self._session.turn:
            self._session.native.register(name, stream)

    def unregister(self, name: str) -> None:
        """Drops that table."""
        quoted = name.replace('"', '""')
        with self._session.turn:
            self._session.native.query(f'DROP TABLE temp."{quoted}"', [], False)

    def begin(self) -> None:
        """Starts a transaction, which `commit` or `rollback` ends."""
        self._session.begin()

    def commit(self) -> None:
        self._session.commit()

    def rollback(self) -> None:
        self._session.rollback()

    def transaction(self) -> contextlib.AbstractContextManager[None]:
        """For `with`: commits at the end of the block, or rolls back if it raises."""
        return self._session.transaction()

    @property
    def in_transaction(self) -> bool:
        return self._session.native.in_transaction()

    @property
    def autocommit(self) -> bool:
        return self._session.autocommit

    @autocommit.setter
    def autocommit(self, is_on: bool) -> None:
        if self.in_transaction:
            raise _errors.ProgrammingError("autocommit cannot change while a transaction is open")
        self._session.autocommit = is_on

    def session(self) -> Connection:
        """Another connection, which shares the threads and memory limit, and has its own transaction."""
        own = self._session
        return Connection(Session(own.native.another(), own.autocommit, own.on_notice))

    def interrupt(self) -> None:
        """Makes the statements that other threads are running on this connection fail."""
        self._session.native.interrupt()

    def close(self) -> None:
        """Rolls back any open transaction."""
        self._session.native.close(stops_calls=False)

    def __enter__(self) -> Connection:  # noqa: PYI034 - Self needs Python 3.11
        return self

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        """Commits, unless the block has raised, and closes."""
        try:
            if error is None:
                with contextlib.suppress(_errors.InterfaceError):
                    self.commit()
        finally:
            self.close()
