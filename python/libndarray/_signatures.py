"""An operator's signature and help, from the registry."""

import ast
import functools
import inspect
from typing import Any, NamedTuple

from . import _core

ARRAY = 9  # as in NDValueType
_C_ONLY = (10, 11)  # indices, and random keys


class Keyword(NamedTuple):
    name: str
    kind: int
    default: str | None
    help: str
    choices: str | None


class Description(NamedTuple):
    name: str
    aliases: list[str]
    inputs: list[str]
    help: str
    example: str
    has_several_results: bool
    keywords: list[Keyword]

    @property
    def takes_list(self) -> bool:
        return any(name.endswith("...") for name in self.inputs)

    @property
    def argument_names(self) -> list[str]:
        """Those that may be given by position."""
        return [] if self.takes_list else self.inputs + [each.name for each in self.keywords]


@functools.cache
def describe(operator: str) -> Description:
    name, aliases, inputs, text, example, several, keywords = _core.describe_operator(operator)
    own = [Keyword(*each) for each in keywords]
    return Description(name, aliases.split(), inputs.split(), text, example, several, own)


def _default_of(keyword: Keyword) -> Any:
    try:
        return ast.literal_eval(keyword.default or "None")
    except ValueError:  # it is the name of another keyword
        return None


def signature_of(operator: _core.Operator) -> inspect.Signature:
    """A required keyword shows None too, since it may follow one that has a default."""
    described = describe(operator.__name__)
    make = inspect.Parameter
    kind = make.KEYWORD_ONLY if described.takes_list else make.POSITIONAL_OR_KEYWORD
    if described.takes_list:
        parameters = [make("arrays", make.VAR_POSITIONAL)]
    else:
        parameters = [make(name, kind) for name in described.inputs]
    for keyword in described.keywords:
        if keyword.kind not in _C_ONLY:
            parameters.append(make(keyword.name, kind, default=_default_of(keyword)))
    return inspect.Signature([*parameters, make("out", make.KEYWORD_ONLY, default=None)])


def help_of(operator: _core.Operator) -> str:
    described = describe(operator.__name__)
    lines = [described.help, ""]
    for keyword in described.keywords:
        choices = f" One of: {keyword.choices}." if keyword.choices else ""
        required = " Required." if keyword.default is None else ""
        if keyword.kind not in _C_ONLY:
            lines.append(f"{keyword.name}: {keyword.help}{choices}{required}")
    return "\n".join([*lines, "out: An array to write the result to.", "", described.example])
