"""Aggregate functions, for groups and for windows."""

from dataclasses import dataclass, replace

from grammar.arithmetic import NARROWED, tame
from grammar.forms import Forms
from grammar.scope import AGGREGATES, Scope
from sqltypes import APPROXIMATE, BOOL, TEXT, Family, Type, integer
from tree import Node, clause, expression, optional


@dataclass(frozen=True)
class Call:
    template: str  # `{0}` takes DISTINCT, and `{1}` the argument.
    argument: Node
    type: Type
    duckdb_cast: str = "{}"
    takes_distinct: bool = True
    in_windows: bool = True
    duckdb: str | None = None  # The template for DuckDB, if it differs.
    around: str = "{}"  # What is made of the whole call.


CALLS: Forms[[Scope, Family], Call] = Forms()


def _complete(scope: Scope, form: str, call: Call, distinct: bool, over: Node) -> Node:
    only = clause(" FILTER (WHERE {0})", scope.simple().condition(), form="filter") if scope.chance(0.12) else None
    word = optional(clause("DISTINCT ", form="distinct aggregate") if distinct else None)
    template = call.around.format(call.template + "{2}{3}")
    duckdb = call.duckdb_cast.format(call.around.format((call.duckdb or call.template) + "{2}{3}"))
    return expression(call.type, template, word, call.argument, optional(only), over, duckdb=duckdb).named(form)


@AGGREGATES.add(1)
def aggregate(scope: Scope, family: Family) -> Node:
    assert scope.group
    form, call = CALLS.draw(scope.random, scope.group, family)
    return _complete(scope.group, form, call, call.takes_distinct and scope.chance(0.2), clause(""))


@AGGREGATES.add(0.2)
def distinct_total(scope: Scope, family: Family) -> Node | None:
    assert scope.group
    call = scope.pick(count, total, average)(scope.group, family)
    return _complete(scope.group, "distinct total", call, call.takes_distinct, clause("")) if call else None


def aggregate_over(scope: Scope, family: Family, window: Node) -> Node | None:
    form, call = CALLS.draw(scope.random, scope, family)
    distinct = call.takes_distinct and scope.rows < 300 and scope.chance(0.1)
    return _complete(scope, f"{form} over", call, distinct, window) if call.in_windows else None


@CALLS.add(4)
def min_or_max(scope: Scope, family: Family) -> Call | None:
    if family is Family.APPROXIMATE:
        return None
    value = scope.value(family)
    return Call(scope.pick("min", "max") + "({0}{1})", value, value.type)


@CALLS.add(5)
def count(scope: Scope, family: Family) -> Call | None:
    if family is not Family.INT:
        return None
    if scope.chance(0.4):
        return Call("count({1})", clause("*"), integer(scope.rows), takes_distinct=False)
    return Call("count({0}[{1}])" if scope.chance(0.1) else "count({0}{1})", scope.value(), integer(scope.rows))


@CALLS.add(5)
def total(scope: Scope, family: Family) -> Call | None:
    if family not in (Family.INT, Family.DECIMAL, Family.DOUBLE):
        return None
    value = scope.value(family)
    if family is not Family.DOUBLE:
        value = tame(value, 1e10)
    elif value.type.bound * scope.rows > 1e14:
        return None
    type = replace(value.type, bound=value.type.bound * scope.rows, bits=64, listed=False)
    cast = {Family.INT: "CAST({} AS BIGINT)", Family.DECIMAL: NARROWED}.get(family, "{}")
    return Call("sum({0}{1})", value, type, cast)


@CALLS.add(4)
def average(scope: Scope, family: Family) -> Call | None:
    if family is not Family.APPROXIMATE:
        return None
    return Call("avg({0}{1})", tame(scope.value(scope.pick(Family.INT, Family.DECIMAL))), APPROXIMATE)


@CALLS.add(1)
def spread_or_median(scope: Scope, family: Family) -> Call | None:
    if family is not Family.APPROXIMATE:
        return None
    small = scope.rows < 300
    template = scope.pick("var_pop", "stddev_samp", "median") + "(CAST({1} AS DOUBLE))"
    return Call(template, tame(scope.value(Family.INT), 1000), APPROXIMATE, takes_distinct=False, in_windows=small)


@CALLS.add(4)
def bool_and_or(scope: Scope, family: Family) -> Call | None:
    if family is not Family.BOOL:
        return None
    return Call(scope.pick("bool_and", "bool_or") + "({0}{1})", scope.condition(), BOOL)


@CALLS.add(0.5)
def bit_aggregate(scope: Scope, family: Family) -> Call | None:
    if family is not Family.INT:
        return None
    value = scope.value(family)
    type = integer(2 * value.type.bound + 1, value.type.bits)
    return Call(scope.pick("bit_and", "bit_or", "bit_xor") + "({0}{1})", value, type)


@CALLS.add(1.5)
def string_agg(scope: Scope, family: Family) -> Call | None:
    if family is not Family.TEXT or scope.rows > 300 or not (value := scope.column(family)):
        return None
    return Call(f"string_agg({{0}}{{1}}, '|' ORDER BY {{1}}{scope.pick('', ' DESC')})", value, TEXT, in_windows=False)


@CALLS.add(1.5)
def sorted_list(scope: Scope, family: Family) -> Call | None:
    """The last key is the value itself, so that a tie does not show."""
    if family in (Family.APPROXIMATE, Family.DOUBLE) or scope.rows > 3000 or not (value := scope.column(family)):
        return None
    first_key = scope.pick("length(CAST({1} IS NULL AS VARCHAR)) DESC, ", "{1} IS NULL, ", "")
    template = f"array_agg({{0}}{{1}} ORDER BY {first_key}{{1}} {scope.pick('ASC', 'DESC')})"
    picking = f"({{}})[{scope.pick(1, 2, 3, -1)}]"
    return Call(template, value, value.type, takes_distinct=not first_key, in_windows=False, around=picking)


@CALLS.add(1)
def any_value(scope: Scope, family: Family) -> Call | None:
    """Only whether there is one is certain."""
    if family is not Family.BOOL:
        return None
    return Call("any_value({1})", scope.value(), BOOL, takes_distinct=False, in_windows=False, around="({} IS NULL)")


@CALLS.add(1.5)
def value_of_one_row(scope: Scope, family: Family) -> Call | None:
    """Each goes by the value itself, so that a tie does not show."""
    if family in (Family.APPROXIMATE, Family.DOUBLE) or not (value := scope.column(family)):
        return None
    template = scope.pick(
        "arg_min({1}, {1})", "arg_max({1}, {1})", "first({1} ORDER BY {1})", "last({1} ORDER BY {1} NULLS FIRST)"
    )
    return Call(template, value, value.type, takes_distinct=False, in_windows=template.startswith("arg"))


@CALLS.add(1)
def mode(scope: Scope, family: Family) -> Call | None:
    """DuckDB settles a tie by the order of the rows, so it is given them in ours."""
    if family in (Family.APPROXIMATE, Family.DOUBLE) or not (value := scope.column(family)):
        return None
    return Call("mode({1})", value, value.type, takes_distinct=False, in_windows=False, duckdb="mode({1} ORDER BY {1})")
