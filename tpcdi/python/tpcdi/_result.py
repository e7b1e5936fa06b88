"""The rows of a statement."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from . import _display, _frames, _native
from ._errors import ProgrammingError
from ._types import Column, describe

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

Row = tuple[Any, ...]


class Readable:
    """What a result and a cursor have in common."""

    arraysize = 1
    _rows: _native.Rows | None = None

    def _open_rows(self) -> _native.Rows:
        if self._rows is None or not self._rows.columns:
            raise ProgrammingError("there are no rows to fetch, since no query has been run")
        return self._rows

    @property
    def description(self) -> list[Column] | None:
        """The columns, or None if the statement gives no rows."""
        return [describe(*column) for column in self._rows.columns] or None if self._rows else None

    @property
    def rowcount(self) -> int:
        """How many rows the statement wrote or deleted, or -1 if it is not one that does."""
        return -1 if self._rows is None or self._rows.changed is None else self._rows.changed

    def fetchone(self) -> Row | None:
        """The next row, or None after the last."""
        return next(iter(self._open_rows().fetch(1)), None)

    def fetchmany(self, size: int | None = None) -> list[Row]:
        """The next rows: `size` of them, or `arraysize`, or as many as are left."""
        return self._open_rows().fetch(max(self.arraysize if size is None else size, 0))

    def fetchall(self) -> list[Row]:
        """The rows that have not been fetched."""
        return self._open_rows().fetch(None)

    def arrow(self) -> pyarrow.Table:
        """The rows as a table of PyArrow, without a copy."""
        return _frames.to_arrow(self._computed())

    def df(self) -> pandas.DataFrame:
        """The rows as a frame of pandas. It needs PyArrow too."""
        return self._converted(_frames.to_pandas)

    def pl(self) -> polars.DataFrame:
        """The rows as a frame of Polars."""
        return self._converted(lambda rows: _frames.to_polars(rows, rows._open_rows().with_intervals))

    def compute(self) -> None:
        """Runs the statement to its end, and holds the rows that have not been fetched."""
        if self._rows is not None:
            self._rows.compute_all()

    def _computed(self) -> Readable:
        # An error that passed through a stream would lose its class.
        self._open_rows().compute_all()
        return self

    def _converted(self, convert: Callable[[Result], Any]) -> Any:
        frame = convert(Result(self._open_rows().for_frames()))
        self._open_rows().pass_over()
        return frame

    def __arrow_c_schema__(self) -> object:
        return self._open_rows().arrow_schema()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._open_rows().arrow_stream()

    def _shown(self) -> tuple[list[Column], list[list[str]]]:
        return self.description or [], self._open_rows().preview(_display.SHOWN_ROWS + 1)

    def _summary(self) -> str:
        changed = "" if self.rowcount < 0 else f", {self.rowcount} changed"
        return f"<tpcdi.{type(self).__name__}: no rows{changed}>"

    def __repr__(self) -> str:
        return _display.as_text(*self._shown()) if self.description else self._summary()

    def _repr_html_(self) -> str | None:
        return _display.as_html(*self._shown()) if self.description else None


class Result(Readable):
    """Rows are computed when they are first needed, and kept. So a result can be shown and converted many times."""

    def __init__(self, rows: _native.Rows) -> None:
        self._rows = rows

    def fetchall(self) -> list[Row]:
        """The rows that have not been fetched. The next fetch starts again at the first."""
        rows = super().fetchall()
        self._open_rows().rewind()
        return rows

    def __iter__(self) -> Iterator[Row]:
        return iter(self.fetchall())
