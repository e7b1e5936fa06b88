"""Statements that change a table's rows."""

from dataclasses import replace

from grammar.arithmetic import tame
from grammar.conditions import compare
from grammar.forms import Forms
from grammar.relations import keyed, link
from grammar.scope import Relation, Scope
from grammar.selects import conjuncts
from sqltypes import Family
from tree import Node, clause, expression, key, listing, optional, rigid_listing
from values import USUAL, literal
from world import Field, Table

# A form is given the table, and the same as an item of FROM.
WRITES: Forms[[Scope, Table, Relation], Node] = Forms()


def _storable(scope: Scope, field: Field) -> Node:
    """A value that the column accepts. Its wrappers are no expressions, so the shrinker leaves them on."""
    family = field.type.family
    value = scope.operand(family) if scope.chance(0.3) else scope.value(family)
    if family in (Family.INT, Family.DECIMAL):
        value = tame(value, 100 if family is Family.DECIMAL or field.type.bits < 32 else 1e6)
    if field.not_null:
        value = expression(value.type, "coalesce({0}, {1})", value, literal(family, USUAL[family][0]))
    return Node("{0}", (value,), needs=(field.token,))


def _assignments(scope: Scope, table: Table) -> Node:
    fields = scope.some(table.fields[1:], 3)
    return listing((clause(f"{field.name} = {{0}}", _storable(scope, field)) for field in fields), fewest=1)


def _new_row(scope: Scope, table: Table, id: Node | None) -> tuple[Node, Node]:
    """The names of some columns, and values for them."""
    fields = [field for field in table.fields[1:] if field.not_null or scope.chance(0.7)]
    scope.random.shuffle(fields)
    marks = [scope.name("column") for _ in fields]
    names = [Node(f.name, defines=(mark,), needs=(f.token,)) for f, mark in zip(fields, marks, strict=True)]
    values = [Node("{0}", (_storable(scope, f),), defines=(mark,)) for f, mark in zip(fields, marks, strict=True)]
    first = id or _storable(scope, table.fields[0])
    return clause("(id{0})", listing(names, ", {0}")), clause("{0}{1}", first, listing(values, ", {0}"))


def _where(conditions: list[Node]) -> Node:
    return listing(conditions, " WHERE {0}", " AND ")


def _beside(scope: Scope, target: Relation, source: Relation) -> Scope:
    return replace(scope, columns=target.columns + source.columns, rows=max(1, target.rows, source.rows), depth=1)


def _on_key(scope: Scope, target: Relation, source: Relation) -> Node:
    """No row of the target meets two of the source."""
    assert source.unique
    foreign = scope.pick(*(column for column in target.columns if column.family is Family.INT))
    return clause("{0} = {1}", foreign, source.unique)


@WRITES.add(3)
def insert(scope: Scope, table: Table, target: Relation) -> Node:
    source = scope.relation()
    inside, id = scope.over(source), None
    if table.primary_key:
        order = rigid_listing((key(column) for column in source.identity), fewest=1)
        id = clause("1000000 + row_number() OVER (ORDER BY {0})", order)
    names, values = _new_row(replace(inside, depth=1), table, id)
    where = _where(conjuncts(inside, 0, 1))
    return clause(f"INSERT INTO {table.name} {{0}} SELECT {{1}} FROM {{2}}{{3}}", names, values, source.node, where)


@WRITES.add(3)
def insert_on_conflict(scope: Scope, table: Table, target: Relation) -> Node | None:
    if not table.primary_key:
        return None
    source = keyed(scope)
    assert source.unique
    names, values = _new_row(replace(scope.over(source), depth=1), table, clause("{0}", source.unique))
    changed = scope.pick(*table.fields[1:])
    update = Node(f"UPDATE SET {changed.name} = excluded.{changed.name}", needs=(changed.token,))
    template = (
        f"INSERT INTO {table.name} {{0}} SELECT {{1}} FROM {{2}} WHERE {{3}} BETWEEN 0 AND 99 ON CONFLICT DO {{4}}"
    )
    return clause(template, names, values, source.node, source.unique, scope.pick(clause("NOTHING"), update))


@WRITES.add(3)
def update(scope: Scope, table: Table, target: Relation) -> Node:
    inside = scope.over(target)
    return clause("UPDATE {0} SET {1}{2}", target.node, _assignments(inside, table), _where(conjuncts(inside, 0, 1, 1)))


@WRITES.add(2)
def update_from(scope: Scope, table: Table, target: Relation) -> Node:
    source = keyed(scope)
    inside = _beside(scope, target, source)
    more = listing(conjuncts(inside, 0, 1), " AND {0}")
    parts = target.node, _assignments(inside, table), source.node, _on_key(scope, target, source), more
    return clause("UPDATE {0} SET {1} FROM {2} WHERE {3}{4}", *parts)


@WRITES.add(2)
def delete(scope: Scope, table: Table, target: Relation) -> Node:
    return clause("DELETE FROM {0}{1}", target.node, _where(conjuncts(scope.over(target), 0, 1, 1, 1, 1, 2)))


@WRITES.add(2)
def delete_using(scope: Scope, table: Table, target: Relation) -> Node:
    source = replace(scope, budget=min(scope.budget, scope.world.most_pairs // max(1, target.rows))).relation()
    inside = replace(_beside(scope, target, source), rows=max(1, target.rows * source.rows))
    conditions = [link(inside, target.columns, source.columns), *conjuncts(inside, 0, 1)]
    return clause("DELETE FROM {0} USING {1}{2}", target.node, source.node, _where(conditions))


@WRITES.add(4)
def merge(scope: Scope, table: Table, target: Relation) -> Node:
    source = keyed(scope)
    assert source.unique
    both, only_source, only_target = (
        replace(one, nesting=0, depth=1)
        for one in (_beside(scope, target, source), scope.over(source), scope.over(target))
    )

    def when(case: str, inside: Scope, action: Node, conditional: bool) -> Node:
        condition = clause(" AND {0}", inside.condition()) if conditional else None
        return clause(f"WHEN {case}{{0}} THEN {{1}}", optional(condition), action, form=case.lower())

    def change(inside: Scope) -> Node:
        return clause("DELETE") if scope.chance(0.35) else clause("UPDATE SET {0}", _assignments(inside, table))

    clauses = [when("MATCHED", both, change(both), True) for _ in range(scope.pick(0, 0, 1))]
    clauses.append(when("MATCHED", both, change(both), scope.chance(0.3)))
    on, id = _on_key(scope, target, source), None
    if table.primary_key:  # A key that matches no row is free.
        on, id = compare(target.columns[0], "=", source.unique), clause("coalesce({0}, -999)", source.unique)
    if scope.chance(0.7):
        insertion = clause("INSERT {0} VALUES ({1})", *_new_row(only_source, table, id))
        clauses.append(when("NOT MATCHED", only_source, insertion, scope.chance(0.3)))
    if scope.chance(0.3):
        clauses.append(when("NOT MATCHED BY SOURCE", only_target, change(only_target), scope.chance(0.6)))
    parts = target.node, source.node, on, listing(clauses, separator=" ", fewest=1)
    return clause("MERGE INTO {0} USING {1} ON {2} {3}", *parts)
