"""A model from a file, as a block."""

import json
import os
import pathlib
from collections.abc import Sequence
from typing import Any

from .. import _absent, _core
from ..autograd import as_list
from ..base import MXNetError, OutOfScopeError
from ..context import Context
from ..ndarray.functions import Path
from . import _changes
from ._structure import ARRAY, arrays_in
from ._tracing import Traced, spliced, variable
from .hybrid import HybridBlock
from .parameter import Contexts, contexts_of


class SymbolBlock(HybridBlock):
    """Make one with SymbolBlock.imports. It can be trained like any other block."""

    _files: tuple[bytes, ...]
    _input_names: list[str]
    _order: list[int]  # where each of the model's inputs is among the arguments
    _graphs: dict[Context, tuple[object, int]]  # each with the count of changes that it has seen

    def __init__(self, outputs: Any, inputs: Any, params: Any = None) -> None:
        raise OutOfScopeError(_absent.SYMBOLS)

    @staticmethod
    def imports(
        symbol_file: Path,
        input_names: str | Sequence[str] | None,
        param_file: Path | None = None,
        ctx: Contexts = None,
    ) -> "SymbolBlock":
        """Reads MXNet's symbol.json, or an ONNX model. The names give the order of the inputs."""
        self = SymbolBlock.__new__(SymbolBlock)
        HybridBlock.__init__(self, prefix="")
        files = (symbol_file,) if param_file is None else (symbol_file, param_file)
        self._files = tuple(os.fsencode(os.path.abspath(each)) for each in files)
        first = contexts_of(ctx)[0]
        graph = self._import(first)
        own = _core.graph_inputs(graph)
        names = own if input_names is None else as_list(input_names)
        if sorted(names) != sorted(own):
            raise ValueError(f"the model's inputs are {own}, and not {names}")
        self._input_names = own
        self._replays.inputs = (tuple, (ARRAY,) * len(own))
        self._order = [names.index(name) for name in own]
        for name, value in _core.graph_parameters(graph, {}, first._place).items():
            trains = value.grad is not None
            parameter = self.params.get(name, dtype=value.dtype, differentiable=trains)
            parameter._load_init(value, ctx)
        self._graphs = {first: (graph, -1)}
        return self

    def __repr__(self) -> str:
        return f"SymbolBlock(\n  {os.fsdecode(self._files[0])}\n)"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_graphs": {}}

    def _import(self, ctx: Context) -> object:
        return _core.import_graph(self._files[0], ctx._place, *self._files[1:])

    def _graph_on(self, ctx: Context) -> object:
        """A graph serves one context, and uses the parameters' arrays in place of the file's."""
        graph, changes = self._graphs.get(ctx) or (self._import(ctx), -1)
        if changes != _changes.count:
            held = _core.graph_parameters(graph, {}, ctx._place)
            if held.keys() != self.params.keys():
                raise MXNetError(f"{os.fsdecode(self._files[0])} has changed since it was imported")
            arrays = {name: each.data(ctx) for name, each in self.params.items()}
            _core.graph_parameters(graph, arrays, ctx._place)
            self._graphs[ctx] = graph, _changes.count
        return graph

    def _traced(self, inputs: list[Traced]) -> list[Traced]:
        if not self._files[0].endswith(b".json"):
            raise MXNetError(
                "only a model from a .json file can be exported as one: use export_onnx"
            )
        content = pathlib.Path(os.fsdecode(self._files[0])).read_bytes()
        variables = {name: variable(name, each) for name, each in self.params.items()}
        return spliced(
            json.loads(content), variables | dict(zip(self._input_names, inputs, strict=True))
        )

    def _run(self, *args: Any) -> Any:
        given = arrays_in(args) or arrays_in(args, Traced)
        if len(given) != len(self._order) or not given:
            raise TypeError(f"the model takes {len(self._order)} NDArrays, but got {args!r:.80}")
        inputs = [given[position] for position in self._order]
        if isinstance(given[0], Traced):
            results: list[Any] = self._traced(inputs)
        else:
            results = _core.call_graph(self._graph_on(given[0].context), inputs)
        return results if len(results) > 1 else results[0]

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """The graph replays by itself."""
        return self._run(*args, **kwargs)
