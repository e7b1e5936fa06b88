"""pandas, Polars and PyArrow, each of which is imported only when it is asked for."""

import importlib
import sys
from typing import Any

from ._errors import DataError, NotSupportedError, ProgrammingError
from ._types import Column


def stream_of(frame: Any) -> object:
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas and isinstance(frame, pandas.DataFrame):
        # An index without a name would become a column as soon as a filter had left gaps in it.
        frame = frame.reset_index(drop=not any(frame.index.names) or set(frame.index.names) <= set(frame.columns))
    elif polars and isinstance(frame, polars.DataFrame | polars.LazyFrame):
        frame = frame.lazy().collect()
        frame = frame.cast({name: _without_null_type(kind, polars) for name, kind in frame.schema.items()})
    if not hasattr(frame, "__arrow_c_stream__"):
        raise ProgrammingError(f"a {type(frame).__name__} cannot be registered, since it has no __arrow_c_stream__")
    try:
        return frame.__arrow_c_stream__()
    except (ValueError, TypeError, OverflowError, NotImplementedError) as problem:
        raise DataError("; ".join(map(str, reversed(problem.args)))) from problem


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


def to_polars(rows: object, columns: list[Column]) -> Any:
    for column in columns:
        if _has_interval(column.type_code):
            raise NotSupportedError(
                f"column {column.name}: Polars cannot hold an INTERVAL; select it as VARCHAR, or as its epoch"
            )
    return _library("polars", "pl()").DataFrame(rows)


def _has_interval(type_name: str) -> bool:
    return type_name.startswith("INTERVAL") or any(f" INTERVAL{end}" in type_name for end in ",>[")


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
    if is_plain_float or kinds.is_integer(kind) or kinds.is_boolean(kind) or kinds.is_timestamp(kind):
        # Rows that Arrow lends are read-only.
        return values.to_pandas().copy()
    return values.to_pandas(types_mapper=pandas.ArrowDtype)
