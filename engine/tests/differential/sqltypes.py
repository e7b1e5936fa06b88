"""What is known about a value before it is computed: enough to avoid overflow and rounding."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum


class Family(Enum):
    """Types that mix without a cast. Each value names a type that holds the whole family."""

    BOOL = "BOOLEAN"
    INT = "BIGINT"
    DECIMAL = "DECIMAL(30,6)"
    DOUBLE = "DOUBLE"
    TEXT = "VARCHAR"
    DATE = "DATE"
    TIMESTAMP = "TIMESTAMP"
    # A double whose last bits may differ between right answers. Nothing may compare, sort or group it.
    APPROXIMATE = "DOUBLE PRECISION"


EXACT = tuple(family for family in Family if family is not Family.APPROXIMATE)


@dataclass(frozen=True)
class Type:
    family: Family
    bound: float = 0  # No number is larger. A double with a finite bound is a multiple of 1/8, so sums are exact.
    bits: int = 64  # An integer's type is at least so wide.
    scale: int = 0  # A decimal has at most so many places.
    listed: bool = False  # Every value is one that `values` lists, and so has the same text in both engines.

    def can_stand_for(self, other: "Type") -> bool:
        """Whether what was safe to do with `other` cannot round differently with this."""
        sums_alike = self.family is not Family.DOUBLE or self.bound <= other.bound
        return self.family is other.family and sums_alike and self.scale <= other.scale and self.listed >= other.listed


BOOL = Type(Family.BOOL)
TEXT = Type(Family.TEXT)
DATE = Type(Family.DATE)
TIMESTAMP = Type(Family.TIMESTAMP)
APPROXIMATE = Type(Family.APPROXIMATE)


def integer(bound: float, bits: int = 64) -> Type:
    return Type(Family.INT, bound, bits)


def decimal(bound: float, scale: int) -> Type:
    return Type(Family.DECIMAL, bound, scale=scale)


def either(types: Iterable[Type]) -> Type:
    """The type of a value that comes from any of `types`, which are of one family."""
    each = list(types)
    return Type(
        each[0].family,
        max(one.bound for one in each),
        min(one.bits for one in each),
        max(one.scale for one in each),
        all(one.listed for one in each),
    )
