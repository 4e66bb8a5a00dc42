"""Linear algebra, on matrices or on batches of them."""

from ._operators import operators_in

globals().update(operators_in("linalg"))
