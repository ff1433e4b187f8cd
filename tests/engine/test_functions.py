"""The fast elementary functions, against extended precision over their whole range."""

import numpy as np
import pytest
from scipy import special

from moonlet.engine import allocate, blocks, exp, expm1, kernel, log, sigmoid, tanh

ORACLES = {exp: np.exp, expm1: np.expm1, sigmoid: special.expit, tanh: np.tanh, log: np.log}
LIMITS = {"float32": 87.0, "float64": 708.0}  # Beyond, e^x or e^-x is not a normal number.


@kernel
def _apply(work, function, values):
    for i in blocks(work, values):
        values[0, i] = function(values[0, i])


def apply(function, x):
    values = allocate(1, len(x), x.dtype)
    values[0] = x
    _apply(function, values).run(len(x))
    return values[0]


def every_magnitude(dtype):
    info, random = np.finfo(dtype), np.random.default_rng(0)
    exponents = random.integers(info.minexp, info.maxexp, 100_000)
    return np.ldexp(random.uniform(1, 1.999, len(exponents)), exponents).astype(dtype)


@pytest.mark.parametrize("dtype", LIMITS)
@pytest.mark.parametrize("function", ORACLES, ids=lambda function: function.__name__)
def test_right_to_three_units_in_the_last_place(function, dtype):
    limit, sizes = LIMITS[dtype], every_magnitude(dtype)
    x = np.r_[sizes, -sizes, np.linspace(-limit, limit, 200_001), np.linspace(-3, 3, 200_001)]
    x = x.astype(dtype)
    x = x[x > 0] if function is log else x if function is tanh else x[abs(x) <= limit]
    exact = ORACLES[function](x.astype(np.longdouble))
    errors = abs(apply(function, x) - exact) / np.spacing(abs(exact).astype(dtype))
    assert errors.max() <= 3


@pytest.mark.parametrize("dtype", LIMITS)
def test_huge_inputs_saturate_and_nan_stays(dtype):
    largest, tiny = np.finfo(dtype).max, np.finfo(dtype).tiny
    x = np.array([-np.inf, -largest, -1e4, 1e4, largest, np.inf], dtype)
    np.testing.assert_allclose(apply(sigmoid, x), x > 0, rtol=0, atol=tiny)
    np.testing.assert_array_equal(apply(tanh, x), np.sign(x))
    assert np.isfinite(apply(exp, x)).all()
    for function in ORACLES:
        assert np.isnan(apply(function, np.array([np.nan], dtype))[0])
