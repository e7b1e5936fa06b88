"""Comparisons and logic, and the expressions that choose between values."""

from grammar.arithmetic import tame
from grammar.scope import Scope, scalar
from sqltypes import BOOL, EXACT, Family, either
from tree import Node, clause, expression, listing, optional
from values import literal

ORDERINGS = ("<", "<=", ">", ">=")
COMPARISONS = ("=", "=", "<>", *ORDERINGS)
COMPARABLE = {
    Family.INT: Family.DECIMAL,
    Family.DECIMAL: Family.INT,
    Family.DOUBLE: Family.INT,
    Family.DATE: Family.TIMESTAMP,
    Family.TIMESTAMP: Family.DATE,
}


def compare(left: Node, operator: str, right: Node) -> Node:
    return expression(BOOL, f"({{0}} {operator} {{1}})", left, right).named("comparison")


def counterpart(scope: Scope, value: Node) -> Node:
    """Something to compare `value` with."""
    if value.family is Family.INT and 1000 < value.type.bound < 1e6 and scope.chance(0.5):
        return literal(Family.INT, str(scope.random.randint(0, int(value.type.bound))))
    if value.family in COMPARABLE and scope.chance(0.12):
        other = scope.operand(COMPARABLE[value.family])
        return tame(other) if value.family is Family.DOUBLE else other
    other = scope.operand(value.family)
    return scope.literal(value.family) if other is value else other


@scalar(20, Family.BOOL)
def comparison(scope: Scope, family: Family) -> Node:
    left = scope.value()
    right, operator = counterpart(scope, left), scope.pick(*COMPARISONS, "IS DISTINCT FROM", "IS NOT DISTINCT FROM")
    return compare(left, operator, right) if scope.chance(0.85) else compare(right, operator, left)


@scalar(1, Family.BOOL)
def list_comparison(scope: Scope, family: Family) -> Node:
    kind = scope.pick(Family.INT, Family.TEXT, Family.DATE)
    template = f"([{{0}}, {{1}}] {scope.pick(*COMPARISONS)} [{{0}}, {{2}}])"
    return expression(BOOL, template, *(scope.operand(kind) for _ in range(3)))


@scalar(5, Family.BOOL)
def null_test(scope: Scope, family: Family) -> Node:
    return expression(BOOL, f"({{0}} {scope.pick('IS NULL', 'IS NOT NULL', 'IS NOT NULL')})", scope.value())


@scalar(8, Family.BOOL)
def and_or(scope: Scope, family: Family) -> Node | None:
    if scope.depth < 0:
        return None
    return expression(BOOL, f"({{0}} {scope.pick('AND', 'OR', 'OR')} {{1}})", scope.condition(), scope.condition())


@scalar(3, Family.BOOL)
def truth_test(scope: Scope, family: Family) -> Node | None:
    if scope.depth < 0:
        return None
    template = scope.pick("(NOT {0})", "(NOT {0})", "({0} IS TRUE)", "({0} IS NOT TRUE)", "({0} IS NOT FALSE)")
    return expression(BOOL, template, scope.condition())


@scalar(3, Family.BOOL)
def between(scope: Scope, family: Family) -> Node:
    value = scope.value()
    template = f"({{0}} {scope.pick('', 'NOT ')}BETWEEN {{1}} AND {{2}})"
    return expression(BOOL, template, value, counterpart(scope, value), scope.operand(value.family))


@scalar(4, Family.BOOL)
def in_list(scope: Scope, family: Family) -> Node:
    value = scope.value()
    make = scope.literal if scope.chance(0.8) else scope.operand
    members = listing((make(value.family) for _ in range(scope.pick(1, 2, 3, 5, 9))), fewest=1)
    return expression(BOOL, f"({{0}} {scope.pick('IN', 'IN', 'NOT IN')} ({{1}}))", value, members)


@scalar(1.5, Family.BOOL)
def row_comparison(scope: Scope, family: Family) -> Node:
    """DuckDB compares rows as structs, in which NULL is a value, so it is given the standard's definition."""
    first, second, operator = scope.value(), scope.value(), scope.pick(*COMPARISONS)
    spelled_out = {"=": "({0} = {2} AND {1} = {3})", "<>": "({0} <> {2} OR {1} <> {3})"}.get(
        operator, f"({{0}} {operator[0]} {{2}} OR ({{0}} = {{2}} AND {{1}} {operator} {{3}}))"
    )
    operands = first, second, scope.operand(first.family), scope.operand(second.family)
    return expression(BOOL, f"(({{0}}, {{1}}) {operator} ({{2}}, {{3}}))", *operands, duckdb=spelled_out)


@scalar(3, *EXACT)
def case(scope: Scope, family: Family) -> Node | None:
    if scope.depth < 0:
        return None
    subject = scope.value() if scope.chance(0.3) else None
    results = [scope.operand(family) for _ in range(scope.pick(1, 1, 2, 3))]
    branches = [
        clause("WHEN {0} THEN {1}", scope.operand(subject.family) if subject else scope.condition(), result)
        for result in results
    ]
    otherwise = scope.value(family)
    return expression(
        either(result.type for result in [*results, otherwise]),
        "CASE {0}{1}{2} END",
        clause("{0} ", subject) if subject else clause(""),
        listing(branches, separator=" ", fewest=1),
        optional(clause(" ELSE {0}", otherwise) if scope.chance(0.7) else None),
    )


@scalar(3, *EXACT)
def coalesce(scope: Scope, family: Family) -> Node:
    values = [scope.value(family), *(scope.operand(family) for _ in range(scope.pick(1, 1, 2)))]
    return expression(either(value.type for value in values), "coalesce({0})", listing(values, fewest=2))


@scalar(1, *EXACT)
def nullif(scope: Scope, family: Family) -> Node:
    value = scope.value(family)
    return expression(value.type, "nullif({0}, {1})", value, scope.operand(family))


@scalar(1, *EXACT)
def greatest_or_least(scope: Scope, family: Family) -> Node:
    left, right = scope.value(family), scope.operand(family)
    return expression(either([left.type, right.type]), scope.pick("greatest", "least") + "({0}, {1})", left, right)


@scalar(0.7, *EXACT)
def if_function(scope: Scope, family: Family) -> Node | None:
    if scope.depth < 0:
        return None
    yes, no = scope.value(family), scope.operand(family)
    return expression(either([yes.type, no.type]), "if({0}, {1}, {2})", scope.condition(), yes, no)
