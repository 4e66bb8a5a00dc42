"""The older name of mx.onnx."""

from ..onnx import export_model, import_to_gluon

__all__ = ["export_model", "import_to_gluon"]
