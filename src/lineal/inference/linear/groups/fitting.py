"""One fit for each group of rows.

Groups that meet the same levels of the factors have the same columns. Those of a similar size are
stacked, and solved together. A group that is large, or that the batch cannot settle, is fitted on
its own, so every answer is that of a single fit.
"""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from lineal.arrays import Array
from lineal.caching import cached_property
from lineal.data.columns import take
from lineal.data.held import HeldSource, Store
from lineal.data.rereading import rereading
from lineal.data.threads import ordered_map, quietly
from lineal.design.design import Design, code_factor, contrast_choices, make_design
from lineal.design.frame import Frame, variable
from lineal.design.layout import lay_out, shapes_of
from lineal.design.matrix import MatrixBlock
from lineal.design.monomials import monomials
from lineal.engine.levels import settle_design
from lineal.engine.rows import Rows
from lineal.engine.screening import check_tally, refuse_infinite, screen
from lineal.engine.sources import as_source
from lineal.errors import DataError, LinealError, LinealWarning, quoted, suggestion, warn
from lineal.estimators.least_squares.fitting import fit_linear
from lineal.estimators.least_squares.model import LinearModel
from lineal.estimators.specification import ROW_ARGUMENTS, Specification, open_rows
from lineal.formula.bars import ONLY_SOME_TAKE_BARS
from lineal.formula.parser import parse_formula
from lineal.formula.terms import has_dot
from lineal.formula.tree import Call
from lineal.inference.covariance.factored import unscaled
from lineal.inference.linear.groups.partition import Members, partition
from lineal.inference.linear.groups.results import GroupResults
from lineal.solve.batch import Batch, Solutions, solve_batch

_LEVEL_NUMBERS = ("as.numeric", "as.integer")
_BATCH_VALUES = 2**19
_MOST_WORK = 2**21  # rows times columns², beyond which a group is faster on its own
_SIZE_STEP = 1.2  # the groups of a batch differ in size by at most this factor


@dataclass(eq=False)
class Groups:
    """The rows of all the groups, and a way to fit any one of them."""

    spec: Specification
    rows: Rows
    by: Sequence[str]
    keys: pd.Index[Any]
    places: Array = field(repr=False)  # by row of the source: its group, or -1

    @cached_property
    def learn_apart(self) -> bool:
        """Whether some transform's value in a row depends on the group's other rows."""
        recipe, scope = self.rows.recipe, self.rows.recipe.scope
        numbers_levels = any(
            isinstance(node, Call)
            and node.function in _LEVEL_NUMBERS
            and scope.state.get(node.text)
            for root in recipe.nodes
            for node in root.walk()
        )
        return bool(scope.from_rows or scope.functions or numbers_levels)

    @cached_property
    def members(self) -> Members:
        return Members.of(self.places, len(self.keys))

    def model(self, group: int) -> LinearModel:
        assert isinstance(self.rows.source, HeldSource)
        source = HeldSource(self.rows.source.table, self.by, self.members[group])
        if self.learn_apart:
            return fit_linear(self.spec, open_rows(self.spec, source))
        return fit_linear(self.spec, Rows(source, self.rows.recipe))


def fit_groups(spec: Specification, data: Any, by: Sequence[str]) -> tuple[Groups, GroupResults]:
    spec, rows = rereading(lambda given: _held_rows(spec, given, by), data)
    source, recipe = rows.source, rows.recipe
    assert isinstance(source, HeldSource)
    frame = quietly(recipe.frame, source.undivided().sample(recipe.columns))
    layout = lay_out(recipe.terms, shapes_of(frame))
    if len(layout.responses) != 1:
        raise LinealError("`lm_by` needs one response, on the left of the `~`.")
    keys, places = partition(source, by, frame.rows)
    groups = Groups(spec, rows, by, keys, places)
    keyless = np.count_nonzero((places if frame.rows is None else places[frame.rows]) < 0)
    frame, tally = screen(frame, recipe, spec.na_action == "fail")
    check_tally(tally)
    names = " or ".join(map(quoted, by))
    if not len(keys):
        raise DataError(f"There are no groups: {names} is missing in every row.", by[0])
    if keyless:
        warn(f"{names} is missing in {keyless:,} of the rows. They are left out.")
    results = GroupResults(keys)
    alone = np.ones(len(keys), dtype=bool)
    if not groups.learn_apart and spec.method == "auto":
        used = {v: frame.factor(v).without_unused().labels for v in layout.factors}
        design = settle_design(rows, layout, used, tally, spec.contrasts)
        results.columns_for(design.names)
        with np.errstate(all="ignore"):
            alone = _fit_together(groups, design, frame, results)
    if alone.any():
        refuse_infinite(frame, recipe)
        _fit_alone(groups, np.flatnonzero(alone), results)
    return groups, results


