"""The layers that MXNet keeps under contrib."""

from . import nn, rnn

__all__ = ["nn", "rnn"]
