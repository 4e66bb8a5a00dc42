"""The F of HybridBlock.export, whose operators compute nothing, and make MXNet's symbol.json."""

import itertools
import json
import numbers
from collections.abc import Callable, Sequence
from typing import Any

from .._conversions import check_is_hint
from .._core import Operator
from .._signatures import ARRAY, Description, describe
from ..base import MXNetError
from ..ndarray.ndarray import NDArray, dtype_name
from .parameter import Parameter

_NAMESPACES = ("random", "linalg", "contrib")
_PRIVATE = {"zeros", "ones", "full", "arange", "linspace", "eye"}
_WITH_SCALARS = {"add": "plus", "subtract": "minus", "multiply": "mul", "divide": "div"}
_WITH_SCALARS |= {"modulo": "mod", "power": "power"}
_MIRRORED = {"greater": "lesser", "greater_equal": "lesser_equal"}
_MIRRORED |= {later: earlier for earlier, later in _MIRRORED.items()}
_serials = itertools.count()


class Node:
    def __init__(self, op: str, name: str, inputs: "list[Traced]", attrs: dict[str, str]) -> None:
        self.serial = next(_serials)
        self.op = op
        self.name = name
        self.inputs = inputs
        self.attrs = attrs
        self.parameter: Parameter | None = None


def _binary(name: str, is_reflected: bool = False) -> Callable[..., Any]:
    return lambda own, other: _apply(name, (other, own) if is_reflected else (own, other), {})


class Traced:
    """One output of a node. As in MXNet's symbols, it has neither a shape nor values."""

    def __init__(self, node: Node, position: int = 0) -> None:
        self.node = node
        self.position = position

    __add__ = __radd__ = _binary("add")
    __mul__ = __rmul__ = _binary("multiply")
    __sub__, __rsub__ = _binary("subtract"), _binary("subtract", True)
    __truediv__, __rtruediv__ = _binary("divide"), _binary("divide", True)
    __mod__, __rmod__ = _binary("modulo"), _binary("modulo", True)
    __pow__, __rpow__ = _binary("power"), _binary("power", True)
    __lt__, __le__ = _binary("lesser"), _binary("lesser_equal")
    __gt__, __ge__ = _binary("greater"), _binary("greater_equal")
    __eq__, __ne__ = _binary("equal"), _binary("not_equal")

    def __neg__(self) -> Any:
        return _apply("negative", (self,), {})

    def __abs__(self) -> Any:
        return _apply("abs", (self,), {})

    def _refuse_write(self, other: Any) -> Any:
        raise _refusal("a write in place, such as +=")

    __iadd__ = __isub__ = __imul__ = __itruediv__ = __imod__ = _refuse_write

    def __len__(self) -> int:
        raise _refusal("an array's length")

    def __bool__(self) -> bool:
        raise _refusal("a branch on an array")

    def __getitem__(self, key: Any) -> Any:
        raise _refusal("square brackets, but it can have slice_axis")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        methods = {"flatten", "squeeze", "expand_dims", "astype", "copy"}
        if name not in methods and not isinstance(getattr(NDArray, name), Operator):
            raise _refusal(f"an array's {name}")
        return lambda *arguments, **keywords: _apply(name, (self, *arguments), keywords)

    def reshape(self, *extents: Any, **keywords: Any) -> Any:
        shape = extents if len(extents) < 2 else (extents,)
        return _apply("reshape", (self, *shape), keywords)


def _refusal(what: str) -> MXNetError:
    return MXNetError(f"a symbol.json cannot have {what}; Block.export_onnx takes more")


def variable(name: str, parameter: Parameter | None = None) -> Traced:
    node = Node("null", name, [], {})
    node.parameter = parameter
    return Traced(node)


def _text_of(name: str, value: Any) -> str:
    if name.endswith("dtype"):
        return dtype_name(value)
    if isinstance(value, Sequence) and not isinstance(value, str):
        return "(" + "".join(f"{_text_of('', item)}, " for item in value).removesuffix(" ") + ")"
    if not isinstance(value, numbers.Real | str | None):
        raise _refusal(f"{type(value).__name__} for {name}, but it can have params.get_constant")
    return str(value)


def _symbol_name(spelling: str, known: Description) -> str:
    """MXNet's symbols lack some of its names for arrays."""
    if spelling.startswith("elemwise_"):
        return spelling
    for alias in known.aliases:
        if alias.startswith("broadcast_") or alias.lower() == known.name.replace("_", ""):
            return alias
    if known.name in _PRIVATE or spelling.startswith(tuple(f"{each}." for each in _NAMESPACES)):
        return "_" + spelling.replace(".", "_")
    return spelling if spelling[0].isupper() else known.name


def _output_count(known: Description, given: dict[str, Any]) -> int:
    if not known.has_several_results:
        return 1
    counts = {
        "split": given.get("num_outputs"),
        "RNN": 1 + bool(given.get("state_outputs")) * (1 + (given.get("mode") == "lstm")),
        "topk": 1 + (given.get("ret_typ") == "both"),
        **dict.fromkeys(["BatchNorm", "layer_norm"], 1 + 2 * given.get("output_mean_var", 0)),
        **dict.fromkeys(["moments", "linalg.gelqf", "linalg.syevd", "linalg.slogdet"], 2),
    }
    if known.name not in counts:
        raise _refusal(known.name)
    return int(counts[known.name] or 0)


