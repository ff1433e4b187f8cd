"""Elementary functions of `Lanes`, right to a few units in the last place.

The C library's versions take one number at a time, which would cost more than the products.
"""

import math

from moonlet.engine.compiling import inline
from moonlet.engine.vocabulary import (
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


def _series(first: int) -> list[float]:
    """cos(2 pi r) if `first` is 0, and sin(2 pi r) / r if it is 1, as a power series in r^2."""
    powers = range(first, 40, 2)
    return [(-1) ** n * math.tau**power / math.factorial(power) for n, power in enumerate(powers)]


_cosine = polynomial(_series(0), (0, 0.25), (7, 12))
_sine_over_turns = polynomial(_series(1), (0, 0.25), (6, 12))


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


@inline
def log_of_any(x: Lanes) -> Lanes:
    """As in NumPy, it is -inf at zero and NaN below. Subnormal numbers count as zero."""
    is_normal = x >= by_precision(x, 2.0**-126, 2.0**-1022)
    return where(is_normal, log(x), where(x >= 0, -math.inf, math.nan))


@inline
def log1p(x: Lanes) -> Lanes:
    """log(1 + x), accurate near zero too: the last factor undoes the rounding of the sum."""
    rounded = 1 + x
    return where(rounded == 1, x, log_of_any(rounded) * (x / (rounded - 1)))


@inline
def cos_and_sin(turns: Lanes) -> tuple[Lanes, Lanes]:
    """Of the angle 2 pi turns. Their error is small beside 1, though not beside a value near 0."""
    rounder = by_precision(turns, 1.5 * 2.0**23, 1.5 * 2.0**52)  # Adding it drops the fraction.
    r = turns - ((turns + rounder) - rounder)
    return _cosine(r * r), r * _sine_over_turns(r * r)


@inline
def _turns_of(x: Lanes) -> Lanes:
    """Held to where `cos_and_sin` can drop the fraction. Floats beyond lie half a turn apart."""
    most = by_precision(x, 2.0**22, 2.0**51)
    return maximum(minimum(x * (1 / math.tau), most), -most)


@inline
def cos(x: Lanes) -> Lanes:
    return cos_and_sin(_turns_of(x))[0]


@inline
def sin(x: Lanes) -> Lanes:
    return cos_and_sin(_turns_of(x))[1]
