"""The registry's operators, by namespace. The wheel has a stub of this file that lists them."""

from .._core import Operator, list_operators


def operators_in(namespace: str) -> dict[str, Operator]:
    found = {}
    for name, aliases, _ in list_operators():
        for spelling in (name, *aliases.split()):
            own_namespace, _, own_name = spelling.rpartition(".")
            if own_namespace == namespace:
                found[own_name] = Operator(spelling)
    return found


globals().update(operators_in(""))
