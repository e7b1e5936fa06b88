"""Statements that define something in the catalog, and then use it."""

from dataclasses import replace

from grammar.arithmetic import tame
from grammar.relations import scan
from grammar.scope import Scope
from grammar.statements import STATEMENTS, any_query, contents, over_small_table, rolled_back, select
from sqltypes import Family, integer
from tree import Node, clause
from world import Table


@STATEMENTS.add(2)
def view(scope: Scope) -> Node:
    query = replace(scope, budget=scope.budget // 2).query(scope.any_shape())
    table = Table(scope.name("v"), query.fields, query.rows, query.unique)
    uses = {name for node in query.node.walk() for name in node.needs}
    temporary = scope.chance(0.3) or any(step.form and uses & {*step.defines} for step in scope.world.setup.children)
    template = f"CREATE {'TEMPORARY ' * temporary}VIEW {table.name} AS {{0}}"
    check = select(replace(scope, tables=(*scope.tables, table, table)))
    assert check
    return rolled_back("view", Node(template, (query.node,), defines=(table.name,)), check)


@STATEMENTS.add(2)
def create_table_as(scope: Scope) -> Node:
    query = any_query(scope)
    template = f"CREATE {scope.pick('', '', 'TEMPORARY ')}TABLE made AS {{0}}"
    check = contents(scope, scan(scope, Table("made", query.fields, query.rows)), query.rows)
    return rolled_back("create table as", Node(template, (query.node,), defines=("made",)), check)


@STATEMENTS.add(1)
def table_in_schema(scope: Scope) -> Node:
    query = any_query(scope)
    made = Node("CREATE TABLE other.made AS {0}", (query.node,), defines=("other.made",))
    check = select(replace(scope, tables=(*scope.tables, *[Table("other.made", query.fields, query.rows)] * 3)))
    assert check
    return rolled_back("table in schema", clause("CREATE SCHEMA other"), made, check)


@STATEMENTS.add(1)
def macro(scope: Scope) -> Node | None:
    relation, inside = over_small_table(scope)
    arguments = [inside.value() for _ in range(2)]
    parameters = tuple(Node(f"p{n}", form="parameter", value=value.type) for n, value in enumerate(arguments))
    body = replace(inside, columns=parameters, depth=2).value()
    if relation.rows > scope.world.most_rows_shown:
        return None
    call = clause("SELECT m({0}, {1}) AS c FROM {2}", *arguments, relation.node)
    return rolled_back("macro", clause("CREATE MACRO m(p0, p1) AS {0}", body), call)


@STATEMENTS.add(1)
def stored_interval(scope: Scope) -> Node | None:
    relation, inside = over_small_table(scope)
    if relation.rows > scope.world.most_rows_shown:
        return None
    counts = [clause("CAST({0} AS INTEGER)", tame(inside.value(Family.INT), 1000)) for _ in range(3)]
    length = "INTERVAL 1 MONTH * {0} + INTERVAL 1 DAY * {1} + INTERVAL 1 MINUTE * {2}"
    made = clause(f"CREATE TABLE made AS SELECT {length} AS length FROM {{3}}", *counts, relation.node)
    check = clause("SELECT TIMESTAMP '2024-01-15 12:00:00' + length AS c FROM made")
    return rolled_back("stored interval", made, check)


@STATEMENTS.add(1)
def check_constraint(scope: Scope) -> Node:
    """Only the rows that pass are inserted, so a refusal is a fault."""
    relation, inside = over_small_table(scope)
    value = tame(inside.value(Family.INT))
    condition = replace(inside, columns=(Node("n", form="column", value=integer(1e6)),)).condition()
    created = clause("CREATE TABLE made (n BIGINT CHECK ({0}))", condition)
    rows = "(SELECT CAST({0} AS BIGINT) AS n FROM {1}) AS given WHERE ({2}) IS NOT FALSE"
    inserted = clause(f"INSERT INTO made SELECT n FROM {rows}", value, relation.node, condition)
    return rolled_back("check", created, inserted, clause("SELECT count(*) AS c, min(n) AS least FROM made"))
