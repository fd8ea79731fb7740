"""The functions that a formula may call, by their R names."""

from lineal.design.functions import (
    elementwise,
    factors,
    indicators,
    polynomials,
    splines,
    summaries,
)
from lineal.design.functions.base import Function

FUNCTIONS: dict[str, Function] = {
    **elementwise.FUNCTIONS,
    **summaries.FUNCTIONS,
    **polynomials.FUNCTIONS,
    **splines.FUNCTIONS,
    **factors.FUNCTIONS,
    **indicators.FUNCTIONS,
}

_NUMPY_NAMES = {"ceil": "ceiling", "minimum": "pmin", "maximum": "pmax", "where": "ifelse"}
_NUMPY_NAMES |= {"absolute": "abs", "isnan": "is.na", "arcsin": "asin", "arctan": "atan"}


def find(name: str) -> Function | None:
    """The function of this name, which may be NumPy's, as in `np.log`."""
    if name in FUNCTIONS:
        return FUNCTIONS[name]
    module, _, rest = name.partition(".")
    if module in ("np", "numpy") and rest not in ("var", "std"):  # NumPy's divide by n
        name = _NUMPY_NAMES.get(rest, rest)
    return FUNCTIONS.get(name)
