"""Window functions. Those that tell rows apart get a total order, and the others may meet peers."""

from dataclasses import replace

from grammar.aggregates import aggregate_over
from grammar.arithmetic import tame
from grammar.ordering import direction, sort_keys
from grammar.scope import WINDOWS, Scope
from sqltypes import APPROXIMATE, Family, either, integer
from tree import Node, clause, expression, key, listing, rigid_listing
from values import USUAL, literal


def _within(scope: Scope) -> Scope:
    return replace(scope.simple(), depth=scope.pick(0, 0, 1))


def _total_order(scope: Scope) -> Node | None:
    """Twin rows can still swap places. That shows only if two windows number them, so then there is one."""
    windows = scope.windows
    if not windows or not windows.relation or (windows.numbers_rows and not windows.relation.no_twins):
        return None
    windows.numbers_rows = True
    last = rigid_listing((key(column, direction(scope)) for column in windows.relation.identity), fewest=1)
    return clause("ORDER BY {0}{1}", listing(sort_keys(_within(scope), scope.pick(0, 1, 1)), "{0}, "), last)


def _partial_order(scope: Scope) -> Node | None:
    keys = sort_keys(_within(scope), scope.pick(1, 1, 2))
    return listing(keys, "ORDER BY {0}", fewest=1) if keys else None


def _frame(scope: Scope, unit: str, offsets: bool = True, may_exclude: bool = True, span: str = "") -> Node:
    farthest = 1030 if scope.chance(0.15) and not span else 5
    distances = [f"INTERVAL {n} {span}" if span else str(n) for n in [0, 1, 2, farthest]] * offsets
    bounds = [f"{n} PRECEDING" for n in reversed(distances)] + ["CURRENT ROW"] + [f"{n} FOLLOWING" for n in distances]
    start, end = sorted(scope.random.randrange(len(bounds)) for _ in range(2))
    first = "UNBOUNDED PRECEDING" if scope.chance(0.35) else bounds[start]
    last = "UNBOUNDED FOLLOWING" if scope.chance(0.2) else bounds[end]
    excludes = may_exclude and scope.chance(0.25)
    excluded = f" EXCLUDE {scope.pick('CURRENT ROW', 'GROUP', 'TIES', 'NO OTHERS')}" if excludes else ""
    frame = f" {unit} BETWEEN {first} AND {last}{excluded}"
    duckdb = frame.replace(f"AND {distances[0]} PRECEDING", "AND CURRENT ROW") if unit == "RANGE" and offsets else None
    return listing([clause(frame, duckdb=duckdb, form=f"{unit} frame{excluded}".lower())])


def _over(scope: Scope, order: Node | None, frame: Node | None = None) -> Node:
    assert scope.windows
    values = (_within(scope).varying() for _ in range(scope.pick(0, 1, 1, 2)))
    partition = listing((key(value).named("partition by") for value in values if value), "PARTITION BY {0} ")
    rest = clause("{0}{1}", order or clause(""), frame or clause(""))
    if scope.chance(0.85):
        return clause(" OVER ({0}{1})", partition, rest)
    name = scope.name("w")
    if order and scope.chance(0.4):
        scope.windows.named.append(Node(f"{name} AS ({{0}})", (partition,), defines=(name,)))
        return Node(f" OVER ({name} {{0}})", (rest,), form="extended window", needs=(name,))
    scope.windows.named.append(Node(f"{name} AS ({{0}}{{1}})", (partition, rest), defines=(name,)))
    return Node(f" OVER {name}", form="named window", needs=(name,))


@WINDOWS.add(4)
def row_number(scope: Scope, family: Family) -> Node | None:
    if family is not Family.INT or not (order := _total_order(scope)):
        return None
    function = scope.pick("row_number()", "row_number()", "row_number()", "ntile(3)")
    return expression(integer(scope.rows + 3), function + "{0}", _over(scope, order))


@WINDOWS.add(3)
def rank(scope: Scope, family: Family) -> Node | None:
    if family not in (Family.INT, Family.APPROXIMATE) or not (order := _partial_order(scope)):
        return None
    if family is Family.INT:
        return expression(integer(scope.rows), scope.pick("rank", "dense_rank") + "(){0}", _over(scope, order))
    return expression(APPROXIMATE, scope.pick("percent_rank", "cume_dist") + "(){0}", _over(scope, order))


