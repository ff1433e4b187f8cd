"""Multi-layer perceptrons on a CPU, from scratch in Python."""

import gc
from importlib import import_module
from typing import Any

from moonlet import forking as forking  # It must see every fork, so it is imported now.

# Names are imported on first use, so that `import moonlet` loads no Numba or scikit-learn.
_HOMES = {
    "Network": "network",
    "History": "network",
    "EarlyStopping": "network",
    "Every": "network",
    "Dense": "layers",
    "Dropout": "layers",
    "Huber": "losses",
    "Quantile": "losses",
    "Tweedie": "losses",
    "Expression": "expressions",
    "SGD": "optimizers",
    "Adam": "optimizers",
    "CosineDecay": "optimizers",
    "ExponentialDecay": "optimizers",
    "InverseTimeDecay": "optimizers",
    "StepDecay": "optimizers",
    "LBFGS": "optimizers.lbfgs",
    "LevenbergMarquardt": "optimizers.levenberg_marquardt",
    "MLPClassifier": "estimators.mlp.classifier",
    "MLPRegressor": "estimators.mlp.regressor",
    "TabularClassifier": "estimators.tabular",
    "TabularRegressor": "estimators.tabular",
    "to_onnx": "export.onnx_file",
    "to_c": "export.c_header",
    "load": "loading",
    "DivergenceError": "errors",
    "ModelFileError": "errors",
    "MoonletError": "errors",
    "MoonletWarning": "notes",
    "read_table": "io.read_table",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("moonlet")
    if name == "plot":
        return import_module("moonlet.plot")
    if name not in _HOMES:
        raise AttributeError(f"module 'moonlet' has no attribute {name!r}")
    # Importing Numba makes so many objects that the collector would take a third of the time.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        globals()[name] = getattr(import_module(f"moonlet.{_HOMES[name]}"), name)
    finally:
        if was_collecting:
            gc.enable()
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
