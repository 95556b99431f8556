"""Exponentials, logarithms and powers of vectors, good to a few units in the last place.

Results too small for a normal float are 0, since subnormal numbers slow some processors badly.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from covey.engine.arrays import Floats
from covey.engine.compiling import subkernel
from covey.engine.vectors import call_llvm, lanes, lanewise, load, pick, splat, sqrt, store

# ln 2 in two parts. The first has few digits, so that its product with an exponent is exact.
_LN2_HIGH, _LN2_LOW = 0.693359375, -2.1219444005469058e-4


class _Format:
    """Builds instructions for one vector type, and knows the layout of its floats."""

    def __init__(self, builder: Any, like: Any) -> None:
        self.builder, self.floats = builder, like.type
        self.single = isinstance(like.type.element, ir.FloatType)
        self.info: Any = np.finfo(np.float32 if self.single else np.float64)
        self.integers = ir.VectorType(ir.IntType(self.info.bits), like.type.count)

    def real(self, value: float) -> Any:
        return self.floats([float(value)] * self.floats.count)

    def whole(self, value: int) -> Any:
        return self.integers([value] * self.floats.count)

    def bits_of(self, value: Any) -> Any:
        return self.builder.bitcast(value, self.integers)

    def fma(self, *operands: Any) -> Any:
        return call_llvm(self.builder, "fmuladd", *operands)

    def polynomial(self, x: Any, coefficients: list[float]) -> Any:
        """Estrin's scheme, whose short chains of dependent steps overlap."""
        terms = [self.real(coefficient) for coefficient in coefficients]
        while len(terms) > 1:
            pairs = zip(terms[::2], terms[1::2], strict=False)
            terms = [self.fma(odd, x, even) for even, odd in pairs] + terms[len(terms) // 2 * 2 :]
            x = self.builder.fmul(x, x)
        return terms[0]

    def replace(self, x: Any, comparison: str, limit: float, special: float, usual: Any) -> Any:
        holds = self.builder.fcmp_ordered(comparison, x, self.real(limit))
        return self.builder.select(holds, self.real(special), usual)


def _exponential(builder: Any, x: Any, less_one: bool) -> Any:
    """exp(x) is 2^n (1 + expm1(r)), where n is whole and r = x - n ln 2 is small."""
    f = _Format(builder, x)
    lowest, highest = (f.info.minexp + 1) * math.log(2), (f.info.maxexp - 1) * math.log(2)
    inside = pick(builder, ">", f.real(lowest), x)
    # Adding this leaves n, already biased, in the last bits.
    shift = f.real(1.5 * 2**f.info.nmant + f.info.maxexp - 1)
    shifted = f.fma(inside, f.real(1 / math.log(2)), shift)
    n = builder.fsub(shifted, shift)
    r = f.fma(n, f.real(-_LN2_LOW), f.fma(n, f.real(-_LN2_HIGH), inside))
    series = [1 / math.factorial(order) for order in range(1, 8 if f.single else 14)]
    scale = builder.bitcast(builder.shl(f.bits_of(shifted), f.whole(f.info.nmant)), f.floats)
    base = builder.fsub(scale, f.real(1)) if less_one else scale
    result = f.fma(scale, builder.fmul(r, f.polynomial(r, series)), base)
    return f.replace(x, ">", highest, math.inf, f.replace(x, "<", lowest, -less_one, result))


def _logarithm(builder: Any, x: Any) -> Any:
    """log(2^n f) is n ln 2 + 2 artanh((f - 1) / (f + 1)), where f is between √½ and √2."""
    f = _Format(builder, x)
    digits = f.whole(f.info.nmant)
    n = builder.ashr(builder.sub(f.bits_of(x), f.bits_of(f.real(math.sqrt(0.5)))), digits)
    fraction = builder.bitcast(builder.sub(f.bits_of(x), builder.shl(n, digits)), f.floats)
    shift = f.real(1.5 * 2**f.info.nmant)  # converts n to a float without AVX-512
    n = builder.fsub(builder.bitcast(builder.add(n, f.bits_of(shift)), f.floats), shift)
    s = builder.fdiv(builder.fsub(fraction, f.real(1)), builder.fadd(fraction, f.real(1)))
    series = [2 / (2 * order + 1) for order in range(5 if f.single else 10)]
    result = f.fma(
        n, f.real(math.log(2)), builder.fmul(s, f.polynomial(builder.fmul(s, s), series))
    )
    result = builder.select(builder.fcmp_ordered("<", x, f.real(math.inf)), result, x)
    return f.replace(x, "<", f.info.tiny, -math.inf, result)


@intrinsic
def exp(typing: Any, x: Any) -> Any:
    return lanewise(lambda builder, value: _exponential(builder, value, less_one=False), x)


@intrinsic
def expm1(typing: Any, x: Any) -> Any:
    """exp(x) - 1, with all its digits near 0."""
    return lanewise(lambda builder, value: _exponential(builder, value, less_one=True), x)


@intrinsic
def log(typing: Any, x: Any) -> Any:
    """The natural logarithm of values that are not negative."""
    return lanewise(_logarithm, x)


@subkernel
def raise_to(values: Floats, start: int, size: int, exponent: float, target: int) -> None:
    """Put `size` values from flat position `start`, each to a scalar power, at `target`.

    Neither the values nor the power may be negative.
    """
    width = lanes(values)
    if exponent <= 4 and 2 * exponent == int(2 * exponent):
        for at in range(0, size, width):
            x = load(values, start + at)
            result = splat(values, 1) if exponent == int(exponent) else sqrt(x)
            for _ in range(int(exponent)):
                result *= x
            store(values, target + at, result)
        return
    # Two loops, because the processor cannot overlap the steps of so long a chain.
    for at in range(0, size, width):
        store(values, target + at, log(load(values, start + at)) * exponent)
    for at in range(target, target + size, width):
        store(values, at, exp(load(values, at)))
