"""A table of a network's layers."""

import contextlib
from typing import TYPE_CHECKING, Any

from ._structure import arrays_in

if TYPE_CHECKING:
    from .block import Block


def _row(layer: str, shapes: Any, count: Any) -> str:
    text = shapes if isinstance(shapes, str) else ", ".join(str(x.shape) for x in arrays_in(shapes))
    return f"{layer:>20}  {text:>42} {count:>15}"


def print_summary(network: "Block", inputs: Any) -> None:
    rows = [_row("Input", inputs, 0)]
    sizes = {}

    def add_row(block: "Block", _: Any, output: Any) -> None:
        own = {each: each.list_data()[0].size for each in block.params.values() if each._data}
        if own or not block._children:
            rows.append(_row(f"{type(block).__name__}-{len(rows)}", output, sum(own.values())))
        sizes.update(own)

    with contextlib.ExitStack() as hooks:
        for block in dict.fromkeys(network._descendants()):
            hooks.enter_context(block.register_forward_hook(add_row))
        network(*inputs)
    trained = sum(size for each, size in sizes.items() if each.grad_req != "null")
    heading = _row("Layer (type)", "Output Shape", "Param #")
    totals = [f"Total params: {sum(sizes.values())}", f"Trainable params: {trained}"]
    print("-" * 80, heading, "=" * 80, *rows, "=" * 80, *totals, "-" * 80, sep="\n")
