"""Numbers: operators, functions and casts, kept from overflowing by the bounds in their types."""

import math
from dataclasses import replace

from grammar.scope import AGGREGATES, WINDOWS, Scope, scalar
from sqltypes import APPROXIMATE, Family, Type, decimal, either, integer
from tree import Node, expression
from values import INTEGERS, literal

# DuckDB gives up places, or turns to doubles, when a decimal's type grows past 38 digits.
NARROWED = f"CAST({{}} AS {Family.DECIMAL.value})"


def tame(value: Node, limit: float = 1e6) -> Node:
    """An integer or decimal that is within `limit`, and has at most three places."""
    if value.type.bound > limit:
        modulus = int(min(limit, 97))
        type = replace(value.type, bound=modulus, listed=False)
        value = expression(type, "({0} % {1})", value, literal(Family.INT, str(modulus)))
    if value.type.scale > 3:
        value = expression(decimal(value.type.bound + 1, 3), "CAST({0} AS DECIMAL(12,3))", value)
    return value


def small_integer(scope: Scope) -> Node:
    return tame(scope.operand(Family.INT), 10)


def _within_width(scope: Scope, value: Node, bound: float) -> Node:
    """Rarely an overflow is left to happen, to see that it ends in no more than an error."""
    if value.family is not Family.INT or bound < 2 ** (value.type.bits - 1) or scope.chance(0.01):
        return value
    return expression(integer(value.type.bound), "CAST({0} AS BIGINT)", value)


@scalar(10, Family.INT, Family.DECIMAL)
def arithmetic(scope: Scope, family: Family) -> Node:
    operator = scope.pick("+", "+", "-", "*")
    left, right = tame(scope.value(family)), tame(scope.operand(scope.pick(family, Family.INT)))
    one, other = left.type, right.type
    bound = one.bound * other.bound if operator == "*" else one.bound + other.bound
    scale = one.scale + other.scale if operator == "*" else max(one.scale, other.scale)
    if bound >= 2 ** (other.bits - 1):
        left = _within_width(scope, left, bound)
    type = Type(family, bound, max(left.type.bits, other.bits), scale)
    template = f"({{0}} {operator} {{1}})"
    duckdb = NARROWED.format(template) if family is Family.DECIMAL else None
    return expression(type, template, *scope.pick((left, right), (left, right), (right, left)), duckdb=duckdb)


@scalar(2, Family.INT, Family.DECIMAL)
def identity(scope: Scope, family: Family) -> Node:
    """What an optimiser likes to fold away."""
    value = tame(scope.value(family))
    template = scope.pick("({0} % 1)", "({0} * 0)", "(0 * {0})", "({0} * 1)", "(1 * {0})", "({0} + 0)", "({0} - 0)")
    duckdb = NARROWED.format(template) if family is Family.DECIMAL else None
    return expression(replace(value.type, listed=False), template, value, duckdb=duckdb)


@scalar(4, Family.INT)
def integer_division(scope: Scope, family: Family) -> Node:
    dividend, operator = scope.value(family), scope.pick("/", "%", "%")
    if scope.chance(0.7):
        divisor = scope.pick(2, 3, 5, 100)
        type = integer(divisor if operator == "%" else dividend.type.bound)
        template = "mod({0}, {1})" if operator == "%" and scope.chance(0.2) else f"({{0}} {operator} {{1}})"
        return expression(type, template, dividend, literal(family, str(divisor)))
    dividend = _within_width(scope, tame(dividend), dividend.type.bound + 1)
    guarded = scope.pick(
        f"({{0}} {operator} nullif({{1}}, 0))", f"CASE WHEN {{1}} <> 0 THEN {{0}} {operator} {{1}} END"
    )
    return expression(replace(dividend.type, listed=False), guarded, dividend, scope.value(family))


@scalar(3, Family.INT, Family.DECIMAL, Family.DOUBLE)
def sign_change(scope: Scope, family: Family) -> Node:
    value = scope.value(family)
    if family is Family.INT:
        value = _within_width(scope, tame(value, 1e18), value.type.bound)
    return expression(replace(value.type, listed=False), scope.pick("(- {0})", "abs({0})"), value)


