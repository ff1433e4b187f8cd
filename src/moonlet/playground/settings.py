"""Everything that the page's controls set. Each travels as text, as it stands in the address."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from types import ModuleType
from typing import Any, NamedTuple

from moonlet.checks import check_choice
from moonlet.demos import circles, moons
from moonlet.errors import MoonletError
from moonlet.layers.initializers import INITIALIZERS
from moonlet.notes import quoted
from moonlet.playground.inputs import INPUTS
from moonlet.playground.shapes import SHAPES

MAX_LAYERS, MAX_UNITS, MAX_ROWS, MAX_CLASSES = 6, 64, 5000, 10
ACTIVATIONS = "tanh", "relu", "sigmoid", "identity", "leaky_relu", "selu", "silu", "gelu"
COLUMNS = "target", "x1", "x2"
RECIPES = {"circles": circles, "moons": moons}


class SettingError(MoonletError):
    """A refusal that names the settings at fault, so that the page can keep all the others."""

    def __init__(self, message: str, *names: str) -> None:
        super().__init__(message)
        self.names = names


class Training(NamedTuple):
    """The settings that may change in the middle of a run."""

    optimizer: str
    rate: float
    batch: int
    l2: float


@dataclass(frozen=True)
class Settings:
    """docs/playground.md describes these. A `batch`, `speed` or `stop` of 0 sets no limit."""

    data: str = "circles"
    rows: int = 500
    noise: float = 0.08
    classes: int = 3
    test: float = 0.3
    data_seed: int = 0
    target: str = ""
    x1: str = ""
    x2: str = ""

    inputs: tuple[str, ...] = ("x1", "x2")
    hidden: tuple[int, ...] = (6, 4)
    activation: str = "tanh"
    bias: bool = True
    dropout: float = 0.0
    init: str = "glorot"
    seed: int = 0
    loss: str = "cross_entropy"

    optimizer: str = "sgd"
    rate: float = 0.03
    batch: int = 10
    l2: float = 0.0

    speed: int = 30
    stop: int = 0

    @classmethod
    def parse(cls, texts: Mapping[str, str]) -> "Settings":
        """The inverse of `texts`. What is left out takes its default."""
        values, faults = {}, {}
        for name, text in texts.items():
            try:
                values[name] = _READERS[check_choice("setting", name, _READERS)](name, text)
            except MoonletError as error:
                faults[name] = str(error).rstrip(".") + "."
        if faults:
            raise SettingError(" ".join(faults.values()), *faults)
        return cls(**values)

    def texts(self) -> dict[str, str]:
        return {name: _spell(value) for name, value in asdict(self).items()}

    @property
    def training(self) -> Training:
        return Training(self.optimizer, self.rate, self.batch, self.l2)

    @property
    def recipe(self) -> ModuleType | None:
        """The demo whose data and network these are, if any."""
        plain = replace(self, target="", x1="", x2="", seed=0)
        return next((RECIPES[name] for name in PRESETS if plain.continues(PRESETS[name])), None)

    def continues(self, earlier: "Settings") -> bool:
        """Whether the data and the network are the same, so that a run can carry on."""
        return self == replace(earlier, **self.training._asdict(), speed=self.speed, stop=self.stop)


Reader = Callable[[str, str], Any]


def _within(kind: type, least: float, most: float) -> Reader:
    def read(name: str, text: str) -> Any:
        with suppress(ValueError):
            if least <= (value := kind(text)) <= most:
                return value
        what = "a whole number" if kind is int else "a number"
        raise MoonletError(f"{name} must be {what} from {least:,} to {most:,}, not {quoted(text)}")

    return read


def _one_of(choices: Collection[str]) -> Reader:
    return lambda name, text: check_choice(name, text, choices)


def _read_inputs(name: str, text: str) -> tuple[str, ...]:
    if not text:
        raise MoonletError("The network needs at least one input.")
    chosen = {check_choice("input", part, INPUTS) for part in text.split(",")}
    return tuple(key for key in INPUTS if key in chosen)


def _read_hidden(name: str, text: str) -> tuple[int, ...]:
    widths = text.split(",") if text else []
    if len(widths) > MAX_LAYERS:
        raise MoonletError(f"The playground takes at most {MAX_LAYERS} hidden layers.")
    return tuple(_within(int, 1, MAX_UNITS)("A layer's units", width) for width in widths)


def _spell(value: Any) -> str:
    if isinstance(value, tuple):
        return ",".join(map(str, value))
    if isinstance(value, bool):
        return "on" if value else "off"
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


_READERS: dict[str, Reader] = {
    "data": _one_of([*SHAPES, "table"]),
    "rows": _within(int, 20, MAX_ROWS),
    "noise": _within(float, 0, 1),
    "classes": _within(int, 2, MAX_CLASSES),
    "test": _within(float, 0.1, 0.9),
    "data_seed": _within(int, 0, 2**32 - 1),
    **dict.fromkeys(COLUMNS, lambda name, text: text),
    "inputs": _read_inputs,
    "hidden": _read_hidden,
    "activation": _one_of(ACTIVATIONS),
    "bias": lambda name, text: check_choice(name, text, ["on", "off"]) == "on",
    "dropout": _within(float, 0, 0.9),
    "init": _one_of(INITIALIZERS),
    "seed": _within(int, 0, 2**32 - 1),
    "loss": _one_of(["cross_entropy", "squared_error"]),
    "optimizer": _one_of(["sgd", "momentum", "adam"]),
    "rate": _within(float, 0, 1000),
    "batch": _within(int, 0, MAX_ROWS),
    "l2": _within(float, 0, 10),
    "speed": _within(int, 0, 1_000_000),
    "stop": _within(int, 0, 1_000_000_000),
}


def _recipe(demo: ModuleType, **data: Any) -> Settings:
    return Settings(
        hidden=demo.HIDDEN,
        init=demo.INIT,
        rate=demo.RATE,
        stop=demo.EPOCHS,
        activation="sigmoid",
        bias=False,
        loss="squared_error",
        batch=0,
        noise=0.05,
        **data,
    )


PRESETS = {
    "circles": _recipe(
        circles, data="shifted_circles", rows=400, test=0.2, data_seed=2017, speed=300
    ),
    "moons": _recipe(moons, data="moons", rows=1000, test=0.3, data_seed=0, speed=20_000),
}