def _held_rows(spec: Specification, data: Any, by: Sequence[str]) -> tuple[Specification, Rows]:
    """The rows in memory, and the request with each array replaced by its name among them."""
    source = as_source(data)
    for name in by:
        if name not in source.names:
            advice = suggestion(name, source.names)
            raise DataError(f"The data has no column {quoted(name)} to group by. {advice}", name)
    # A stream is read once for all the columns that look wanted, and again only for any other.
    formula = parse_formula(spec.formula)
    if formula.effects or formula.instruments:
        raise LinealError(ONLY_SOME_TAKE_BARS)
    text = " ".join([formula.text, *(x for x in _arguments(spec).values() if isinstance(x, str))])
    words = {*by, *re.findall(r"[\w.]+", text), *(name.name for name in formula.names)}
    wanted = [name for name in source.names if name in words or (name and has_dot(formula))]
    held = HeldSource(Store(source, wanted), by)
    rows = open_rows(spec, held)
    assert isinstance(rows.source, HeldSource)
    held.table.keep(rows.source)
    named: dict[str, Any] = {
        name: f"`({name})`"
        for name, value in _arguments(spec).items()
        if not isinstance(value, str | None)
    }
    return replace(spec, **named), rows


def _arguments(spec: Specification) -> dict[str, Any]:
    return {name: getattr(spec, name) for name in ROW_ARGUMENTS}


def _fit_together(groups: Groups, whole: Design, frame: Frame, results: GroupResults) -> Array:
    """Solve what batches can; returns which groups are left."""
    places = groups.places if frame.rows is None else groups.places[frame.rows]
    count = len(groups.keys)
    used = places if frame.weights is None else np.where(frame.weights > 0, places, -1)
    members = groups.members if used is groups.places else Members.of(used, count)
    counts, left = members.counts, np.ones(count, dtype=bool)
    is_product = np.array([len(m) > 1 for m in monomials(whole.layout, groups.rows.recipe.scope)])
    is_product = np.append(is_product, frame.offset is not None)

    batches = []
    for design, chosen in _designs(groups, whole, frame, places):
        size = design.width + 1
        chosen = chosen[(counts[chosen] > 0) & (counts[chosen] * size**2 <= _MOST_WORK)]
        batches += [(design, part) for part in _of_similar_size(chosen, counts, size)]
    task = partial(_solve, frame, members, is_product, groups.spec.tol)
    solved = ordered_map(task, batches) if len(frame) > _BATCH_VALUES // 16 else map(task, batches)
    for (design, part), (found, log_weights) in zip(batches, solved, strict=True):
        results.record(part, design, found, counts[part], log_weights)
        left[part] = ~found.settled
    return left


def _designs(
    groups: Groups, whole: Design, frame: Frame, places: Array
) -> Iterator[tuple[Design, Array]]:
    """Each design that some groups have, with those groups. A factor keeps the levels they meet."""
    count = len(groups.keys)
    factors = {v: frame.factor(v) for v in whole.codings if frame.factor(v).kind != "logical"}
    if not factors:
        yield whole, np.arange(count)
        return
    met = {}
    for v, factor in factors.items():
        levels = whole.codings[v].levels
        met[v] = np.zeros((count + 1, len(levels)), dtype=bool)
        met[v][places, factor.codes_among(levels)] = True
    bits = np.packbits(np.hstack(list(met.values()))[:-1], axis=1)
    patterns = np.unique(bits.view(f"V{bits.shape[1]}").ravel(), return_inverse=True)[1]
    alike = Members.of(patterns, patterns.max() + 1)
    choices = contrast_choices(whole.layout, groups.spec.contrasts)
    for chosen in map(alike.__getitem__, range(len(alike.counts))):
        if any(met[v][chosen[0]].sum() < 2 for v in factors):
            continue  # left to a single fit, which says what is wrong
        codings = dict(whole.codings)
        try:
            for v, factor in factors.items():
                levels = tuple(codings[v].levels[i] for i in np.flatnonzero(met[v][chosen[0]]))
                name = whole.terms.variables[v].text
                if levels != codings[v].levels:
                    codings[v] = code_factor(
                        levels, factor.kind, factor.ordered, choices.get(v), name
                    )
        except LinealError:
            continue
        yield make_design(whole.layout, codings), chosen


