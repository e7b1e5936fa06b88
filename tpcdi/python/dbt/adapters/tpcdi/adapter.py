"""What dbt asks of the catalog, and the types of a seed's columns. The statements that write are macros."""

from typing import Any

from dbt.adapters.base import BaseRelation, available
from dbt.adapters.base import Column as BaseColumn
from dbt.adapters.base.impl import ConstraintSupport
from dbt.adapters.contracts.relation import RelationType
from dbt.adapters.sql import SQLAdapter
from dbt_common.contracts.constraints import ConstraintType

from .column import TpcdiColumn, would_round
from .connections import DATABASE, TpcdiConnectionManager
from .relation import TpcdiRelation

KINDS = {
    "BASE TABLE": RelationType.Table,
    "LOCAL TEMPORARY": RelationType.Table,
    "VIEW": RelationType.View,
    "MATERIALIZED VIEW": RelationType.MaterializedView,
}
SHORT_DIGITS = 18
MAX_DIGITS = 38


class TpcdiAdapter(SQLAdapter):
    ConnectionManager = TpcdiConnectionManager
    Relation = TpcdiRelation
    Column = TpcdiColumn
    CONSTRAINT_SUPPORT = {  # noqa: RUF012 - dbt declares it
        ConstraintType.check: ConstraintSupport.ENFORCED,
        ConstraintType.not_null: ConstraintSupport.ENFORCED,
        ConstraintType.unique: ConstraintSupport.ENFORCED,
        ConstraintType.primary_key: ConstraintSupport.ENFORCED,
        ConstraintType.foreign_key: ConstraintSupport.NOT_SUPPORTED,
    }

    @classmethod
    def date_function(cls) -> str:
        return "now()"

    def valid_incremental_strategies(self) -> list[str]:
        return ["append", "merge", "delete+insert"]

    def _rows(self, sql: str, *values: object) -> list[tuple[Any, ...]]:
        rows: list[tuple[Any, ...]] = self.connections.add_query(sql, auto_begin=False, bindings=values)[1].fetchall()
        return rows

    def list_schemas(self, database: str) -> list[str]:
        return [name for (name,) in self._rows("SELECT schema_name FROM information_schema.schemata")]

    def check_schema_exists(self, database: str, schema: str) -> bool:
        return schema.lower() in (name.lower() for name in self.list_schemas(database))

    def list_relations_without_caching(self, schema_relation: BaseRelation) -> list[BaseRelation]:
        sql = "SELECT table_name, table_type FROM information_schema.tables WHERE lower(table_schema) = lower(?)"
        schema = schema_relation.schema
        return [self.Relation.create(DATABASE, schema, name, KINDS[kind]) for name, kind in self._rows(sql, schema)]

    @available.parse_none
    def current_type(self, relation: BaseRelation) -> str | None:
        """What is there now, or None. dbt's cache does not know what a CASCADE has dropped."""
        sql = """
            SELECT table_type FROM information_schema.tables
            WHERE lower(table_schema) = lower(?) AND lower(table_name) = lower(?)"""
        return next((KINDS[kind] for (kind,) in self._rows(sql, relation.schema or "main", relation.identifier)), None)

    @available.parse_none
    def definition(self, relation: BaseRelation) -> str:
        """The statement that has created it."""
        return str(self._rows(f"SHOW CREATE VIEW {relation}")[0][-1])

    @available.parse_list
    def get_columns_in_relation(self, relation: BaseRelation) -> list[BaseColumn]:
        described = self._rows(f"DESCRIBE {relation}") if self.current_type(relation) else []
        return [TpcdiColumn.of_type(name, type_name) for name, type_name, *_ in described]

    @available
    def get_missing_columns(self, from_relation: BaseRelation, to_relation: BaseRelation) -> list[BaseColumn]:
        present = {column.name.lower() for column in self.get_columns_in_relation(to_relation)}
        return [column for column in self.get_columns_in_relation(from_relation) if column.name.lower() not in present]

    def expand_column_types(self, goal: BaseRelation, current: BaseRelation) -> None:
        """Also where new rows would otherwise be rounded, or lose their time of day."""
        super().expand_column_types(goal, current)  # type: ignore[no-untyped-call]
        wanted = {column.name.lower(): column for column in self.get_columns_in_relation(goal)}
        for column in self.get_columns_in_relation(current):
            new = wanted.get(column.name.lower())
            if new and would_round(column, new):
                both = f"SELECT CAST(NULL AS {column.data_type}) UNION ALL SELECT CAST(NULL AS {new.data_type})"
                self.alter_column_type(current, column.name, self._rows(f"DESCRIBE {both}")[0][1])

    @classmethod
    def convert_text_type(cls, agate_table: Any, col_idx: int) -> str:
        return "VARCHAR"

    @classmethod
    def convert_integer_type(cls, agate_table: Any, col_idx: int) -> str:
        return "BIGINT"

    @classmethod
    def convert_number_type(cls, agate_table: Any, col_idx: int) -> str:
        """As `read_csv` has them, so that an amount stays exact."""
        numbers = agate_table.columns[col_idx].values_without_nulls()
        if not all(number.is_finite() for number in numbers):
            return "DOUBLE"
        places = max([0, *(-number.as_tuple().exponent for number in numbers)])
        digits = places + max([0, *(number.adjusted() + 1 for number in numbers)])
        if places == 0 and all(abs(number) < 2**63 for number in numbers):
            return "BIGINT"
        if digits > MAX_DIGITS:
            return "DOUBLE"
        return f"DECIMAL({SHORT_DIGITS if digits <= SHORT_DIGITS else MAX_DIGITS},{places})"

    @classmethod
    def convert_datetime_type(cls, agate_table: Any, col_idx: int) -> str:
        moments = agate_table.columns[col_idx].values_without_nulls()
        return "TIMESTAMPTZ" if any(moment.tzinfo for moment in moments) else "TIMESTAMP"
