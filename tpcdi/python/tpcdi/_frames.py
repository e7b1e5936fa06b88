"""pandas, Polars and PyArrow, each of which is imported only when it is asked for."""

import importlib
import sys
from typing import Any

from ._errors import DataError, NotSupportedError, ProgrammingError


def stream_of(frame: Any) -> object:
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas and isinstance(frame, pandas.DataFrame):
        frame = _plain_frame(frame, pandas)
    elif pandas and isinstance(frame, pandas.Series) or polars and isinstance(frame, polars.Series):
        raise ProgrammingError("a Series cannot be registered; call its to_frame()")
    elif polars and isinstance(frame, polars.DataFrame | polars.LazyFrame):
        frame = frame.lazy().collect()
        for name, kind in frame.schema.items():
            if "Int128" in repr(kind):
                raise DataError(f"column {name}: no column holds an integer of 128 bits; cast it to a Decimal")
        frame = frame.cast({name: _without_null_type(kind, polars) for name, kind in frame.schema.items()})
    if not hasattr(frame, "__arrow_c_stream__"):
        raise ProgrammingError(f"a {type(frame).__name__} cannot be registered, since it has no __arrow_c_stream__")
    try:
        return _without_nested_offsets(frame).__arrow_c_stream__()
    except (ValueError, TypeError, OverflowError, NotImplementedError) as problem:
        raise DataError("; ".join(map(str, reversed(problem.args)))) from problem


def _plain_frame(frame: Any, pandas: Any) -> Any:
    """With its index among its columns. It is a copy, since NumPy's arrays can be changed in place."""
    for level in reversed(range(frame.index.nlevels)):
        name, values = frame.index.names[level], frame.index.get_level_values(level)
        is_twice = name in frame.columns
        if is_twice and not values.equals(pandas.Index(frame[name])):
            raise DataError(f"column {name}: the index has that name too, and other values; rename one")
        # Row numbers would become a column as soon as a filter had left gaps in them.
        is_numbering = name is None and (values.empty or pandas.api.types.is_integer_dtype(values))
        frame = frame.reset_index(level, drop=is_twice or is_numbering)
    for name, values in frame.items():
        if values.dtype == object and pandas.api.types.infer_dtype(values) in ("date", "datetime"):
            _check_moments(name, values.dropna())
    return frame.copy()


def _check_moments(name: object, moments: Any) -> None:
    """PyArrow would give all the type of the first."""
    if len({(hasattr(moment, "hour"), getattr(moment, "tzinfo", None) is None) for moment in moments}) > 1:
        raise DataError(f"column {name}: it mixes dates, timestamps, or timestamps with and without a zone")
    if any(getattr(moment, "nanosecond", 0) for moment in moments):
        raise DataError(f"column {name}: a value is finer than a microsecond; round the column first")


def _without_nested_offsets(frame: Any) -> Any:
    """Rust's Arrow cannot import a slice of a struct that lies within another value, as PyArrow makes them."""
    if type(frame).__module__.partition(".")[0] in ("polars", "duckdb", "_duckdb", "tpcdi"):
        return frame
    arrow = sys.modules.get("pyarrow")
    if arrow is None:
        return frame
    reader = arrow.RecordBatchReader.from_stream(frame)
    is_nested = ["struct<" in str(field.type)[1:] for field in reader.schema]
    if not any(is_nested):
        return reader

    def rebuilt(batch: Any) -> Any:
        columns = [arrow.concat_arrays([it]) if is_nested[at] else it for at, it in enumerate(batch.columns)]
        return arrow.RecordBatch.from_arrays(columns, schema=reader.schema)

    return arrow.RecordBatchReader.from_batches(reader.schema, map(rebuilt, reader))


def _without_null_type(kind: Any, polars: Any) -> Any:
    """Polars gives a column of that type a buffer, which Arrow's rules do not allow."""
    if isinstance(kind, polars.List | polars.Array):
        inner = _without_null_type(kind.inner, polars)
        return kind if inner == kind.inner else polars.List(inner)
    if isinstance(kind, polars.Struct):
        return polars.Struct({field.name: _without_null_type(field.dtype, polars) for field in kind.fields})
    return polars.String if kind == polars.Null else kind


def _library(name: str, method: str) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as missing:
        raise ModuleNotFoundError(f"{method} needs the package {name}: pip install {name}", name=name) from missing


def to_arrow(rows: object) -> Any:
    return _library("pyarrow", "arrow()").table(rows)


def to_polars(rows: object, with_intervals: str | None) -> Any:
    if with_intervals is not None:
        raise NotSupportedError(
            f"column {with_intervals}: Polars cannot hold an INTERVAL that has months or is nested; cast it to VARCHAR"
        )
    return _library("polars", "pl()").DataFrame(rows)


def to_pandas(rows: object) -> Any:
    pandas, arrow = _library("pandas", "df()"), _library("pyarrow", "df()")
    table = arrow.table(rows)
    columns = {at: _series(values, pandas, arrow) for at, values in enumerate(table.columns)}
    frame = pandas.DataFrame(columns, copy=False)
    frame.columns = table.column_names
    return frame


def _series(values: Any, pandas: Any, arrow: Any) -> Any:
    """A column has pandas's usual type if that loses nothing, and otherwise stays in Arrow's."""
    kinds, kind = arrow.types, values.type
    if kinds.is_string_view(kind) or kinds.is_string(kind):
        return values.cast(arrow.large_string()).to_pandas()
    if (kinds.is_integer(kind) or kinds.is_boolean(kind)) and values.null_count:
        masked = "boolean" if kinds.is_boolean(kind) else str(kind).replace("uint", "UInt").replace("int", "Int")
        return values.to_pandas(types_mapper={kind: pandas.api.types.pandas_dtype(masked)}.get)
    # pandas takes NaN for NULL.
    is_plain_float = (
        kinds.is_floating(kind) and not importlib.import_module("pyarrow.compute").any(values.is_nan()).as_py()
    )
    is_time = kinds.is_timestamp(kind) or kinds.is_duration(kind)
    if is_plain_float or is_time or kinds.is_integer(kind) or kinds.is_boolean(kind):
        # Rows that Arrow lends are read-only.
        return values.to_pandas().copy()
    return values.to_pandas(types_mapper=pandas.ArrowDtype)
