"""Pictures of data and of fitted models.

A model may be a `Network`, an MLP estimator or a table estimator. Each function draws on `ax` (or
on a new figure) and returns the axes. Matplotlib's global settings are left alone.
"""

from moonlet.plot.columns import effect, importance
from moonlet.plot.curves import learning_curves
from moonlet.plot.planes import data_by_class, decision_boundary
from moonlet.plot.scores import calibration, confusion_matrix, precision_recall, predicted_vs_actual
from moonlet.plot.waterfall import explanation

__all__ = [
    "calibration",
    "confusion_matrix",
    "data_by_class",
    "decision_boundary",
    "effect",
    "explanation",
    "importance",
    "learning_curves",
    "precision_recall",
    "predicted_vs_actual",
]
