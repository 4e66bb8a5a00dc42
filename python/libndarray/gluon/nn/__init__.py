"""Layers."""

from ..block import Block as Block
from ..hybrid import HybridBlock as HybridBlock
from ..imported import SymbolBlock as SymbolBlock
from .activations import *
from .basic_layers import *
from .conv_layers import *
from .norms import *
from .pooling import *
