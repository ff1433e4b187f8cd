"""What every layer is: settings, parameters, and steps for the tape."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np

from moonlet.engine import Lanes, Matrix, Step, allocate, inline
from moonlet.errors import MoonletError
from moonlet.layers.activations import unchanged


@dataclass
class Parameter:
    """A matrix of learned numbers, and its place in the network's one flat array.

    Gradients and the optimiser's moments are flat arrays with the same layout.
    """

    height: int
    width: int
    stride: int
    """From one row to the next. The numbers between rows are zero and stay so."""
    rate: float = 1.0
    """A factor on the learning rate."""
    decay: float = 1.0
    """A factor on weight decay and on the L2 penalty."""
    is_lazy: bool = False
    """For a table of look-ups: the optimiser moves only the cache lines that a batch read."""
    start: int = 0

    @property
    def is_frozen(self) -> bool:
        """Training leaves it as it is, so its layer need not work out its gradient."""
        return not (self.rate or self.decay)

    def view(self, flat: np.ndarray) -> np.ndarray:
        rows = flat[self.start : self.start + self.height * self.stride]
        return rows.reshape(self.height, self.stride)[:, : self.width]


class Signal(NamedTuple):
    """What passes from a layer to the next, as `[unit, row]` buffers.

    `deltas` are the gradients of the loss with respect to the values *before* their activation, or
    None where nothing needs them. The next layer writes them, through `store_delta`.
    """

    values: Any
    """A buffer. The first layer may be given `SparseRows` or `PickedRows` instead."""
    deltas: np.ndarray | None = None
    chain: Callable[[Lanes, Lanes], Lanes] = unchanged
    kept: np.ndarray | None = None
    """The second argument of `chain`, where that is not `values`."""
    reusable: bool = False
    """Whether the next layer may overwrite the values, and write its own deltas in `deltas`."""

    @property
    def back(self) -> tuple[Any, ...]:
        """The last arguments of `store_delta`."""
        return self.chain, self.values if self.kept is None else self.kept, self.deltas


@inline
def store_delta(
    delta: Lanes, unit: int, row: int, chain: Any, kept: Matrix, deltas: Matrix
) -> None:
    """Carry the gradient with respect to a signal's value back through its activation."""
    deltas[unit, row] = chain(delta, kept[unit, row])


@dataclass
class Workspace:
    """Where a layer gets its buffers, for one chunk of rows."""

    dtype: np.dtype
    capacity: int
    """The most rows at a time."""
    backward: bool
    """Whether deltas will flow."""
    gradient: np.ndarray | None = None
    """In training, the flat array that receives this chunk's gradient."""
    marks: Mapping[int, np.ndarray] = field(default_factory=dict)
    """By the start of each lazy parameter, where to mark the lines of its gradient in use."""
    buffers: dict[Hashable, np.ndarray] = field(default_factory=dict)
    """Chunks that never run at the same time may share these, and so take less of the cache."""
    _count: int = 0

    def buffer(self, units: int) -> np.ndarray:
        return self.matrix(units, self.capacity)

    def matrix(self, height: int, width: int) -> np.ndarray:
        self._count += 1
        return self.scratch(self._count, height, width)

    def scratch(self, purpose: Hashable, height: int, width: int) -> np.ndarray:
        """A matrix that all layers get who ask for the same purpose and shape."""
        key = purpose, height, width
        if key not in self.buffers:
            self.buffers[key] = allocate(height, width, self.dtype)
        return self.buffers[key]

    def deltas(self, units: int) -> np.ndarray | None:
        return self.buffer(units) if self.backward else None

    def ones(self) -> np.ndarray:
        ones = self.buffer(1)
        ones.fill(1)
        return ones


class Wiring(NamedTuple):
    """A layer's output, the steps that compute it, and those that carry its deltas back."""

    outputs: Signal
    forward: Sequence[Step]
    backward: Sequence[Step] = ()


class Layer(ABC):
    """A layer's settings and, once a network has adopted a copy of it, its parameters."""

    kinds: ClassVar[dict[str, type["Layer"]]] = {}
    kind: ClassVar[str]
    """Its name in model files, which must never change. By default it is the class's name."""

    # Set when a network adopts its own copy of the layer.
    inputs: int
    outputs: int
    parameters: dict[str, Parameter]
    flat: np.ndarray
    seed: int

    def __init_subclass__(cls) -> None:
        cls.kind = vars(cls).get("kind", cls.__name__)
        Layer.kinds[cls.kind] = cls

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in self.settings().items())
        return f"{type(self).__name__}({settings})"

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """The constructor's arguments, as JSON values or `Expression`s.

        The constructor must check them, as files supply them.
        """

    def shape(self, inputs: int, dtype: np.dtype) -> tuple[int, dict[str, Parameter]]:
        """The number of outputs, and the parameters by name."""
        return inputs, {}

    def initialize(self, random: np.random.RandomState) -> None:  # noqa: B027
        """Give the parameters their starting values. They are zero until then."""

    def reads_in_place(self, space: Workspace, dtype: np.dtype) -> bool:
        """Whether, as the first layer, it prefers `PickedRows` of this dtype to a buffer."""
        return False

    @abstractmethod
    def wire(self, inputs: Signal, space: Workspace) -> Wiring:
        """Make the buffers and steps for one chunk of rows."""

    def values(self, name: str) -> np.ndarray:
        """A writable view of a parameter."""
        if not hasattr(self, "flat"):
            raise MoonletError("a Network copies its layers: read their weights from its `layers`")
        if name not in self.parameters:
            raise MoonletError(f"{self!r} has no {name}")
        return self.parameters[name].view(self.flat)

    def assign(self, name: str, values: Any) -> None:
        """Overwrite a parameter with one number, or an array of its shape."""
        view = self.values(name)
        if np.ndim(values) and np.atleast_2d(values).shape != view.shape:
            wanted = view.shape if np.ndim(values) > 1 or len(view) > 1 else view.shape[1:]
            raise MoonletError(f"{name} must have shape {wanted}, not {np.shape(values)}")
        view[:] = values
