"""ORDER BY, LIMIT and OFFSET."""

from collections.abc import Sequence
from dataclasses import replace

from grammar.scope import Query, Scope
from sqltypes import Family
from tree import Node, clause, key, listing, rigid_listing
from world import Field

LIMITS = (0, *(1, 2, 3, 5, 10, 100) * 3)


def direction(scope: Scope) -> str:
    return scope.pick("", "", "", "", " DESC", " DESC", " NULLS FIRST", " DESC NULLS LAST")


def sort_keys(scope: Scope, count: int) -> list[Node]:
    values = [scope.varying() for _ in range(count)]
    return [key(value, direction(scope)) for value in dict.fromkeys(values) if value]


def output_keys(scope: Scope, fields: Sequence[Field]) -> list[Node]:
    """Keys that name each of a select list's exact columns, in a random order."""
    exact = [field for field in fields if field.type.family is not Family.APPROXIMATE]
    scope.random.shuffle(exact)
    return [key(Node(field.name, needs=(field.token,)), direction(scope)) for field in exact]


def _sorted(query: Query, first: list[Node], last: list[Node], limits: list[Node], rows: int) -> Query:
    parts = query.node, listing(first, "{0}, "), rigid_listing(last, fewest=1), listing(limits, " {0}", " ")
    node = Node("{0} ORDER BY {1}{2}{3}", parts, form="order by", role=query.node.role, order_from=2)
    return replace(query, node=node, rows=rows, sortable=False, source=None)


def _total_order(scope: Scope, query: Query) -> tuple[list[Node], list[Node]]:
    """Keys that may be left out, and those that leave no ties but between equal rows."""
    first = sort_keys(query.source, 1) if query.source and scope.chance(0.3) else []
    if query.unique and scope.chance(0.7):
        return first, output_keys(scope, [field for field in query.fields if field.name == query.unique])
    return first, output_keys(scope, query.fields)


def ordered(scope: Scope, query: Query) -> Query:
    first, last = _total_order(scope, query)
    if not first and scope.chance(0.4):
        last = last[: scope.pick(1, 2)]
    return _sorted(query, first, last, [], query.rows) if query.sortable and last else query


def limited(scope: Scope, query: Query, most: int | None = None) -> Query:
    """A slice of the query in a total order, of `most` rows or fewer."""
    assert query.sortable
    most = query.rows if most is None else most
    limit = None if scope.chance(0.3) else min(most, scope.pick(*LIMITS, query.rows // 2 + 1))
    offset = (
        min(query.rows // 2, scope.pick(0, 1, 1, 2, 3, query.rows // 4)) if limit is None or scope.chance(0.3) else None
    )
    if limit is None and (query.rows > most or (query.rows > 1000 and scope.chance(0.7))):
        offset = max(0, query.rows - min(most, scope.pick(5, 1500)))
    limits = [clause(f"LIMIT {limit}", form="limit")] * (limit is not None)
    limits += [clause(f"OFFSET {offset}", form="offset")] * (offset is not None)
    rows = max(0, query.rows - (offset or 0))
    return _sorted(query, *_total_order(scope, query), limits, rows if limit is None else min(rows, limit))
