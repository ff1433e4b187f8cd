"""Elementary functions of `Lanes`, right to a few units in the last place.

The C library's versions take one number at a time, which would cost more than the products.
"""

import math

from moonlet.engine.compiling import inline
from moonlet.engine.llvm.lanes import (
    Lanes,
    by_precision,
    fraction_and_exponent,
    low_bits_as_exponent,
    maximum,
    minimum,
    polynomial,
    where,
)

LN2 = math.log(2)
# ln 2 in two pieces. The first has few bits, so its product with a whole number is exact.
LN2_HIGH, LN2_LOW = 0.693145751953125, 1.4286068203094173e-06
SQRT2 = math.sqrt(2)

# (e^r - 1 - r) / r^2, and (atanh(s) - s) / s^3 as a series in s^2.
_exp_tail = polynomial([1 / math.factorial(n) for n in range(2, 18)], (-LN2 / 2, LN2 / 2), (5, 11))
_atanh_tail = polynomial([1 / n for n in range(3, 33, 2)], (0, 0.03), (3, 8))


@inline
def _split_exp(x: Lanes) -> tuple[Lanes, Lanes]:
    """(scale, rest) such that e^x = scale * (1 + rest), with x held to the range of the floats."""
    x = maximum(minimum(x, by_precision(x, 88.0, 709.0)), by_precision(x, -88.0, -709.0))
    # Adding this number rounds to a whole n, and leaves n plus the exponent's bias in the low bits.
    rounder = by_precision(x, 1.5 * 2.0**23 + 127, 1.5 * 2.0**52 + 1023)
    shifted = x * (1 / LN2) + rounder
    n = shifted - rounder
    r = x - n * LN2_HIGH - n * LN2_LOW
    return low_bits_as_exponent(shifted), r + r * r * _exp_tail(r)


@inline
def exp(x: Lanes) -> Lanes:
    """e^x. It levels off at e^88 (float32) or e^709, just short of overflow."""
    scale, rest = _split_exp(x)
    return scale * rest + scale


@inline
def expm1(x: Lanes) -> Lanes:
    """e^x - 1, accurate near zero too."""
    scale, rest = _split_exp(x)
    return scale * rest + (scale - 1)


@inline
def sigmoid(x: Lanes) -> Lanes:
    scale, rest = _split_exp(-x)
    return 1 / (scale * rest + (scale + 1))


@inline
def tanh(x: Lanes) -> Lanes:
    grown = expm1(x + x)
    return grown / (grown + 2)


@inline
def log(x: Lanes) -> Lanes:
    """The natural logarithm of a positive, normal x. NaN stays NaN."""
    fraction, exponent = fraction_and_exponent(x)
    large = fraction > SQRT2
    fraction, exponent = (
        where(large, fraction * 0.5, fraction),
        where(large, exponent + 1, exponent),
    )
    s = (fraction - 1) / (fraction + 1)  # log(fraction) = 2 atanh(s)
    return exponent * LN2 + 2 * (s + s * (s * s) * _atanh_tail(s * s)) + x * 0
