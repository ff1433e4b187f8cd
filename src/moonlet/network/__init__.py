"""`Network`: layers, a loss and an optimiser put on a tape, and the loop that runs it."""

from moonlet.network.callbacks import EarlyStopping, Every, Progress
from moonlet.network.history import History
from moonlet.network.network import Network

__all__ = ["EarlyStopping", "Every", "History", "Network", "Progress"]
