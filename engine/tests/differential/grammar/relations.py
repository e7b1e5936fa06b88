"""The items of FROM: tables, derived tables and joins, each within a budget of rows."""

from dataclasses import replace

from grammar.conditions import COMPARISONS, compare
from grammar.scope import RELATIONS, Query, Relation, Scope, output, reference
from sqltypes import BOOL, TEXT, Family, either, integer
from tree import Node, clause, expression, key, listing, rigid_listing
from world import Field, Table

ROLE = "relation"
JOINS = ("INNER", "INNER", "LEFT", "LEFT", "LEFT", "RIGHT", "FULL")


def aliased(scope: Scope, source: Node, fields: tuple[Field, ...], rows: int, unique: str | None = None) -> Relation:
    """`{alias}` in the source's template is where its new name goes."""
    alias = scope.name("a")
    node = replace(source, template=source.template.replace("{alias}", alias), role=ROLE, defines=(alias,))
    columns = {field.name: reference(alias, field) for field in fields}
    return Relation(node, (*columns.values(),), rows, (*columns.values(),), unique=columns.get(unique or ""))


def scan(scope: Scope, table: Table) -> Relation:
    source = Node(f"{table.name} AS {{alias}}", needs=(table.name,))
    relation = aliased(scope, source, table.fields, table.rows, table.unique)
    return (
        replace(relation, identity=(relation.unique,), no_twins=True) if table.stored and relation.unique else relation
    )


def derived(scope: Scope, query: Query, prefix: str = "") -> Relation:
    return aliased(scope, clause(prefix + "({0}) AS {alias}", query.node), query.fields, query.rows, query.unique)


def pick_table(scope: Scope, tables: list[Table]) -> Table:
    """Prefers what the statement has defined, and large tables."""
    weights = [6 if table.rows > 1000 or not table.stored else 1 if table.rows > 1 else 0.15 for table in tables]
    return scope.random.choices(tables, weights)[0]


def keyed(scope: Scope) -> Relation:
    """A relation with a unique integer column, so that a join on it adds no rows."""
    tables = [table for table in scope.tables if table.stored and table.unique]
    if tables and scope.chance(0.7):
        return scan(scope, pick_table(scope, tables))
    source = scan(scope, pick_table(scope, [table for table in scope.tables if table.stored]))
    group = scope.pick(*(column for column in source.columns if column.family is Family.INT))
    inside = replace(scope.inner(0), nesting=0).over(source)
    values = [group, *(replace(inside, columns=(), group=inside).value() for _ in range(2))]
    fields = tuple(output(scope.name("c"), value.type) for value in values)
    items = [Node(f"{{0}} AS {f.name}", (value,), defines=(f.token,)) for f, value in zip(fields, values, strict=True)]
    parts = items[0], listing(items[1:], ", {0}"), source.node, key(group)
    node = Node("SELECT {0}{1} FROM {2} GROUP BY {3}", parts, form="group by", role="query")
    return derived(scope, Query(node, fields, source.rows, fields[0].name))


def link(scope: Scope, left: tuple[Node, ...], right: tuple[Node, ...]) -> Node:
    """A condition between two sets of columns, most often an equality."""
    pairs = [(one, other) for one in left for other in right if one.family is other.family]
    if not pairs:
        return replace(scope.simple(), columns=left + right).condition()
    one, other = scope.pick(*pairs)
    if scope.chance(0.2):
        one = replace(scope.simple(), columns=left, group=None).computed(one.family)
    if scope.chance(0.1):
        other = replace(scope.simple(), columns=right, group=None).computed(other.family)
    if scope.chance(0.05):
        tests = (expression(BOOL, "({0} IS NULL)", value) for value in (one, other))
        return expression(BOOL, "({0} OR {1} AND {2})", compare(one, "=", other), *tests).named("equal or both null")
    operator = "=" if scope.chance(0.7) else scope.pick(*COMPARISONS, "IS NOT DISTINCT FROM", "IS NOT DISTINCT FROM")
    return compare(one, operator, other) if scope.chance(0.5) else compare(other, operator, one)


def _joined(left: Relation, kind: str, right: Relation, condition: Node, rows: int) -> Relation:
    second = Node("({0})", (right.node,), role=ROLE) if right.node.form.endswith("join") else right.node
    node = Node(f"{{0}} {kind} JOIN {{1}}{{2}}", (left.node, second, condition), form=f"{kind.lower()} join", role=ROLE)
    identity, no_twins = left.identity + right.identity, left.no_twins and right.no_twins
    return Relation(node, left.columns + right.columns, rows, identity, no_twins)


