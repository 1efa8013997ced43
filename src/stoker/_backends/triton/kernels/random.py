"""Per-element noise, from the same Philox words and the same formulas as native/kernels/random.isa.cpp."""

import math

import numpy as np

from stoker import _native
from stoker._backends.triton.kernels.code import F32, F64, I32, U32, U64, Number, Value, clamp, minimum, pick, where
from stoker._backends.triton.kernels.emitters import Access, Cost, emits
from stoker._backends.triton.kernels.kernel import Index, Kernel, offset_of, product
from stoker._core.batch import Array
from stoker._ir.primitives import QuickNormal, Random, RandomPoisson, Stream, Tensor

# The CPU draws this many uniform numbers for Poisson counts, and then as many normal ones.
_POISSON_RUN = 960
_LARGE_RATE, _NEGLIGIBLE = 16, 2.0**-26
# Below the large rate, no count's chance is above the negligible one after this many.
_MAX_EVENTS = 48
_ROOT_OF_HALF = 0x3F3504F3


def _derive_keys(seeds: Array, key: Array) -> Array:
    return np.array([_native.derive_key(seed, int(key[0])) for seed in seeds.tolist()], np.uint64)


class _Words:
    """One sample's random words."""

    def __init__(self, kernel: Kernel, stream: Stream) -> None:
        self._kernel = kernel
        self._key = kernel.scalar(U64, stream.seed, stream.key, function=_derive_keys)
        position = kernel.scalar(U64, stream.position)
        self._counter = kernel.scalar(U32, stream.epoch), position.to(U32), (position >> 32).to(U32)

    def block(self, number: Value) -> list[Value]:
        words, key = [number.to(U32), *self._counter], [self._key.to(U32), (self._key >> 32).to(U32)]
        for _ in range(10):
            first, second = words[0].to(U64) * 0xD2511F53, words[2].to(U64) * 0xCD9E8D57
            words = [
                (second >> 32).to(U32) ^ (words[1] ^ key[0]),
                second.to(U32),
                (first >> 32).to(U32) ^ (words[3] ^ key[1]),
                first.to(U32),
            ]
            key = [key[0] + 0x9E3779B9, key[1] + 0xBB67AE85]
        return words

    def word(self, number: Value) -> Value:
        return pick(self.block(number >> 2), number & 3)

    def uniform(self, number: Value) -> Value:
        return _to_fraction(self.word(number))

    def normal(self, number: Value) -> Value:
        words, is_later = self.block(number >> 2), (number & 2).differs(0)
        radial, angular = where(is_later, words[2], words[0]), where(is_later, words[3], words[1])
        bits = (1 - _to_fraction(radial)).bits_as(I32) - _ROOT_OF_HALF
        mantissa = ((bits & 0x7FFFFF) + _ROOT_OF_HALF).bits_as(F32)
        s = (1 - mantissa) / (1 + mantissa)
        square = (bits >> 23).to(F32).fma(-2 * math.log(2), s * _polynomial(s * s, 4, 4 / 3, 4 / 5, 4 / 7))
        radius = (square.sqrt().bits_as(U32) ^ (angular & 0x80000000)).bits_as(F32)
        x = (0x400000 - ((angular >> 8) & 0x7FFFFF).to(I32)).to(F32) * (math.pi * 2**-23)
        sine = _polynomial(x * x, 9.99999996e-01, -1.66666580e-01, 8.33305060e-03, -1.98090458e-04, 2.60516624e-06)
        cosine = _polynomial(x * x, 9.99999953e-01, -4.99999050e-01, 4.16635787e-02, -1.38536664e-03, 2.31531737e-05)
        normal: Value = where((number & 1).equals(0), radius * x * sine, radius * cosine)
        return normal

    def wide(self, number: Value, normal: bool) -> Number:
        words, is_second = self.block(number >> 1), (number & 1).differs(0)
        first, second = (((words[at].to(U64) << 32 | words[at + 1].to(U64)) >> 11).to(F64) * 2**-53 for at in (0, 2))
        if not normal:
            return where(is_second, second, first)
        radius, angle = ((1 - first).call("library.log") * -2).sqrt(), second * (2 * math.pi)
        return radius * where(is_second, angle.call("library.sin"), angle.call("library.cos"))


def _to_fraction(word: Value) -> Value:
    fraction: Value = (word >> 8).to(I32).to(F32) * 2**-24
    return fraction


