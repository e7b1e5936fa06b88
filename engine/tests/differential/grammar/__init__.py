"""Random statements with one right answer. Importing a module here adds its forms to the grammar."""

from grammar import aggregates, arithmetic, calendar, conditions, queries, relations, selects, subqueries, text, windows
from grammar.statements import make_statement

__all__ = [
    "aggregates",
    "arithmetic",
    "calendar",
    "conditions",
    "make_statement",
    "queries",
    "relations",
    "selects",
    "subqueries",
    "text",
    "windows",
]
