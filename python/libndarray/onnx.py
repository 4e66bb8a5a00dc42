"""ONNX, by way of the files that HybridBlock.export writes. Block.export_onnx is more direct."""

from collections.abc import Sequence
from typing import Any

from . import ndarray as nd
from .autograd import as_list
from .context import Context, cpu
from .gluon import SymbolBlock
from .ndarray.functions import Path


def export_model(
    sym: Path,
    params: Path,
    in_shapes: Sequence[Sequence[int]] | None = None,
    in_types: Any = "float32",
    onnx_file_path: Path = "model.onnx",
    verbose: bool = False,
    dynamic: bool = False,
    input_shape: Sequence[Sequence[int]] | None = None,
    input_type: Any = None,
) -> Path:
    """Converts a symbol.json and its .params. With `dynamic`, the batch size stays free."""
    shapes = in_shapes or input_shape
    if not shapes:
        raise ValueError("in_shapes must have the shape of each input")
    dtypes = as_list(in_types if input_type is None else input_type)
    dtypes = dtypes * len(shapes) if len(dtypes) == 1 else dtypes
    examples = [nd.zeros(shape, cpu(), dtype) for shape, dtype in zip(shapes, dtypes, strict=True)]
    model = SymbolBlock.imports(sym, None, params, cpu())
    model.export_onnx(onnx_file_path, *examples, batch_axis=0 if dynamic else None)
    return onnx_file_path


def import_to_gluon(model_file: Path, ctx: Context | None = None) -> SymbolBlock:
    return SymbolBlock.imports(model_file, None, ctx=ctx)
