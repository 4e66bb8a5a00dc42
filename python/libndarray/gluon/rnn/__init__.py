"""Recurrent layers, and the cells that take one step at a time."""

from .combinations import *
from .rnn_cell import *
from .rnn_layer import *
