"""Datasets of pictures, and transforms for them."""

from . import datasets as datasets
from . import transforms as transforms
from .datasets import *
