"""The F of a block's first call, while some of its parameters lack a shape. The operator that gets
such a parameter says what the shape must be."""

import math
from collections.abc import Callable
from typing import Any

from .. import ndarray as nd
from .._core import Operator
from .._signatures import describe
from ..context import Context
from .parameter import DeferredInitializationError, Parameter

Shape = tuple[int, ...]
Rule = Callable[[str, Shape, dict[str, Any]], Shape]


class Pending:
    """Stands for such a parameter."""

    def __init__(self, parameter: Parameter, ctx: Context) -> None:
        self.parameter = parameter
        self.ctx = ctx

    def __repr__(self) -> str:
        return f"{self.parameter.name}, whose shape {self.parameter.shape} is not known"

    def __getattr__(self, name: str) -> Any:
        raise DeferredInitializationError(f"cannot use {self}: define infer_shape in its block")

    def settle(self, shape: Shape) -> nd.NDArray:
        if self.parameter._data is None:
            self.parameter.shape = shape
            self.parameter._finish_deferred_init()
        return self.parameter.data(self.ctx)


def _dense(role: str, data: Shape, given: dict[str, Any]) -> Shape:
    units = given.get("num_hidden") or 0
    inputs = math.prod(data[1:]) if given.get("flatten", True) else data[-1]
    return (units, inputs) if role == "weight" else (units,)


def _convolution(role: str, data: Shape, given: dict[str, Any]) -> Shape:
    filters, groups = given.get("num_filter") or 0, given.get("num_group", 1)
    return (filters, data[1] // groups, *given["kernel"]) if role == "weight" else (filters,)


def _deconvolution(role: str, data: Shape, given: dict[str, Any]) -> Shape:
    filters, groups = given.get("num_filter") or 0, given.get("num_group", 1)
    return (data[1], filters // groups, *given["kernel"]) if role == "weight" else (filters,)


_RULES: dict[str, Rule] = {
    "fully_connected": _dense,
    "convolution": _convolution,
    "deconvolution": _deconvolution,
    "embedding": lambda _, __, given: (given["input_dim"], given["output_dim"]),
    "BatchNorm": lambda _, data, given: (data[given.get("axis", 1)],),
    "layer_norm": lambda _, data, given: (data[given.get("axis", -1)],),
    "InstanceNorm": lambda _, data, __: (data[1],),
    "LeakyReLU": lambda _, data, __: (data[1],),
}


def _shape_by(rule: Rule, role: str, given: dict[str, Any]) -> Shape:
    try:
        return rule(role, given["data"].shape, given)
    except IndexError:
        shape = given["data"].shape
        raise ValueError(f"an input of shape {shape} has too few axes for {given[role]}") from None


class _Inferring:
    def __getattr__(self, name: str) -> Any:
        function = getattr(nd, name)
        if not isinstance(function, Operator) or describe(name).name not in _RULES:
            return function

        def call(*arguments: Any, **keywords: Any) -> Any:
            given = dict(zip(describe(name).argument_names, arguments, strict=False)) | keywords
            for role, value in given.items():
                if isinstance(value, Pending):
                    rule = _RULES[describe(name).name]
                    given[role] = value.settle(_shape_by(rule, role, given))
            return function(**given)

        return call


INFERRING = _Inferring()
