"""The standard errors that a call asks for. `inference.covariance` computes them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from lineal.data.edits import private
from lineal.data.memory import column_length
from lineal.errors import LinealError, check_choice, whole_number

CLASSICAL = ("classical", "const")
TYPES = (*CLASSICAL, "HC0", "HC1", "HC2", "HC3", "NW", "CR2")
ARGUMENTS = ("vcov", "cluster", "lag")
MOST_WAYS = 6


def check_together(vcov: Any, is_clustered: bool, lag: int | None) -> None:
    kind = vcov if isinstance(vcov, str) else None
    if kind is not None:
        check_choice("vcov", kind, TYPES)
    if lag is not None and kind != "NW":
        raise LinealError('`lag` is only for Newey-West errors, which are called "NW".')
    if is_clustered and not (vcov is None or kind in ("HC0", "HC1", "CR2")):
        given = "a matrix" if kind is None else f'"{kind}"'
        raise LinealError(
            f'`cluster` goes with "HC1", its default, or "HC0" or "CR2", not {given}.'
        )
    if kind == "CR2" and not is_clustered:
        raise LinealError('"CR2" needs `cluster`. For independent rows, its counterpart is "HC2".')


@dataclass(frozen=True, eq=False)
class ChosenErrors:
    """The default of all of a fit's methods. A fit with classical errors has None instead."""

    vcov: str | None
    #: By name: None for a column of the data, or else the array of labels.
    clusters: Mapping[str, Any] = field(default_factory=dict)
    lag: int | None = None

    @property
    def columns(self) -> list[str]:
        """What the rows call each way of clustering. An array joins them under a bracketed name."""
        return [name if array is None else f"({name})" for name, array in self.clusters.items()]

    @property
    def arrays(self) -> dict[str, Any]:
        return {f"({name})": array for name, array in self.clusters.items() if array is not None}


def chosen_errors(
    vcov: str | None = None, cluster: Any = None, lag: int | None = None
) -> ChosenErrors | None:
    if vcov is None and cluster is None and lag is None:
        return None
    check_together(vcov, cluster is not None, lag)
    if vcov in CLASSICAL:
        return None
    lag = None if lag is None else whole_number("lag", lag, 0)
    return ChosenErrors(vcov, {} if cluster is None else _by_name(cluster), lag)


def updated_errors(old: ChosenErrors | None, given: Mapping[str, Any]) -> ChosenErrors | None:
    """A new `vcov` or `cluster` is a whole new choice, as in any method. None takes one away."""
    if old is None or given.get("vcov") is not None or given.get("cluster") is not None:
        return chosen_errors(**given)
    vcov = None if "vcov" in given else old.vcov
    lag = given.get("lag", old.lag if vcov else None)
    if "cluster" in given or not old.clusters:
        return chosen_errors(vcov, None, lag)
    check_together(vcov, True, lag)
    return replace(old, vcov=vcov)


def _by_name(cluster: Any) -> dict[str, Any]:
    if isinstance(cluster, pd.DataFrame):
        cluster = [column for _, column in cluster.items()]
    several = isinstance(cluster, list | tuple) and len(cluster) <= MOST_WAYS
    given = cluster if several and all(map(_is_column, cluster)) else [cluster]
    if not (len(given) and all(map(_is_column, given))):
        raise LinealError(
            f"`cluster` takes a column's name, an array, or a list of 1 to {MOST_WAYS} of them."
        )
    ways: dict[str, Any] = {}
    for place, one in enumerate(given, 1):
        if isinstance(one, str):
            ways[one] = None
        else:
            name = str(getattr(one, "name", None) or "cluster")
            taken = name in ways or any(isinstance(x, str) and x == name for x in given)
            ways[f"{name} {place}" if taken else name] = private(one)
    return ways


def _is_column(value: Any) -> bool:
    return isinstance(value, str) or column_length(value) is not None
