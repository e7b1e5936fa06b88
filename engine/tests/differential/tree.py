"""The tree that tables and statements are made of. It renders to both dialects, and tells how it may be shrunk."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from sqltypes import Family, Type

NEXT_STATEMENT = ";\n"


@dataclass(frozen=True, eq=False)
class Node:
    """SQL with `{0}`, `{1}`, ... where its children go. A node that stands in several places is shrunk in all."""

    template: str
    children: tuple["Node", ...] = ()
    duckdb: str | None = None  # The template for DuckDB, if it differs.
    form: str = ""  # Names the node in a find's signature.
    value: Type | None = None  # Set for an expression.
    role: str = ""  # A descendant of the same role can take the node's place.
    defines: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()  # The node goes when nothing defines one of these any more.
    order_from: int | None = None  # The child that tells how the rows are sorted.

    # A list has a separator. Its template takes the joined children, and it vanishes when there are none.
    separator: str | None = None
    fewest: int = 0
    rigid: bool = False  # Elements go only with what they need, as those that make an order total.

    @property
    def type(self) -> Type:
        assert self.value, f"{self.template} is no expression"
        return self.value

    @property
    def family(self) -> Family:
        return self.type.family

    def named(self, form: str) -> "Node":
        return replace(self, form=form)

    def render(self, for_duckdb: bool = False) -> str:
        template = self.duckdb if for_duckdb and self.duckdb is not None else self.template
        parts = [child.render(for_duckdb) for child in self.children]
        if self.separator is None:
            return template.format(*parts)
        return template.format(self.separator.join(parts)) if parts else ""

    def walk(self) -> Iterator["Node"]:
        """The node and its descendants, parents first."""
        waiting = [self]
        while waiting:
            node = waiting.pop()
            yield node
            waiting.extend(reversed(node.children))

    def sort_columns(self) -> list[str]:
        """The result's columns whose sequence is settled by ORDER BY."""
        if self.order_from is None:
            return []
        child = self.children[self.order_from]
        if not child.rigid:
            return child.sort_columns()
        return [name for node in child.walk() for name in node.needs]


def expression(type: Type, template: str, *children: Node, duckdb: str | None = None) -> Node:
    return Node(template, children, duckdb, value=type)


def clause(template: str, *children: Node, duckdb: str | None = None, form: str = "") -> Node:
    return Node(template, children, duckdb, form)


def listing(children: Iterable[Node], template: str = "{0}", separator: str = ", ", fewest: int = 0) -> Node:
    return Node(template, tuple(children), separator=separator, fewest=fewest)


def rigid_listing(children: Iterable[Node], template: str = "{0}", fewest: int = 0) -> Node:
    return Node(template, tuple(children), separator=", ", fewest=fewest, rigid=True)


def optional(child: Node | None) -> Node:
    return listing([child] if child else [])


def key(value: Node, direction: str = "") -> Node:
    """A key of ORDER BY or GROUP BY. It must not be a literal, which would be read as a position."""
    return Node("{0}" + direction, (value,), role="key")
