"""R's random numbers: the Mersenne Twister, inversion for normals, rejection for samples.

Each draw takes exactly the 32-bit words that R takes, so calls can be mixed in any order.
"""

from __future__ import annotations

import math
import secrets
from typing import Any, cast

import numpy as np
from scipy import special

from lineal.arrays import Array
from lineal.errors import ChecksArguments, LinealError, checks_arguments, whole_number

_LARGEST_SEED = 2**31 - 1
_LARGEST_POPULATION = 45 * 10**14
_SPARSE_FROM = 10**7  # above this population, R redraws repeats and keeps no urn
_FEW = 2**11  # a population for which a plain loop is faster than arrays
_CHUNK = 2**14  # draws that stay in the cache
_NEARLY_ZERO = 0.5 / (2**32 - 1)  # stands in for a uniform of exactly 0

# R fills the state with steps 52 to 675 of s -> 69069 s + 1, each of which is linear in the seed.
_POWERS = np.cumprod(np.array([1] + [69069] * 675, dtype=np.uint32), dtype=np.uint32)
_SLOPES, _SHIFTS = _POWERS[52:], np.cumsum(_POWERS, dtype=np.uint32)[51:-1]


class Rng(ChecksArguments):
    """R's stream after `set.seed(seed)`, with R's default generators. No seed gives a random one.

    >>> lineal.Rng(1).rnorm(3).round(7).tolist()
    [-0.6264538, 0.1836433, -0.8356286]
    """

    @checks_arguments
    def __init__(self, seed: int | None = None) -> None:
        if seed is None:
            seed = secrets.randbelow(_LARGEST_SEED)
        self.seed = whole_number("seed", seed, -_LARGEST_SEED, _LARGEST_SEED)
        key = _SLOPES * np.uint32(self.seed % 2**32) + _SHIFTS
        self._bits = np.random.MT19937(cast(Any, _NoSeeding()))
        state: Any = {"bit_generator": "MT19937", "state": {"key": key.tolist(), "pos": 624}}
        self._bits.state = state

    def __repr__(self) -> str:
        return f"Rng({self.seed})"

    def runif(self, n: int, min: Any = 0.0, max: Any = 1.0) -> Array:
        """Uniform draws, min + (max - min) u. Arrays of limits are recycled, as in R.

        >>> lineal.Rng(42).runif(2).round(7).tolist()
        [0.914806, 0.9370754]
        """
        n = whole_number("n", n, 0)
        low, high = _recycled("min", min, n), _recycled("max", max, n)
        if np.count_nonzero(low > high):
            raise LinealError("`min` cannot exceed `max`.")
        return _spread(self._uniforms, n, low, high - low)

    def rnorm(self, n: int, mean: Any = 0.0, sd: Any = 1.0) -> Array:
        """Normal draws, mean + sd Φ⁻¹(u), where u has 59 bits. Arrays are recycled, as in R.

        >>> lineal.Rng(1).rnorm(2, mean=100, sd=15).round(2).tolist()
        [90.6, 102.75]
        """
        n = whole_number("n", n, 0)
        centre, scale = _recycled("mean", mean, n), _recycled("sd", sd, n)
        if np.count_nonzero(scale < 0):
            raise LinealError("`sd` cannot be negative.")
        return _spread(self._normals, n, centre, scale)

    def sample(self, n: int, size: int | None = None, replace: bool = False) -> Array:
        """`size` of the numbers 1 to n, as R's `sample`. Subtract 1 to index with them.

        >>> lineal.Rng(123).sample(10).tolist()
        [3, 10, 2, 8, 6, 9, 1, 7, 5, 4]
        """
        n = whole_number("n", n, 1, _LARGEST_POPULATION)
        size = n if size is None else whole_number("size", size, 0)
        if replace or size < 2:
            chosen = self.positions(n, size)
        elif size > n:
            raise LinealError(f"Cannot take {size:,} of {n:,} without `replace=True`.")
        elif n > _SPARSE_FROM and size <= n / 2:
            chosen = self._distinct(n, size)
        elif n <= _FEW:
            chosen = self._one_by_one(n, size)
        else:
            chosen = _empty_urn(self._shrinking(n, size), n)
        chosen += 1
        return chosen.view(_FromOne)

    def positions(self, n: int, size: int) -> Array:
        """`sample(n, size, replace=True) - 1`: positions from 0, for indexing.

        >>> lineal.Rng(123).positions(6, 4).tolist()
        [2, 5, 2, 1]
        """
        chosen, done = np.empty(size, dtype=np.int64), 0
        while done < size:  # never more tries than are still needed, so that no word is wasted
            tries = self._tries(n, min(size - done, _CHUNK))
            accepted = tries.compress(tries < n)
            chosen[done : done + len(accepted)] = accepted
            done += len(accepted)
        return chosen

    def _uniforms(self, out: Array) -> None:
        np.multiply(self._words(len(out)), 2.0**-32, out=out)
        np.maximum(out, _NEARLY_ZERO, out=out)

    def _normals(self, out: Array) -> None:
        words = self._words(2 * len(out))
        np.multiply(words[1::2], 2.0**-32, out=out)
        np.maximum(out, _NEARLY_ZERO, out=out)
        out += words[::2] >> 5
        out *= 2.0**-27
        special.ndtri(out, out=out)

    def _words(self, count: int) -> Array:
        return self._bits.random_raw(count).view(np.int64)

    def _tries(self, n: int, count: int) -> Array:
        """Numbers below the power of two that holds n, built 16 bits at a time."""
        bits = (n - 1).bit_length()
        parts = bits // 16 + 1
        pieces = self._words(count * parts)
        pieces >>= 16
        tries = pieces[::parts]
        for part in range(1, parts):
            tries = (tries << 16) | pieces[part::parts]
        return tries & ((1 << bits) - 1)

    def _distinct(self, n: int, size: int) -> Array:
        chosen = np.empty(0, dtype=np.int64)
        while len(chosen) < size:
            chosen = np.append(chosen, self.positions(n, size - len(chosen)))
            chosen = chosen[np.sort(np.unique(chosen, return_index=True)[1])]
        return chosen

    def _one_by_one(self, n: int, size: int) -> Array:
        urn, chosen, mask = list(range(n)), list[int](), (1 << (n - 1).bit_length()) - 1
        while len(chosen) < size:
            for word in (self._words(size - len(chosen)) >> 16).tolist():
                place = word & mask
                if place < n:
                    chosen.append(urn[place])
                    n -= 1
                    urn[place] = urn[n]
                    if 2 * n == mask + 1:
                        mask >>= 1
        return np.array(chosen)

    def _shrinking(self, n: int, size: int) -> Array:
        """A position below n, then one below n - 1, and so on."""
        chosen, done = np.empty(size, dtype=np.int64), 0
        while done < size:
            left = n - done
            with_these_bits = left - (1 << (left - 1).bit_length() >> 1)
            tries = self._tries(left, min(size - done, with_these_bits, _CHUNK, 64 + left // 16))
            # Each acceptance lowers the bar for later tries. A few rounds settle which they are.
            accepted, before = tries < left, None
            while before is None or (accepted != before).any():
                before, accepted = accepted, tries < left - accepted.cumsum() + accepted
            tries = tries.compress(accepted)
            chosen[done : done + len(tries)] = tries
            done += len(tries)
        return chosen


class _FromOne(np.ndarray[Any, Any]):
    """Numbers from `sample`, marked so that `subset` does not take them for positions from 0.

    Sorting and slicing keep the mark. Arithmetic, such as subtracting 1, removes it.
    """

    counts_from_one = True

    def __array_finalize__(self, parent: Any) -> None:
        self.counts_from_one = getattr(parent, "counts_from_one", True)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        if isinstance(array, _FromOne):  # changed in place
            array.counts_from_one = False
            return array
        return array[()] if return_scalar else array

    def __repr__(self) -> str:
        return repr(np.asarray(self))


class _NoSeeding(np.random.bit_generator.ISeedSequence):
    """Spares NumPy the work of making a state that is replaced at once."""

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        return [1] * n_words

    def __reduce__(self) -> tuple[Any, ...]:
        return np.random.SeedSequence, (0,)


def _empty_urn(places: Array, n: int) -> Array:
    """The balls drawn from these places, if each gap is filled by the urn's last ball.

    Draw i moves the ball at n - 1 - i. So a ball is traced back through the draws that moved it.
    """
    size, shift = len(places), len(places).bit_length()
    draws = np.arange(size)
    if n.bit_length() + shift < 64:
        order = np.sort((places << shift) | draws) & ((1 << shift) - 1)
    else:
        order = np.argsort(places, kind="stable")
    ordered = places[order]
    repeats = np.flatnonzero(ordered[1:] == ordered[:-1])
    moved_by = draws.copy()  # for the ball that a draw moves, the draw that last moved it
    last = np.flatnonzero(np.append(ordered[1:] != ordered[:-1], True) & (ordered >= n - size))
    moved_by[n - 1 - ordered[last]] = order[last]
    moving = np.flatnonzero(moved_by != draws)
    while len(moving):
        known = moved_by[moving]
        moved_by[moving] = earlier = moved_by[known]
        moving = moving.compress(earlier != known)
    places[order[repeats + 1]] = n - 1 - moved_by[order[repeats]]
    return places


def _spread(fill: Any, n: int, centre: Array, scale: Array) -> Array:
    """centre + scale * draws. As in R, a scale of zero uses up no draw."""
    everywhere = np.count_nonzero(scale) == scale.size
    draws = np.empty(n if everywhere else np.count_nonzero(np.broadcast_to(scale, n)))
    for start in range(0, len(draws), _CHUNK):
        fill(draws[start : start + _CHUNK])
    if not everywhere:
        draws, few = np.zeros(n), draws
        draws[np.broadcast_to(scale != 0, n)] = few
    draws *= scale
    draws += centre
    return draws


def _recycled(argument: str, value: Any, n: int) -> Array:
    if type(value) is float and math.isfinite(value):
        return np.array(value)
    values = np.asarray(value)
    if values.dtype.kind not in "biuf" or not values.size or not np.isfinite(values).all():
        raise LinealError(f"`{argument}` must be finite numbers, not {value!r:.80}.")
    values = values.astype(np.float64, copy=False)
    return np.resize(values, n) if values.ndim else values


def as_rng(seed: int | Rng | None) -> Rng:
    """The stream for a `seed` argument; an `Rng` carries on from where it stands."""
    return seed if isinstance(seed, Rng) else Rng(seed)
