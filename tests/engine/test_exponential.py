import numpy as np
import pytest

from covey.engine.compiling import kernel
from covey.engine.exponential import exp, expm1, log
from covey.engine.vectors import lanes, load, store


@kernel
def _apply(values, out):
    for at in range(0, len(values), lanes(values)):
        x = load(values, at)
        store(out, at, exp(x))
        store(out, len(values) + at, expm1(x))
        store(out, 2 * len(values) + at, log(abs(x)))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_functions_match_numpy_to_the_last_digits(dtype):
    info, rng = np.finfo(dtype), np.random.default_rng(0)
    reach = 0.97 * np.log(info.max)
    special = [0, 1, -1, np.inf, -np.inf, np.nan, 1e30, -1e30]
    usual = [rng.uniform(-reach, reach, 1000), rng.normal(size=1000), np.logspace(-30, 0, 1000)]
    values = np.concatenate([special, *usual]).astype(dtype)
    out = np.empty((3, len(values)), dtype)
    _apply(values, out)
    with np.errstate(all="ignore"):
        expected = [np.exp(values), np.expm1(values), np.log(abs(values))]
    np.testing.assert_allclose(out, expected, rtol=4 * info.eps)
