"""The type objects and constructors of DB-API 2.0."""

import datetime
import re
from typing import NamedTuple

Date = datetime.date
Time = datetime.time
Timestamp = datetime.datetime
Binary = bytes


def TimestampFromTicks(ticks: float) -> datetime.datetime:
    return datetime.datetime.fromtimestamp(ticks)


def DateFromTicks(ticks: float) -> datetime.date:
    return TimestampFromTicks(ticks).date()


def TimeFromTicks(ticks: float) -> datetime.time:
    return TimestampFromTicks(ticks).time()


class TypeGroup:
    """Equal to the `type_code` of each of its types."""

    def __init__(self, pattern: str) -> None:
        self._pattern = re.compile(pattern)

    def __eq__(self, other: object) -> bool:
        return other is self or isinstance(other, str) and self._pattern.fullmatch(other) is not None

    def __hash__(self) -> int:
        return hash(self._pattern)


STRING = TypeGroup("VARCHAR")
BINARY = TypeGroup("BLOB")
NUMBER = TypeGroup(r"U?(TINY|SMALL|BIG)INT|INTEGER( UNSIGNED)?|REAL|DOUBLE|DECIMAL\([\d,]+\)")
DATETIME = TypeGroup("DATE|TIME|TIMESTAMP|TIMESTAMPTZ|INTERVAL")
ROWID = TypeGroup("(?!)")


class Column(NamedTuple):
    """One item of a `description`. Its `type_code` is the type as SQL spells it."""

    name: str
    type_code: str
    display_size: None = None
    internal_size: None = None
    precision: int | None = None
    scale: int | None = None
    null_ok: None = None


def describe(name: str, type_name: str) -> Column:
    digits = re.fullmatch(r"DECIMAL\((\d+),(\d+)\)", type_name)
    if digits:
        return Column(name, type_name, precision=int(digits[1]), scale=int(digits[2]))
    return Column(name, type_name)
