"""An embedded SQL engine for data integration. The module follows DB-API 2.0 (PEP 249)."""

from ._benchmark import run
from ._connection import Connection, connect
from ._cursor import Cursor
from ._errors import (
    AuditError,
    ConflictError,
    DatabaseError,
    DataError,
    Error,
    IntegrityError,
    InterfaceError,
    InternalError,
    Location,
    Notice,
    NotSupportedError,
    OperationalError,
    Position,
    ProgrammingError,
    Warning,
)
from ._native import VERSION
from ._result import Result
from ._types import (
    BINARY,
    DATETIME,
    NUMBER,
    ROWID,
    STRING,
    Binary,
    Date,
    DateFromTicks,
    Time,
    TimeFromTicks,
    Timestamp,
    TimestampFromTicks,
)
from ._values import Interval

__version__ = VERSION
apilevel = "2.0"
threadsafety = 2
paramstyle = "qmark"

__all__ = [
    "BINARY",
    "DATETIME",
    "NUMBER",
    "ROWID",
    "STRING",
    "AuditError",
    "Binary",
    "ConflictError",
    "Connection",
    "Cursor",
    "DataError",
    "DatabaseError",
    "Date",
    "DateFromTicks",
    "Error",
    "IntegrityError",
    "InterfaceError",
    "InternalError",
    "Interval",
    "Location",
    "NotSupportedError",
    "Notice",
    "OperationalError",
    "Position",
    "ProgrammingError",
    "Result",
    "Time",
    "TimeFromTicks",
    "Timestamp",
    "TimestampFromTicks",
    "Warning",
    "apilevel",
    "connect",
    "paramstyle",
    "run",
    "threadsafety",
]
