"""Random tables, and the statements that fill and change them."""

from dataclasses import dataclass, replace
from itertools import pairwise
from random import Random

from sqltypes import Family, Type, integer
from tree import NEXT_STATEMENT, Node, clause, listing, rigid_listing
from values import INTEGERS, OTHERS, USUAL, Declared, spell

TEMPORARY = "temporary"


@dataclass(frozen=True)
class Field:
    name: str
    type: Type
    token: str  # What a reference to it needs.
    declared: Declared | None = None
    not_null: bool = False


@dataclass(frozen=True)
class Table:
    """Anything that FROM can name: a table, a view or a WITH query."""

    name: str
    fields: tuple[Field, ...]
    rows: int  # At most.
    unique: str | None = None  # A column in which no value comes twice.
    stored: bool = False  # It was made by CREATE TABLE, with `id` as its first column.
    primary_key: bool = False


@dataclass(frozen=True)
class World:
    tables: tuple[Table, ...]
    setup: Node
    large: bool

    @property
    def most_rows(self) -> int:
        """What one FROM may give."""
        return 1_000_000 if self.large else 300

    @property
    def most_pairs(self) -> int:
        """How many pairs of rows a subquery may have to try."""
        return 2_500_000 if self.large else 2_000

    @property
    def most_rows_shown(self) -> int:
        return 2_000


@dataclass(frozen=True)
class Filling:
    """A column, with the values that it draws from."""

    field: Field
    declared: Declared
    texts: list[str]
    null_share: float

    def draw(self, random: Random) -> str:
        return "NULL" if random.random() < self.null_share else spell(self.declared.family, random.choice(self.texts))


def make_world(random: Random, large: bool) -> World:
    made = [_large_table(random, f"big{n}") for n in range(random.choice([1, 1, 2]) if large else 0)]
    sizes = [random.randint(3, 6), random.randint(6, 12), random.choice([0, 0, 1, 3, 8])]
    if not large:
        sizes += [random.randint(8, 16), random.randint(12, 60)]
    made += [_small_table(random, f"t{n}", rows) for n, rows in enumerate(sizes)]
    steps = [step for _, steps in made for step in steps]
    return World(tuple(table for table, _ in made), listing(steps, separator=NEXT_STATEMENT), large)


def _fillings(random: Random, table: str) -> list[Filling]:
    fillings = []
    for declared in random.sample(INTEGERS, 2) + random.sample(OTHERS, random.randint(2, 5)):
        usual = USUAL[declared.family]
        texts = random.sample(usual, min(len(usual), random.choice([1, 3, 5, 5, 12, 12, 12, 12])))
        if random.random() < 0.3:
            texts += random.sample(declared.extremes, min(len(declared.extremes), 3))
        null_share = random.choice([0, 0, 0, 0.1, 0.1, 0.1, 0.2, 0.2, 0.2, 0.3, 0.5, 0.9])
        not_null = null_share == 0 and random.random() < 0.7
        field = Field(declared.name, declared.type_of(texts), f"{table}.{declared.name}", declared, not_null)
        fillings.append(Filling(field, declared, texts, null_share))
    return fillings


def _create(random: Random, table: Table, temporary: bool) -> Node:
    columns = [
        Node(f"{field.name} {field.declared.sql}{' NOT NULL' * field.not_null}", defines=(field.token,))
        for field in table.fields[1:]
        if field.declared
    ]
    first = "BIGINT PRIMARY KEY" if table.primary_key else random.choice(["BIGINT", "BIGINT NOT NULL", "INTEGER"])
    template = f"CREATE {'TEMPORARY ' * temporary}TABLE {table.name} (id {first}{{0}})"
    return Node(template, (listing(columns, ", {0}"),), defines=(table.name, table.fields[0].token))


def _table(name: str, fields: list[Field], rows: int, unique: bool, primary_key: bool) -> Table:
    id = Field("id", integer(rows, 32), f"{name}.id", INTEGERS[2], not_null=True)
    return Table(name, (id, *fields), rows, "id" if unique else None, stored=True, primary_key=primary_key)


def _cells(fields: list[Field], values: list[str]) -> Node:
    cells = (Node(value, needs=(field.token,)) for field, value in zip(fields, values, strict=True))
    return rigid_listing(cells, ", {0}")


