"""The training and prediction tasks that `speed.py` times."""

import gzip
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy import linalg, special

FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist.
ACTIVATIONS = {"relu": lambda z: np.maximum(z, 0), "tanh": np.tanh, "sigmoid": special.expit}

Parameters = list[tuple[np.ndarray, np.ndarray | int]]


@dataclass
class Workload:
    """A float32 network, and the same start and number of updates for every contender.

    Sigmoid networks are the classic kind: a sigmoid output, no biases, plain gradient descent.
    The others have biases, a linear or softmax output, and Adam.
    """

    name: str
    rows: int
    widths: tuple[int, ...]
    batch: int
    epochs: int
    activation: str = "relu"
    rate: float = 1e-3
    softmax: bool = False

    @property
    def classic(self) -> bool:
        return self.activation == "sigmoid"

    @cached_property
    def data(self) -> tuple[np.ndarray, np.ndarray]:
        x = np.random.default_rng(0).standard_normal((self.rows, self.widths[0]), "f4")
        y = np.sin(2 * x[:, :1]) + x[:, 1:2] * x[:, -self.widths[-1] :]
        return x, (y > 1 if self.classic else y / y.std()).astype("f4")

    @property
    def flops(self) -> int:
        """Of the products: forward, weight gradient, and all input gradients but the first."""
        products = [inputs * units for inputs, units in pairwise(self.widths)]
        return 2 * (3 * sum(products) - products[0]) * self.rows * self.epochs

    @cached_property
    def start(self) -> list[np.ndarray]:
        random = np.random.default_rng(1)
        return [
            (random.standard_normal(s) / s[0] ** 0.5).astype("f4") for s in pairwise(self.widths)
        ]

    def loss(self, parameters: Parameters) -> float:
        """The mean squared error or cross-entropy on the training rows, by plain NumPy."""
        h, y = self.data
        for depth, (weights, bias) in enumerate(parameters, 1):
            h = h @ np.asarray(weights) + np.asarray(bias)
            if self.classic or depth < len(parameters):
                h = ACTIVATIONS[self.activation](h)
        if self.softmax:
            return float(-special.log_softmax(h, axis=1)[np.arange(len(y)), y].mean())
        return float(np.mean((h - y) ** 2))


class MatrixExponential(Workload):
    """SimpleChains.jl's published task: the exponential of a 2 x 2 matrix."""

    @cached_property
    def data(self) -> tuple[np.ndarray, np.ndarray]:
        x = np.random.default_rng(0).standard_normal((self.rows, 4), "f4")
        return x, linalg.expm(x.reshape(-1, 2, 2)).reshape(-1, 4).astype("f4")


class FashionMnist(Workload):
    """Zalando's images of clothes (Xiao, Rasul and Vollgraf, 2017)."""

    @cached_property
    def data(self) -> tuple[np.ndarray, np.ndarray]:
        images, labels = (
            np.frombuffer(gzip.decompress((FASHION / name).read_bytes()), np.uint8, offset=header)
            for name, header in [
                ("train-images-idx3-ubyte.gz", 16),
                ("train-labels-idx1-ubyte.gz", 8),
            ]
        )
        return images.reshape(-1, 784) / np.float32(255), labels.astype(np.int32)


SIX = [
    Workload("moons", 700, (2, 3, 1), 700, 30_000, "sigmoid", 5.0),
    Workload("circles", 320, (2, 50, 1), 320, 3_000, "sigmoid", 1.0),
    Workload("default", 20_000, (20, 100, 1), 200, 20),
    Workload("small-batch", 20_000, (16, 64, 64, 1), 32, 5),
    Workload("wide-input", 10_240, (784, 128, 1), 128, 5),
    Workload("deep", 10_240, (64, 256, 256, 256, 1), 256, 5),
]
PUBLISHED = [
    MatrixExponential("simplechains", 10_000, (4, 32, 16, 4), 10_000, 1_000, "tanh"),
    FashionMnist("fashion-mnist", 60_000, (784, 256, 10), 200, 1, softmax=True),
]
AWKWARD = [
    Workload("batch-1", 4_000, (30, 64, 1), 1, 2),
    Workload("batch-5", 10_000, (30, 100, 50, 1), 5, 2),
    Workload("batch-17", 17_000, (33, 65, 33, 2), 17, 3, "tanh"),
    Workload("odd-widths", 10_000, (37, 129, 71, 3), 100, 5),
    Workload("ten-layers", 9_600, (10, *[32] * 10, 1), 64, 5),
    Workload("powers-of-2", 8_192, (128, 512, 512, 1), 64, 1),
    Workload("large-batch", 40_960, (50, 200, 200, 1), 4_096, 2),
    Workload("million-rows", 1_000_000, (40, 64, 1), 250, 1),
    Workload("2048-wide", 4_096, (256, 2048, 2048, 1), 256, 1, rate=1e-4),
    Workload("2048-batch-16", 1_024, (256, 2048, 2048, 1), 16, 1, rate=1e-4),
]
WORKLOADS = {workload.name: workload for workload in SIX + PUBLISHED + AWKWARD}