@scalar(6, Family.DOUBLE)
def float_arithmetic(scope: Scope, family: Family) -> Node:
    operator, left, right = scope.pick("+", "-", "*"), scope.value(family), scope.operand(family)
    bound = math.inf if operator == "*" else left.type.bound + right.type.bound
    return expression(Type(family, bound), f"({{0}} {operator} {{1}})", left, right)


@scalar(2, Family.DECIMAL, Family.DOUBLE)
def rounding(scope: Scope, family: Family) -> Node:
    value = scope.value(family)
    templates = ["floor({0})", "ceil({0})", "round({0})"]
    if family is Family.DECIMAL:
        value = tame(value)
        templates.append("round({0}, 1)")
    return expression(replace(value.type, bound=value.type.bound + 1, listed=False), scope.pick(*templates), value)


@scalar(3, Family.INT)
def cast_to_integer(scope: Scope, family: Family) -> Node | None:
    target, value = scope.pick(*INTEGERS), scope.value()
    limit = 2.0 ** (target.bits - 1)
    fits = value.type.bound + 1 < limit
    cast = f"{'CAST' if fits and scope.chance(0.8) else 'TRY_CAST'}({{0}} AS {target.sql})"
    type = integer(min(value.type.bound + 1, limit), target.bits)
    match value.family:
        case Family.INT | Family.DECIMAL | Family.BOOL:
            return expression(type, cast, value)
        case Family.DOUBLE:
            return expression(type, cast, value, duckdb=cast.format("round({0})"))  # DuckDB rounds halves to even.
        case Family.TEXT if value.type.listed:
            return expression(integer(10, target.bits), f"TRY_CAST({{0}} AS {target.sql})", value)
        case _:
            return None


@scalar(4, Family.DECIMAL)
def cast_to_decimal(scope: Scope, family: Family) -> Node:
    value = scope.value(scope.pick(Family.INT, Family.DECIMAL))
    digits, scale = scope.pick((4, 1), (9, 2), (18, 3), (20, 0))
    limit = 10.0 ** (digits - scale)
    cast = "CAST" if value.type.bound + 1 < limit else "TRY_CAST"
    type = decimal(min(value.type.bound + 1, limit), scale)
    return expression(type, f"{cast}({{0}} AS DECIMAL({digits},{scale}))", value)


@scalar(4, Family.DOUBLE)
def cast_to_double(scope: Scope, family: Family) -> Node:
    value = tame(scope.value(scope.pick(Family.INT, Family.DECIMAL)))
    bound = value.type.bound if value.family is Family.INT else math.inf
    return expression(Type(family, bound), "CAST({0} AS DOUBLE)", value)


@scalar(3, Family.APPROXIMATE)
def quotient(scope: Scope, family: Family) -> Node:
    dividend, divisor = scope.value(Family.DECIMAL), scope.operand(scope.pick(Family.INT, Family.DECIMAL))
    return expression(APPROXIMATE, "({0} / nullif({1}, 0))", tame(dividend, 1000), tame(divisor, 1000))


@scalar(1, Family.APPROXIMATE)
def root_or_logarithm(scope: Scope, family: Family) -> Node:
    template = scope.pick("sqrt(abs(CAST({0} AS DOUBLE)))", "ln(abs(CAST({0} AS DOUBLE)) + 1)")
    return expression(APPROXIMATE, template, tame(scope.value(Family.INT)))


@scalar(30, Family.APPROXIMATE)
def statistic(scope: Scope, family: Family) -> Node | None:
    if scope.windows:
        return scope.draw(WINDOWS, family)
    return scope.draw(AGGREGATES, family) if scope.group else None


@scalar(2, Family.DECIMAL)
def settled_approximation(scope: Scope, family: Family) -> Node:
    """The odd term moves quotients of small numbers away from where rounding could go either way."""
    value = scope.value(Family.APPROXIMATE)
    return expression(decimal(1e13, 2), "CAST({0} + 0.00123456789 AS DECIMAL(18,2))", value)


@scalar(1, Family.INT)
def bitwise(scope: Scope, family: Family) -> Node:
    left, right = scope.value(family), scope.operand(family)
    type = either([left.type, right.type])
    return expression(integer(2 * type.bound + 1, type.bits), f"({{0}} {scope.pick('&', '|')} {{1}})", left, right)