def _of_similar_size(chosen: Array, counts: Array, width: int) -> Iterator[Array]:
    chosen = chosen[np.argsort(counts[chosen], kind="stable")]
    sizes, start = counts[chosen], 0
    while start < len(chosen):
        largest = int(sizes[start] * _SIZE_STEP) + 8
        most = max(1, _BATCH_VALUES // (width * max(width, int(sizes[start]))))
        stop = min(start + most, int(np.searchsorted(sizes, largest, side="right")))
        yield chosen[start:stop]
        start = stop


def _solve(
    frame: Frame, members: Members, is_product: Array, tol: float, work: tuple[Design, Array]
) -> tuple[Solutions, Array | float]:
    """Some groups' solutions, and their sums of log weights. Short groups are filled up with
    copies of their last row, of weight zero.
    """
    design, part = work
    starts = members.starts[part]
    counts = members.starts[part + 1] - starts
    steps = np.arange(counts.max())
    real = steps < counts[:, None]
    if (
        real.all()
        and starts[-1] - starts[0] + len(steps) == real.size
        and (np.diff(starts) > 0).all()
    ):
        rows = members.rows[starts[0] : starts[0] + real.size]
    else:
        rows = members.rows.take(starts[:, None] + np.minimum(steps, counts[:, None] - 1)).ravel()
    block = MatrixBlock(design, _rows_of(frame, rows))
    if design.coded_terms:
        columns = np.vstack([block.dense(), block.responses])
    else:
        columns = block.panel[int(not design.intercept) :]
    roots, log_weights = None if real.all() else real.astype(float), 0.0
    if block.frame.weights is not None:
        weights = block.frame.weights.reshape(real.shape)
        roots, log_weights = np.sqrt(weights) * real, np.log(weights).sum(axis=1, where=real)
    centred, products = design.layout.centred[design.covariates], is_product[design.covariates]
    batch = Batch(
        columns.reshape(-1, *real.shape), roots, counts, design.intercept, centred, products, tol
    )
    return solve_batch(batch), log_weights


def _rows_of(frame: Frame, rows: Array) -> Frame:
    """`frame.take(rows)`, without a copy if they are consecutive, as in sorted data."""
    if rows[-1] - rows[0] != len(rows) - 1 or (rows[1:] <= rows[:-1]).any():
        return frame.take(rows)
    run = slice(rows[0], rows[-1] + 1)
    weights, offset = (None if x is None else x[run] for x in (frame.weights, frame.offset))
    values = {v: variable(take(value, run)) for v, value in frame.values.items()}
    return Frame(values, weights, offset, frame.block, frame.block_rows(rows))


def _fit_alone(groups: Groups, chosen: Array, results: GroupResults) -> None:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", LinealWarning)
        for group in chosen.tolist():
            caught.clear()
            try:
                model = groups.model(group)
            except LinealError as error:
                results.failures[group] = error.with_traceback(None)
                continue
            solution = model.solution
            found = Solutions(
                solution.coef.T,
                unscaled(model).standard_errors()[None],
                solution.residual_norm,
                solution.explained_norm,
                np.ones(1, dtype=bool),
            )
            counts = np.array([model.n])
            results.record(np.array([group]), model.design, found, counts, model.tally.log_weights)
            if caught and solution.kept.all() and not model.is_perfect:
                results.cautions[group] = str(caught[0].message)
