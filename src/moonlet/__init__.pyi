# Editors and type checkers cannot follow the imports that __init__.py makes on first use.

from moonlet import plot as plot
from moonlet.errors import DivergenceError as DivergenceError
from moonlet.errors import ModelFileError as ModelFileError
from moonlet.errors import MoonletError as MoonletError
from moonlet.estimators.mlp.classifier import MLPClassifier as MLPClassifier
from moonlet.estimators.mlp.regressor import MLPRegressor as MLPRegressor
from moonlet.estimators.tabular import TabularClassifier as TabularClassifier
from moonlet.estimators.tabular import TabularRegressor as TabularRegressor
from moonlet.export.c_header import to_c as to_c
from moonlet.export.onnx_file import to_onnx as to_onnx
from moonlet.expressions import Expression as Expression
from moonlet.io.read_table import read_table as read_table
from moonlet.layers import Dense as Dense
from moonlet.layers import Dropout as Dropout
from moonlet.loading import load as load
from moonlet.losses import Huber as Huber
from moonlet.losses import Quantile as Quantile
from moonlet.losses import Tweedie as Tweedie
from moonlet.network import EarlyStopping as EarlyStopping
from moonlet.network import Every as Every
from moonlet.network import History as History
from moonlet.network import Network as Network
from moonlet.notes import MoonletWarning as MoonletWarning
from moonlet.optimizers import SGD as SGD
from moonlet.optimizers import Adam as Adam
from moonlet.optimizers import CosineDecay as CosineDecay
from moonlet.optimizers import ExponentialDecay as ExponentialDecay
from moonlet.optimizers import InverseTimeDecay as InverseTimeDecay
from moonlet.optimizers import StepDecay as StepDecay
from moonlet.optimizers.lbfgs import LBFGS as LBFGS
from moonlet.optimizers.levenberg_marquardt import LevenbergMarquardt as LevenbergMarquardt

__version__: str
