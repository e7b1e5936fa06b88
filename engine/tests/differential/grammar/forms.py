"""Weighted collections of the functions that make each part of a statement."""

from collections.abc import Callable
from random import Random
from typing import Generic, ParamSpec, TypeVar

Given = ParamSpec("Given")
Made = TypeVar("Made")


class Forms(Generic[Given, Made]):
    """A form gives None where it does not apply, and then another is drawn."""

    def __init__(self) -> None:
        self._forms: list[Callable[Given, Made | None]] = []
        self._weights: list[float] = []

    def add(self, weight: float) -> Callable[[Callable[Given, Made | None]], Callable[Given, Made | None]]:
        def register(form: Callable[Given, Made | None]) -> Callable[Given, Made | None]:
            self._forms.append(form)
            self._weights.append(weight)
            return form

        return register

    def draw(self, random: Random, *args: Given.args, **kwargs: Given.kwargs) -> tuple[str, Made]:
        """What a random form makes, after that form's name."""
        for _ in range(1000):
            [form] = random.choices(self._forms, self._weights)
            if (made := form(*args, **kwargs)) is not None:
                return form.__name__.replace("_", " "), made
        raise AssertionError(f"none of {[form.__name__ for form in self._forms]} applies")
