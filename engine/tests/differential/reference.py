"""DuckDB, whose answers ours are held against."""

import threading
import time

import duckdb

from answers import Answer, Failure, Rows, Trouble
from tree import NEXT_STATEMENT, Node

SETTINGS = ["SET integer_division = true", "SET default_null_order = 'nulls_last_on_asc_first_on_desc'"]
CONFIG: dict[str, str | bool | int | float | list[str]] = {
    "threads": 1,
    "memory_limit": "2GB",
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
}
MOST_ROWS = 20_000
DATA_ERRORS = (
    duckdb.ConversionException,
    duckdb.OutOfRangeException,
    duckdb.InvalidInputException,
    duckdb.ConstraintException,
)


class Reference:
    def __init__(self, cpu_limit: float) -> None:
        self._cpu_limit = cpu_limit
        self._connection: duckdb.DuckDBPyConnection | None = None
        self._loaded: Node | None = None
        self._deadline: float | None = None
        threading.Thread(target=self._watch, daemon=True).start()

    def run(self, setup: Node, statement: Node, optimise: bool = True) -> Answer:
        try:
            connection = self._load(setup)
            if not optimise:
                connection.execute("PRAGMA disable_optimizer")
            try:
                return self._answer(connection, statement.render(for_duckdb=True).split(NEXT_STATEMENT))
            finally:
                if not optimise:
                    connection.execute("PRAGMA enable_optimizer")
        except DATA_ERRORS as error:
            return Failure(Trouble.DATA, str(error))
        except (duckdb.InterruptException, duckdb.OutOfMemoryException) as error:
            return Failure(Trouble.SLOW, str(error))
        except (duckdb.InternalException, duckdb.FatalException) as error:
            self._loaded = None
            return Failure(Trouble.INTERNAL, str(error))
        except duckdb.Error as error:
            return Failure(Trouble.REFUSAL, str(error))

    def _load(self, setup: Node) -> duckdb.DuckDBPyConnection:
        if self._connection is None or setup is not self._loaded:
            self._loaded, self._connection = None, duckdb.connect(config=CONFIG)
            self._connection.execute(NEXT_STATEMENT.join([*SETTINGS, setup.render(for_duckdb=True)]))
            self._loaded = setup
        return self._connection

    def _answer(self, connection: duckdb.DuckDBPyConnection, statements: list[str]) -> Answer:
        rolls_back = statements[-1] == "ROLLBACK"
        self._deadline = time.process_time() + self._cpu_limit
        try:
            for sql in statements[: len(statements) - rolls_back]:
                connection.execute(sql)
            columns, rows = connection.description, connection.fetchmany(MOST_ROWS)
        finally:
            self._deadline = None
            if rolls_back:
                connection.execute("ROLLBACK")
        if len(rows) == MOST_ROWS:
            return Failure(Trouble.SLOW, "too many rows")
        return Rows(rows, tuple(column[0] for column in columns), tuple(str(column[1]) for column in columns))

    def _watch(self) -> None:
        while True:
            time.sleep(0.2)
            deadline, connection = self._deadline, self._connection
            if connection and deadline and time.process_time() > deadline:
                connection.interrupt()
