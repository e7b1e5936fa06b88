"""What a part of a statement may refer to and cost, and the collections of forms that it draws from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from random import Random
from typing import TypeVar

from grammar.forms import Forms
from sqltypes import EXACT, Family, Type
from tree import Node
from values import any_literal
from world import Field, Table, World

T = TypeVar("T")


@dataclass(frozen=True)
class Relation:
    """An item of FROM."""

    node: Node
    columns: tuple[Node, ...]
    rows: int  # At most.
    identity: tuple[Node, ...]  # Rows that agree in these agree in all columns.
    no_twins: bool = False  # No two rows agree in `identity`.
    unique: Node | None = None  # A column in which no value comes twice, however the statement is shrunk.
    shared: tuple[Node, ...] = ()  # The columns of USING, which only this relation's own select may name.


@dataclass(frozen=True)
class Query:
    node: Node
    fields: tuple[Field, ...]
    rows: int  # At most.
    unique: str | None = None
    sortable: bool = True  # ORDER BY may follow.
    source: "Scope | None" = None  # What ORDER BY may use besides the select list.


@dataclass(frozen=True)
class Shape:
    """The columns that a query is asked for. A family of None leaves the choice to the query."""

    names: tuple[str, ...]
    families: tuple[Family | None, ...]

    @property
    def role(self) -> str:
        return f"query {self.names[0]}"


@dataclass
class Windows:
    """The windows of one select."""

    relation: Relation | None  # None above GROUP BY, where no total order is known.
    named: list[Node] = field(default_factory=list)
    numbers_rows: bool = False


@dataclass(frozen=True)
class Scope:
    random: Random
    counter: Iterator[int]
    world: World
    tables: tuple[Table, ...]
    budget: int  # The most rows that a FROM here may give.
    nesting: int  # How many more queries may stand within each other.
    depth: int = 2  # How many more operators may.
    columns: tuple[Node, ...] = ()
    outer: tuple[Node, ...] = ()
    rows: int = 1  # How often an expression here is evaluated, at most.
    group: "Scope | None" = None  # What aggregates see, if they are allowed.
    windows: Windows | None = None

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def pick(self, *choices: T) -> T:
        return self.random.choice(choices)

    def some(self, choices: Sequence[T], most: int) -> list[T]:
        return self.random.sample(choices, min(len(choices), self.random.randint(1, most)))

    def name(self, prefix: str) -> str:
        """A name that nothing else in the statement has."""
        return f"{prefix}{next(self.counter)}"

    def shape(self, *families: Family | None) -> Shape:
        return Shape(tuple(self.name("c") for _ in families), families)

    def any_shape(self) -> Shape:
        return self.shape(self.pick(Family.INT, None), *[None] * self.pick(0, 1, 1, 2, 3))

    def over(self, relation: Relation) -> "Scope":
        return replace(self, columns=relation.columns, rows=self.rows * max(1, relation.rows))

    def simple(self) -> "Scope":
        """For expressions without subqueries, windows or outer columns."""
        return replace(self, nesting=0, outer=(), windows=None, depth=min(self.depth, 1))

    def family(self) -> Family:
        """A family, most likely one that there are columns of."""
        if self.group:
            return self.group.family()
        return self.pick(*self.columns).family if self.columns and self.chance(0.9) else self.pick(*EXACT)

    def literal(self, family: Family) -> Node:
        return any_literal(self.random, family)

    def column(self, family: Family) -> Node | None:
        columns = self.outer if self.outer and self.chance(0.12) else self.columns
        fitting = [column for column in columns if column.family is family]
        return self.pick(*fitting) if fitting else None

    def value(self, family: Family | None = None) -> Node:
        """A random expression."""
        family = family or self.family()
        if self.windows and self.chance(0.25):
            return self.draw(WINDOWS, family)
        column = self.column(family)
        if self.group and self.chance(0.4 if column else 0.75) and family is not Family.APPROXIMATE:
            return self.draw(AGGREGATES, family)
        if family is Family.APPROXIMATE or (self.depth > 0 and self.chance(0.35 if column else 0.7)):
            return self.computed(family)
        return column if column and self.chance(0.95) else self.literal(family)

    def operand(self, family: Family) -> Node:
        """An expression that is often a literal, as second operands are."""
        return self.literal(family) if self.chance(0.5) else self.value(family)

    def computed(self, family: Family) -> Node:
        return replace(self, depth=self.depth - 1).draw(SCALARS[family], family)

    def condition(self) -> Node:
        return self.computed(Family.BOOL) if self.chance(0.95) else self.value(Family.BOOL)

    def varying(self) -> Node | None:
        """An expression that can be a key of ORDER BY or GROUP BY."""
        value = self.value()
        return value if any(node in self.columns for node in value.walk()) else None

    def draw(self, forms: "Forms[[Scope, Family], Node]", family: Family) -> Node:
        form, node = forms.draw(self.random, self, family)
        return node if node.form else node.named(form)

    def relation(self) -> Relation:
        return RELATIONS.draw(self.random, self)[1]

    def query(self, shape: Shape) -> Query:
        return QUERIES.draw(self.random, self, shape)[1]

    def inner(self, budget: int, outer: tuple[Node, ...] = ()) -> "Scope":
        """The scope of a query within this one."""
        rows = self.rows if outer else 1
        return Scope(self.random, self.counter, self.world, self.tables, budget, self.nesting - 1, 1, (), outer, rows)


SCALARS: dict[Family, Forms[[Scope, Family], Node]] = {family: Forms() for family in Family}
AGGREGATES: Forms[[Scope, Family], Node] = Forms()
WINDOWS: Forms[[Scope, Family], Node] = Forms()
RELATIONS: Forms[[Scope], Relation] = Forms()
QUERIES: Forms[[Scope, Shape], Query] = Forms()

ScalarForm = Callable[[Scope, Family], Node | None]


def scalar(weight: float, *families: Family) -> Callable[[ScalarForm], ScalarForm]:
    """Adds a form of expression that can give any of `families`."""

    def register(form: ScalarForm) -> ScalarForm:
        for family in families:
            SCALARS[family].add(weight)(form)
        return form

    return register


def reference(alias: str, field: Field) -> Node:
    return Node(f"{alias}.{field.name}", form="column", value=field.type, needs=(alias, field.token))


def output(name: str, type: Type) -> Field:
    return Field(name, type, token=name)