def _with_scalar(name: str, left: Any, right: Any) -> Traced:
    is_reflected = not isinstance(left, Traced)
    array, number = (right, left) if is_reflected else (left, right)
    stem = _WITH_SCALARS.get(name, _MIRRORED.get(name, name) if is_reflected else name)
    stem = "r" + stem if is_reflected and stem in ("minus", "div", "mod", "power") else stem
    return Traced(Node(f"_{stem}_scalar", stem, [array], {"scalar": _text_of("scalar", number)}))


def _apply(spelling: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    known = describe(spelling)
    given = dict(zip(known.argument_names, arguments, strict=False))
    for name, value in keywords.items():
        if name in known.inputs or any(name == each.name for each in known.keywords):
            given[name] = value
        else:
            check_is_hint(Operator(spelling), name, value)
    roles = known.inputs + [each.name for each in known.keywords if each.kind == ARRAY]
    inputs = [given.pop(role) for role in roles if given.get(role) is not None]
    if known.takes_list:
        inputs, given["num_args"] = list(arguments), len(arguments)
    if known.inputs == ["lhs", "rhs"] and any(isinstance(x, numbers.Real) for x in inputs):
        return _with_scalar(known.name, *inputs)
    if not all(isinstance(each, Traced) for each in inputs):
        raise _refusal("an array from outside the block, but it can have params.get_constant")
    given.pop("ctx", None)
    if known.name in ("take", "pick") and given.get("mode") in (None, "check"):
        given["mode"] = "wrap"  # a symbol's default would take -1 for the first element
    attrs = {
        "value" if name == "val" else name: _text_of(name, value)
        for name, value in given.items()
        if value is not None or name in ("axis", "end")
    }
    node = Node(_symbol_name(spelling, known), known.name.replace(".", "_"), inputs, attrs)
    outputs = [Traced(node, position) for position in range(_output_count(known, given))]
    return outputs if len(outputs) > 1 else outputs[0]


class _Tracing:
    def __init__(self, namespace: str = "") -> None:
        self._namespace = namespace

    def __getattr__(self, name: str) -> Any:
        if name in _NAMESPACES and not self._namespace:
            return _Tracing(name + ".")
        return lambda *arguments, **keywords: _apply(self._namespace + name, arguments, keywords)


TRACING = _Tracing()


def spliced(symbol: Any, variables: dict[str, Traced]) -> list[Traced]:
    """The heads of an imported symbol, with these in the place of its variables."""
    made: list[Traced] = []

    def referred(reference: list[int]) -> Traced:
        first = made[reference[0]]
        return Traced(first.node, first.position + reference[1])

    for node in symbol["nodes"]:
        if node["op"] == "null":
            known = variables.get(node["name"])
            made.append(variable(node["name"]) if known is None else known)
        else:
            attrs = node.get("param", {}) | node.get("attr", {}) | node.get("attrs", {})
            inputs = [referred(each) for each in node["inputs"]]
            made.append(Traced(Node(node["op"], node["name"], inputs, attrs)))
    return [referred(head) for head in symbol["heads"]]


def _nodes_behind(heads: list[Traced]) -> list[Node]:
    found: set[Node] = set()
    pending = [head.node for head in heads]
    while pending:
        node = pending.pop()
        if node not in found:
            found.add(node)
            pending.extend(each.node for each in node.inputs)
    return sorted(found, key=lambda node: node.serial)


def symbol_of(heads: list[Traced]) -> tuple[str, dict[str, Parameter]]:
    """The JSON, and the parameters that it uses under their names in a .params file."""
    listed: list[dict[str, Any]] = []
    numbers_of: dict[Any, int] = {}
    parameters: dict[str, Parameter] = {}
    statistics: set[str] = set()

    def reference(value: Traced) -> list[int]:
        return [numbers_of[value.node.parameter or value.node], value.position, 0]

    for node in _nodes_behind(heads):
        if node.parameter not in numbers_of:  # a shared one is met several times
            numbers_of[node.parameter or node] = len(listed)
            name = node.name if node.op == "null" else f"{node.name}{len(listed)}_fwd"
            inputs = [reference(each) for each in node.inputs]
            listed.append({"op": node.op, "name": name, "attrs": node.attrs, "inputs": inputs})
        if node.parameter and parameters.setdefault(node.name, node.parameter) != node.parameter:
            raise MXNetError(f"two parameters are named {node.name!r}")
        if "BatchNorm" in node.op:
            if len(node.inputs) < 5:
                raise _refusal("a batch norm from before MXNet 0.9")
            statistics.update(each.node.name for each in node.inputs[3:])
    symbol = {
        "nodes": listed,
        "arg_nodes": [number for number, node in enumerate(listed) if node["op"] == "null"],
        "heads": [reference(head) for head in heads],
        "attrs": {"mxnet_version": ["int", 10901]},
    }
    named = {f"{'aux' if n in statistics else 'arg'}:{n}": each for n, each in parameters.items()}
    return json.dumps(symbol, indent=1), named