def _sides(scope: Scope) -> tuple[Relation, Relation, int]:
    left = replace(scope, budget=scope.budget // 2, nesting=scope.nesting - scope.pick(0, 1)).relation()
    right = replace(scope, budget=scope.budget // max(1, left.rows), nesting=scope.nesting - 1).relation()
    rows = max(left.rows * right.rows, left.rows + right.rows)
    return (left, right, rows) if scope.chance(0.6) else (right, left, rows)


def _further_conditions(scope: Scope, kind: str, columns: tuple[Node, ...], pairs: int) -> list[Node]:
    inside = replace(scope, columns=columns, rows=scope.rows * max(1, pairs), depth=1)
    if kind == "FULL":  # A subquery there may not refer to both sides.
        inside = replace(inside, nesting=0, outer=())
    return [inside.condition() for _ in range(scope.pick(0, 0, 1))]


def _can_join(scope: Scope) -> bool:
    return scope.nesting >= 0 and scope.budget >= 12


@RELATIONS.add(12)
def table(scope: Scope) -> Relation | None:
    fitting = [table for table in scope.tables if table.rows <= scope.budget]
    return scan(scope, pick_table(scope, fitting)) if fitting else None


@RELATIONS.add(0.5)
def values(scope: Scope) -> Relation:
    families = [Family.INT, scope.family()]
    rows = [[scope.literal(family) for family in families] for _ in range(scope.pick(1, 2, 3))]
    fields = tuple(output(scope.name("c"), either(row[n].type for row in rows)) for n in range(len(families)))
    names = rigid_listing(Node(field.name, defines=(field.token,)) for field in fields)
    body = listing((rigid_listing(row, "({0})") for row in rows), fewest=1)
    return aliased(scope, clause("(VALUES {0}) AS {alias} ({1})", body, names, form="values"), fields, len(rows))


@RELATIONS.add(0.3)
def series(scope: Scope) -> Relation:
    count, name = min(scope.budget, scope.pick(0, 3, 10)), scope.name("c")
    source = clause(f"range({count}) AS {{alias}} ({{0}})", Node(name, defines=(name,)), form="range")
    return aliased(scope, source, (output(name, integer(count)),), count, name)


@RELATIONS.add(5)
def derived_table(scope: Scope) -> Relation | None:
    if scope.nesting <= 0:
        return None
    return derived(scope, scope.inner(scope.budget, scope.outer).query(scope.any_shape()))


@RELATIONS.add(4)
def join(scope: Scope) -> Relation | None:
    if not _can_join(scope):
        return None
    left, right, rows = _sides(scope)
    if scope.chance(0.1):
        return _joined(left, "CROSS", right, clause(""), rows)
    kind = scope.pick(*JOINS)
    conditions = [link(scope, left.columns, right.columns) for _ in range(scope.pick(0, 1, 1, 1, 1, 1, 1, 2))]
    if len(conditions) == 2 and scope.chance(0.4):
        conditions = [expression(BOOL, "({0} OR {1})", *conditions).named("and or")]
    conditions += _further_conditions(scope, kind, left.columns + right.columns, rows)
    return _joined(left, kind, right, listing(conditions or [Node("true")], " ON {0}", " AND ", fewest=1), rows)


@RELATIONS.add(2)
def join_on_key(scope: Scope) -> Relation | None:
    """The only join that two large relations can afford."""
    if not _can_join(scope):
        return None
    left, right = replace(scope, budget=scope.budget // 2, nesting=scope.nesting - 1).relation(), keyed(scope)
    foreign = replace(scope.simple(), columns=left.columns).varying()
    rows = left.rows + right.rows
    if not right.unique or not foreign or foreign.family is not Family.INT or rows > scope.budget:
        return None
    kind = scope.pick(*JOINS)
    conditions = [compare(foreign, "=", right.unique)]
    conditions += _further_conditions(scope, kind, left.columns + right.columns, left.rows * right.rows)
    if scope.chance(0.3):
        left, right = right, left
    return _joined(left, kind, right, listing(conditions, " ON {0}", " AND ", fewest=1), rows)


@RELATIONS.add(2)
def chain_of_joins(scope: Scope) -> Relation | None:
    """Enough joins by keys for the optimiser to choose their order."""
    if not _can_join(scope) or not (left := table(replace(scope, budget=scope.budget // 2))):
        return None
    for _ in range(scope.pick(2, 3, 4)):
        right, kind = keyed(scope), scope.pick("INNER", "INNER", "INNER", "LEFT", "SEMI", "ANTI")
        foreign = replace(scope.simple(), columns=left.columns).column(Family.INT)
        if not right.unique or not foreign or right.rows > scope.budget:
            return None
        further = _further_conditions(scope, "FULL", left.columns + right.columns, left.rows * right.rows)
        conditions = listing([compare(foreign, "=", right.unique), *further], " ON {0}", " AND ", fewest=1)
        joined = _joined(left, kind, right, conditions, left.rows)
        left = replace(left, node=joined.node) if kind in ("SEMI", "ANTI") else joined
    return left


@RELATIONS.add(1)
def join_using(scope: Scope) -> Relation | None:
    if not _can_join(scope):
        return None
    one, other = (pick_table(scope, [table for table in scope.tables if table.stored]) for _ in range(2))
    pairs = scope.some([(a, b) for a in one.fields for b in other.fields if a.name == b.name], 2)
    on_key = pairs[0][0].name == "id" and (one.unique or other.unique)
    rows = max(one.rows + other.rows, 0 if on_key else one.rows * other.rows)
    if rows > scope.budget:
        return None
    mark = scope.name("using")
    names = [Node(a.name, form="using", defines=(mark + a.name,), needs=(a.token, b.token)) for a, b in pairs]
    shared = [Node(a.name, form="column", value=either([a.type, b.type]), needs=(mark + a.name,)) for a, b in pairs]
    using = listing(names, " USING ({0})", fewest=1)
    return replace(_joined(scan(scope, one), scope.pick(*JOINS), scan(scope, other), using, rows), shared=(*shared,))


@RELATIONS.add(0.6)
def lateral_join(scope: Scope) -> Relation | None:
    if not _can_join(scope) or scope.nesting <= 0:
        return None
    left = replace(scope, budget=min(scope.budget // 4, 1000), nesting=scope.nesting - 1).relation()
    inner = scope.over(left).inner(scope.budget // max(1, left.rows), left.columns)
    right = derived(scope, inner.query(scope.any_shape()), "LATERAL ")
    kind, condition = scope.pick(("CROSS", ""), ("LEFT", " ON true"))
    return _joined(left, kind, right, clause(condition, form="lateral"), left.rows * max(1, right.rows))


@RELATIONS.add(0.8)
def semi_or_anti_join(scope: Scope) -> Relation | None:
    if not _can_join(scope):
        return None
    left, right, _ = _sides(scope)
    condition = clause(" ON {0}", link(scope, left.columns, right.columns))
    return replace(left, node=_joined(left, scope.pick("SEMI", "ANTI"), right, condition, left.rows).node, shared=())


@RELATIONS.add(0.8)
def reshaped(scope: Scope) -> Relation | None:
    """PIVOT, UNPIVOT or a whole sample, of three integer columns."""
    if scope.nesting <= 0:
        return None
    shape = scope.shape(Family.INT, Family.INT, Family.INT)
    query = scope.inner(scope.budget // 2).query(shape)
    group, on, value = query.fields
    one, other = scope.name("c"), scope.name("c")
    if scope.chance(0.1):
        return aliased(
            scope, clause("({0}) AS {alias} TABLESAMPLE (100 PERCENT)", query.node), query.fields, query.rows
        )
    if scope.chance(0.5):
        template = f"({{0}}) PIVOT (max({value.name}) FOR {on.name} IN (0 AS {one}, 1 AS {other})) AS {{alias}}"
        form, fields = "pivot", (group, output(one, value.type), output(other, value.type))
    else:
        template = f"({{0}}) UNPIVOT ({one} FOR {other} IN ({on.name}, {value.name})) AS {{alias}}"
        form, fields = "unpivot", (group, output(one, either([on.type, value.type])), output(other, TEXT))
    source = Node(template, (query.node,), form=form, needs=shape.names)
    relation = aliased(scope, source, fields, 2 * query.rows)
    return replace(relation, node=replace(relation.node, defines=(*relation.node.defines, one, other)))


@RELATIONS.add(1)
def checked_keys(scope: Scope) -> Relation | None:
    """Joins that give nothing of their partners, and most often not their keys either, as when foreign keys are checked."""
    fitting = [table for table in scope.tables if table.stored and 2 * table.rows <= scope.budget]
    if not fitting or not _can_join(scope):
        return None
    facts = scan(scope, pick_table(scope, fitting))
    keys = scope.some([column for column in facts.columns if column.family is Family.INT], 2)
    node, rows = facts.node, facts.rows
    for column in keys:
        alias, first, last = scope.name("a"), scope.pick(-1000, -3, 0, 1), scope.pick(3, 10, 100, 5000)
        held = f"SELECT n FROM range({first}, {last}) AS r (n) WHERE n <> {scope.pick(0, 2, 5, 9999, 9999)}"
        if rows == facts.rows and scope.chance(0.15):
            held, rows = f"{held} UNION ALL SELECT 1", 2 * rows
        template = f"{{0}} {scope.pick('INNER', 'INNER', 'SEMI')} JOIN ({held}) AS {alias} ON {alias}.n = {{1}}"
        node = Node(template, (node, key(column)), form="checking join", role=ROLE)
    columns = tuple(column for column in facts.columns if column not in keys or scope.chance(0.2))
    return Relation(node, columns, rows, columns) if any(it.family is Family.INT for it in columns) else None
