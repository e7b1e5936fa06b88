"""The values that tables and literals hold. They are few, so that joins match and groups form."""

import math
from dataclasses import dataclass
from random import Random

from sqltypes import Family, Type
from tree import Node

USUAL = {
    Family.BOOL: ["true", "false"],
    Family.INT: ["0", "1", "1", "2", "2", "3", "4", "5", "7", "10", "-1", "-3"],
    Family.DECIMAL: ["0.00", "1.00", "2.00", "0.50", "1.50", "2.25", "-0.50", "-2.50", "0.01", "3.33", "99.99"],
    Family.DOUBLE: ["0.0", "-0.0", "1.0", "2.0", "0.5", "1.5", "2.5", "-1.0", "-2.5", "0.125", "100.0"],
    Family.TEXT: ["", "a", "a", "b", "ab", "abc", "A", "B", "é", "10", "-3"],
    Family.DATE: ["2024-01-31", "2024-02-29", "2024-03-01", "2023-12-31", "2024-01-01", "1970-01-01", "1969-12-31"],
    Family.TIMESTAMP: [
        "2024-01-31 00:00:00",
        "2024-02-29 12:30:45",
        "2024-02-29 00:00:00",
        "2023-12-31 23:59:59.999999",
        "1970-01-01 00:00:00",
        "1969-12-31 23:59:59.5",
        "2024-03-29 23:00:00",
        "2024-03-30 01:00:00",
    ],
}
LONG_TEXT = "more than twelve bytes"
EXTREME = {
    Family.BOOL: ["true"],
    Family.INT: ["127", "128", "-129", "32768", "2147483647", "-2147483649", "9223372036854775807"],
    Family.DECIMAL: ["999.99", "-999.995", "0.000001", "12345678901234567.89"],
    Family.DOUBLE: ["NaN", "Infinity", "-Infinity", "1e300", "-1e300", "5e-324", "0.1", "9007199254740992"],
    Family.TEXT: [" a ", "日本語", "🙂", "Éa", "a%", "a_b", "it's", 'a,"b"', LONG_TEXT, LONG_TEXT + "!", "z" * 70],
    Family.DATE: ["9999-12-31", "0100-01-01", "1582-10-10", "2262-04-12"],
    Family.TIMESTAMP: ["9999-12-31 23:59:59.999999", "0100-01-01 00:00:00", "2262-04-12 00:00:00"],
}


@dataclass(frozen=True)
class Declared:
    """A column's type, and the name that columns of it have in every table, so that USING finds them."""

    name: str
    sql: str
    family: Family
    extremes: tuple[str, ...]
    bits: int = 64
    scale: int = 0

    def type_of(self, texts: list[str]) -> Type:
        return Type(self.family, max(_bound(self.family, text) for text in texts), self.bits, self.scale, listed=True)


def _integers(name: str, sql: str, bits: int) -> Declared:
    limit = 2 ** (bits - 1)
    return Declared(name, sql, Family.INT, (str(limit - 1), str(limit - 2), str(-limit)), bits)


def _decimals(name: str, digits: int, scale: int) -> Declared:
    largest = "9" * (digits - scale) + "." + "9" * scale
    extremes = (largest, "-" + largest, "0." + "1".zfill(scale))
    return Declared(name, f"DECIMAL({digits},{scale})", Family.DECIMAL, extremes, scale=scale)


def _whole_family(name: str, family: Family) -> Declared:
    return Declared(name, family.value, family, tuple(EXTREME[family]))


INTEGERS = [_integers("i8", "TINYINT", 8), _integers("i16", "SMALLINT", 16)]
INTEGERS += [_integers("i32", "INTEGER", 32), _integers("i64", "BIGINT", 64)]
OTHERS = [
    _decimals("d5", 5, 2),
    _decimals("d12", 12, 3),
    _decimals("d26", 26, 6),
    _whole_family("f", Family.DOUBLE),
    _whole_family("s", Family.TEXT),
    _whole_family("s2", Family.TEXT),
    _whole_family("b", Family.BOOL),
    _whole_family("dt", Family.DATE),
    _whole_family("ts", Family.TIMESTAMP),
]


def _bound(family: Family, text: str) -> float:
    if family is Family.DOUBLE and text in EXTREME[family]:
        return math.inf
    return abs(float(text)) if family in (Family.INT, Family.DECIMAL, Family.DOUBLE) else 0


def spell(family: Family, text: str) -> str:
    match family:
        case Family.TEXT:
            return "'" + text.replace("'", "''") + "'"
        case Family.DOUBLE | Family.APPROXIMATE:
            return f"'{text}'::DOUBLE"
        case Family.DATE | Family.TIMESTAMP:
            return f"{family.value} '{text}'"
        case _:
            return f"({text})" if text.startswith("-") else text


def literal(family: Family, text: str) -> Node:
    sql = spell(family, text)
    scale = len(text.partition(".")[2]) if family is Family.DECIMAL else 0
    # DuckDB would give an integer the type of the other operand, and then overflow sooner than we do.
    duckdb = f"{sql}::BIGINT" if family is Family.INT else None
    return Node(sql, (), duckdb, "literal", Type(family, _bound(family, text), scale=scale, listed=True))


def null(family: Family) -> Node:
    return Node(f"CAST(NULL AS {family.value})", form="literal", value=Type(family, listed=True))


def simplest(family: Family) -> list[Node]:
    """What the shrinker tries in place of an expression."""
    texts = {Family.BOOL: ["true", "false"], Family.INT: ["1"], Family.APPROXIMATE: ["1"]}.get(family)
    return [*(literal(family, text) for text in texts or USUAL[family][2:3]), null(family)]


def like(random: Random, old: Node) -> Node:
    """A literal of the same type that is no larger, so that the bounds of the expressions around it hold."""
    usual = [literal(old.family, text) for text in USUAL.get(old.family, [])]
    fitting = [new for new in usual if new.type.bound <= old.type.bound and new.type.scale == old.type.scale]
    return random.choice(fitting or [old])


def any_literal(random: Random, family: Family) -> Node:
    draw = random.random()
    if draw < 0.03:
        return null(family)
    return literal(family, random.choice((EXTREME if draw < 0.12 else USUAL)[family]))
