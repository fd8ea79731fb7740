"""Results by row that are too large for memory: written to a file, a block at a time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

from lineal.api.prediction import Prediction
from lineal.errors import LinealError, check_choice, quoted, suggestion
from lineal.inference.by_row import RowPlan

#: The methods that give a value, or several, for each row.
BY_ROW = (
    *("fitted", "residuals", "resid", "predict", "model_matrix"),
    *("hatvalues", "rstandard", "rstudent", "cooks_distance", "dffits", "covratio"),
    *("dfbeta", "dfbetas", "influence_measures"),
)


class Writing(Prediction):
    def write_rows(
        self,
        path: Any,
        what: str | Sequence[str] = ("fitted", "residuals"),
        *,
        keep: bool | str | Sequence[str] = (),
    ) -> int:
        """Write results for the fit's own rows to a .parquet or .csv file, and count the rows.

        `what` names methods that give values by row, such as `"cooks_distance"` or `"dfbetas"`.
        They are computed in one pass, a block at a time. `path` and `keep` are as in
        `write_predictions`.

        >>> fit.write_rows("rows.csv", ["residuals", "hatvalues"], keep="dens")
        36
        >>> list(lineal.read("rows.csv"))
        ['row', 'dens', 'residuals', 'hatvalues']
        """
        from lineal.inference.row_tables import side_by_side

        methods = [what] if isinstance(what, str) else list(dict.fromkeys(what))
        plans = []
        for method in methods or [""]:
            check_choice("what", method, BY_ROW)
            plan = getattr(self._planning(), method)()
            if plan.is_series:
                plan = replace(plan, names=[method])
            elif len(methods) > 1:
                plan = replace(plan, names=[f"{method}.{name}" for name in plan.names])
            plans.append(plan)
        return _write(path, side_by_side(plans), keep)

    def write_predictions(
        self,
        path: Any,
        newdata: Any = None,
        *,
        keep: bool | str | Sequence[str] = (),
        **options: Any,
    ) -> int:
        """Write `predict(newdata, **options)` a block at a time, and count the rows.

        `path` ends in .parquet or .csv; or it is a file open in binary mode, such as
        `sys.stdout.buffer`, which gets CSV. A path is written whole or not at all, and never over
        an input. The columns are `row` (the label), those of the data that `keep` names (`True`
        is all), and the results.

        >>> fit.write_predictions("new.parquet", {"dens": [30, 50]}, interval="prediction")
        2
        >>> list(lineal.read("new.parquet"))
        ['row', 'fit', 'lwr', 'upr']
        """
        return _write(path, self._planning().predict(newdata, **options), keep)

    def _planning(self) -> Self:
        """This fit, but its methods by row give their plans."""
        return type(self)(self._model, deliver=lambda plan: plan)


def _write(path: Any, plan: RowPlan, keep: bool | str | Sequence[str]) -> int:
    from lineal.inference.row_tables import row_tables
    from lineal.present.row_files import write_rows

    source = plan.rows.source
    if isinstance(keep, bool):
        keep = source.column_names * keep
    keep = [keep] if isinstance(keep, str) else list(dict.fromkeys(keep))
    for name in keep:
        if name not in source.names:
            advice = suggestion(name, source.names)
            raise LinealError(f"The data has no column {quoted(name)} to keep. {advice}")
    read = [source.paths, () if plan.model.rows is None else plan.model.source.paths]
    inputs = None if None in read else [path for paths in read for path in paths or ()]
    return write_rows(path, partial(row_tables, plan, keep), plan.shown_names, inputs)
