"""Single selects: plain, with windows, distinct and grouped."""

from dataclasses import dataclass, replace

from grammar.conditions import compare
from grammar.forms import Forms
from grammar.ordering import direction, output_keys
from grammar.relations import link
from grammar.scope import AGGREGATES, QUERIES, WINDOWS, Query, Relation, Scope, Shape, Windows, output
from sqltypes import BOOL, Family, integer
from tree import Node, clause, expression, key, listing, optional, rigid_listing

CONJUNCTS: Forms[[Scope, Family], Node] = Forms()


@dataclass(frozen=True)
class Input:
    """FROM and WHERE."""

    node: Node
    relation: Relation
    scope: Scope


@CONJUNCTS.add(10)
def condition(scope: Scope, family: Family) -> Node:
    return scope.condition()


@CONJUNCTS.add(4)
def mild_condition(scope: Scope, family: Family) -> Node | None:
    """Most rows pass it, which leaves something for the rest of the statement to get wrong."""
    column = scope.column(scope.family())
    return column and compare(column, scope.pick("<>", "<>", "IS DISTINCT FROM"), scope.literal(column.family))


def conjuncts(scope: Scope, *counts: int) -> list[Node]:
    return [scope.draw(CONJUNCTS, Family.BOOL) for _ in range(scope.pick(*counts))]


def _input(scope: Scope) -> Input:
    relation = scope.relation()
    inside = scope.over(replace(relation, columns=relation.columns + relation.shared * 2))
    conditions = conjuncts(inside, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 2)
    if scope.outer and scope.chance(0.85):
        conditions = [link(inside, relation.columns, scope.outer), *conditions[1:]]
    node = clause(" FROM {0}{1}", relation.node, listing(conditions, " WHERE {0}", " AND "))
    return Input(node, relation, inside)


def _select(shape: Shape, values: list[Node], rows: int, *rest: Node, prefix: Node | None = None) -> Query:
    fields = tuple(output(name, value.type) for name, value in zip(shape.names, values, strict=True))
    items = [
        Node(f"{{0}} AS {name}", (value,), defines=(name,)) for name, value in zip(shape.names, values, strict=True)
    ]
    parts = (prefix or clause(""), listing(items, fewest=1), *rest)
    template = "SELECT " + "".join(f"{{{n}}}" for n in range(len(parts)))
    return Query(Node(template, parts, role=shape.role), fields, rows)


def _is_exact(shape: Shape) -> bool:
    return Family.APPROXIMATE not in shape.families


def _values(scope: Scope, shape: Shape) -> list[Node]:
    """A constant among them tests what the optimiser believes of it above an outer join."""
    return [
        scope.literal(family or Family.INT) if _is_exact(shape) and scope.chance(0.05) else scope.value(family)
        for family in shape.families
    ]


def _with_windows(scope: Scope, shape: Shape, relation: Relation | None) -> tuple[list[Node], Node]:
    """A select list with at least one window, and the WINDOW and QUALIFY clauses."""
    windows = Windows(relation)
    scope = replace(scope, windows=windows, nesting=scope.nesting - 1)
    last = scope.draw(WINDOWS, shape.families[-1] or scope.pick(Family.INT, scope.family()))
    values = [*(scope.value(family) for family in shape.families[:-1]), last]
    qualify = None
    if scope.chance(0.25):
        test = f"({{0}} {scope.pick('= 1', '<= 2', '< 3', '> 1')})"
        qualify = clause(" QUALIFY {0}", expression(BOOL, test, scope.draw(WINDOWS, Family.INT)), form="qualify")
    return values, clause("{0}{1}", listing(windows.named, " WINDOW {0}"), optional(qualify))


def _unique(shape: Shape, values: list[Node], unique: Node | None) -> str | None:
    return next((name for name, value in zip(shape.names, values, strict=True) if value is unique), None)


@QUERIES.add(10)
def projection(scope: Scope, shape: Shape) -> Query:
    source = _input(scope)
    values = _values(source.scope, shape)
    query = _select(shape, values, source.relation.rows, source.node)
    return replace(query, source=source.scope.simple(), unique=_unique(shape, values, source.relation.unique))


@QUERIES.add(3.5)
def windowed(scope: Scope, shape: Shape) -> Query:
    source = _input(scope)
    values, clauses = _with_windows(source.scope, shape, source.relation)
    return _select(shape, values, source.relation.rows, source.node, clauses)


@QUERIES.add(1.5)
def distinct(scope: Scope, shape: Shape) -> Query | None:
    if not _is_exact(shape):
        return None
    source, prefix = _input(scope), optional(clause("DISTINCT ", form="distinct"))
    return _select(shape, _values(source.scope, shape), source.relation.rows, source.node, prefix=prefix)


