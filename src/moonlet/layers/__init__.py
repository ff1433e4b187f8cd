"""Layers: each file holds one idea, with its settings and its forward and backward kernels."""

from moonlet.layers.base import Layer
from moonlet.layers.blend import Blend
from moonlet.layers.category_lookup import CategoryLookup
from moonlet.layers.dense import Dense
from moonlet.layers.dropout import Dropout
from moonlet.layers.feature_scale import FeatureScale
from moonlet.layers.number_embedding import NumberEmbedding
from moonlet.layers.select import Select

__all__ = [
    "Blend",
    "CategoryLookup",
    "Dense",
    "Dropout",
    "FeatureScale",
    "Layer",
    "NumberEmbedding",
    "Select",
]
