"""Numbers as R prints them.

R formats a vector as a whole: it finds the fewest decimals that show every element to `digits`
significant digits, and uses fixed notation unless scientific is narrower. So to 3 digits,
1.5 and 100.25 become "  1.5" and "100.2", while 1.5 and 1e-9 become "1.5e+00" and "1.0e-09".
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import cache

from lineal.arrays import EPSILON
from lineal.errors import whole_number
from lineal.spelling import number_text

STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."))


def checked_digits(digits: object) -> int:
    """A user's `digits`, if it is a sensible number of decimals."""
    return whole_number("digits", digits, 0, 20)


def format_numbers(
    values: Iterable[float], digits: int = 7, nan: str = "NaN", decimals: int = 0
) -> list[str]:
    """R's `format`: texts of one width and one notation; if fixed, with at least `decimals`.

    >>> format_numbers([1.5, 100.27], digits=3)
    ['  1.5', '100.3']
    """
    numbers = [float(value) + 0.0 for value in values]  # adding zero turns -0 into 0
    width, notation = _common_notation([x for x in numbers if math.isfinite(x)], digits, decimals)
    texts = [format(x, notation) if math.isfinite(x) else _word(x, nan) for x in numbers]
    width = max([width, *map(len, texts)])
    return [text.rjust(width) for text in texts]


def _common_notation(finite: list[float], digits: int, decimals: int) -> tuple[int, str]:
    """The width and the format specification that suit all these numbers."""
    if not finite:
        return 0, ""
    left = significant = 1
    right = negative = long_exponent = 0
    for x in finite:
        mantissa, _, power = f"{abs(x):.{digits - 1}e}".partition("e")
        exponent, needed = int(power), max(1, len(mantissa.replace(".", "").rstrip("0")))
        # 9996 is 1e+04 to three digits, yet takes only four places when written out.
        carried = 0 < exponent < 23 and abs(x) < 10**exponent - 0.5 / 10 ** max(
            0, digits - exponent
        )
        left = max(left, (x < 0) + max(1, exponent + 1 - carried))
        right = max(right, needed - exponent - 1)
        significant = max(significant, needed)
        negative |= x < 0
        long_exponent |= abs(exponent) >= 100
    fixed = left + right + (right > 0)
    scientific = negative + significant + (significant > 1) + 4 + long_exponent
    if fixed > scientific:
        return scientific, f".{significant - 1}e"
    right = max(right, decimals)
    return left + right + (right > 0), f".{right}f"


def _word(x: float, nan: str = "NaN") -> str:
    return nan if math.isnan(x) else "Inf" if x > 0 else "-Inf"


def format_number(value: float, digits: int = 7) -> str:
    """R's `format` of one number."""
    return format_numbers([value], digits)[0]


def format_general(value: float, digits: int) -> str:
    """R's `formatC(value, digits=)`, which is C's %g, at least `digits + 1` wide."""
    text = f"{value:.{digits}g}" if math.isfinite(value) else _word(value)
    return text.rjust(digits + 1)


def format_fixed(value: float, decimals: int) -> str:
    """A number with exactly this many decimals, and no sign if it rounds to zero."""
    if not math.isfinite(value):
        return _word(value)
    return f"{rounded(value, decimals) + 0.0:.{decimals}f}"


def format_p_values(values: Iterable[float], digits: int = 4, nan: str = "NA") -> list[str]:
    """R's `format.pval`. Those below machine precision are shown as a bound.

    >>> format_p_values([0.25, 1.234e-7, 1e-30], digits=3)
    ['0.25', '1.23e-07', '< 2e-16']
    """
    p = [float(value) for value in values]
    texts: dict[int, str] = {}
    smallest_fixed = 1e-4 if digits > 1 else 1e-3
    for low, high in ((EPSILON, smallest_fixed), (smallest_fixed, math.inf)):
        group = [i for i, value in enumerate(p) if low <= value < high]
        texts.update(zip(group, format_numbers([p[i] for i in group], digits), strict=True))
    bound = _bound(max(1, digits - 2), max(map(len, texts.values()), default=0))
    return [texts.get(i, nan if math.isnan(value) else bound) for i, value in enumerate(p)]


def _bound(digits: int, room: int) -> str:
    """ "< 2.2e-16", shortened to suit a column `room` wide."""
    if room and digits + 6 > room:
        digits = max(1, room - 7)
    return ("<" if digits == 1 and room <= 6 else "< ") + format_number(EPSILON, digits)


def format_p_value(value: float, digits: int = 4) -> str:
    return format_p_values([value], digits)[0]


def limit_headings(level: float) -> list[str]:
    """R's names for the ends of an interval, such as "2.5 %" and "97.5 %"."""
    return [f"{number_text(round(50 * share, 10))} %" for share in (1 - level, 1 + level)]


def stars(p_value: float) -> str:
    """R's significance code, or nothing."""
    return next((mark for limit, mark in STARS if p_value <= limit), "")


def rounded(x: float, decimals: int) -> float:
    """R's `round`: the nearer of the two candidates in floating point; in a tie, the even one."""
    if not x or not math.isfinite(x) or decimals + (math.frexp(x)[1] - 0.5) * math.log10(2) > 15:
        return x
    if not 0 <= decimals <= 308:
        return round(x, decimals)
    size, unit = abs(x), _power_of_ten(decimals)
    whole = math.floor(size * unit)
    down, up = whole / unit, math.ceil(size * unit) / unit
    is_down = size - down < up - size or (size - down == up - size and whole % 2 == 0)
    return math.copysign(down if is_down else up, x)


@cache
def _power_of_ten(exponent: int) -> float:
    """By repeated squaring. That is inexact beyond 1e22, but settles ties as R does."""
    power, square = 1.0, 10.0
    for bit in range(exponent.bit_length()):
        power, square = power * square if exponent >> bit & 1 else power, square * square
    return power


def zap_small(values: Iterable[float], digits: int) -> list[float]:
    """R's `zapsmall`: round, so that what is negligible beside the largest becomes zero."""
    numbers = [float(value) for value in values]
    largest = max((abs(x) for x in numbers if not math.isnan(x)), default=0.0)
    decimals = max(0.0, digits - math.log10(largest)) if largest else digits
    return [rounded(x, math.floor(decimals + 0.5)) for x in numbers]
