"""The other trees that a tree can become, without its answer ceasing to be the only right one."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from random import Random

from tree import Node
from values import like, simplest


def _rebuilt(root: Node, change: Callable[[Node, list[Node | None]], Node | None]) -> Node | None:
    """Applies `change` to each node and its changed children. A shared node stays shared."""
    done: dict[Node, Node | None] = {}

    def visit(node: Node) -> Node | None:
        if node not in done:
            done[node] = change(node, [visit(child) for child in node.children])
        return done[node]

    return visit(root)


def _with_children(node: Node, children: list[Node | None]) -> Node | None:
    """A list does without a child that is gone, as long as it has enough. Any other node goes with it."""
    kept = tuple(child for child in children if child)
    if kept == node.children:
        return node
    if len(kept) < (len(children) if node.separator is None else node.fewest):
        return None
    if node.role == "key" and kept[0].form == "literal":
        return None
    return replace(node, children=kept)


def defined(root: Node) -> set[str]:
    return {name for node in root.walk() for name in node.defines}


def without(root: Node, is_gone: Callable[[Node], bool]) -> Node | None:
    return _rebuilt(root, lambda node, children: None if is_gone(node) else _with_children(node, children))


def with_other_literals(random: Random, root: Node) -> Node:
    def change(node: Node, children: list[Node | None]) -> Node | None:
        if node.form == "literal" and random.random() < 0.3:
            return like(random, node)
        return replace(node, children=tuple(child for child in children if child))

    return _rebuilt(root, change) or root


def substituted(root: Node, old: Node, new: Node) -> Node | None:
    if old.value and new.form == "literal" and any(node.role == "key" and old in node.children for node in root.walk()):
        return None
    return _rebuilt(root, lambda node, children: new if node is old else _with_children(node, children))


def repaired(root: Node | None, given: set[str]) -> Node | None:
    """Removes what refers to something that is gone, and then what refers to that."""
    while root:
        known = given | defined(root)
        if all(name in known for node in root.walk() for name in node.needs):
            return root
        root = without(root, lambda node, known=known: not known.issuperset(node.needs))  # type: ignore[misc]
    return None


def editable(root: Node) -> list[Node]:
    """Each node that is not within a rigid list, parents first."""
    found = [root]
    for child in () if root.rigid else root.children:
        found += editable(child)
    return found


def _dropping(root: Node, elements: tuple[Node, ...]) -> Node | None:
    """Whatever defines the same names goes too, as a column does from both sides of a union."""
    names = {name for element in elements for name in element.defines}
    return without(root, lambda node: node in elements or not names.isdisjoint(node.defines))


def _stands_for(candidate: Node, node: Node) -> bool:
    if node.value:
        return candidate.value is not None and candidate.value.can_stand_for(node.value)
    return node.role not in ("", "key") and candidate.role == node.role


def smaller(root: Node, node: Node) -> Iterator[Node | None]:
    """The trees that differ from `root` at `node`, the boldest first. They are not yet repaired."""
    if node.separator is not None and not node.rigid:
        size = len(node.children)
        while size:
            if len(node.children) - size >= node.fewest:
                for start in range(0, len(node.children), size):
                    elements = node.children[start : start + size]
                    if any(element.defines for element in elements):
                        yield _dropping(root, elements)
                    else:
                        rest = node.children[:start] + node.children[start + size :]
                        yield substituted(root, node, replace(node, children=rest))
            size //= 2
    if node.value and node.children:
        yield from (substituted(root, node, literal) for literal in simplest(node.family))
    if node.value or node.role:
        descendants = dict.fromkeys(editable(node)[1:])
        yield from (substituted(root, node, other) for other in descendants if _stands_for(other, node))
