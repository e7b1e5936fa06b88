"""A materialized view of any query, refreshed after writes to its tables. DuckDB has a plain view."""

from dataclasses import replace

from grammar.relations import scan
from grammar.scope import Scope
from grammar.statements import STATEMENTS, contents, rolled_back
from grammar.writes import delete, update
from tree import NEXT_STATEMENT, Node, clause, listing
from world import TEMPORARY, Table


def _change(scope: Scope, table: Table) -> Node:
    target = scan(scope, table)
    form = scope.pick(update, update, delete)
    change = form(replace(scope, nesting=0), table, replace(target, node=replace(target.node, role="")))
    assert change
    return change


@STATEMENTS.add(8)
def materialized_view(scope: Scope) -> Node | None:
    temporary = {name for step in scope.world.setup.children if step.form == TEMPORARY for name in step.needs}
    tables = tuple(table for table in scope.tables if table.name not in temporary)
    if not tables:
        return None
    query = replace(scope, tables=tables).query(scope.any_shape())
    uses = {name for node in query.node.walk() for name in node.needs}
    read = [table for table in tables if table.name in uses]
    if not read or uses & temporary:
        return None
    # Rows that are taken out first and put back later are inserts that keep each id unique.
    name, condition = scope.pick(*read).name, f"id % {scope.pick(2, 3, 7, 101)} = 1"
    aside = f"CREATE TABLE aside AS FROM {name} WHERE {condition}{NEXT_STATEMENT}DELETE FROM {name} WHERE {condition}"
    created = Node("CREATE MATERIALIZED VIEW made AS {0}", (query.node,), "CREATE VIEW made AS {0}", defines=("made",))
    writes = [Node(f"INSERT INTO {name} FROM aside", needs=(name,))]
    writes += [_change(scope, scope.pick(*read)) for _ in range(scope.pick(0, 1, 1, 2))]
    refresh = clause("{0}REFRESH MATERIALIZED VIEW made", listing(writes, "{0}" + NEXT_STATEMENT, NEXT_STATEMENT))
    refresh = replace(refresh, duckdb="{0}SET VARIABLE refreshed = true")
    check = contents(scope, scan(scope, Table("made", query.fields, query.rows)), query.rows)
    return rolled_back("materialized view", Node(aside, needs=(name,)), created, refresh, check)
