"""Formulas written once, in NumPy.

A function is traced into an `Expression`, a short list of operations. From that one list come its
kernel, its derivative, its exports and its entry in a model file.
"""

from moonlet.expressions.derivatives import derivative_of
from moonlet.expressions.expression import Expression
from moonlet.expressions.symbols import sigmoid
from moonlet.expressions.tracing import as_expression, replay, trace

__all__ = ["Expression", "as_expression", "derivative_of", "replay", "sigmoid", "trace"]
