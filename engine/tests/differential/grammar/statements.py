"""Whole statements. Each gives one result, and leaves the tables as it found them."""

import itertools
from dataclasses import replace
from random import Random

from grammar.digest import digest
from grammar.forms import Forms
from grammar.ordering import limited, ordered
from grammar.queries import sortable
from grammar.relations import aliased, derived, pick_table, scan
from grammar.scope import Query, Relation, Scope
from grammar.writes import WRITES
from sqltypes import Family
from tree import NEXT_STATEMENT, Node, clause, rigid_listing
from world import Table, World

STATEMENTS: Forms[[Scope], Node] = Forms()


def make_statement(random: Random, world: World) -> Node:
    nesting = random.choice([0, 1, 1, 1, 2] if world.large else [0, 1, 1, 1, 2, 2, 2, 3])
    scope = Scope(random, itertools.count(1), world, world.tables, world.most_rows, nesting, random.choice([1, 1, 2]))
    return STATEMENTS.draw(random, scope)[1]


def _rolled_back(form: str, change: Node, check: Node) -> Node:
    return Node(NEXT_STATEMENT.join(["BEGIN", "{0}", "{1}", "ROLLBACK"]), (change, check), form=form, order_from=1)


def _contents(scope: Scope, relation: Relation, rows: int) -> Node:
    items = clause("*") if rows <= scope.world.most_rows_shown else digest(relation)
    return clause("SELECT {0} FROM {1}", items, relation.node)


def _any_query(scope: Scope) -> Query:
    query = scope.query(scope.any_shape())
    return ordered(scope, query) if scope.chance(0.3) else query


@STATEMENTS.add(70)
def select(scope: Scope) -> Node:
    query = _any_query(scope)
    if query.rows <= scope.world.most_rows_shown:
        return query.node
    if scope.chance(0.4):
        return limited(scope, sortable(scope, query), scope.world.most_rows_shown).node
    return _contents(scope, derived(scope, query), query.rows)


@STATEMENTS.add(5)
def select_approximations(scope: Scope) -> Node | None:
    query = scope.query(scope.shape(None, Family.APPROXIMATE, *[None] * scope.pick(0, 1)))
    if query.rows > scope.world.most_rows_shown:
        return None
    return (ordered(scope, query) if scope.chance(0.3) else query).node


@STATEMENTS.add(2)
def view(scope: Scope) -> Node:
    query = replace(scope, budget=scope.budget // 2).query(scope.any_shape())
    table = Table(scope.name("v"), query.fields, query.rows, query.unique)
    uses = {name for node in query.node.walk() for name in node.needs}
    temporary = scope.chance(0.3) or any(step.form and uses & {*step.defines} for step in scope.world.setup.children)
    template = f"CREATE {'TEMPORARY ' * temporary}VIEW {table.name} AS {{0}}"
    check = select(replace(scope, tables=(*scope.tables, table, table)))
    assert check
    return _rolled_back("view", Node(template, (query.node,), defines=(table.name,)), check)


@STATEMENTS.add(2)
def create_table_as(scope: Scope) -> Node:
    query = _any_query(scope)
    template = f"CREATE {scope.pick('', '', 'TEMPORARY ')}TABLE made AS {{0}}"
    check = _contents(scope, scan(scope, Table("made", query.fields, query.rows)), query.rows)
    return _rolled_back("create table as", Node(template, (query.node,), defines=("made",)), check)


@STATEMENTS.add(12)
def write(scope: Scope) -> Node:
    table = pick_table(scope, list(scope.tables))
    target = scan(scope, table)
    form, change = WRITES.draw(scope.random, scope, table, replace(target, node=replace(target.node, role="")))
    after = scan(scope, table)
    return _rolled_back(form, change, _contents(scope, after, table.rows + scope.world.most_rows))


@STATEMENTS.add(6)
def copy(scope: Scope) -> Node:
    """DuckDB only runs the query: what we read back must be its result."""
    query = _any_query(scope)
    file, reader = "'copy.parquet'", clause("'copy.parquet'")
    if scope.chance(0.4):
        columns = rigid_listing(Node(f"{f.name} {f.type.family.value}", needs=(f.token,)) for f in query.fields)
        options = "columns => '{0}', header => true, delim => ',', keep_empty_rows => true"
        file, reader = "'copy.csv'", clause(f"read_csv('copy.csv', {options})", columns, form="csv")
    written = f"COPY ({{0}}) TO {file}{NEXT_STATEMENT}"
    if query.rows <= scope.world.most_rows_shown:
        return Node(written + "SELECT * FROM {1}", (query.node, reader), "{0}", "copy", order_from=0)
    read = aliased(scope, clause("AS {alias}"), query.fields, query.rows)
    parts = query.node, reader, digest(read), replace(read.node, role="")
    return Node(written + "SELECT {2} FROM {1} {3}", parts, "SELECT {2} FROM ({0}) {3}", "copy")
