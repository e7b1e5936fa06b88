"""Sums that stand for a result too long to fetch."""

from itertools import pairwise

from grammar.scope import Relation
from sqltypes import Family
from tree import Node, clause, listing

MEASURES = {
    Family.BOOL: "CAST({0} AS BIGINT)",
    Family.INT: "CAST({0} AS BIGINT) % 1000003",
    Family.DECIMAL: "{0} % 1009",
    Family.DOUBLE: "CASE WHEN {0} BETWEEN -1000000 AND 1000000 THEN floor({0} * 8) END",
    Family.TEXT: "length({0}) + ascii(right({0}, 1))",
    Family.DATE: "{0} - DATE '2000-01-01'",
    Family.TIMESTAMP: "(CAST({0} AS DATE) - DATE '2000-01-01') + extract(minute FROM {0})",
}


def digest(relation: Relation) -> Node:
    """A select list. The products of neighbouring columns notice values that went to the wrong row."""
    measures = [clause(f"({MEASURES[column.family]})", column) for column in relation.columns]
    items = [clause("count(*)")]
    for column, measure in zip(relation.columns, measures, strict=True):
        items += [clause("count({0})", column), clause("sum({0})", measure)]
    for one, other in pairwise(measures):
        items.append(clause("sum((CAST(floor({0}) AS BIGINT) % 97) * (CAST(floor({1}) AS BIGINT) % 89))", one, other))
    return listing((clause(f"{{0}} AS digest{n}", item) for n, item in enumerate(items)), fewest=1)
