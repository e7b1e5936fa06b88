"""Runs the statements of one connection and its cursors."""

import atexit
import contextlib
import threading
import weakref
from collections.abc import Callable, Iterator

from . import _native
from ._errors import InterfaceError, ProgrammingError
from ._values import Parameters, bind

_SESSIONS: "weakref.WeakSet[Session]" = weakref.WeakSet()
_RESULTS: "weakref.WeakSet[_native.Rows]" = weakref.WeakSet()


class Session:
    def __init__(self, native: _native.Session, autocommit: bool, on_notice: Callable[[str], object]) -> None:
        self.native = native
        self.on_notice = on_notice
        self.autocommit = autocommit
        self._has_committed_rows = False
        self._turn = threading.RLock()
        _SESSIONS.add(self)

    @property
    def turn(self) -> contextlib.AbstractContextManager[object]:
        """Threads take turns, so that none writes within a transaction that another's call has begun."""
        # After a fork this fails, where the lock might never come free.
        self.native.check_is_open()
        return self._turn

    def run(self, sql: str, parameters: Parameters, keeps_rows: bool = False) -> _native.Rows:
        if not isinstance(sql, str):
            raise ProgrammingError(f"a statement is a str, and not a {type(sql).__name__}")
        values = bind(parameters)
        with self.turn:
            if not self.autocommit and not self.native.in_transaction():
                self.begin()
            rows = self.native.query(sql, values, keeps_rows)
            _RESULTS.add(rows)
            if rows.changed and not self.native.in_transaction():
                self._has_committed_rows = True
        for notice in rows.notices:
            self.on_notice(notice)
        return rows

    def begin(self) -> None:
        with self.turn:
            self.native.query("BEGIN", [], False)
            self._has_committed_rows = False

    def _end(self, statement: str) -> bool:
        """Tells whether there was no transaction, and statements have committed by themselves."""
        with self.turn:
            has_committed_rows, self._has_committed_rows = self._has_committed_rows, False
            if not self.native.in_transaction():
                return has_committed_rows
            self.native.query(statement, [], False)
            return False

    def commit(self) -> None:
        self._end("COMMIT")

    def rollback(self) -> None:
        if self._end("ROLLBACK"):
            self.on_notice(
                "nothing is rolled back, since each statement has committed; call begin(), or set autocommit=False"
            )

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        if self.autocommit or not self.native.in_transaction():
            self.begin()
        try:
            yield
        except BaseException:
            with contextlib.suppress(InterfaceError):
                self.rollback()
            raise
        self.commit()


@atexit.register
def _close_all() -> None:
    """Removes temporary databases, and lets go of frames while Python can still free them."""
    for session in list(_SESSIONS):
        session.native.close(stops_calls=True)
    for rows in list(_RESULTS):
        rows.close()