@QUERIES.add(0.8)
def distinct_on(scope: Scope, shape: Shape) -> Query | None:
    if not _is_exact(shape):
        return None
    source = _input(scope)
    on = scope.some(source.relation.columns, 2)
    prefix = clause("DISTINCT ON ({0}) ", rigid_listing(on, fewest=1), form="distinct on")
    query = _select(shape, _values(source.scope, shape), source.relation.rows, source.node, prefix=prefix)
    first = rigid_listing((key(column, direction(scope)) for column in on), fewest=1)
    parts = replace(query.node, role=""), first, rigid_listing(output_keys(scope, query.fields), fewest=1)
    return replace(query, node=Node("{0} ORDER BY {1}, {2}", parts, role=shape.role, order_from=2), sortable=False)


def _above_groups(source: Input, keys: list[Node]) -> Scope:
    """An aggregate sees no outer columns, since one of those alone would belong to the outer query."""
    group = replace(source.scope, outer=(), depth=1, nesting=source.scope.nesting - 1)
    return replace(source.scope, columns=tuple(keys), group=group, depth=1)


def _having(scope: Scope, share: float) -> Node:
    return optional(clause(" HAVING {0}", scope.condition(), form="having") if scope.chance(share) else None)


@QUERIES.add(2.5)
def grand_total(scope: Scope, shape: Shape) -> Query:
    source = _input(scope)
    above = replace(_above_groups(source, []), rows=scope.rows)
    values = [above.draw(AGGREGATES, shape.families[0] or above.family())]
    values += [above.value(family) for family in shape.families[1:]]
    return _select(shape, values, 1, source.node, _having(above, 0.15))


@QUERIES.add(1.2)
def extremes(scope: Scope, shape: Shape) -> Query | None:
    """Nothing but min and max, which statistics can answer and dynamic filters can speed up."""
    if not _is_exact(shape) or len(shape.names) < 2:
        return None
    source = _input(replace(scope, nesting=scope.pick(-1, -1, scope.nesting)))
    inside, values = source.scope.simple(), []
    for family in shape.families:
        if scope.chance(0.5):  # As in the range of one column.
            inside = replace(inside, columns=source.relation.columns[:1])
        value = inside.value(family) if scope.chance(0.7) else inside.computed(family or inside.family())
        values.append(expression(value.type, scope.pick("min", "max") + "({0})", value).named("min or max"))
    return _select(shape, values, 1, source.node)


def _grouped_values(above: Scope, shape: Shape) -> list[Node]:
    """Keys first where they fit, as people write."""
    keys = [*above.columns, *[None] * len(shape.families)]
    return [
        first if first and family in (None, first.family) and above.chance(0.75) else above.value(family)
        for family, first in zip(shape.families, keys, strict=False)
    ]


@QUERIES.add(5)
def grouped(scope: Scope, shape: Shape) -> Query:
    source = _input(scope)
    drawn = (source.scope.simple().varying() for _ in range(scope.pick(1, 1, 2, 3)))
    keys = [value for value in dict.fromkeys(drawn) if value] or [source.relation.columns[0]]
    above = _above_groups(source, keys)
    by = listing((key(value).named("group by") for value in keys), " GROUP BY {0}", fewest=1)
    values, clauses = _grouped_values(above, shape), clause("")
    if scope.chance(0.12):
        values, clauses = _with_windows(above, shape, None)
    query = _select(shape, values, source.relation.rows, source.node, by, _having(above, 0.3), clauses)
    return replace(query, source=above.simple())


@QUERIES.add(1.3)
def grouping_sets(scope: Scope, shape: Shape) -> Query:
    source = _input(replace(scope, outer=(), budget=scope.budget // 2))
    keys = scope.some(source.relation.columns, 3)
    kind = scope.pick("ROLLUP", "CUBE", "GROUPING SETS")
    members = keys
    if kind == "GROUPING SETS":
        sets = [keys, *(scope.some(keys, 2) for _ in range(scope.pick(0, 1, 2)))]
        members = [listing(one, "({0})", fewest=1) for one in sets] + [clause("()")] * scope.pick(0, 1)
    by = clause(f" GROUP BY {kind} ({{0}})", listing(members, fewest=1), form="grouping sets")
    above = _above_groups(source, keys)
    values = _grouped_values(above, shape)
    if shape.families[-1] in (None, Family.INT) and scope.chance(0.3):
        arguments = listing(scope.some(keys, 2), fewest=1)
        values[-1] = expression(integer(3, 32), "grouping({0})", arguments).named("grouping")
    rows = source.relation.rows * 2 ** len(keys) + 1
    return _select(shape, values, rows, source.node, by, _having(above, 0.25))
