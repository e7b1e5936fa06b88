"""The values of placeholders. The native half takes a built-in value, or a tuple of a kind and its numbers."""

import datetime
import decimal
import os
import sys
import uuid
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ._errors import DataError, ProgrammingError

Parameters = Sequence[Any] | Mapping[str, Any] | None

EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.timezone.utc)
MICROSECOND = datetime.timedelta(microseconds=1)
MAX_DIGITS = 38
MAX_DEPTH = 64


class Interval(NamedTuple):
    """An INTERVAL that a `timedelta` cannot hold, such as one of months."""

    months: int = 0
    days: int = 0
    nanoseconds: int = 0


def bind(parameters: Parameters) -> list[object] | dict[str, object]:
    if parameters is None:
        return {}
    if isinstance(parameters, Mapping):
        if len({str(name).lower() for name in parameters}) < len(parameters):
            raise ProgrammingError("the names of two parameters differ only in letter case")
        return {str(name): _named(f"${name}", value) for name, value in parameters.items()}
    if isinstance(parameters, str | bytes) or not hasattr(parameters, "__getitem__"):
        raise ProgrammingError(f"parameters are a sequence or a mapping, and not a {type(parameters).__name__}")
    return [_named(number, value) for number, value in enumerate(parameters, 1)]


def _named(name: object, value: object) -> object:
    try:
        return _plain(value, MAX_DEPTH)
    except (TypeError, ValueError) as problem:
        error = ProgrammingError if isinstance(problem, TypeError) else DataError
        raise error(f"parameter {name}: {problem}") from None


def _plain(value: Any, depth: int) -> object:
    if depth == 0:
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep")
    match value:
        case None | bool() | float() | str() | bytes():
            return value
        case int():
            return value if -(2**63) <= value < 2**63 else _decimal(decimal.Decimal(value))
        case decimal.Decimal():
            return _decimal(value)
        case _ if _is_missing(value):
            return None
        case datetime.date() | datetime.time() | datetime.timedelta():
            return _temporal(value)
        case Interval(months, days, nanoseconds):
            if max(abs(months), abs(days), abs(nanoseconds) >> 32) >= 2**31:
                raise ValueError(f"{value} is out of range")
            return ("interval", *value)
        case bytearray() | memoryview():
            return bytes(value)
        case uuid.UUID():
            return str(value)
        case os.PathLike():
            return os.fsdecode(value)
        case list() | tuple():
            return [_plain(item, depth - 1) for item in value]
        case Mapping() if value and all(isinstance(key, str) for key in value):
            return {key: _plain(item, depth - 1) for key, item in value.items()}
    if type(value).__module__ == "numpy" and hasattr(value, "dtype"):
        return _plain(_from_numpy(value), depth - 1)
    raise TypeError(f"a value of type {type(value).__name__} has no SQL type")


def _is_missing(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and (value is pandas.NA or value is pandas.NaT)


def _from_numpy(value: Any) -> object:
    """NumPy gives a bare count for a time that Python's types cannot hold, or that is stored in nanoseconds."""
    if value.ndim > 0 and value.dtype.kind in "mM":
        return list(value)
    if value.dtype.name.endswith("[ns]"):
        coarse = value.astype(value.dtype.name.replace("[ns]", "[us]"))
        if coarse != value and value == value:  # noqa: PLR0124 - NaT differs from itself
            raise ValueError(f"{value} is finer than a microsecond")
        value = coarse
    plain = value.tolist()
    if type(plain) is type(value) or value.dtype.kind in "mM" and isinstance(plain, int):
        raise ValueError(f"no SQL type holds the {value.dtype} {value}")
    return plain


def _decimal(value: decimal.Decimal) -> object:
    sign, digits, exponent = value.as_tuple()
    if not isinstance(exponent, int):
        raise ValueError(f"no DECIMAL holds {value}")  # noqa: TRY004 - the exponent tells a NaN
    scale = max(-exponent, 0)
    precision = max(len(digits) + max(exponent, 0), scale)
    if precision > MAX_DIGITS:
        raise ValueError(f"the number has more than {MAX_DIGITS} digits")
    return ("decimal", int(decimal.Decimal((sign, digits, max(exponent, 0)))), precision, scale)


def _temporal(value: datetime.date | datetime.time | datetime.timedelta) -> object:
    if isinstance(value, datetime.timedelta):
        # Python counts a negative one back by days, and then forward.
        sign, size = (-1 if value.days < 0 else 1), abs(value)
        nanoseconds = (size.seconds * 10**6 + size.microseconds) * 1000 + getattr(size, "nanoseconds", 0)
        return ("interval", 0, sign * size.days, sign * nanoseconds)
    if isinstance(value, datetime.time):
        if value.tzinfo is not None:
            raise ValueError("a TIME has no zone")
        return ("time", ((value.hour * 60 + value.minute) * 60 + value.second) * 10**6 + value.microsecond)
    if not isinstance(value, datetime.datetime):
        return ("date", (value - EPOCH.date()).days)
    if getattr(value, "nanosecond", 0):
        raise ValueError(f"{value} is finer than a microsecond")
    if value.utcoffset() is None:
        return ("timestamp", (value - EPOCH.replace(tzinfo=None)) // MICROSECOND)
    return ("instant", (value - EPOCH) // MICROSECOND)
