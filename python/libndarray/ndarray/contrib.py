"""The operators that MXNet keeps under contrib."""

from .._core import Operator
from ._operators import operators_in

globals().update(operators_in("contrib"))
globals().update({name: Operator(name) for name in ("isnan", "isinf", "isfinite", "allclose")})
