"""The seed, and the samplers of mx.nd.random."""

import operator

from . import _core
from .context import Context
from .ndarray.random import *  # noqa: F403


def seed(seed_state: int, ctx: Context | str = "all") -> None:
    """Restarts the one random stream that all contexts share, so `ctx` makes no difference."""
    _core.seed(operator.index(seed_state))
