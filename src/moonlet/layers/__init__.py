"""Layers: each file holds one idea, with its settings and its forward and backward kernels."""

from moonlet.layers.base import Layer
from moonlet.layers.dense import Dense
from moonlet.layers.dropout import Dropout

__all__ = ["Dense", "Dropout", "Layer"]
