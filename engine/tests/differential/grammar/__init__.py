"""Random statements with one right answer. Importing a module here adds its forms to the grammar."""

from grammar import (
    aggregates,
    arithmetic,
    calendar,
    conditions,
    definitions,
    queries,
    refreshes,
    relations,
    selects,
    subqueries,
    text,
    time_joins,
    windows,
)
from grammar.statements import make_statement

__all__ = [
    "aggregates",
    "arithmetic",
    "calendar",
    "conditions",
    "definitions",
    "make_statement",
    "queries",
    "refreshes",
    "relations",
    "selects",
    "subqueries",
    "text",
    "time_joins",
    "windows",
]
