"""Tables and views, whose names ignore case."""

from dataclasses import dataclass

from dbt.adapters.base.relation import BaseRelation
from dbt.adapters.contracts.relation import ComponentName


@dataclass(frozen=True, eq=False, repr=False)
class TpcdiRelation(BaseRelation):
    require_alias: bool = False

    def _is_exactish_match(self, field: ComponentName, value: str) -> bool:
        return bool(self.path.get_lowered_part(field) == value.lower())
