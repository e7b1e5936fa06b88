"""The profile, and a session for each of dbt's threads."""

import contextlib
import os
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

from dbt.adapters.contracts.connection import AdapterResponse, Connection, ConnectionState, Credentials
from dbt.adapters.events.logging import AdapterLogger
from dbt.adapters.exceptions import FailedToConnectError
from dbt.adapters.sql import SQLConnectionManager
from dbt_common.clients.agate_helper import empty_table
from dbt_common.exceptions import DbtConfigError, DbtDatabaseError

import tpcdi

DATABASE = "tpcdi"
logger = AdapterLogger("tpcdi")


@dataclass
class TpcdiCredentials(Credentials):
    database: str = DATABASE
    schema: str = "main"
    path: str = ""
    memory_limit: str | int | None = None
    read_only: bool = False

    def __post_init__(self) -> None:
        if not self.path or self.path == ":memory:":
            raise DbtConfigError("the profile needs a path, which is the folder of the database")
        if self.database != DATABASE:
            raise DbtConfigError(f"a folder holds one database, called {DATABASE}; leave database out of the profile")

    @property
    def type(self) -> str:
        return "tpcdi"

    @property
    def unique_field(self) -> str:
        return self.path

    def _connection_keys(self) -> tuple[str, ...]:
        return ("path", "database", "schema", "memory_limit", "read_only")


class TpcdiConnectionManager(SQLConnectionManager):
    TYPE = "tpcdi"
    # All sessions with a database share its threads and its memory limit.
    _databases: ClassVar[dict[tuple[object, ...], tpcdi.Connection]] = {}
    _opening = threading.Lock()

    @classmethod
    def open(cls, connection: Connection) -> Connection:
        if connection.state != ConnectionState.OPEN:
            try:
                connection.handle = cls._session(connection.credentials)
            except tpcdi.Error as error:
                connection.handle, connection.state = None, ConnectionState.FAIL
                raise FailedToConnectError(str(error)) from error
            connection.state = ConnectionState.OPEN
        return connection

    @classmethod
    def _session(cls, profile: TpcdiCredentials) -> tpcdi.Connection:
        key = (os.path.abspath(profile.path), profile.memory_limit, profile.read_only)
        with cls._opening:
            if key not in cls._databases:
                cls._databases[key] = tpcdi.connect(
                    profile.path, read_only=profile.read_only, memory_limit=profile.memory_limit, on_notice=_log
                )
            return cls._databases[key].session()

    def cleanup_all(self) -> None:
        super().cleanup_all()
        with self._opening:
            self._databases.clear()

    def cancel(self, connection: Connection) -> None:
        with contextlib.suppress(tpcdi.InterfaceError):
            connection.handle.interrupt()

    @contextlib.contextmanager
    def exception_handler(self, sql: str) -> Iterator[None]:
        try:
            yield
        except tpcdi.Error as error:
            # A COMMIT that fails has ended its transaction all the same.
            self.rollback_if_open()
            raise DbtDatabaseError(str(error)) from error

    def execute(self, sql: str, *arguments: Any, **options: Any) -> tuple[AdapterResponse, Any]:
        # dbt sends this before a hook that runs outside a transaction, whether or not one is open.
        if sql.strip() == "commit;":
            if self.get_thread_connection().transaction_open:
                self.commit_if_has_connection()
            return AdapterResponse(_message="OK"), empty_table()
        return super().execute(sql, *arguments, **options)

    def add_query(self, sql: str, *arguments: Any, **options: Any) -> tuple[Connection, tpcdi.Cursor]:
        connection, cursor = super().add_query(sql, *arguments, **options)
        # A query may fail in its last row, and dbt fetches no rows from a hook.
        with self.exception_handler(sql):
            cursor.compute()
        return connection, cursor

    @classmethod
    def get_response(cls, cursor: tpcdi.Cursor) -> AdapterResponse:
        if cursor.rowcount < 0:
            return AdapterResponse(_message="OK")
        return AdapterResponse(_message=f"OK {cursor.rowcount}", rows_affected=cursor.rowcount)

    @classmethod
    def data_type_code_to_name(cls, type_code: int | str) -> str:
        return str(type_code)


def _log(notice: str) -> None:
    logger.warning("{}", notice)  # noqa: PLE1205 - dbt's logger takes a template with braces
