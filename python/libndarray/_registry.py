"""Classes that scripts may ask for by name, as in Trainer(params, "adam")."""

import json
from collections.abc import Callable
from typing import Any, Generic, TypeVar

Kind = TypeVar("Kind")
Class = TypeVar("Class", bound=type)


class Registry(Generic[Kind]):
    def __init__(self, noun: str) -> None:
        self._noun = noun
        self.classes: dict[str, Callable[..., Kind]] = {}

    def register(self, kind: Class) -> Class:
        """A decorator, which makes a class known by its name in lower case."""
        return self.alias()(kind)

    def alias(self, *names: str) -> Callable[[Class], Class]:
        def register(kind: Class) -> Class:
            self.classes.update({name.lower(): kind for name in (kind.__name__, *names)})
            return kind

        return register

    def create(self, name: Kind | str, /, *arguments: Any, **keywords: Any) -> Kind:
        """From a name, or from the JSON that describes one. An instance is returned as it is."""
        if not isinstance(name, str):
            return name
        if name.startswith("["):
            name, keywords = json.loads(name)
        elif name.startswith("{"):
            keywords = json.loads(name)
            name = keywords.pop(self._noun)
        if str(name).lower() not in self.classes:
            known = ", ".join(sorted(self.classes))
            raise ValueError(f"there is no {self._noun} {name!r}; there are: {known}")
        return self.classes[str(name).lower()](*arguments, **keywords)
