"""Joins over time. DuckDB has ASOF too, and gets the others as their definitions."""

from dataclasses import replace

from grammar.relations import aliased
from grammar.scope import RELATIONS, Query, Relation, Scope, output
from sqltypes import Family, either
from tree import Node
from world import Field

TIMES = (Family.INT, Family.INT, Family.DATE, Family.TIMESTAMP, Family.DECIMAL, Family.TEXT)


def _sides(scope: Scope) -> tuple[Query, Query] | None:
    """Each has a key and two times."""
    if scope.nesting <= 0 or scope.budget < 36:
        return None
    time = scope.pick(*TIMES)
    left = scope.inner(scope.budget // 12).query(scope.shape(Family.INT, time, time))
    right = scope.inner(scope.budget // 3 // max(1, left.rows)).query(scope.shape(Family.INT, time, time))
    return left, right


def _history(query: Query, position: int, alias: str) -> str:
    key, start, end = (field.name for field in query.fields)
    return f"(SELECT {key} AS k, {start} AS valid_from, {end} AS valid_to FROM ({{{position}}})) AS {alias}"


def _result(scope: Scope, sides: tuple[Query, Query], form: str, ours: str, theirs: str) -> Relation:
    """The queries give the left key, the right key, and two times."""
    left, right = sides
    time = either([field.type for query in sides for field in query.fields[1:]])
    types = (left.fields[0].type, right.fields[0].type, time, time)
    fields: tuple[Field, ...] = tuple(output(scope.name("c"), kind) for kind in types)
    names = ", ".join(field.name for field in fields)
    needs = tuple(field.name for query in sides for field in query.fields)
    source = Node(f"({ours}) AS {{alias}} ({names})", (left.node, right.node), form=form, needs=needs)
    relation = aliased(scope, source, fields, max(1, left.rows) * (2 * right.rows + 1))
    [alias] = relation.node.defines
    defines = (alias, *(field.name for field in fields))
    return replace(relation, node=replace(relation.node, duckdb=f"({theirs}) AS {alias} ({names})", defines=defines))


def _key_condition(scope: Scope) -> str:
    return scope.pick("l.k = r.k", "l.k = r.k", "l.k % 2 = r.k % 2", "l.k IS NOT DISTINCT FROM r.k", "true")


@RELATIONS.add(0.7)
def asof(scope: Scope) -> Relation | None:
    if not (sides := _sides(scope)):
        return None
    keys = scope.pick("l.k = r.k AND", "l.k % 2 = r.k % 2 AND", "")
    # Of several partners with one time, any may be taken.
    partner = keys.split(" = ")[-1].removesuffix(" AND") or "l.k"
    sql = (
        f"SELECT l.k, {partner}, l.valid_from, r.valid_from FROM {_history(sides[0], 0, 'l')} "
        f"ASOF {scope.pick('', 'LEFT')} JOIN {_history(sides[1], 1, 'r')} "
        f"ON {keys} l.valid_from {scope.pick('>=', '>', '<=', '<')} r.valid_from"
    )
    return _result(scope, sides, "asof", sql, sql)


@RELATIONS.add(0.7)
def valid_time(scope: Scope) -> Relation | None:
    if not (sides := _sides(scope)):
        return None
    start = (
        f"SELECT l.k, r.k, l.valid_to, r.valid_from FROM {_history(sides[0], 0, 'l')} "
        f"{scope.pick('', 'LEFT')} JOIN {_history(sides[1], 1, 'r')}"
    )
    on = _key_condition(scope)
    definition = f"{start} ON {on} AND r.valid_from <= l.valid_to AND l.valid_to < r.valid_to"
    return _result(scope, sides, "valid time", f"{start} FOR VALID_TIME AS OF l.valid_to ON {on}", definition)


@RELATIONS.add(0.7)
def on_a_range(scope: Scope) -> Relation | None:
    if not (sides := _sides(scope)):
        return None
    bounds = [
        f"r.valid_from {scope.pick('<', '<=')} l.{scope.pick('valid_from', 'valid_to')}",
        f"r.{scope.pick('valid_from', 'valid_to')} {scope.pick('>', '>=')} l.valid_from",
    ]
    bounds = [
        f"({bound} OR {scope.pick(*bound.split()[::2])} IS NULL)" if scope.chance(0.3) else bound for bound in bounds
    ]
    sql = (
        f"SELECT l.k, r.k, l.valid_from, r.valid_to FROM {_history(sides[0], 0, 'l')} "
        f"{scope.pick('INNER', 'LEFT', 'RIGHT', 'FULL')} JOIN {_history(sides[1], 1, 'r')} "
        f"ON {_key_condition(scope)} AND {' AND '.join(bounds)}"
    )
    return _result(scope, sides, "range", sql, sql)


@RELATIONS.add(0.7)
def temporal(scope: Scope) -> Relation | None:
    if not (sides := _sides(scope)):
        return None
    left, right = _history(sides[0], 0, "l"), _history(sides[1], 1, "r")
    on, kind = _key_condition(scope), scope.pick("", "LEFT")
    ours = f"SELECT l.k, r.k, valid_from, valid_to FROM {left} {kind} TEMPORAL JOIN {right} ON {on}"
    pairs = (
        f"WITH l AS MATERIALIZED (SELECT *, row_number() OVER () AS n FROM {left}), pairs AS MATERIALIZED ("
        "SELECT n, l.k AS a, r.k AS b, greatest(l.valid_from, r.valid_from) AS since, "
        f"least(l.valid_to, r.valid_to) AS until FROM l JOIN {right} ON {on} AND l.valid_from < r.valid_to "
        "AND r.valid_from < l.valid_to AND l.valid_from < l.valid_to AND r.valid_from < r.valid_to) "
        "SELECT a, b, since, until FROM pairs"
    )
    gaps = (
        " UNION ALL SELECT l.k, NULL, t, coalesce((SELECT min(since) FROM pairs p WHERE p.n = l.n AND since > t), valid_to)"
        " FROM (SELECT n, valid_from AS t FROM l UNION SELECT n, until FROM pairs) JOIN l USING (n)"
        " WHERE (t < valid_to OR n NOT IN (SELECT n FROM pairs))"
        " AND NOT EXISTS (FROM pairs p WHERE p.n = l.n AND since <= t AND t < until)"
    )
    return _result(scope, sides, "temporal", ours, pairs + gaps if kind else pairs)
