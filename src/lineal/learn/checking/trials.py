"""Refits for `check()`: without some rows, or with another formula on a sample in memory."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any, Generic, TypeVar, cast

import numpy as np

from lineal.arrays import Array
from lineal.data.columns import Column, Factor, concatenate, take
from lineal.data.source import BLOCK_ROWS, Block, Source
from lineal.design.frame import Frame, Recipe
from lineal.engine.blocks import FitBlock
from lineal.engine.by_block import positions
from lineal.engine.rows import Rows
from lineal.errors import LinealError, LinealWarning
from lineal.estimators.fitting import fit_model
from lineal.estimators.least_squares.fitting import fit_quietly
from lineal.estimators.model import Model
from lineal.estimators.refitting import rows_for, spec_for
from lineal.estimators.specification import Specification
from lineal.formula.update import update_terms
from lineal.learn.checking.survey import drawn

T = TypeVar("T")
M = TypeVar("M", bound=Model)

TRIAL_ROWS = 20_000
_TRIAL_LEVELS = 2000


@contextmanager
def _on_trial() -> Iterator[None]:
    """The user did not ask for these fits, so neither their warnings nor their errors show."""
    with warnings.catch_warnings(), suppress(LinealError):
        warnings.simplefilter("ignore", LinealWarning)
        yield


def _like(model: M, spec: Specification, rows: Rows) -> M:
    return cast(M, fit_model(spec, rows) if model.spec.family else fit_quietly(spec, rows))


def with_arguments(model: M, **arguments: Any) -> M | None:
    with _on_trial():
        return _like(model, replace(model.spec, **arguments), model.require_rows())
    return None


def refit(model: M, formula: str) -> M | None:
    """What `update(formula)` gives; None if it would fail."""
    with _on_trial():
        terms = update_terms(model.design.terms, formula)
        return _like(model, replace(spec_for(model, terms), start=None), rows_for(model, terms, {}))
    return None


@dataclass(frozen=True, eq=False)
class _Without(Recipe):
    """Rows are dropped after the variables are worked out, as with `subset`."""

    left_out: Array = field(kw_only=True)

    def frame(self, block: Block) -> Frame:
        frame = super().frame(block)
        at = np.arange(len(block)) if frame.rows is None else frame.rows
        gone = np.isin(block.positions_of(at), self.left_out)
        return frame.take(np.flatnonzero(~gone)) if gone.any() else frame


def without(model: M, rows: Array) -> M | None:
    """The fit without the rows at these positions; None if a coefficient would go with them."""
    parts = {part.name: getattr(model.recipe, part.name) for part in fields(Recipe)}
    with _on_trial():
        rest = _like(model, model.spec, Rows(model.source, _Without(**parts, left_out=rows)))
        same = rest.design.names == model.design.names
        if same and np.array_equal(rest.estimate.kept, model.estimate.kept):
            return rest
    return None


@dataclass(frozen=True)
class Sample(Generic[M]):
    model: M  # on rows in memory
    lowest: dict[str, float]  # of each column of numbers, in all the rows: `log` must suit them
    is_whole: bool


def sample_of(model: M) -> Sample[M] | None:
    """One pass. A large factor is sampled by whole levels, or few rows would share one."""
    share, by_level = min(1.0, TRIAL_ROWS / model.n), None
    if share < 1 and model.design.absorbed is not None:
        v = max(model.design.codings, key=lambda v: len(model.design.codings[v].names))
        by_level = v, min(1.0, max(share, _TRIAL_LEVELS / len(model.design.codings[v].names)))
    count, columns, lowest = model.fold(partial(_draw, share, by_level), _merge)
    if share == 1 and model.source.is_small:
        return Sample(model, lowest, True)
    rows = Rows(_Held(Block(columns, range(count))), replace(model.recipe, subset=None))
    with _on_trial():
        return Sample(_like(model, model.spec, rows), lowest, share == 1)
    return None


_Drawn = tuple[int, dict[str, Column], dict[str, float]]


def _draw(share: float, by_level: tuple[int, float] | None, block: FitBlock) -> _Drawn:
    frame = block.frame
    chosen = drawn(positions(block), share / (by_level[1] if by_level else 1))
    if by_level:
        chosen &= drawn(block.codes[by_level[0]], by_level[1])
    rows = frame.block_rows(np.flatnonzero(chosen))
    lowest = {
        name: float(np.asarray(frame.kept(column)).min()) if len(frame) else np.inf
        for name, column in frame.block.columns.items()
        if isinstance(column, np.ndarray)
    }
    return len(rows), {name: take(c, rows) for name, c in frame.block.columns.items()}, lowest


def _merge(a: _Drawn, b: _Drawn) -> _Drawn:
    lowest = a[2] | {name: min(low, a[2].get(name, low)) for name, low in b[2].items()}
    if not (a[0] and b[0]):
        return *(a if a[0] else b)[:2], lowest
    return a[0] + b[0], {name: _stack(a[1][name], b[1][name]) for name in a[1]}, lowest


def _stack(a: Column, b: Column) -> Column:
    """Only declared levels are kept when no drawn row has them."""
    if isinstance(a, Factor) and isinstance(b, Factor) and a.kind not in ("declared", "logical"):
        a, b = a.without_unused(), b.without_unused()
    return concatenate([a, b])


class _Held(Source):
    is_small = True

    def __init__(self, block: Block) -> None:
        self.block, self.names, self.n_rows = block, tuple(block.columns), len(block)

    def sample(self, names: Sequence[str]) -> Block:
        return replace(self.block, columns={name: self.block.columns[name] for name in names})

    def map(
        self, task: Callable[[Block], T], names: Sequence[str], block_rows: int = BLOCK_ROWS
    ) -> Iterator[T]:
        return iter([task(self.sample(names))])
