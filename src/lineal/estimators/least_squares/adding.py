"""More rows for a model: their sums are added to those that it kept."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from lineal.arrays import Array
from lineal.data.columns import Factor
from lineal.data.joined import ContinuedSource, JoinedSource
from lineal.data.source import Source
from lineal.design.binding import find_column
from lineal.design.design import Coding, Design, code_factor, make_design
from lineal.design.evaluate import Scope
from lineal.design.kinds import conform
from lineal.design.layout import shapes_of
from lineal.design.levels import in_order, join_labels
from lineal.design.python_functions import require_by_row
from lineal.design.training import names_read, train
from lineal.engine import panels, rank
from lineal.engine.assemble import assemble
from lineal.engine.levels import too_wide
from lineal.engine.rows import Rows
from lineal.engine.screening import check_tally
from lineal.engine.sources import as_source
from lineal.engine.totals import Totals
from lineal.errors import DataError, LinealError, listed, quoted
from lineal.estimators.least_squares.cautions import warn_about
from lineal.estimators.least_squares.fitting import fit_linear
from lineal.estimators.least_squares.model import LinearModel
from lineal.estimators.specification import ROW_ARGUMENTS
from lineal.solve.ladder import Step

_LEAST_DIGITS = 10
_REFIT = "Fit the old and the new rows together with `lineal.lm`."


def add_rows(model: LinearModel, data: Any) -> LinearModel:
    _require_mergeable(model)
    new = Rows(_continued(model, as_source(data)), model.recipe)
    if new.source.n_rows == 0:  # empty columns may have no type
        return model
    _require_same_kinds(model, new)
    taken, old = model.own_sums or _sums_again(model)
    with np.errstate(all="ignore"):
        taken = replace(taken, whole_table=False)
        added = taken.run(new)
        totals = taken.merge(old, added)
        check_tally(replace(totals.tally, undefined=added.tally.undefined))
        design = _widened(model, added, new, totals.tally.complete)
        gram = assemble(totals, design, taken)
    rows = None
    if model.rows is not None:
        assert isinstance(new.source, ContinuedSource)
        rows = Rows(JoinedSource(model.rows.source, new.source, totals.tally.read), model.recipe)
        rows.sample()

    def find_tolerances(dropped: Array) -> Array:
        tol, samples = model.spec.tol, [part.sample() for part in (rows, new) if part]
        found, told = rank.tolerances_from_sums(design, taken, totals, samples, tol)
        if rows is not None and not told[dropped].all():
            return rank.tolerances(design, rows, tol, dropped)
        earlier = np.zeros(design.layout.height)
        if isinstance(model.tolerances, np.ndarray):
            earlier[model.design.covariates[: model.design.width]] = model.tolerances
        return np.where(told, found, np.maximum(found, earlier[design.covariates[: design.width]]))

    solution = None
    with np.errstate(all="ignore"):
        if not panels.out_of_range(totals.products.sum(axis=0), taken.centre):
            solution, tolerances = rank.solve_by_rule(gram, model.spec.tol, find_tolerances)
    if solution is None or solution.digits < _LEAST_DIGITS:
        if rows is not None:  # better to read the old rows again than to lose digits
            return fit_linear(model.spec, rows)
        raise LinealError(
            "With these rows the model is so much worse conditioned that the saved sums have too "
            f"few digits for it. {_REFIT}"
        )
    steps = (Step(model.steps[-1].method, taken.slices, solution.digits),)
    merged = LinearModel(
        model.spec,
        model.recipe,
        design,
        totals.tally,
        gram,
        tolerances,
        solution,
        steps,
        sums=(taken, totals),
        rows=rows,
    )
    warn_about(merged)
    return merged


def _require_mergeable(model: LinearModel) -> None:
    recipe, spec = model.recipe, model.spec
    used = {part.text for node in recipe.nodes for part in node.walk()}
    if learned := sorted(recipe.scope.from_rows & used):
        raise LinealError(
            f"Rows cannot be added to this fit: {listed(learned)} learned from all the old rows, "
            "and would change for them too. Give it fixed values (`raw = TRUE`, knots and "
            f"boundary knots, a centre and scale, or breaks). Or: {_REFIT}"
        )
    if lost := [
        name.name
        for node in recipe.nodes
        for name in names_read(node, recipe.scope)
        if name.name not in {**recipe.scope.columns, **recipe.scope.constants}
    ]:
        raise LinealError(
            f"Adding rows needs {listed(lost)}, which the saved fit does not hold. "
            "Pass it again, as in `lineal.load(path, env={...})`."
        )
    require_by_row(recipe.nodes, recipe.scope, "added rows")
    texts = {node.text for node in recipe.nodes}  # a subset such as "1:20" is an array too
    arrays = [name for name in ROW_ARGUMENTS if f"`({name})`" in texts]
    for name in arrays + ["cluster"] * bool(spec.errors and spec.errors.arrays):
        raise LinealError(
            f"Rows cannot be added to this fit: its `{name}` was an array, which the new rows "
            f"lack. Put it in the data, and fit with `{name}` naming that column."
        )
    if spec.method != "auto":
        raise LinealError(f'Rows can be added only to a fit by the method "auto". {_REFIT}')


def _sums_again(model: LinearModel) -> Any:
    """A fit that was derived from another, as by `step`, kept no sums of its own."""
    return fit_linear(model.spec, model.require_rows()).sums


def _continued(model: LinearModel, source: Source) -> Source:
    scope = model.recipe.scope
    names = [
        name for node in model.recipe.nodes for name in node.names if name.name in scope.columns
    ]
    columns = {name.name: find_column(name, source, "The new data") for name in names}
    renamed = {scope.columns[name]: theirs for name, theirs in columns.items()}
    return ContinuedSource(conform(source, columns, scope, strict=True), model.tally.read, renamed)


def _require_same_kinds(model: LinearModel, new: Rows) -> None:
    scope, layout = model.recipe.scope, model.design.layout
    layout.pieces(new.sample())  # names the row, if text stands where numbers did
    for v in layout.factors:
        if shapes_of(new.sample())[v] is not None:
            name = layout.terms.variables[v].text
            raise DataError(f"{quoted(name)} is a factor in the fit, but numbers here.", name)
    dates = [
        name
        for node in model.recipe.nodes
        for name in node.names
        if scope.state.get(name.text, {}).get("in_days")
    ]
    fresh = Scope({name.name: scope.columns[name.name] for name in dates})
    train(dates, new.source, fresh)
    for text, state in fresh.state.items():
        if not state.get("in_days", True):
            raise DataError(
                f"{quoted(text)} held dates, counted in days, but the new rows have times of day, "
                f"which count in seconds. {_REFIT}",
                text,
            )


def _widened(model: LinearModel, added: Totals, new: Rows, n: int) -> Design:
    """The design with any levels that only the new rows have."""
    layout, codings = model.design.layout, dict(model.design.codings)
    for v, labels in added.used_labels(layout).items():
        if not set(labels) <= set(codings[v].levels):
            name = layout.terms.variables[v].text
            codings[v] = _recoded(codings[v], labels, new.sample().factor(v), name)
    if error := too_wide(layout, {v: len(c.levels) for v, c in codings.items()}, n):
        raise error
    return make_design(layout, codings)


def _recoded(old: Coding, labels: tuple[str, ...], sample: Factor, name: str) -> Coding:
    levels = join_labels(old.levels, labels)
    declared = sample.kind == "declared" and set(levels) <= set(sample.labels)
    if old.contrast.kind == "matrix" or (old.contrast.kind == "poly" and not declared):
        raise DataError(
            f"{quoted(name)} has the new level {quoted(levels[len(old.levels)])}, for which its "
            f"contrasts have no place. {_REFIT}",
            name,
        )
    if declared:
        levels = tuple(filter(set(levels).__contains__, sample.labels))
    levels = in_order(levels, old.kind)
    if name.startswith("C("):  # which may have chosen a baseline
        coding = code_factor(levels, old.kind, False, None, name)
        if coding.contrast.kind == old.contrast.kind:
            return coding
    return code_factor(levels, old.kind, False, old.contrast.kind, name)
