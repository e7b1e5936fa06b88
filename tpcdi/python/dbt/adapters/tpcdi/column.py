"""Columns, with the types as the engine spells them."""

import re
from dataclasses import dataclass
from typing import ClassVar

from dbt.adapters.base.column import Column


@dataclass
class TpcdiColumn(Column):
    TYPE_LABELS: ClassVar[dict[str, str]] = {"STRING": "VARCHAR", "TEXT": "VARCHAR", "FLOAT": "DOUBLE"}

    @classmethod
    def of_type(cls, name: str, type_name: str) -> Column:
        has_sizes = re.fullmatch(r"\w+\([\d,]+\)", type_name)
        return cls.from_description(name, type_name) if has_sizes else cls(name, type_name)

    @property
    def data_type(self) -> str:
        # dbt would make it 256 characters.
        return self.dtype if self.is_string() and self.char_size is None else super().data_type

    @classmethod
    def string_type(cls, size: int) -> str:
        return f"VARCHAR({size})"

    def can_expand_to(self, other_column: Column) -> bool:
        sizes = self.char_size, other_column.char_size
        return sizes[0] is not None and sizes[1] is not None and sizes[0] < sizes[1]

    def is_integer(self) -> bool:
        return super().is_integer() or self.dtype in ("TINYINT", "UTINYINT", "USMALLINT", "INTEGER UNSIGNED", "UBIGINT")


def would_round(column: Column, given: Column) -> bool:
    if column.is_integer() or column.is_numeric():
        return given.is_float() or (given.numeric_scale or 0) > (column.numeric_scale or 0)
    if column.dtype == "REAL":
        return given.dtype == "DOUBLE"
    return column.dtype == "DATE" and given.dtype.startswith("TIMESTAMP")
