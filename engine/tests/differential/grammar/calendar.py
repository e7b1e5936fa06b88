"""Dates and timestamps."""

from grammar.arithmetic import tame
from grammar.scope import Scope, scalar
from sqltypes import DATE, TIMESTAMP, Family, Type, integer
from tree import Node, expression


def _moment(scope: Scope) -> Node:
    return scope.value(scope.pick(Family.DATE, Family.TIMESTAMP))


@scalar(4, Family.DATE)
def days_later(scope: Scope, family: Family) -> Node:
    sign, days = scope.pick("+", "-"), tame(scope.operand(Family.INT), 1000)
    duckdb = f"({{0}} {sign} CAST({{1}} AS INTEGER))"
    return expression(DATE, f"({{0}} {sign} {{1}})", scope.value(family), days, duckdb=duckdb)


@scalar(4, Family.DATE, Family.TIMESTAMP)
def interval_later(scope: Scope, family: Family) -> Node:
    lengths = ["1 day", "1 month", "13 months", "1 year"] + ["36 hours", "1 second"] * (family is Family.TIMESTAMP)
    template = f"({{0}} {scope.pick('+', '-')} INTERVAL '{scope.pick(*lengths)}')"
    return expression(Type(family), template, scope.value(family), duckdb=f"CAST({template} AS {family.value})")


@scalar(3, Family.DATE, Family.TIMESTAMP)
def cast_of_moment(scope: Scope, family: Family) -> Node:
    value = _moment(scope)
    through_text = value.type.listed and value.family is family
    template = f"CAST({'CAST({0} AS VARCHAR)' if through_text else '{0}'} AS {family.value})"
    return expression(Type(family), template, value)


@scalar(4, Family.TIMESTAMP)
def date_trunc(scope: Scope, family: Family) -> Node:
    template = f"date_trunc('{scope.pick('year', 'quarter', 'month', 'week', 'day', 'hour', 'second')}', {{0}})"
    return expression(TIMESTAMP, template, _moment(scope), duckdb=f"CAST({template} AS TIMESTAMP)")


@scalar(2, Family.INT)
def date_part(scope: Scope, family: Family) -> Node:
    value = _moment(scope)
    if scope.chance(0.4):
        return expression(integer(11_000, 32), scope.pick("year", "quarter", "month", "day") + "({0})", value)
    parts = ["year", "month", "day", "dow", "doy", "week"] + ["hour", "minute"] * (value.family is Family.TIMESTAMP)
    return expression(integer(11_000, 32), f"extract({scope.pick(*parts)} FROM {{0}})", value)


@scalar(1, Family.INT)
def days_between(scope: Scope, family: Family) -> Node:
    return expression(integer(4e6), "({0} - {1})", scope.value(Family.DATE), scope.operand(Family.DATE))


@scalar(1.5, Family.INT)
def date_diff(scope: Scope, family: Family) -> Node:
    part = scope.pick("year", "quarter", "month", "week", "day")
    dates = scope.value(Family.DATE), scope.operand(Family.DATE)
    return expression(integer(4e6), f"date_diff('{part}', {{0}}, {{1}})", *dates)


@scalar(1.5, Family.DATE)
def last_day_or_date_add(scope: Scope, family: Family) -> Node:
    template = scope.pick("last_day({0})", "date_add({0}, 3)", "date_add({0}, INTERVAL 1 MONTH)")
    return expression(DATE, template, scope.value(family), duckdb=f"CAST({template} AS DATE)")


@scalar(1, Family.TEXT, Family.TIMESTAMP)
def strftime(scope: Scope, family: Family) -> Node:
    template = "strftime({0}, '%d.%m. %H:%M:%S.%f')"
    if family is Family.TIMESTAMP:
        template = "strptime(strftime({0}, '2000 %d %b %H'), '%Y %d %b %H')"
    return expression(Type(family), template, _moment(scope))
