"""Parameters by their full names, and their files."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from .. import ndarray as nd
from ..base import MismatchError
from ..context import Context, cpu
from ..ndarray.functions import Path
from ..ndarray.ndarray import NDArray, dtype_name
from .parameter import Constant, Contexts, Parameter


def load_named(filename: Path) -> dict[str, NDArray]:
    with cpu():
        loaded = nd.load(filename)
    if isinstance(loaded, list) and loaded:
        raise ValueError(f"the arrays in {filename} have no names")
    return {re.sub("^(arg|aux):", "", name): loaded[name] for name in loaded}


def assign_loaded(
    parameters: Mapping[str, Parameter],
    loaded: Mapping[str, NDArray],
    ctx: Contexts = None,
    allow_missing: bool = False,
    ignore_extra: bool = False,
    cast_dtype: bool = False,
    dtype_source: str = "current",
) -> None:
    """Checks everything before it writes anything. A shared parameter needs only one name."""
    if dtype_source not in ("current", "saved"):
        raise ValueError(f"dtype_source must be current or saved, but got {dtype_source!r}")
    found = {parameters[name]: loaded[name] for name in loaded if name in parameters}
    missing = [name for name in parameters if parameters[name] not in found]
    extra = [name for name in loaded if name not in parameters]
    if missing and (not allow_missing or not found):
        hint = "allow_missing=True leaves them as they are" if found else f"it has {extra[:5]}"
        raise MismatchError(f"the file lacks the parameters {missing[:5]}: {hint}")
    if extra and not ignore_extra:
        raise MismatchError(
            f"the network lacks the file's {extra[:5]}: ignore_extra=True skips them"
        )
    for parameter, value in found.items():
        parameter._check_can_load(value, cast_dtype)
    for parameter, value in found.items():
        parameter._load_init(value, ctx, cast_dtype and dtype_source == "saved")


def _merge_attribute(parameter: Parameter, name: str, value: Any) -> None:
    """A second layer may know more of a shared parameter than the first did."""
    if name == "shape":
        parameter.shape = [value] if isinstance(value, int) else value
    elif name == "dtype" and dtype_name(value) != dtype_name(parameter.dtype):
        raise MismatchError(f"{parameter.name} is {dtype_name(parameter.dtype)}, and not {value}")
    elif name == "init" and parameter.init is None:
        parameter.init = value


class ParameterDict:
    """`get` puts the prefix before a name, and takes what it can from the shared dict."""

    def __init__(self, prefix: str = "", shared: "ParameterDict | None" = None) -> None:
        self.prefix = prefix
        self._shared = shared
        self._params: dict[str, Parameter] = {}

    def __repr__(self) -> str:
        lines = "\n".join(f"  {parameter}" for parameter in self.values())
        return f"{self.prefix} (\n{lines}\n)".lstrip()

    def __getitem__(self, name: str) -> Parameter:
        return self._params[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._params)

    def items(self) -> Any:
        return self._params.items()

    def keys(self) -> Any:
        return self._params.keys()

    def values(self) -> Any:
        return self._params.values()

    def _find(self, name: str) -> Parameter | None:
        if name not in self._params and self._shared is not None and name in self._shared:
            self._params[name] = self._shared[name]
        return self._params.get(name)

    def get(self, name: str, **kwargs: Any) -> Parameter:
        """The parameter of this name. If there is none, it makes one from the keywords."""
        name = self.prefix + name
        parameter = self._find(name)
        if parameter is None:
            self._params[name] = Parameter(name, **kwargs)
            return self._params[name]
        for keyword, value in kwargs.items():
            if value is not None:
                _merge_attribute(parameter, keyword, value)
        return parameter

    def get_constant(self, name: str, value: Any = None) -> Parameter:
        name = self.prefix + name
        if self._find(name) is None:
            if value is None:
                raise KeyError(f"there is no constant {name!r}, and no value to make one from")
            self._params[name] = Constant(name, value)
        return self._params[name]

    def update(self, other: Any) -> None:
        for name, parameter in other.items():
            if self._params.setdefault(name, parameter) is not parameter:
                raise ValueError(f"two parameters are named {name!r}: give their blocks prefixes")

    def initialize(
        self,
        init: Any = None,
        ctx: Contexts = None,
        verbose: bool = False,
        force_reinit: bool = False,
    ) -> None:
        """`init` is for the parameters that have no initializer of their own."""
        for parameter in self.values():
            parameter.initialize(None, ctx, init, force_reinit)

    def zero_grad(self) -> None:
        for parameter in self.values():
            parameter.zero_grad()

    def reset_ctx(self, ctx: Contexts) -> None:
        for parameter in self.values():
            parameter.reset_ctx(ctx)

    def list_ctx(self) -> list[Context]:
        return list(dict.fromkeys(ctx for each in self.values() for ctx in each.list_ctx()))

    def setattr(self, name: str, value: Any) -> None:
        """Sets an attribute, such as grad_req or lr_mult, of each parameter."""
        for parameter in self.values():
            setattr(parameter, name, value)

    def _without_prefix(self, prefix: str) -> dict[str, Parameter]:
        for name in self:
            if not name.startswith(prefix):
                raise ValueError(f"{name!r} does not start with the prefix {prefix!r}")
        return {name.removeprefix(prefix): self[name] for name in self}

    def save(self, filename: Path, strip_prefix: str = "") -> None:
        named = self._without_prefix(strip_prefix)
        nd.save(filename, {name: parameter._reduce() for name, parameter in named.items()})

    def load(self, filename: Path, *arguments: Any, **keywords: Any) -> None:
        """The rest of the arguments are those of load_dict."""
        self.load_dict(load_named(filename), *arguments, **keywords)

    def load_dict(
        self,
        param_dict: Mapping[str, NDArray],
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        restore_prefix: str = "",
        **casting: Any,
    ) -> None:
        named = self._without_prefix(restore_prefix)
        assign_loaded(named, param_dict, ctx, allow_missing, ignore_extra, **casting)
