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
from tree import NEXT_STATEMENT, Node, clause, listing, rigid_listing
from world import Table, World

STATEMENTS: Forms[[Scope], Node] = Forms()


def make_statement(random: Random, world: World) -> Node:
    nesting = random.choice([0, 1, 1, 1, 2] if world.large else [0, 1, 1, 1, 2, 2, 2, 3])
    scope = Scope(random, itertools.count(1), world, world.tables, world.most_rows, nesting, random.choice([1, 1, 2]))
    return STATEMENTS.draw(random, scope)[1]


def rolled_back(form: str, *steps: Node) -> Node:
    """The last step gives the result."""
    template = NEXT_STATEMENT.join(["BEGIN", *(f"{{{n}}}" for n in range(len(steps))), "ROLLBACK"])
    return Node(template, steps, form=form, order_from=len(steps) - 1)


def contents(scope: Scope, relation: Relation, rows: int) -> Node:
    items = clause("*") if rows <= scope.world.most_rows_shown else digest(relation)
    return clause("SELECT {0} FROM {1}", items, relation.node)


def any_query(scope: Scope) -> Query:
    query = scope.query(scope.any_shape())
    return ordered(scope, query) if scope.chance(0.3) else query


def over_small_table(scope: Scope) -> tuple[Relation, Scope]:
    relation = scan(scope, min(scope.some(scope.world.tables, 2), key=lambda table: table.rows))
    return relation, replace(scope.over(relation), nesting=0)


@STATEMENTS.add(70)
def select(scope: Scope) -> Node:
    query = any_query(scope)
    if query.rows <= scope.world.most_rows_shown:
        return query.node
    if scope.chance(0.4):
        return limited(scope, sortable(scope, query), scope.world.most_rows_shown).node
    return contents(scope, derived(scope, query), query.rows)


@STATEMENTS.add(5)
def select_approximations(scope: Scope) -> Node | None:
    query = scope.query(scope.shape(None, Family.APPROXIMATE, *[None] * scope.pick(0, 1)))
    if query.rows > scope.world.most_rows_shown:
        return None
    return (ordered(scope, query) if scope.chance(0.3) else query).node


@STATEMENTS.add(0.3)
def summarize(scope: Scope) -> Node:
    """Of its figures, these are exact and have one spelling."""
    relation, inside = over_small_table(scope)
    figures = "column_name, min, max, count, CAST(null_percentage AS DOUBLE) AS nulls"
    query = "SELECT {0} AS a, {1} AS b FROM {2}"
    values = inside.value(Family.INT), inside.value(Family.TEXT)
    return clause(f"SELECT {figures} FROM (SUMMARIZE {query})", *values, relation.node, form="summarize")


def _change(scope: Scope, table: Table) -> tuple[str, Node]:
    target = scan(scope, table)
    return WRITES.draw(scope.random, scope, table, replace(target, node=replace(target.node, role="")))


@STATEMENTS.add(12)
def write(scope: Scope) -> Node:
    table = pick_table(scope, list(scope.tables))
    form, change = _change(scope, table)
    return rolled_back(form, change, contents(scope, scan(scope, table), table.rows + scope.world.most_rows))


@STATEMENTS.add(1.5)
def write_after_with(scope: Scope) -> Node:
    table = pick_table(scope, list(scope.tables))
    query = replace(scope, budget=scope.budget // 2, nesting=0).query(scope.any_shape())
    named = Table(scope.name("q"), query.fields, query.rows, query.unique)
    form, change = _change(replace(scope, tables=(*scope.tables, named, named)), table)
    definition = Node(f"WITH {named.name} AS ({{0}}) ", (query.node,), defines=(named.name,))
    check = contents(scope, scan(scope, table), table.rows + scope.world.most_rows)
    return rolled_back(f"{form} after with", clause("{0}{1}", listing([definition]), change), check)


@STATEMENTS.add(2)
def returning(scope: Scope) -> Node | None:
    table = pick_table(scope, list(scope.tables))
    form, change = _change(scope, table)
    if scope.world.large or form == "merge":
        return None
    names = (Node(field.name, needs=(field.token,)) for field in scope.some(table.fields, 3))
    return rolled_back(f"{form} returning", clause("{0} RETURNING {1}", change, listing(names, fewest=1)))


@STATEMENTS.add(6)
def copy(scope: Scope) -> Node:
    """DuckDB only runs the query: what we read back must be its result."""
    query = any_query(scope)
    file, reader = "'copy.parquet'", clause("'copy.parquet'")
    if scope.chance(0.4):
        columns = rigid_listing(Node(f"{f.name} {f.type.family.value}", needs=(f.token,)) for f in query.fields)
        options = "columns => '{0}', header_rows => 1, delim => ',', keep_empty_rows => true"
        file, reader = "'copy.csv'", clause(f"read_csv('copy.csv', {options})", columns, form="csv")
    written = f"COPY ({{0}}) TO {file}{NEXT_STATEMENT}"
    if query.rows <= scope.world.most_rows_shown:
        return Node(written + "SELECT * FROM {1}", (query.node, reader), "{0}", "copy", order_from=0)
    read = aliased(scope, clause("AS {alias}"), query.fields, query.rows)
    parts = query.node, reader, digest(read), replace(read.node, role="")
    return Node(written + "SELECT {2} FROM {1} {3}", parts, "SELECT {2} FROM ({0}) {3}", "copy")