def _changes(random: Random, table: Table, fillings: list[Filling]) -> list[Node]:
    changes = []
    for _ in range(random.choice([0, 0, 1, 2])):
        start = random.randint(0, table.rows)
        where = random.choice([f"id % {random.randint(3, 7)} = 1", f"id BETWEEN {start} AND {start + table.rows // 5}"])
        if random.random() < 0.4:
            changes.append(Node(f"DELETE FROM {table.name} WHERE {where}"))
        else:
            filling = random.choice(fillings)
            # An update of most rows borrows the other columns from their file.
            where = random.choice([where, f"NOT ({where})"])
            update = f"UPDATE {table.name} SET {filling.field.name} = {filling.draw(random)} WHERE {where}"
            changes.append(Node(update, needs=(filling.field.token,)))
    return changes


def _steps(table: Table, temporary: bool, steps: list[Node]) -> list[Node]:
    return [replace(step, needs=(*step.needs, table.name), form=TEMPORARY * temporary) for step in steps]


def _small_table(random: Random, name: str, count: int) -> tuple[Table, list[Node]]:
    fillings = _fillings(random, name)
    fields = [filling.field for filling in fillings]
    unique, temporary = random.random() < 0.8, random.random() < 0.25
    table = _table(name, fields, count, unique, unique and random.random() < 0.35)
    ids = list(range(count))
    if random.random() < 0.4:
        random.shuffle(ids)
    values = [(id, [filling.draw(random) for filling in fillings]) for id in ids]
    if not unique:
        values = random.choices(values, k=count) if values else []
    rows = [clause(f"({id}{{0}})", _cells(fields, cells)) for id, cells in values]
    cuts = sorted({0, count, *(random.randint(0, count) for _ in range(random.choice([0, 1, 3])))})
    inserts = [
        clause(f"INSERT INTO {name} VALUES {{0}}", listing(rows[start:end], fewest=1)) for start, end in pairwise(cuts)
    ]
    steps = [_create(random, table, temporary), *inserts, *_changes(random, table, fillings)]
    return table, _steps(table, temporary, steps)


def _formula(random: Random, filling: Filling, count: int) -> tuple[Field, str]:
    """A column as a function of the row's number `i`: scattered, in runs, or with many different values."""
    field, declared = filling.field, filling.declared
    spread = random.choice([f"i % {random.choice([1000, 30_011])}", f"i / {random.choice([20, 1000])}"])
    many = {
        Family.INT: spread if declared.bits > 8 else "i % 100",
        Family.DECIMAL: f"({spread}) * 0.01",
        Family.DOUBLE: f"CAST({spread} AS DOUBLE)",
        Family.TEXT: f"'k' || CAST({spread} AS VARCHAR)",
        Family.DATE: f"DATE '2000-01-01' + CAST({spread} AS INTEGER)",
    }
    if declared.family in many and random.random() < 0.5:
        formula = many[declared.family]
        field = replace(field, type=replace(field.type, bound=max(field.type.bound, 30_011)))
    else:
        choice = random.choice(["i", "i / 7", "i / 50000"]) + f" % {len(filling.texts)}"
        branches = (f"WHEN {n} THEN {spell(declared.family, text)}" for n, text in enumerate(filling.texts))
        formula = f"CASE {choice} {' '.join(branches)} END"
    if filling.null_share:
        present = random.choice(["i % 11 > 0", "i % 3 = 0", f"i >= {count // 2}", f"i >= {count}", "i < 1000"])
        formula = f"CASE WHEN {present} THEN {formula} END"
    return field, formula


def _large_table(random: Random, name: str) -> tuple[Table, list[Node]]:
    count, more = random.randrange(300_000, 450_001, 10_000), random.choice([10, 1000, 5000])
    fillings = _fillings(random, name)[:5]
    columns = [_formula(random, filling, count) for filling in fillings]
    fields, formulas = [field for field, _ in columns], [formula for _, formula in columns]
    temporary = random.random() < 0.1
    table = _table(name, fields, count + more, unique=True, primary_key=random.random() < 0.15)
    inserts = [
        clause(f"INSERT INTO {name} SELECT i{{0}} FROM range({start}, {end}) AS r (i)", _cells(fields, formulas))
        for start, end in [(0, count), (count, count + more)]
    ]
    changes = _changes(random, table, fillings) if random.random() < 0.5 else []
    return table, _steps(table, temporary, [_create(random, table, temporary), *inserts, *changes])