@WINDOWS.add(2)
def lag_or_lead(scope: Scope, family: Family) -> Node | None:
    if family is Family.APPROXIMATE or not (order := _total_order(scope)):
        return None
    value, function = _within(scope).value(family), scope.pick("lag", "lead")
    if scope.chance(0.7) or family is Family.DECIMAL:
        options = scope.pick("", "", ", 2", ", 0", ", 1030", " IGNORE NULLS", ", 3 IGNORE NULLS")
        template = f"{function}({{0}}{options}){{1}}"
        return expression(value.type, template, value, _over(scope, order))
    if scope.chance(0.5):
        other = _within(scope).value(family)
        if other.type.bits == value.type.bits:  # DuckDB casts the default to the value's type.
            template = f"{function}({{0}}, 1, {{1}}){{2}}"
            return expression(either([value.type, other.type]), template, value, other, _over(scope, order))
    default = literal(family, scope.pick(*USUAL[family]))
    type = either([value.type, default.type])
    template = f"{function}({{0}}, {scope.pick(1, 1, 3, -2, 1030)}, {default.render()}){{1}}"
    return expression(type, template, value, _over(scope, order))


@WINDOWS.add(2)
def value_in_frame(scope: Scope, family: Family) -> Node | None:
    if family is Family.APPROXIMATE or not (order := _total_order(scope)):
        return None
    value, nulls = _within(scope).value(family), scope.pick("", "", " IGNORE NULLS")
    function = scope.pick(f"first_value({{0}}{nulls})", f"last_value({{0}}{nulls})", "nth_value({0}, 2)")
    return expression(value.type, function + "{1}", value, _over(scope, order, _frame(scope, "ROWS")))


@WINDOWS.add(2)
def aggregate_over_rows(scope: Scope, family: Family) -> Node | None:
    order = _total_order(scope)
    return order and aggregate_over(_within(scope), family, _over(scope, order, _frame(scope, "ROWS")))


@WINDOWS.add(4)
def aggregate_over_peers(scope: Scope, family: Family) -> Node | None:
    order, frame = _partial_order(scope) if scope.chance(0.65) else None, None
    if order and scope.chance(0.6):
        frame = _frame(scope, "GROUPS") if scope.chance(0.6) else _frame(scope, "RANGE", offsets=False)
    return aggregate_over(_within(scope), family, _over(scope, order, frame))


@WINDOWS.add(1.5)
def aggregate_over_range(scope: Scope, family: Family) -> Node | None:
    value = _within(scope).column(scope.pick(Family.INT, Family.INT, Family.DECIMAL))
    if not value:
        return None
    order = clause("ORDER BY {0}", key(tame(value), direction(scope)))
    return aggregate_over(_within(scope), family, _over(scope, order, _frame(scope, "RANGE")))


@WINDOWS.add(1)
def aggregate_over_time(scope: Scope, family: Family) -> Node | None:
    value = _within(scope).column(scope.pick(Family.DATE, Family.TIMESTAMP))
    if not value:
        return None
    order = clause("ORDER BY {0}", key(value, direction(scope)))
    span = scope.pick("DAY", "MONTH", "" if value.type.family is Family.DATE else "DAY")
    return aggregate_over(_within(scope), family, _over(scope, order, _frame(scope, "RANGE", span=span)))


@WINDOWS.add(1)
def extreme_by(scope: Scope, family: Family) -> Node | None:
    """DuckDB breaks ties otherwise, so the value is its own rank."""
    by_rows = scope.chance(0.5)
    order = _total_order(scope) if by_rows else _partial_order(scope)
    if family is Family.APPROXIMATE or not order:
        return None
    frame = _frame(scope, "ROWS" if by_rows else "GROUPS", may_exclude=False)
    value, function = _within(scope).value(family), scope.pick("max", "min")
    node = expression(value.type, f"{function}_by({{0}}, {{0}}){{1}}", value, _over(scope, order, frame))
    return replace(node, duckdb=f"{function}({{0}}){{1}}")
