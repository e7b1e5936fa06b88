"""Queries made of other queries: slices, set operations and WITH."""

from dataclasses import replace

from grammar.ordering import limited, ordered
from grammar.relations import derived, scan
from grammar.scope import QUERIES, Query, Scope, Shape, output
from sqltypes import Family, either, integer
from tree import Node, clause, listing
from world import Table


def _is_exact(shape: Shape) -> bool:
    return Family.APPROXIMATE not in shape.families


def sortable(scope: Scope, query: Query) -> Query:
    """The same rows, from a query that ORDER BY can follow."""
    if query.sortable:
        return query
    relation = derived(scope, query)
    node = Node("SELECT * FROM {0}", (relation.node,), role=query.node.role)
    return replace(query, node=node, sortable=True, source=scope.inner(0).over(relation).simple())


@QUERIES.add(3.5)
def sliced(scope: Scope, shape: Shape) -> Query | None:
    return limited(scope, sortable(scope, scope.query(shape))) if _is_exact(shape) else None


@QUERIES.add(0.5)
def order_by_all(scope: Scope, shape: Shape) -> Query | None:
    if not _is_exact(shape):
        return None
    query = sortable(scope, scope.query(shape))
    node = Node("{0} ORDER BY ALL LIMIT 5", (replace(query.node, role=""),), form="order by all", role=shape.role)
    return replace(query, node=node, rows=min(5, query.rows), sortable=False, source=None)


@QUERIES.add(1)
def sorted_again(scope: Scope, shape: Shape) -> Query | None:
    if not _is_exact(shape) or scope.nesting <= 0:
        return None
    inner = scope.inner(scope.budget, scope.outer)
    return ordered(scope, sortable(scope, limited(scope, sortable(scope, inner.query(shape)))))


@QUERIES.add(3)
def set_operation(scope: Scope, shape: Shape) -> Query | None:
    if not _is_exact(shape) or scope.nesting <= 0:
        return None
    inner = scope.inner(scope.budget // 2, scope.outer)
    left = inner.query(shape)
    right = inner.query(replace(shape, families=tuple(field.type.family for field in left.fields)))
    operator = scope.pick("UNION ALL", "UNION ALL", "UNION", "INTERSECT", "EXCEPT", "INTERSECT ALL", "EXCEPT ALL")
    if operator.startswith("UNION") and scope.chance(0.2):
        operator += " BY NAME"
    node = Node(f"({{0}}) {operator} ({{1}})", (left.node, right.node), form=operator.lower(), role=shape.role)
    pairs = zip(left.fields, right.fields, strict=True)
    fields = tuple(output(one.name, either([one.type, other.type])) for one, other in pairs)
    return Query(node, fields, left.rows + right.rows * operator.startswith("UNION"))


def _with(scope: Scope, shape: Shape, keyword: str, table: Table, definition: Node) -> Query:
    body = replace(scope, tables=(*scope.tables, table), nesting=scope.nesting - scope.pick(0, 1)).query(shape)
    if body.node.template.startswith("{0}{1}"):  # One WITH cannot follow another.
        body = sortable(scope, body)
    hint = scope.pick("", "", " MATERIALIZED") if keyword == "WITH" else ""
    named = Node(
        f"{keyword} {table.name} AS{hint} ({{0}}) ", (definition,), form=keyword.lower(), defines=(table.name,)
    )
    node = Node("{0}{1}", (listing([named]), body.node), role=shape.role, order_from=1)
    return replace(body, node=node, sortable=False, source=None)


@QUERIES.add(1.5)
def common_table(scope: Scope, shape: Shape) -> Query | None:
    if scope.nesting <= 0:
        return None
    query = scope.inner(scope.budget // 2).query(scope.any_shape())
    return _with(scope, shape, "WITH", Table(scope.name("q"), query.fields, query.rows, query.unique), query.node)


@QUERIES.add(0.6)
def recursion(scope: Scope, shape: Shape) -> Query | None:
    """A counter bounds the rounds. The other column is cast to one type, which both terms must have."""
    if scope.nesting <= 0 or scope.outer:
        return None
    family, rounds = scope.pick(Family.INT, Family.INT, Family.TEXT, Family.DATE), scope.pick(1, 2, 3)
    inner = replace(scope.inner(8), nesting=scope.pick(0, 0, 1))
    start = inner.relation()
    counter, carried = scope.shape(Family.INT, family).names
    # The carried value is not known while it is being made, so it is taken to be the worst of its family.
    worst = integer(2.0**63) if family is Family.INT else replace(scope.literal(family).type, listed=False)
    table = Table(scope.name("q"), (output(counter, integer(rounds)), output(carried, worst)), start.rows)
    previous, other = scan(scope, table), replace(inner, budget=3).relation() if scope.chance(0.5) else None
    step = inner.over(replace(previous, columns=previous.columns + (other.columns if other else ())))
    step = replace(step, rows=100, nesting=scope.pick(0, 0, 1))
    first = Node(
        f"SELECT CAST(0 AS BIGINT) AS {counter}, CAST({{0}} AS {family.value}) AS {carried} FROM {{1}}",
        (inner.over(start).value(family), start.node),
        defines=(counter, carried),
    )
    following = clause(
        f"SELECT {{0}} + 1, CAST({{1}} AS {family.value}) FROM {{2}}{{3}} WHERE {{0}} < {rounds}{{4}}",
        previous.columns[0],
        step.value(family),
        previous.node,
        listing([other.node] if other else [], ", {0}"),
        listing((step.condition() for _ in range(scope.pick(0, 1))), " AND {0}"),
    )
    rows = start.rows * sum(max(1, other.rows if other else 1) ** n for n in range(rounds + 1))
    definition = clause(f"{{0}} {scope.pick('UNION ALL', 'UNION')} {{1}}", first, following)
    return _with(scope, shape, "WITH RECURSIVE", replace(table, rows=rows), definition)
