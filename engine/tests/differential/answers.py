"""What an engine answers, and whether two answers agree."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime
from enum import Enum

TOLERANCE = 1e-9
NAN = "NaN"

Row = tuple[object, ...]


class Trouble(Enum):
    DATA = "data error"
    MEMORY = "memory limit"
    REFUSAL = "refusal"
    INTERNAL = "internal error"
    CRASH = "crash"
    HANG = "hang"
    SLOW = "timeout"


@dataclass(frozen=True)
class Failure:
    trouble: Trouble
    message: str


@dataclass(frozen=True)
class Rows:
    rows: list[Row]
    # Only DuckDB's answer has these. They tell how to read ours, which comes as JSON.
    names: tuple[str, ...] = ()
    types: tuple[str, ...] = ()


Answer = Rows | Failure


def _float(value: object) -> object:
    number = float(str(value))
    return NAN if math.isnan(number) else number


def _moment(value: object) -> object:
    """Text without a sign, or zeros that end a fraction."""
    text = str(value) if isinstance(value, date | datetime) else str(value).lstrip("+")
    return text.rstrip("0").rstrip(".") if "." in text else text


def _reader(type: str) -> Callable[[object], object] | None:
    return _float if type in ("DOUBLE", "FLOAT") else _moment if type.startswith(("DATE", "TIMESTAMP")) else None


def _comparable(rows: list[Row], types: tuple[str, ...]) -> list[Row]:
    readers = [_reader(type) for type in types]
    if not any(readers):
        return rows
    return [
        tuple(read(value) if read and value is not None else value for read, value in zip(readers, row, strict=True))
        for row in rows
    ]


def _close(one: Row, other: Row) -> bool:
    return all(
        math.isclose(a, b, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
        if isinstance(a, float) and isinstance(b, float)
        else a == b
        for a, b in zip(one, other, strict=True)
    )


def _without_floats(row: Row) -> Row:
    return tuple(float if isinstance(value, float) else value for value in row)


def _same_bag(expected: list[Row], actual: list[Row]) -> bool:
    wanted, given = Counter(expected), Counter(actual)
    unmatched: defaultdict[Row, list[Row]] = defaultdict(list)
    for row in (wanted - given).elements():
        unmatched[_without_floats(row)].append(row)
    for row in (given - wanted).elements():
        candidates = unmatched[_without_floats(row)]
        match = next((candidate for candidate in candidates if _close(candidate, row)), None)
        if match is None:
            return False
        candidates.remove(match)
    return len(expected) == len(actual)


def difference(expected: Rows, actual: Rows, sort_columns: list[str]) -> str | None:
    """How `actual` is wrong, if it is."""
    if actual.rows and len(actual.rows[0]) != len(expected.types):
        return "wrong columns"
    try:
        wanted, given = _comparable(expected.rows, expected.types), _comparable(actual.rows, expected.types)
    except ValueError:
        return "wrong type"
    if not _same_bag(wanted, given):
        return "wrong rows"
    keys = [n for n, name in enumerate(expected.names) if name in sort_columns]
    pairs = zip(wanted, given, strict=True) if keys else ()
    in_order = all(_close(tuple(one[n] for n in keys), tuple(other[n] for n in keys)) for one, other in pairs)
    return None if in_order else "wrong order"
