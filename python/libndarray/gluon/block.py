"""The base of all layers and networks."""

import contextlib
import importlib
import re
import textwrap
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from .. import name as names
from .. import ndarray as nd
from ..context import Context
from ..ndarray.functions import Path
from . import _changes
from ._onnx import export_onnx
from ._summary import print_summary
from .parameter import Contexts, Parameter
from .parameter_dict import ParameterDict, assign_loaded, load_named


class _Thread(threading.local):
    naming: "Block | None" = None  # the block whose name_scope is open


_thread = _Thread()


class HookHandle:
    """`detach`, or the end of a `with`, removes the hook."""

    def __init__(self, hooks: dict["HookHandle", Any], hook: Callable[..., Any]) -> None:
        self._hooks = hooks
        hooks[self] = hook
        _changes.note()

    def detach(self) -> None:
        self._hooks.pop(self, None)
        _changes.note()

    def __enter__(self) -> "HookHandle":
        return self

    def __exit__(self, *exception: Any) -> None:
        self.detach()


def _blocks_in(value: Any) -> Iterator["Block"]:
    if isinstance(value, Block):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _blocks_in(item)


class Block:
    """Derive from it, set its layers as attributes, and define `forward`. With `params`, it shares
    the parameters of another block."""

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        parent = _thread.naming
        self._has_empty_prefix = prefix == ""
        if prefix is None:
            prefix = (parent._names if parent else names.current()).get(None, self._alias()) + "_"
        if params is not None:
            self.params = ParameterDict(params.prefix, params)
        elif parent is not None:
            self.params = ParameterDict(parent.params.prefix + prefix, parent.params._shared)
        else:
            self.params = ParameterDict(prefix)
        self.prefix: str = prefix if parent is None else parent.prefix + prefix
        self._names: names.NameManager = names.NameManager()
        self._children: dict[str, Block] = {}
        self._reg_params: dict[str, Parameter] = {}
        self._forward_hooks: dict[HookHandle, Any] = {}
        self._forward_pre_hooks: dict[HookHandle, Any] = {}

    def _alias(self) -> str:
        return type(self).__name__.lower()

    @property
    def name(self) -> str:
        return self.prefix.removesuffix("_")

    def __bool__(self) -> bool:
        """Even a sequence of no layers is a block."""
        return True

    def __repr__(self) -> str:
        lines = "\n".join(f"({key}): {child}" for key, child in self._children.items())
        return f"{type(self).__name__}(\n{textwrap.indent(lines, '  ')}\n)"

    def __setattr__(self, name: str, value: Any) -> None:
        former = vars(self).get(name)
        kind = Block if isinstance(former, Block) else Parameter
        if isinstance(former, kind) and not isinstance(value, kind):
            raise TypeError(f"{name} is a {kind.__name__}, and cannot become {type(value)}")
        if isinstance(value, Block | Parameter) and "_children" not in vars(self):
            raise AttributeError(f"call super().__init__() before setting {name}")
        if isinstance(value, Block):
            self.register_child(value, name)
        elif isinstance(value, Parameter):
            self._reg_params[name] = value
            if former is not None and former not in self._reg_params.values():
                self.params._params.pop(getattr(former, "name", ""), None)
        _changes.note()
        super().__setattr__(name, value)

    def register_child(self, block: "Block", name: str | None = None) -> None:
        if not isinstance(block, Block):
            raise TypeError(f"expected a Block, but got {block!r}")
        self._children[str(len(self._children)) if name is None else name] = block
        _changes.note()

    @contextlib.contextmanager
    def name_scope(self) -> Iterator[None]:
        """Blocks that are made in it get this one's prefix, and are numbered from 0."""
        enclosing = _thread.naming
        _thread.naming = enclosing if self._has_empty_prefix else self
        try:
            yield
        finally:
            _thread.naming = enclosing

    def _descendants(self) -> Iterator["Block"]:
        yield self
        for child in self._children.values():
            yield from child._descendants()

    def _warn_of_strays(self) -> None:
        known = set(self._descendants())
        for name, value in vars(self).items():
            if any(block not in known for block in _blocks_in(value)):
                warnings.warn(
                    f"the blocks in {type(self).__name__}.{name} are not its children, and will "
                    "not be trained or saved: use nn.Sequential, or register_child",
                    stacklevel=3,
                )

    def _own_parameters(self) -> list[Parameter]:
        return [*self.params.values(), *self._reg_params.values()]

    def collect_params(self, select: str | None = None) -> ParameterDict:
        """Those of this block and all within it, or only those whose names match a pattern."""
        collected = ParameterDict(self.params.prefix)
        for block in self._descendants():
            block._warn_of_strays()
            for parameter in block._own_parameters():
                if not select or re.match(select, parameter.name):
                    collected.update({parameter.name: parameter})
        return collected

    def _collect_params_with_prefix(self, prefix: str = "") -> dict[str, Parameter]:
        """By the attributes that lead to them, as in "features.0.weight"."""
        found = {prefix + name: parameter for name, parameter in self._reg_params.items()}
        for name, parameter in self.params.items():
            if parameter not in self._reg_params.values():  # kept in a list, say
                own = prefix + name.removeprefix(self.params.prefix)
                found[prefix + name if own in found else own] = parameter
        for name, child in self._children.items():
            found.update(child._collect_params_with_prefix(f"{prefix}{name}."))
        return found

    def save_parameters(self, filename: Path, deduplicate: bool = False) -> None:
        """In MXNet's format. With `deduplicate`, a shared parameter is saved once."""
        named = self._collect_params_with_prefix()
        if deduplicate:
            named = {name: each for each, name in {p: n for n, p in named.items()}.items()}
        nd.save(filename, {name: parameter._reduce() for name, parameter in named.items()})

    def load_parameters(
        self, filename: Path, ctx: Contexts = None, *arguments: Any, **keywords: Any
    ) -> None:
        """From save_parameters, export or ParameterDict.save. After a failure nothing has changed.
        It also takes allow_missing, ignore_extra, cast_dtype and dtype_source."""
        loaded = load_named(filename)
        by_name = dict(self.collect_params().items())
        spellings = [
            self._collect_params_with_prefix(),
            {name.removeprefix(self.prefix): each for name, each in by_name.items()},
            by_name,
        ]
        named = max(spellings, key=lambda spelling: len(spelling.keys() & loaded.keys()))
        assign_loaded(named, loaded, ctx, *arguments, **keywords)

    load_params = load_parameters

    def save_params(self, filename: Path) -> None:
        """The older format, by the parameters' own names."""
        self.collect_params().save(filename, self.prefix)

    def initialize(
        self,
        init: Any = None,
        ctx: Contexts = None,
        verbose: bool = False,
        force_reinit: bool = False,
    ) -> None:
        """`init` is for the parameters that have no initializer of their own."""
        self.collect_params().initialize(init, ctx, verbose, force_reinit)

    def hybridize(self, active: bool = True, **hints: Any) -> None:
        for child in self._children.values():
            child.hybridize(active, **hints)

    def cast(self, dtype: Any) -> None:
        for child in self._children.values():
            child.cast(dtype)
        for parameter in self._own_parameters():
            parameter.cast(dtype)

    def reset_ctx(self, ctx: Context | list[Context]) -> None:
        self.collect_params().reset_ctx(ctx)

    def apply(self, fn: Callable[["Block"], Any]) -> "Block":
        """Calls the function for each block within this one, and then for this one."""
        for child in self._children.values():
            child.apply(fn)
        fn(self)
        return self

    def register_forward_pre_hook(self, hook: Callable[..., Any]) -> HookHandle:
        """hook(block, inputs) runs before each call."""
        return HookHandle(self._forward_pre_hooks, hook)

    def register_forward_hook(self, hook: Callable[..., Any]) -> HookHandle:
        """hook(block, inputs, output) runs after each call."""
        return HookHandle(self._forward_hooks, hook)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        for hook in tuple(self._forward_pre_hooks.values()):
            hook(self, args)
        result = self.forward(*args, **kwargs)
        for hook in tuple(self._forward_hooks.values()):
            hook(self, args, result)
        return result

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define forward")

    def summary(self, *inputs: Any) -> None:
        """Runs the block, and prints each layer's output shape and number of weights."""
        print_summary(self, inputs)

    def export_onnx(self, path: Path, *examples: Any, batch_axis: int | None = 0) -> None:
        """Writes what the block does to such inputs in predict mode. The batch size stays free."""
        export_onnx(self, path, examples, batch_axis)


def __getattr__(name: str) -> Any:
    """Scripts import these two from here, though they are built on this module."""
    if name not in ("HybridBlock", "SymbolBlock"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(__package__), name)