def _polynomial(x: Value, *coefficients: Number) -> Value:
    """The lowest power's coefficient comes first."""
    total = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = total.fma(x, coefficient)
    return total


def _flatten_index(kernel: Kernel, tensor: Tensor, index: Index) -> Value:
    return kernel.constant(offset_of(kernel.shape(tensor), index), I32)


@emits(Random, Cost.HIGH, Access.SAME)
def _emit_random(kernel: Kernel, tensor: Tensor, random: Random, index: Index) -> Number:
    words, number = _Words(kernel, random.stream), _flatten_index(kernel, tensor, index)
    if tensor.dtype == F64:
        return words.wide(number, random.normal)
    return words.normal(number) if random.normal else words.uniform(number)


@emits(QuickNormal, Cost.HIGH, Access.SAME)
def _emit_quick_normal(kernel: Kernel, tensor: Tensor, noise: QuickNormal, index: Index) -> Number:
    number = _flatten_index(kernel, tensor, index)
    word = _Words(kernel, noise.stream).word(number >> 1)
    bits = ((word >> 11) | 1).to(I32).to(F32).bits_as(I32) - (_ROOT_OF_HALF + (21 << 23))
    t = ((bits & 0x7FFFFF) + _ROOT_OF_HALF).bits_as(F32) - 1
    rest = t * _polynomial(t, -1.999934, 0.9988817, -0.6726506, 0.5422228, -0.3544372)
    radius = (bits >> 23).to(F32).fma(-2 * math.log(2), rest).sqrt() * kernel.scalar(F32, noise.stddev)
    x = (word & 0xFFE).to(I32).to(F32).fma(math.pi / 4096, -1023.5 * math.pi / 2048)
    sine = x * _polynomial(x * x, 0.9996948, -0.1656698, 0.007513279)
    cosine = _polynomial(x * x, 0.9999932, -0.4999121, 0.04148734, -0.001271096)
    signed = (radius.bits_as(U32) ^ (word << 31)).bits_as(F32)
    value = signed.fma(where((number & 1).equals(0), sine, cosine), kernel.scalar(F32, noise.mean))
    return value if tensor.dtype == F32 else clamp(value, -(2**14), 2**14).to(I32).to(tensor.dtype)


def _draw_small_poisson(kernel: Kernel, rate: Value, uniform: Value) -> Number:
    halvings = rate.fma(math.log2(math.e), 0.5).to(I32)
    rest = halvings.to(F32).fma(math.log(2), -rate)
    first = ((127 - halvings) << 23).bits_as(F32) * _polynomial(rest, *(1 / math.factorial(n) for n in range(7)))
    chance, left, events = (kernel.variable(value, F32) for value in (first, uniform, 0))
    with kernel.loop(_MAX_EVENTS) as done:
        left.value = left.value - chance.value
        more = (left.value >= 0) & (chance.value > _NEGLIGIBLE)
        events.value = events.value + more.to(F32)
        chance.value = chance.value * where(more, rate * (1 / (done + 1).to(F32)), 0)
    return events.value


def _draw_large_poisson(rate: Value, z: Value) -> Number:
    root, square = rate.sqrt(), z * z
    small = _polynomial(
        1 / root,
        _polynomial(square, 1 / 3, 1 / 6),
        z * _polynomial(square, -1 / 36, -1 / 72),
        _polynomial(square, -8 / 405, 7 / 810, 1 / 270),
    )
    count = (rate + root.fma(z, small)).floor()
    return where(rate.equals(math.inf), rate, where(count > 0, count, 0))


@emits(RandomPoisson, Cost.HIGH, Access.SAME)
def _emit_poisson(kernel: Kernel, tensor: Tensor, poisson: RandomPoisson, index: Index) -> Number:
    words, number = _Words(kernel, poisson.stream), _flatten_index(kernel, tensor, index)
    rate = kernel.element(poisson.rates, index).to(F32)
    run_start = number - number % _POISSON_RUN
    run_length = minimum(product(kernel.shape(tensor)) - run_start, _POISSON_RUN)
    uniform = words.uniform(number + run_start)
    normal = words.normal(number + run_start + (run_length + 3) // 4 * 4)
    small = _draw_small_poisson(kernel, where((rate > 0) & (rate < _LARGE_RATE), rate, 0), uniform)
    return where(rate >= _LARGE_RATE, _draw_large_poisson(rate, normal), small)
