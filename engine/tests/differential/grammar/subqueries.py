"""Subqueries that stand as a value or a condition."""

from dataclasses import replace

from grammar.conditions import COMPARISONS
from grammar.ordering import limited
from grammar.relations import keyed
from grammar.scope import Scope, scalar
from grammar.selects import CONJUNCTS, grand_total, projection
from sqltypes import BOOL, EXACT, Family
from tree import Node, clause, expression, listing


def _is_visible(column: Node) -> bool:
    """A subquery sees neither the shared column of USING nor a computed key of GROUP BY."""
    return column.form == "column" and "." in column.template


def _inner(scope: Scope, correlated: float, hashable: bool = False) -> Scope:
    """Unless it is `hashable` and stands alone, a subquery may cost its rows for each outer row."""
    affordable = min(scope.world.most_rows, scope.world.most_pairs // scope.rows)
    visible = tuple(column for column in scope.columns if _is_visible(column))
    if visible and scope.chance(correlated):
        return scope.inner(affordable, visible + scope.outer)
    return scope.inner(scope.world.most_rows if hashable else affordable)


def _plain(scope: Scope) -> Scope:
    return replace(scope, windows=None, nesting=0)


@scalar(2.5, *EXACT)
def scalar_subquery(scope: Scope, family: Family) -> Node | None:
    if scope.nesting <= 0:
        return None
    inner, shape = _inner(scope, 0.6, hashable=True), scope.shape(family)
    query = grand_total(inner, shape) if scope.chance(0.7) else projection(inner, shape)
    assert query
    if query.rows > 1:
        query = limited(inner, query, most=1)
    return expression(query.fields[0].type, "({0})", query.node)


@scalar(1, *EXACT)
def lookup_by_key(scope: Scope, family: Family) -> Node | None:
    """The only correlation that two large relations can afford."""
    foreign = scope.column(Family.INT)
    if scope.nesting <= 0 or not foreign or not _is_visible(foreign):
        return None
    source = keyed(scope)
    assert source.unique
    inside = replace(scope.inner(0), nesting=0).over(source)
    more = listing((inside.condition() for _ in range(scope.pick(0, 1))), " AND {0}")
    rest = clause("FROM {0} WHERE {1} = {2}{3}", source.node, source.unique, foreign, more)
    if family is Family.BOOL:
        return expression(BOOL, f"({scope.pick('', 'NOT ')}EXISTS (SELECT 1 {{0}}))", rest)
    value = inside.value(family)
    return expression(value.type, "(SELECT {0} {1})", value, rest)


@scalar(5, Family.BOOL)
def exists(scope: Scope, family: Family) -> Node | None:
    if scope.nesting <= 0:
        return None
    query = _inner(scope, 0.85, hashable=True).query(scope.shape(None))
    return expression(BOOL, f"({scope.pick('', 'NOT ')}EXISTS ({{0}}))", query.node)


@scalar(7, Family.BOOL)
def in_subquery(scope: Scope, family: Family) -> Node | None:
    if scope.nesting <= 0:
        return None
    value = _plain(scope).value()
    query = _inner(scope, 0.3, hashable=scope.chance(0.3)).query(scope.shape(value.family))
    return expression(BOOL, f"({{0}} {scope.pick('IN', 'IN', 'NOT IN')} ({{1}}))", value, query.node)


@scalar(2.5, Family.BOOL)
def any_or_all(scope: Scope, family: Family) -> Node | None:
    if scope.nesting <= 0:
        return None
    value = _plain(scope).value()
    query = _inner(scope, 0.3).query(scope.shape(value.family))
    return expression(BOOL, f"({{0}} {scope.pick(*COMPARISONS)} {scope.pick('ANY', 'ALL')} ({{1}}))", value, query.node)


@CONJUNCTS.add(5)
def semi_join(scope: Scope, family: Family) -> Node | None:
    """These are the usual places of subqueries, where they are planned in ways of their own."""
    form, name = scope.pick((in_subquery, "in subquery"), (in_subquery, "in subquery"), (exists, "exists"))
    node = form(replace(scope, depth=scope.pick(0, 0, 1)), family)
    return node and node.named(name)


@CONJUNCTS.add(0.7)
def row_in_subquery(scope: Scope, family: Family) -> Node | None:
    """Only WHERE takes it, where unknown is as good as false. DuckDB is given that meaning by EXISTS."""
    if scope.nesting <= 0:
        return None
    first, second = scope.simple().value(), scope.simple().value()
    query = _inner(scope, 0.2).query(scope.shape(first.family, second.family))
    matches = "EXISTS (SELECT 1 FROM ({2}) AS pairs (x, y) WHERE ({0} = pairs.x AND {1} = pairs.y)"
    operator, duckdb = scope.pick(("IN", f"{matches})"), ("NOT IN", f"(NOT {matches} IS NOT FALSE))"))
    return expression(BOOL, f"(({{0}}, {{1}}) {operator} ({{2}}))", first, second, query.node, duckdb=duckdb)


@scalar(0.5, Family.BOOL)
def row_against_subquery(scope: Scope, family: Family) -> Node | None:
    """DuckDB lacks it, and is given the comparison within the subquery."""
    if scope.nesting <= 0 or scope.group:
        return None
    outer = replace(scope.simple(), columns=tuple(column for column in scope.columns if _is_visible(column)))
    first, second = outer.value(), outer.value()
    query = grand_total(_inner(scope, 0.2), scope.shape(first.family, second.family))
    assert query
    duckdb = "(SELECT {0} < pairs.x OR {0} = pairs.x AND {1} <= pairs.y FROM ({2}) AS pairs (x, y))"
    return expression(BOOL, "(({0}, {1}) <= ({2}))", first, second, query.node, duckdb=duckdb)
